"""What every experiment shares: keeping training images out, and printing tables."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from napari_dental.cephalogram.dataset import Case as Cephalogram
from napari_dental.errors import DentalError
from napari_dental.learning.weights import read_record
from napari_dental.radiograph.reading import file_sha256
from napari_dental.root_canal.dataset import Case as Periapical

Case = TypeVar("Case", Cephalogram, Periapical)


def unseen(cases: list[Case], models: Iterable[str], weights: Path | None) -> list[Case]:
    """Leave out the images that any of the models was trained on, and say which."""
    trained = {sha256 for model in models for sha256 in read_record(model, weights).images}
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


@dataclass(frozen=True)
class Table:
    """A titled table, printed as Markdown."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]

    def __str__(self) -> str:
        cells = [[str(cell) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(len(cell) for cell in column) for column in zip(*cells, strict=True)]
        cells.insert(1, ["-" * width for width in widths])
        lines = [" | ".join(map(str.ljust, row, widths)) for row in cells]
        return f"{self.title}\n\n" + "".join(f"| {line} |\n" for line in lines)
