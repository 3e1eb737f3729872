"""A tracing as layers, and a person's changes to those layers as edits."""

import numpy as np
from napari.layers import Points, Shapes

from napari_dental.cephalogram import anatomy, editing
from napari_dental.cephalogram.editing import Follower
from napari_dental.cephalogram.tracing import REGION_95, Tracing
from napari_dental.errors import DentalError
from napari_dental.geometry import Array
from napari_dental.result import SAME_PX
from napari_dental.viewer.overlay import Overlay, label_style, moved, survivors, swap

BOXES, CURVES, GUIDES, CONTOURS, LANDMARKS = "boxes", "curves", "guides", "contours", "landmarks"
CURVE, SURE, DOUBTFUL, PLACED, GUIDE = "#f0e442", "#56b4e9", "#f0782d", "#00d69b", "#ff7be5"


def _region(point: tuple[float, float], covariance: Array) -> Array:
    """Return the outline of a landmark's 95 % region."""
    variances, axes = np.linalg.eigh(covariance)
    turn = np.linspace(0, 2 * np.pi, 25)
    circle = np.column_stack([np.cos(turn), np.sin(turn)])
    return point + circle * np.sqrt(REGION_95 * abs(variances)) @ axes.T


def draw_curves(overlay: Overlay, tracing: Tracing) -> None:
    """Draw the smooth contours, which also preview a drag."""
    curves = [tracing.curve(path) for path in tracing.paths]
    overlay.lines(CURVES, curves, CURVE, 4 * (tracing.anatomy_zoom or 1))


def draw_guides(overlay: Overlay, tracing: Tracing, lines: list[Array], chosen: str | None) -> None:
    """Draw a measurement's lines, and the 95 % regions of the doubtful and chosen landmarks."""
    regions = [
        (_region(mark.point, mark.covariance), DOUBTFUL if mark.doubtful else SURE)
        for name, mark in tracing.landmarks.items()
        if mark.covariance is not None and (mark.doubtful or name == chosen)
    ]
    guides = [(line, GUIDE) for line in lines] + regions
    shapes, colours = [shape for shape, _ in guides], [colour for _, colour in guides]
    overlay.lines(GUIDES, shapes, colours, 3.5 * (tracing.anatomy_zoom or 1))


def draw_boxes(overlay: Overlay, tracing: Tracing) -> None:
    """Draw each structure's box."""
    layer = overlay.layer(BOXES, Shapes, opacity=0.4)
    boxes = {name: ("rectangle", s.box) for name, s in tracing.structures.items()}
    width = 3 * (tracing.anatomy_zoom or 1)
    overlay.shapes(layer, boxes, edge_color=SURE, face_color="transparent", edge_width=width)
    layer.editable = False


def draw_handles(overlay: Overlay, tracing: Tracing) -> None:
    """Draw the editable paths and landmarks."""
    zoom = tracing.anatomy_zoom or 1
    paths = {
        name: ("polygon" if anatomy.PATHS[name].closed and len(path) > 2 else "path", path)
        for name, path in tracing.paths.items()
    }
    # Broad and faint: easy to pick up, without hiding the smooth curve or the bone.
    layer = overlay.layer(CONTOURS, Shapes, editable=True, opacity=0.08)
    overlay.shapes(layer, paths, edge_color=CURVE, face_color="transparent", edge_width=16 * zoom)
    marks = tracing.landmarks.values()
    overlay.points(
        overlay.layer(LANDMARKS, Points, editable=True, **label_style()),
        [(name, mark.point) for name, mark in tracing.landmarks.items()],
        {name: anatomy.label_side(name, tracing.facing) for name in tracing.landmarks},
        size=[(24 if mark.doubtful or mark.placed else 18) * zoom for mark in marks],
        symbol=["diamond" if m.placed else "triangle_up" if m.doubtful else "disc" for m in marks],
        face_color=[PLACED if m.placed else DOUBTFUL if m.doubtful else SURE for m in marks],
        border_color="black",
    )


def read_landmarks(
    layer: Points, tracing: Tracing, follower: Follower | None, final: bool, chosen: str | None
) -> Tracing:
    """Apply moves; a deleted point is not locatable, and an added one is a missing landmark."""
    names, points = list(tracing.landmarks), swap(layer.data)
    before = [mark.point for mark in tracing.landmarks.values()]
    if len(points) == len(names):
        changed = moved(before, points)
        for index in changed:
            alone = follower if len(changed) == 1 else None
            tracing = editing.move_landmark(tracing, names[index], points[index], alone)
    elif final and len(points) < len(names):
        for index in set(range(len(names))) - set(survivors(before, list(points))):
            tracing = editing.mark_not_locatable(tracing, names[index])
    elif final:
        name = chosen or next(iter(tracing.missing), None)
        if name is None:
            raise DentalError(
                "Every landmark has its point. Drag one, or choose it in the list first."
            )
        tracing = editing.move_landmark(tracing, name, points[-1], follower)
    return tracing


def read_contours(
    layer: Shapes, tracing: Tracing, follower: Follower | None, final: bool
) -> Tracing:
    """Apply moved, added and removed vertices, and deleted paths."""
    paths, shapes = tracing.paths, [swap(shape) for shape in layer.data]
    if len(shapes) == len(paths):
        for (name, before), after in zip(paths.items(), shapes, strict=True):
            if len(after) == len(before):
                changed = moved(before, after)
                for index in changed:
                    alone = follower if len(changed) == 1 else None
                    tracing = editing.move_vertex(tracing, name, index, after[index], alone)
            elif final:
                tracing = _read_vertex_count(tracing, name, np.array(before), after)
    elif final and len(shapes) < len(paths):
        kept = survivors(list(paths.values()), shapes)
        for index, name in enumerate(paths):
            tracing = tracing if index in kept else editing.remove_path(tracing, name)
    elif final:
        raise DentalError(
            "This layer holds the named contours. Draw your own in a new Shapes layer."
        )
    return tracing


def _read_vertex_count(tracing: Tracing, path: str, before: Array, after: Array) -> Tracing:
    if abs(len(after) - len(before)) > 1:
        raise DentalError("Add or remove one vertex at a time.")
    common = min(len(before), len(after))
    differs = abs(before[:common] - after[:common]).max(1) > SAME_PX
    index = int(np.append(differs, True).argmax())
    if len(after) > len(before):
        return editing.insert_vertex(tracing, path, index, after[index])
    return editing.remove_vertex(tracing, path, index)
