"""Marks that keep their size on the screen, and windows with canvases of their own."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Points, Vectors
from napari.qt import QtViewer
from qtpy.QtCore import Qt, Signal
from qtpy.QtGui import QCloseEvent
from qtpy.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from napari_dental.geometry import Array
from napari_dental.viewer.document import SHOWN
from napari_dental.viewer.jobs import JobBar
from napari_dental.viewer.overlay import Overlay, label_style, on_click

PROJECTOR_STYLE = "QWidget { font-size: 15pt; } QPushButton { padding: 7px; }"
SIDE_WIDTH = 440


class Pen:
    """Draws lines and labelled dots over an image, to look at and not to edit."""

    def __init__(self, viewer: ViewerModel, size: float = 1.0) -> None:
        self.viewer, self.size = viewer, size
        self.overlay = Overlay(viewer, lambda *_: None)
        viewer.scene.camera.events.zoom.connect(self._resize)

    def lie_on(self, image: Image) -> None:
        """Take an image layer's place and scale."""
        self.overlay.lie_on(image, {SHOWN: None})

    def lines(self, name: str, lines: Sequence[Array], colour: str) -> None:
        """Replace the lines of one name."""
        if len(lines) or name in self.overlay.layers:
            with self._drawing():
                self.overlay.lines(name, lines, colour, None)

    def dots(
        self, name: str, dots: Sequence[tuple[str, Any]], colour: str, side: str = "right"
    ) -> None:
        """Replace the dots of one name, labelled on one side."""
        if dots or name in self.overlay.layers:
            with self._drawing():
                style = label_style(round(9 * self.size), colour)
                layer = self.overlay.layer(name, Points, **style)
                self.overlay.points(
                    layer,
                    dots,
                    {text: side for text, _ in dots},
                    face_color=colour,
                    border_color="black",
                )
                layer.editable = False

    @contextmanager
    def _drawing(self) -> Iterator[None]:
        """Leave active the layer that a person may be editing."""
        active = self.viewer.layers.selection.active
        yield
        self._resize()
        if active is not None:
            self.viewer.layers.selection.active = active

    def _resize(self) -> None:
        for layer in self.overlay.layers.values():
            pixel = self.size / (self.viewer.scene.camera.zoom * abs(layer.scale[-1]))
            if isinstance(layer, Vectors):
                layer.edge_width = 2 * pixel
            elif isinstance(layer, Points) and len(layer.data):
                layer.size = 9 * pixel


class Canvas(QWidget):
    """One picture to pan, zoom and click on, apart from the user's layers and their answers."""

    clicked = Signal(object)

    def __init__(self, size: float = 1.5) -> None:
        super().__init__()
        self.viewer = ViewerModel()
        self.view = QtViewer(self.viewer)
        self.view.setAcceptDrops(False)
        self.pen = Pen(self.viewer, size)
        self.picture = self.viewer.add_image(np.zeros((2, 2)), interpolation2d="linear")
        self.heat = self.viewer.add_image(
            np.zeros((2, 2)), colormap="inferno", blending="additive", interpolation2d="linear"
        )
        self.pen.lie_on(self.picture)
        self.viewer.mouse_drag_callbacks.append(on_click(self._on_click))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.view)

    def show_picture(self, pixels: Array, aspect: float = 1.0, heat: Array | None = None) -> None:
        """Show a picture with a heat map stretched over it; one of the same size keeps the view."""
        same = self.picture.data.shape == pixels.shape
        self.picture.data, self.picture.scale = pixels, (aspect, 1)
        self.picture.contrast_limits = (
            float(pixels.min()),
            float(max(pixels.max(), pixels.min() + 1e-6)),
        )
        self.picture.opacity, self.heat.visible = 1 if heat is None else 0.7, heat is not None
        self.heat.data = np.zeros((2, 2), np.float32) if heat is None else heat.astype(np.float32)
        if heat is not None:
            steps = np.divide(pixels.shape, heat.shape)
            self.heat.scale, self.heat.translate = steps, (steps - 1) / 2
            self.heat.contrast_limits = 0, 1.25  # short of white, so that the picture shows
        self.pen.lie_on(self.picture)
        if not same:
            self.fit()

    def fit(self) -> None:
        """Bring the whole picture into view."""
        shape, camera = np.array(self.picture.data.shape), self.viewer.scene.camera
        camera.center = self.picture.data_to_world((shape - 1) / 2)
        camera.zoom = 0.97 * min(np.divide(self.viewer.canvas.size, shape * self.picture.scale))

    def _on_click(self, position: tuple[float, ...]) -> None:
        y, x = self.picture.world_to_data(position)
        self.clicked.emit((float(x), float(y)))


class CanvasWindow(QWidget):
    """A window of the widget that opens it, in type that reads on a projector."""

    closed = Signal()

    def __init__(self, parent: QWidget, title: str, parts: list[QWidget]) -> None:
        super().__init__(parent.window(), Qt.WindowType.Window)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setStyleSheet(PROJECTOR_STYLE)
        layout = QHBoxLayout(self)
        for part in parts:
            layout.addWidget(part, 1)
            if not part.findChild(Canvas) and not isinstance(part, Canvas):
                part.setFixedWidth(SIDE_WIDTH)
        self.resize(parent.screen().availableSize() * 0.88)
        self.show()

    def closeEvent(self, event: QCloseEvent) -> None:
        """Release the canvases while their OpenGL contexts exist."""
        self.closed.emit()
        for bar in self.findChildren(JobBar):
            bar.cancel()
        for canvas in self.findChildren(Canvas):
            canvas.view.canvas.native.makeCurrent()
            canvas.view.close()
        super().closeEvent(event)
