"""The common form of whatever is compared: a result, a label file or a layer."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from napari_dental.cephalogram import anatomy
from napari_dental.cephalogram.analyses.measuring import Measurement
from napari_dental.cephalogram.tracing import Landmark, Tracing
from napari_dental.comparison.names import Names
from napari_dental.errors import DentalError
from napari_dental.geometry import Array
from napari_dental.result import ZOOM_PX_MM, Box, ImageInfo, Point
from napari_dental.root_canal.grading import Grading

ROOT_PART = re.compile(r"(?:root ?(\d+) ?)?(tip|apex|outline|curve)(?: ?(\d+))?")


@dataclass(frozen=True, eq=False)
class Line:
    """A contour as a polyline; a closed one ends on its first point."""

    points: Array
    closed: bool = False


@dataclass(frozen=True, eq=False)
class RootMarks:
    """What is known of one filled root."""

    tip: Point
    apex: Point | None = None
    curve: Line | None = None
    grade: str | None = None


@dataclass(frozen=True, eq=False)
class Label:
    """One named point, or line, as another program stores it."""

    name: str
    points: Array
    closed: bool = False
    grade: str | None = None


@dataclass(frozen=True, eq=False)
class Marks:
    """The marks on one image, in its pixels.

    ``rough_px_mm`` comes from the anatomy's size; it matches roots, and is never shown.
    """

    image: str
    points: dict[str, Point] = field(default_factory=dict)
    lines: dict[str, Line] = field(default_factory=dict)
    roots: list[RootMarks] = field(default_factory=list)
    boxes: dict[str, Box] = field(default_factory=dict)
    sha256: str | None = None
    spacing_mm: tuple[float, float] | None = None
    aspect: float | None = None
    rough_px_mm: float | None = None
    result: Tracing | Grading | None = None

    @classmethod
    def of(cls, result: Tracing | Grading) -> Self:
        """Return a result's marks."""
        marks = cls(
            result.image.name,
            sha256=result.image.sha256,
            spacing_mm=result.spacing_mm,
            aspect=result.to_square[1],
            rough_px_mm=ZOOM_PX_MM / result.anatomy_zoom if result.anatomy_zoom else None,
            result=result,
        )
        if isinstance(result, Grading):
            roots = [
                RootMarks(r.tip, r.apex, Line(np.array(r.curve)), r.grade) for r in result.roots
            ]
            return replace(marks, roots=roots)
        return replace(
            marks,
            points={name: mark.point for name, mark in result.landmarks.items()},
            lines={p: Line(result.curve(p), anatomy.PATHS[p].closed) for p in result.paths},
            boxes={name: structure.box for name, structure in result.structures.items()},
        )

    @classmethod
    def from_labels(cls, image: str, labels: Iterable[Label], names: Names) -> Self:
        """Sort labels into points, lines and roots, under our names where they have one."""
        marks, parts = cls(image), []
        for label in labels:
            name = names.translate(label.name, is_point=len(label.points) == 1)
            if not np.isfinite(label.points).all() or not len(label.points):
                raise DentalError(f"'{label.name}' has no usable coordinates")
            if part := ROOT_PART.fullmatch(name.casefold().replace("_", " ")):
                parts.append((part[2].replace("curve", "outline"), part[1] or part[3], label))
            elif name in marks.points or name in marks.lines:
                raise DentalError(f"'{name}' is marked twice on {image}")
            elif len(label.points) == 1 or (name in anatomy.LANDMARKS and label.closed):
                marks.points[name] = _middle(label)
            else:
                marks.lines[name] = _line(label)
        return replace(marks, roots=_roots(parts))

    def measurements(
        self, spacing_mm: tuple[float, float] | None, aspect: float
    ) -> Mapping[str, Measurement]:
        """Return the built-in measurements at a scale, from whichever landmarks there are."""
        scale = {"spacing_mm": spacing_mm, "pixel_aspect": aspect}
        if isinstance(self.result, Tracing):
            return self.result.replace(**scale).measurements
        info = ImageInfo(name=self.image, shape=(1, 1))
        tracing = self.tracing(info)
        return tracing.replace(**scale).measurements if tracing.landmarks else {}

    def tracing(self, image: ImageInfo) -> Tracing:
        """Return the landmarks that have our names, as placed by a person."""
        known = {name: self.points[name] for name in anatomy.LANDMARKS if name in self.points}
        behind = [x for name, (x, _) in known.items() if name in anatomy.REAR_LANDMARKS]
        ahead = [x for name, (x, _) in known.items() if name not in anatomy.REAR_LANDMARKS]
        return Tracing(
            method="imported",
            image=image,
            facing="left" if behind and ahead and np.mean(ahead) < np.mean(behind) else "right",
            landmarks={name: Landmark(x=x, y=y, placed=True) for name, (x, y) in known.items()},
            missing={name: "not labelled" for name in anatomy.LANDMARKS if name not in known},
            structures={},
        )


def _middle(label: Label) -> Point:
    x, y = (label.points.min(0) + label.points.max(0)) / 2
    return float(x), float(y)


def _line(label: Label) -> Line:
    points = label.points
    return Line(np.vstack([points, points[:1]]) if label.closed else points, label.closed)


def _roots(parts: list[tuple[str, str | None, Label]]) -> list[RootMarks]:
    """Give each tip the apex and the outline of its number, or else the nearest without one."""
    tips = [(number, label) for part, number, label in parts if part == "tip"]

    def nearest_tip(label: Label) -> Label:
        return min(
            (tip for _, tip in tips), key=lambda t: np.hypot(*(t.points[0] - _middle(label)))
        )

    def belonging(wanted: str, number: str | None, tip: Label) -> Label | None:
        fitting = (
            label
            for part, own, label in parts
            if part == wanted and (own == number if own else nearest_tip(label) is tip)
        )
        return next(fitting, None)

    roots = []
    for number, tip in tips:
        apex, outline = belonging("apex", number, tip), belonging("outline", number, tip)
        curve = _line(outline) if outline and len(outline.points) > 1 else None
        roots.append(RootMarks(_middle(tip), _middle(apex) if apex else None, curve, tip.grade))
    return roots
