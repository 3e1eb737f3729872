"""A grading as layers, and a person's changes to those layers as edits."""

from typing import TYPE_CHECKING

import numpy as np
from napari.layers import Points, Shapes

from napari_dental.errors import DentalError
from napari_dental.root_canal.apical_curve import APEX, LANDMARK_COUNT
from napari_dental.root_canal.grading import GRADE_COLOURS, Grading
from napari_dental.viewer.overlay import Overlay, label_style, moved, survivors, swap

if TYPE_CHECKING:
    from napari_dental.root_canal.editing import RootEditor

CURVES, OUTLINES, TIPS = "fitted curves", "apical outlines", "tips and apices"


def _colours(grading: Grading) -> list[str]:
    return [GRADE_COLOURS[root.grade] for root in grading.roots]


def draw_curves(overlay: Overlay, grading: Grading) -> None:
    """Draw the fitted curves in their grades' colours; they also preview a drag."""
    curves = [np.array(root.curve) for root in grading.roots]
    overlay.lines(CURVES, curves, _colours(grading), 0.08 / grading.crop_px_mm)


def draw_handles(overlay: Overlay, grading: Grading) -> None:
    """Draw the editable outlines, and each root's tip and apex."""
    millimetre, numbered = 1 / grading.crop_px_mm, list(enumerate(grading.roots, start=1))
    overlay.shapes(
        overlay.layer(OUTLINES, Shapes, editable=True, opacity=0.2),
        {f"root {number}": ("path", root.landmarks) for number, root in numbered},
        edge_color=_colours(grading),
        edge_width=0.3 * millimetre,
    )
    overlay.points(
        overlay.layer(TIPS, Points, editable=True, **label_style()),
        [pair for number, root in numbered for pair in ((str(number), root.tip), ("", root.apex))],
        {},
        size=0.35 * millimetre,
        symbol=["disc", "cross"] * len(numbered),
        face_color=[colour for tip in _colours(grading) for colour in (tip, "#ffffff")],
        border_color="black",
    )


def read_points(layer: Points, grading: Grading, editor: RootEditor, final: bool) -> Grading:
    """Apply moves; deleting a point deletes its root, and adding one adds a root."""
    before = [point for root in grading.roots for point in (root.tip, root.apex)]
    points = swap(layer.data)
    if len(points) == len(before):
        for index in moved(before, points):
            root, is_apex = divmod(index, 2)
            if is_apex:
                grading = editor.move_landmarks(grading, root, {APEX: points[index]})
            else:
                grading = editor.move_tip(grading, root, points[index])
    elif final and len(points) < len(before):
        kept = set(survivors(before, list(points)))
        roots = [root for i, root in enumerate(grading.roots) if {2 * i, 2 * i + 1} <= kept]
        grading = grading.with_roots(roots)
    elif final:
        grading = editor.add_root(grading, points[-1])
    return grading


def read_outlines(layer: Shapes, grading: Grading, editor: RootEditor, final: bool) -> Grading:
    """Apply moved vertices; deleting an outline deletes its root."""
    before, shapes = [root.landmarks for root in grading.roots], [swap(s) for s in layer.data]
    if len(shapes) > len(before) or any(len(shape) != LANDMARK_COUNT for shape in shapes):
        if final:
            raise DentalError("An outline keeps its 19 points. To add a root, use Add root.")
    elif len(shapes) == len(before):
        for index, shape in enumerate(shapes):
            if changed := moved(before[index], shape):
                grading = editor.move_landmarks(grading, index, {i: shape[i] for i in changed})
    elif final:
        grading = grading.with_roots([grading.roots[i] for i in survivors(before, shapes)])
    return grading
