"""Whole folders against a reference folder, as one table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from napari_dental.batch.sources import Source, find_files
from napari_dental.batch.summary import Listener, work_through
from napari_dental.comparison.label_files import LabelReader, image_key
from napari_dental.comparison.marks import Marks
from napari_dental.comparison.scoring import score
from napari_dental.errors import DentalError
from napari_dental.formats.table import csv_writer
from napari_dental.metrics import RADII_MM
from napari_dental.radiograph.reading import SUFFIXES
from napari_dental.result import SUFFIX

COLUMNS = (
    *("source", "image", "patient", "kind", "item", "outcome", "unit", "radial_error"),
    *(f"within_{radius:g}mm" for radius in RADII_MM),
    *("apex_error", "asd", "hd95", "enveloped_area", "dice", "location_error"),
    *("reference_grade", "grade", "same_grade", "reference_value", "value", "difference"),
    *("seconds", "trained_on_image"),
)
# A folder's marks are the files of the first of these kinds that it holds; the rest are its
# exports, or the images that were labelled.
PREFERRED = ((SUFFIX,), (".json", ".txt", ".csv"), SUFFIXES)

Row = dict[str, Any]


@dataclass
class Side:
    """The marks of one folder or file, and the files of it that could not be read."""

    name: str
    marks: list[Marks] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)


@dataclass
class Comparison:
    """A row per image and item. ``number`` in a row tells images of one name apart."""

    reference: Side
    others: list[Side]
    rows: list[Row]

    @property
    def failed(self) -> list[str]:
        """The files that could not be read."""
        return [name for side in (self.reference, *self.others) for name in side.failed]

    def write(self, path: Path) -> Path:
        """Write the table, and beside it the report, whose path is returned."""
        from napari_dental.comparison.report import write_report  # imports matplotlib

        path.parent.mkdir(parents=True, exist_ok=True)
        with csv_writer(path) as write:
            write(COLUMNS)
            for row in self.rows:
                cells = (row.get(column) for column in COLUMNS)
                write([round(c, 4) if isinstance(c, float) else c for c in cells])
        write_report(report := path.with_suffix(".html"), self)
        return report


def read_side(path: Path, reader: LabelReader, listener: Listener, out: Path | None = None) -> Side:
    """Read the results, label files or masks of a folder, or one file; ``out`` is not a label."""
    side = Side(path.resolve().name)
    if out and path.resolve() == out.resolve():
        raise DentalError(f"{out.name} is compared, so it cannot also receive the table")

    def add(source: Source) -> str:
        side.marks += reader.read(source.path)
        return "new"

    files = find_files([path], lambda file: out is None or file.resolve() != out.resolve())
    kinds = ([s for s in files if s.path.name.casefold().endswith(ends)] for ends in PREFERRED)
    if not path.exists() or not (sources := next(filter(None, kinds), [])):
        raise DentalError(f"{path} holds no results, label files or masks")
    side.failed = work_through(sources, add, path, listener).failed
    return side


def _partners(reference: list[Marks], other: list[Marks]) -> dict[int, int]:
    """Pair images by their hashes, or where a side has none by a name that only one bears."""
    partners: dict[int, int] = {}
    by_hash: dict[str | None, list[int]] = {}
    for index, marks in enumerate(other):
        by_hash.setdefault(marks.sha256, []).append(index)
    keys = [[image_key(marks.image) for marks in side] for side in (reference, other)]
    counts, by_key = Counter(keys[0]) + Counter(keys[1]), {k: i for i, k in enumerate(keys[1])}
    for index, (marks, key) in enumerate(zip(reference, keys[0], strict=True)):
        if marks.sha256 and by_hash.get(marks.sha256):
            partners[index] = by_hash[marks.sha256].pop(0)
        elif (
            counts[key] == 2 and key in by_key and not (marks.sha256 and other[by_key[key]].sha256)
        ):
            partners[index] = by_key[key]
    return partners


def compare(
    reference: Path,
    others: Sequence[Path],
    reader: LabelReader,
    listener: Listener,
    out: Path | None = None,
) -> Comparison:
    """Score each of ``others`` against the reference. ``out`` is where the table will go."""
    base, *sides = (read_side(path, reader, listener, out) for path in (reference, *others))
    names = Counter(side.name for side in sides)
    for number, side in enumerate(sides, start=1):
        side.name += f" ({number})" * (names[side.name] > 1)
    rows: list[Row] = []
    for side in sides:
        partners = _partners(base.marks, side.marks)
        if not partners:
            raise DentalError(f"{side.name} and {base.name} have no image in common")
        for index, marks in enumerate(base.marks):
            listener.progress(index, len(base.marks))
            other = side.marks[partners[index]] if index in partners else None
            rows += _image_rows(side.name, index, marks, other, reader.spacing)
        unpaired = sorted(set(range(len(side.marks))) - set(partners.values()))
        rows += [
            {"source": side.name, "image": side.marks[i].image, "kind": "image", "outcome": "extra"}
            for i in unpaired
        ]
    return Comparison(base, sides, rows)


def _image_rows(
    source: str, number: int, marks: Marks, other: Marks | None, spacing: float | None
) -> list[Row]:
    results = [side.result for side in (marks, other) if side and side.result]
    patient = next(filter(None, (result.study.get("patient") for result in results)), None)
    common = {"source": source, "image": marks.image, "number": number, "patient": patient}
    if other is None or any(result.status == "excluded" for result in results):
        excluded = any(result.status == "excluded" for result in results)
        return [common | {"kind": "image", "outcome": "excluded" if excluded else "missing"}]
    common["trained_on_image"] = int(any(result.trained_on_image for result in results))
    seconds = other.result.seconds if other.result else None
    return [common | {"kind": "image", "outcome": "matched", "seconds": seconds}] + [
        common | {"kind": s.kind, "item": s.item, "outcome": s.outcome, "unit": s.unit} | s.values
        for s in score(marks, other, spacing)
    ]
