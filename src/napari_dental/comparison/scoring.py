"""One image's marks against a reference's: a score per landmark, contour, box and root."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from napari_dental.cephalogram.assembly import BOX_MARGIN, bounds_centre
from napari_dental.comparison.marks import Line, Marks, RootMarks
from napari_dental.geometry import Array
from napari_dental.metrics import (
    MATCH_MM,
    RADII_MM,
    enveloped_area,
    match_points,
    surface_distances,
)

Kind = Literal["landmark", "contour", "structure", "root", "measurement"]
NAMELESS = re.compile(r"(point |shape )?\d+")
ANY_DISTANCE = 1e8


@dataclass(frozen=True, eq=False)
class Score:
    """How one item differs. ``places`` holds the reference's points and the other's, in pixels.

    ``outcome`` is ``missing`` if only the reference has the item, and ``extra`` if it has not.
    Lengths are in ``unit``, and areas in its square.
    """

    kind: Kind
    item: str
    outcome: Literal["matched", "missing", "extra"]
    unit: str = ""
    values: dict[str, Any] = field(default_factory=dict)
    places: tuple[Array, ...] = ()


@dataclass(frozen=True)
class _Ruler:
    """Scores points and lines of one image, in millimetres only if its scale is known."""

    steps: Array
    unit: str

    def points(self, reference: Array, other: Array) -> dict[str, Any]:
        # Rounded, so that 30 pixels of 0.1 mm are within 3 mm.
        error = round(float(np.linalg.norm((reference - other) * self.steps)), 9)
        radii = RADII_MM if self.unit == "mm" else ()
        return {"radial_error": error, **{f"within_{r:g}mm": int(error <= r) for r in radii}}

    def lines(self, reference: Line, other: Line) -> dict[str, Any]:
        first, second = reference.points * self.steps, aligned(reference, other) * self.steps
        gaps = surface_distances(first, second)
        values = {"asd": float(gaps.mean()), "hd95": float(np.percentile(gaps, 95))}
        if reference.closed == other.closed:
            values["enveloped_area"] = enveloped_area(first, second)
        if reference.closed and other.closed:
            both = sum(enveloped_area(line, line[:1]) for line in (first, second))
            values["dice"] = max(0.0, 1 - values["enveloped_area"] / both) if both else 0.0
        return values | self.boxes(reference.points, other.points, BOX_MARGIN)

    def boxes(self, reference: Array, other: Array, margin: float = 1.0) -> dict[str, Any]:
        gap = np.linalg.norm((bounds_centre(reference) - bounds_centre(other)) * self.steps)
        size = margin * np.sqrt((np.ptp(reference, axis=0) * self.steps).prod())
        return {"location_error": float(gap / size)} if size else {}


def aligned(reference: Line, other: Line) -> Array:
    """Return a line's points running the same way as the reference's."""
    ends = reference.points[[0, -1]]
    apart = [
        np.linalg.norm(ends - other.points[order], axis=1).sum() for order in ([0, -1], [-1, 0])
    ]
    return other.points if apart[0] <= apart[1] else other.points[::-1]


def _pairs(
    reference: Mapping[str, Array], other: Mapping[str, Array]
) -> Iterator[tuple[str, str | None, str | None]]:
    """Yield a title and each side's name. What has only a number goes with what lies nearest."""
    partners = {name: name for name in reference if name in other and not NAMELESS.fullmatch(name)}
    left = [name for name in reference if name not in partners]
    right = [name for name in other if name not in partners]
    if not all(map(NAMELESS.fullmatch, left)):
        right = list(filter(NAMELESS.fullmatch, right))
    own, theirs = (
        np.array([bounds_centre(side[name]) for name in names])
        for side, names in ((reference, left), (other, right))
    )
    partners |= {left[i]: right[j] for i, j in match_points(own, theirs, ANY_DISTANCE).items()}
    for name in reference:
        partner = partners.get(name)
        yield name if partner in (name, None) else f"{name} (nearest: {partner})", name, partner
    yield from ((name, None, name) for name in other if name not in partners.values())


def score(reference: Marks, other: Marks, spacing: float | None = None) -> list[Score]:
    """Score every item of either side, at the reference's scale, the other's, or ``spacing``."""
    aspect = reference.aspect or other.aspect or 1.0
    millimetres = reference.spacing_mm or other.spacing_mm
    millimetres = millimetres or ((spacing * aspect, spacing) if spacing else None)
    ruler = _Ruler(
        np.array(millimetres[::-1] if millimetres else [1, aspect]), "mm" if millimetres else "px"
    )

    def named(kind: Kind, places: list[dict[str, Array]], measure: Any) -> Iterator[Score]:
        for title, first, second in _pairs(*places):
            shown = tuple(side[n] for side, n in zip(places, (first, second), strict=True) if n)
            if first and second:
                yield Score(kind, title, "matched", ruler.unit, measure(first, second), shown)
            else:
                yield Score(kind, title, "missing" if first else "extra", places=shown)

    sides = reference, other
    points = [{name: np.array([point]) for name, point in side.points.items()} for side in sides]
    lines = [{name: line.points for name, line in side.lines.items()} for side in sides]
    boxes = [{name: np.reshape(box, (2, 2)) for name, box in side.boxes.items()} for side in sides]
    return [
        *named("landmark", points, lambda a, b: ruler.points(points[0][a], points[1][b])),
        *named("contour", lines, lambda a, b: ruler.lines(reference.lines[a], other.lines[b])),
        *named(
            "structure",
            boxes if all(boxes) else [{}, {}],
            lambda a, b: ruler.boxes(boxes[0][a], boxes[1][b]),
        ),
        *_roots(reference, other, ruler),
        *_measurements(reference, other, millimetres, aspect),
    ]


def _roots(reference: Marks, other: Marks, ruler: _Ruler) -> Iterator[Score]:
    """Match roots by their tips, within 2 mm if the size of a pixel is even roughly known."""
    rough = 1.0 if ruler.unit == "mm" else reference.rough_px_mm or other.rough_px_mm
    own, theirs = (
        np.reshape([r.tip for r in side.roots], (-1, 2)) * ruler.steps
        for side in (reference, other)
    )
    matches = match_points(own, theirs, MATCH_MM / rough if rough else ANY_DISTANCE)
    for index, root in enumerate(reference.roots):
        found = Score("root", f"root {index + 1}", "missing", places=(_place(root),))
        if index not in matches:
            yield replace(found, values=_grades(root, "missed"))
            continue
        partner = other.roots[matches[index]]
        values = ruler.points(np.array(root.tip), np.array(partner.tip))
        if root.apex and partner.apex:
            apices = np.array(root.apex), np.array(partner.apex)
            values["apex_error"] = ruler.points(*apices)["radial_error"]
        places = np.array([root.tip]), np.array([partner.tip])
        if root.curve and partner.curve:
            values |= ruler.lines(root.curve, partner.curve)
            places = root.curve.points, partner.curve.points
        values |= _grades(root, partner.grade)
        yield replace(found, outcome="matched", unit=ruler.unit, values=values, places=places)
    for index, root in enumerate(other.roots):
        if index not in matches.values():
            yield Score("root", f"other root {index + 1}", "extra", places=(_place(root),))


def _place(root: RootMarks) -> Array:
    return np.array([root.tip])


def _grades(reference: RootMarks, grade: str | None) -> dict[str, Any]:
    if reference.grade in (None, "unknown") or grade is None:
        return {}
    same = int(reference.grade == grade)
    return {"reference_grade": reference.grade, "grade": grade, "same_grade": same}


def _measurements(
    reference: Marks, other: Marks, millimetres: tuple[float, float] | None, aspect: float
) -> Iterator[Score]:
    first, second = (side.measurements(millimetres, aspect) for side in (reference, other))
    for name, measured in first.items():
        if measured.value is not None and name in second:
            if (value := second[name].value) is None:
                yield Score("measurement", name, "missing")
            else:
                values = {"reference_value": measured.value, "value": value}
                values["difference"] = value - measured.value
                yield Score("measurement", name, "matched", measured.unit, values)
