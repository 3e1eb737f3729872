"""Labels as other programs save them: ISBI text, CSV, LabelMe, Slicer markups and masks."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from pydantic import Field, ValidationError
from skimage.measure import find_contours, label, regionprops

from napari_dental.batch.sheet import plain_number
from napari_dental.cephalogram.anatomy import CLINICIAN_LANDMARKS
from napari_dental.comparison.marks import Label, Marks
from napari_dental.comparison.names import Names
from napari_dental.errors import DentalError
from napari_dental.formats.csv_reading import (
    Record,
    is_blank,
    letters,
    number,
    read_table,
    read_text,
)
from napari_dental.formats.dental_json import load, read_json
from napari_dental.formats.slicer_reading import read_markups
from napari_dental.geometry import Array, smooth_curve
from napari_dental.radiograph.reading import SUFFIXES, read_mask
from napari_dental.result import SUFFIX, Frozen, Point, Positive, first_problem
from napari_dental.root_canal.grading import GRADE_WORDS

MAX_MASK_VALUES = 64
_HEADINGS = {
    "image": ("image", "file", "filename", "imagename", "imagefile", "imagepath"),
    "name": ("name", "label", "landmark", "point", "structure"),
    "x": ("x", "xpx", "axis1"),
    "y": ("y", "ypx", "axis0"),
    "grade": ("grade",),
}
_WIDE = re.compile(r"(.+?)[\s_.-]+([xy])", re.IGNORECASE)
_GRADES = {letters(text): grade for grade, words in GRADE_WORDS.items() for text in (grade, words)}


def image_key(name: str) -> str:
    """Return what a label file and its image share: the name without suffix, case or zeros."""
    name = unicodedata.normalize("NFKC", PureWindowsPath(name).name).casefold()
    endings = (SUFFIX, ".mrk.json", ".json", ".txt", ".csv", *SUFFIXES)
    return plain_number(next((name.removesuffix(e) for e in endings if name.endswith(e)), name))


class _Shape(Frozen):
    label: str
    points: list[Point]
    shape_type: str | None = "polygon"
    group_id: int | None = None
    flags: dict[str, Any] | None = None


class LabelMe(Frozen):
    """A LabelMe file. A blind reading adds the last three keys."""

    shapes: list[_Shape]
    image_path: str | None = Field(None, alias="imagePath")
    sha256: str | None = None
    spacing_mm: tuple[Positive, Positive] | None = None
    reader: str | None = None


def read_labelme(path: Path) -> LabelMe:
    """Read a LabelMe file as it is."""
    try:
        return LabelMe.model_validate(read_json(path))
    except ValidationError as error:
        raise DentalError(f"{path.name}: not a LabelMe file: {first_problem(error)}") from error


@dataclass(frozen=True)
class LabelReader:
    """Reads any label file. ``spacing`` is the one that Slicer's markups were placed at."""

    names: Names = field(default_factory=Names)
    spacing: float | None = None

    def read(self, path: Path) -> list[Marks]:
        """Return the marks of each image that a file is about."""
        name = path.name.casefold()
        try:
            if name.endswith(SUFFIX):
                return [Marks.of(load(path))]
            if name.endswith(".csv"):
                return [self._marks(*pair) for pair in _csv(path).items()]
            if name.endswith(".mrk.json"):
                return [self._marks(path.name, self._slicer(path))]
            if name.endswith(".json"):
                return [self._labelme(path)]
            if name.endswith(".txt"):
                return [self._marks(path.name, _isbi(path))]
            return [self._marks(path.name, mask_labels(read_mask(path)))]
        except DentalError as error:
            if str(error).startswith(path.name):
                raise
            raise DentalError(f"{path.name}: {error}") from error

    def _marks(self, image: str, labels: list[Label]) -> Marks:
        return Marks.from_labels(image, labels, self.names)

    def _slicer(self, path: Path) -> list[Label]:
        labels = []
        steps = np.full(2, self.spacing) if self.spacing else None
        for kind, name, points in read_markups(path, steps):
            placed = [(text, point) for text, point in points if point]
            if "Curve" not in kind:
                root = f"{name} " if re.fullmatch(r"root \d+", name) else ""
                labels += [Label(root + text, np.array([point])) for text, point in placed]
            elif len(placed) > 1:
                closed = kind == "ClosedCurve"
                curve = smooth_curve([point for _, point in placed], closed=closed)
                labels.append(Label(name, curve[:-1] if closed else curve, closed))
        return labels

    def _labelme(self, path: Path) -> Marks:
        file = read_labelme(path)
        marks = self._marks(file.image_path or path.name, [_label(shape) for shape in file.shapes])
        return replace(marks, sha256=file.sha256, spacing_mm=file.spacing_mm)


def _label(shape: _Shape) -> Label:
    points, name = np.reshape(shape.points, (-1, 2)), shape.label
    if shape.shape_type == "rectangle" and len(points) == 2:
        points = points[[[0, 0], [1, 0], [1, 1], [0, 1]], [0, 1]]
    elif shape.shape_type == "circle" and len(points) == 2:
        turn = np.linspace(0, 2 * np.pi, 48, endpoint=False)
        radius = np.linalg.norm(points[1] - points[0])
        points = points[0] + radius * np.column_stack([np.cos(turn), np.sin(turn)])
    elif shape.shape_type == "mask":
        raise DentalError(f"'{name}' is a LabelMe mask; save it as a polygon or a mask image")
    if shape.group_id is not None and letters(name) in ("tip", "apex", "outline"):
        name = f"{name} {shape.group_id}"
    ticked = [_GRADES.get(letters(flag)) for flag, on in (shape.flags or {}).items() if on]
    closed = shape.shape_type in (None, "polygon", "rectangle", "circle") and len(points) > 2
    return Label(name, points, closed, next(filter(None, ticked), None))


def _refuse_grouping(cells: list[str]) -> None:
    """Refuse a coordinate that reads as well with a thousands separator as with a decimal one."""
    if grouped := [cell for cell in cells if re.fullmatch(r"[1-9][.,]\d{3}", cell)]:
        raise DentalError(
            f"'{grouped[0]}' may be thousands; save it without their separator, "
            "or with other than three decimals"
        )


def _isbi(path: Path) -> list[Label]:
    """Read the 19 lines of ``x,y``; the challenge's class numbers after them are not needed."""
    points = []
    for line in read_text(path).split("\n"):
        line = line.replace('"', "").strip(" \t;,")
        parts = (
            re.split(r"\s*[;\t]\s*", line)
            if re.search(r"[;\t]", line)
            else re.split(r"\s*,\s*|\s+", line)
        )
        if len(pair := [number(part) for part in parts]) == 2 and None not in pair:
            points.append(pair)
        _refuse_grouping(parts)
    if len(points) != len(CLINICIAN_LANDMARKS):
        raise DentalError(f"an ISBI file has 19 lines of x,y, not {len(points)}")
    return [Label(n, np.array([p])) for n, p in zip(CLINICIAN_LANDMARKS, points, strict=True)]


def _meaning(heading: str) -> str | None:
    if ours := next((key for key, names in _HEADINGS.items() if letters(heading) in names), None):
        return ours
    wide = _WIDE.fullmatch(heading)
    return f"{wide[1]}_{wide[2].lower()}" if wide else None


def _csv(path: Path) -> dict[str, list[Label]]:
    """Read a row per point (name, x, y), or a row per image (S_x, S_y, ...)."""
    labels: dict[str, list[Label]] = defaultdict(list)
    for record in read_table(path, _meaning, ("x", "image")):
        cells = record.cells
        if not (image := cells.get("image", path.name)):
            raise record.error("the row names no image")
        own = labels[image]
        names = [column[:-2] for column in cells if column.endswith("_x")]
        if "x" not in cells and not names:
            raise DentalError("no columns are headed x and y, or such as S_x and S_y")
        for name, prefix in (
            [(cells.get("name"), "")] if "x" in cells else [(n, f"{n}_") for n in names]
        ):
            if (point := _point(record, prefix)) is None:
                continue
            name, grade = name or f"point {len(own) + 1}", _grade(record)
            # Rows in a run under one name are the vertices of a line.
            if not prefix and own and own[-1].name == name and letters(name) not in ("tip", "apex"):
                own[-1] = replace(own[-1], points=np.vstack([own[-1].points, point]))
            else:
                own.append(Label(name, point, grade=grade))
    if not labels:
        raise DentalError("the table has no rows")
    return labels


def _point(record: Record, prefix: str) -> Array | None:
    if f"{prefix}y" not in record.cells:
        raise DentalError(f"no column is headed '{prefix}y'")
    cells = [record.cells[prefix + axis] for axis in "xy"]
    if all(map(is_blank, cells)):
        return None
    if wrong := [cell for cell in cells if number(cell) is None]:
        raise record.error(f"'{wrong[0]}' is not a coordinate in pixels")
    _refuse_grouping(cells)
    return np.array([[number(cell) for cell in cells]])


def _grade(record: Record) -> str | None:
    cell = record.cells.get("grade", "")
    if letters(cell) not in _GRADES and not is_blank(cell):
        raise record.error(f"grade '{cell}' is not one of {', '.join(GRADE_WORDS)}")
    return _GRADES.get(letters(cell))


def mask_labels(mask: Array) -> list[Label]:
    """Return, for each value but zero, the outer edge of its largest connected region.

    The edge runs halfway between the pixels inside and outside, and the value is its name.
    """
    values, dense = np.unique(mask[mask != 0], return_inverse=True)
    if len(values) > MAX_MASK_VALUES:
        raise DentalError(
            f"{len(values)} different values are too many for a mask; the limit is 64"
        )
    numbered = np.zeros(mask.shape, np.uint8)
    numbered[mask != 0] = dense + 1
    labels = []
    for value, region in zip(values, regionprops(numbered), strict=True):
        largest = max(regionprops(label(region.image)), key=lambda part: part.area)
        edge = max(find_contours(np.pad(largest.image_filled, 1), 0.5, "high"), key=len)
        corner = np.add(region.bbox[:2], largest.bbox[:2]) - 1
        labels.append(Label(str(value), (edge[:-1] + corner)[:, ::-1], closed=True))
    return labels
