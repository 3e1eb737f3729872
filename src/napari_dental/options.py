"""What a caller can ask of a method."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


def _ignore(share: float, stage: str) -> None:
    pass


@dataclass(frozen=True)
class Options:
    """Settings for one run of a method; each method reads those that concern it.

    Attributes
    ----------
    device
        ``cuda``, ``mps`` or ``cpu``; by default the first of these that is available.
    weights
        A folder written by ``train``. Models that it lacks are the shipped ones.
    progress
        Called with the share done and the stage about to start. It may raise to cancel.
    rounds, candidates
        The most rounds of the sketcher's search, and the places it sketches per structure.
    degree
        Of the polynomial fitted to a root's end, from 2 to 5.
    limits
        The least and the most millimetres by which a correct filling ends short of the apex.
    """

    device: str | None = None
    weights: Path | None = None
    progress: Callable[[float, str], None] = _ignore
    rounds: int = 30
    candidates: int = 8
    degree: int = 2
    limits: tuple[float, float] = (0.0, 2.0)
