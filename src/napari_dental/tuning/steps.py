"""One model's part in a fine-tuning."""

from collections.abc import Callable
from typing import NamedTuple

from napari_dental.learning.loop import Run


class Step(NamedTuple):
    """A model's name, the function that trains it, its share of all steps, and its peak rate."""

    model: str
    train: Callable[[Run], None]
    share: float
    rate: float
