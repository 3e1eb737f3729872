"""What every experiment shares: keeping training images out."""

import sys
from collections.abc import Iterable
from pathlib import Path

from napari_dental.cephalogram.dataset import Case as Cephalogram
from napari_dental.errors import DentalError
from napari_dental.learning.weight_files import training_images
from napari_dental.radiograph.reading import file_sha256
from napari_dental.root_canal.dataset import Case as Periapical


def unseen[Case: (Cephalogram, Periapical)](
    cases: list[Case], models: Iterable[str], weights: Path | None
) -> list[Case]:
    """Leave out the images that any of the models was trained on, and say which."""
    trained = training_images(tuple(models), weights)
    kept = [case for case in cases if file_sha256(case.path) not in trained]
    if not kept:
        raise DentalError(
            "the weights were trained on every one of these images, so they cannot be scored on "
            "them; give --weights a folder trained without them (see docs/results.md)"
        )
    if left_out := [case.path.name for case in cases if case not in kept]:
        names = ", ".join(left_out[:6]) + (", ..." if len(left_out) > 6 else "")
        print(f"Not scored, being training images: {len(left_out)} ({names})", file=sys.stderr)
    return kept
