"""Several sources' marks in their colours: over one image, or side by side."""

from collections.abc import Mapping

import numpy as np
from qtpy.QtWidgets import QWidget
from scipy.spatial import KDTree

from napari_dental.comparison.marks import Marks
from napari_dental.comparison.scoring import Score
from napari_dental.geometry import Array, resample
from napari_dental.radiograph.image import Radiograph
from napari_dental.viewer.canvas import Canvas, CanvasWindow, Pen
from napari_dental.viewer.controls import column, note

DIFFERENCE, SHADE = "difference", "#ffffff"
HATCHES = 160


def draw_marks(pen: Pen, name: str, marks: Marks, colour: str, labelled: bool) -> None:
    """Draw one source's lines and points."""
    lines = [*marks.lines.values(), *(root.curve for root in marks.roots if root.curve)]
    dots = [*marks.points.items(), *((root.grade or "tip", root.tip) for root in marks.roots)]
    pen.lines(f"{name}: lines", [line.points for line in lines], colour)
    pen.dots(f"{name}: points", [(text * labelled, point) for text, point in dots], colour)


def shade(pen: Pen, score: Score | None) -> None:
    """Hatch the gap between an item's two versions."""
    hatches: list[Array] = []
    if score and len(score.places) == 2:
        sides = [resample(p, HATCHES) if len(p) > 1 else p for p in score.places]
        for own, other in (sides, sides[::-1]):
            hatches += list(np.stack([own, other[KDTree(other).query(own)[1]]], 1))
    pen.lines(DIFFERENCE, hatches, SHADE)
    if layer := pen.overlay.layers.get(DIFFERENCE):
        layer.opacity = 0.45 if len(hatches) > 2 else 1


def zoom_to(pen: Pen, score: Score, least_px: float) -> None:
    """Bring an item into view."""
    if score.places and pen.overlay.layers:
        points = np.vstack(score.places)
        extent = max(1.5 * np.ptp(points, axis=0).max(), least_px)
        pen.overlay.look_at(
            next(iter(pen.overlay.layers)), (points.min(0) + points.max(0)) / 2, extent
        )


class SideBySide(CanvasWindow):
    """A canvas for each source, panned and zoomed together."""

    def __init__(self, parent: QWidget, image: Radiograph, colours: Mapping[str, str]) -> None:
        self.canvases, columns = {name: Canvas(1.0) for name in colours}, []
        for name, canvas in self.canvases.items():
            title = note(name)
            title.setStyleSheet(f"background: {colours[name]}; color: black; padding: 3px")
            columns.append(column(title, canvas, grow=1))
        super().__init__(parent, image.name, columns)
        self._following = False
        for canvas in self.canvases.values():
            canvas.show_picture(image.pixels, image.aspect)
            events = canvas.viewer.scene.camera.events
            for event in (events.center, events.zoom):
                event.connect(lambda _, leader=canvas: self._follow(leader))

    def _follow(self, leader: Canvas) -> None:
        if not self._following:
            self._following, view = True, leader.viewer.scene.camera
            for canvas in self.canvases.values():
                canvas.viewer.scene.camera.update({"center": view.center, "zoom": view.zoom})
            self._following = False
