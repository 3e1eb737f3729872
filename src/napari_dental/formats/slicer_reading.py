"""3D Slicer markups read back, as a person's edits of a result."""

import math
import re
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field, ValidationError

from napari_dental.cephalogram import anatomy, editing
from napari_dental.cephalogram.tracing import Tracing
from napari_dental.errors import DentalError
from napari_dental.formats.dental_json import read_json
from napari_dental.formats.slicer import NO_SCALE, STEPS_NOTE, slicer_steps
from napari_dental.geometry import Array, resample, smooth_curve, within
from napari_dental.radiograph.image import Radiograph
from napari_dental.result import SAME_PX, Frozen, Point, as_point, first_problem
from napari_dental.root_canal.apical_curve import APEX, LANDMARK_COUNT
from napari_dental.root_canal.grading import Grading

Labelled = list[tuple[str, Point | None]]
# A root's outline may run a little past the picture's edge; a point much further off is wrong.
MARGIN = 0.5


class _ControlPoint(Frozen):
    label: str = ""
    description: str = ""
    position: tuple[float, float, float] | Literal[""] = ""
    status: str = Field("defined", alias="positionStatus")


class _Markup(Frozen):
    type: str
    name: str = ""
    system: Literal["LPS", "RAS"] = Field("LPS", alias="coordinateSystem")
    points: list[_ControlPoint] = Field(default_factory=list, alias="controlPoints")


class _File(Frozen):
    markups: list[_Markup]


def apply_markups(
    path: str | Path, result: Tracing | Grading, image: Radiograph
) -> Tracing | Grading:
    """Return a result with the points and curves of a ``.mrk.json`` file.

    Points are matched by label and curves by name, as the export writes them. What differs
    counts as placed by a person; what the file lacks stays as it was.
    """
    path = Path(path)
    markups, size = read_markups(path, slicer_steps(result)), np.array(result.image.shape)
    for _, name, points in markups:
        for label, point in points:
            if point and not within(point + MARGIN * size[::-1], tuple(size * (1 + 2 * MARGIN))):
                raise DentalError(
                    f"{path.name}: {label or name} lies far outside {result.image.name}; "
                    "place markups on the exported NRRD"
                )
    curves = {
        name: [p for _, p in points if p] for kind, name, points in markups if "Curve" in kind
    }
    lists = {name: dict(points) for kind, name, points in markups if "Curve" not in kind}
    edited, used = (
        _apply_to_tracing(result, lists, curves)
        if isinstance(result, Tracing)
        else _apply_to_grading(result, lists, curves, image)
    )
    names = {*curves, *(label for points in lists.values() for label in points)}
    if not used:
        raise DentalError(f"{path.name}: no point or curve is named as in a {result.kind}")
    if unused := sorted(names - used):
        return edited.warned(f"Not taken from Slicer, having unknown names: {', '.join(unused)}.")
    return edited


def read_markups(path: Path, steps: Array | None) -> list[tuple[str, str, Labelled]]:
    """Return each markup's type, name and points in pixels.

    ``steps`` is a pixel's width and height in Slicer, for markups that were not exported here.
    """
    try:
        file = _File.model_validate(read_json(path))
    except ValidationError as error:
        raise DentalError(f"{path.name}: not Slicer markups: {first_problem(error)}") from error
    notes = " ".join(point.description for markup in file.markups for point in markup.points)
    if noted := re.search(rf"{STEPS_NOTE} (\d+\.\d+) (\d+\.\d+)", notes):
        steps = np.array(noted.groups(), float)
    if steps is None:
        raise DentalError(f"{path.name}: give the spacing that the image had in Slicer")
    markups = []
    for index, markup in enumerate(file.markups):
        # Slicer saves each markup in a file of its own, and names only the file.
        name = markup.name or path.name.split(".")[0] + f" {index}" * bool(index)
        signed = steps * (-1 if markup.system == "RAS" else 1)
        points: Labelled = [
            (p.label.strip(), as_point(p.position[:2] / signed))
            if p.position and p.status == "defined"
            else (p.label.strip(), None)
            for p in markup.points
        ]
        markups.append((markup.type, name.removesuffix(NO_SCALE).strip(), points))
    return markups


def _differs(before: Point, after: Point) -> bool:
    return math.dist(before, after) > SAME_PX


def _apply_to_tracing(
    old: Tracing, lists: dict[str, dict[str, Point | None]], curves: dict[str, list[Point]]
) -> tuple[Tracing, set[str]]:
    marks = {name: point for points in lists.values() for name, point in points.items()}
    marks = {name: point for name, point in marks.items() if name in anatomy.LANDMARKS}
    paths = [name for name in curves if name in anatomy.PATHS]
    tracing = old
    for path in paths:
        # Me lies on two paths: moved in one, it must not be put back by the other.
        if path not in old.paths or editing.redraw_path(old, path, curves[path]) is not old:
            tracing = editing.redraw_path(tracing, path, curves[path])
    for name, point in marks.items():
        if point is None and name in old.landmarks:
            tracing = editing.mark_not_locatable(tracing, name)
        elif point and (name not in old.landmarks or _differs(old.landmarks[name].point, point)):
            tracing = editing.move_landmark(tracing, name, point)
    return tracing, {*marks, *paths}


def _apply_to_grading(
    old: Grading,
    lists: dict[str, dict[str, Point | None]],
    curves: dict[str, list[Point]],
    image: Radiograph,
) -> tuple[Grading, set[str]]:
    from napari_dental.root_canal.editing import RootEditor  # imports torch

    editor, grading, used = RootEditor.for_image(image), old, set()
    named = (re.fullmatch(r"root ([1-9]\d*)( outline)?", name) for name in (*lists, *curves))
    for number in sorted({int(match[1]) for match in named if match}):
        points, name = lists.get(f"root {number}", {}), f"root {number} outline"
        tip, apex, outline = points.get("tip"), points.get("apex"), curves.get(name, [])
        if len(outline) > 2 and len(outline) != LANDMARK_COUNT:
            outline = [as_point(p) for p in resample(smooth_curve(outline), LANDMARK_COUNT)]
        outline = outline if len(outline) == LANDMARK_COUNT else []
        used |= points.keys() & {"tip", "apex"} | ({name} if outline else set())
        if number <= len(old.roots):
            root = old.roots[number - 1]
            moves = {i: p for i, p in enumerate(outline) if _differs(root.landmarks[i], p)}
            moves |= {APEX: apex} if apex and _differs(root.apex, apex) else {}
            if moves:
                grading = editor.move_landmarks(grading, number - 1, dict(moves))
            if tip and _differs(root.tip, tip):
                grading = editor.move_tip(grading, number - 1, tip)
        elif tip and outline:
            grading = editor.add_outlined_root(grading, np.array(tip), np.array(outline))
        elif tip:
            grading = editor.add_root(grading, tip)
    return grading, used
