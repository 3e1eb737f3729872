"""The controls that set the pixel size: typed, or by two clicks on a known length."""

from collections.abc import Callable

from napari.components import ViewerModel
from napari.layers import Image
from qtpy.QtCore import QTimer, Signal
from qtpy.QtWidgets import QInputDialog, QLabel, QLineEdit, QVBoxLayout, QWidget

from napari_dental.errors import DentalError
from napari_dental.radiograph.scale import Scale, parse_millimetres, scale_from_ruler
from napari_dental.viewer.controls import button, note, row
from napari_dental.viewer.overlay import on_click


class ScaleRow(QWidget):
    """Shows the scale with its source, and emits a new one."""

    chosen = Signal(object)
    told = Signal(str)

    def __init__(self, viewer: ViewerModel, layer: Callable[[], Image | None]) -> None:
        super().__init__()
        self._viewer, self._layer = viewer, layer
        self._clicks: list[tuple[float, float]] = []
        self._aspect = 1.0
        self._on_press = on_click(self._on_click)
        self.typed = QLineEdit(placeholderText="mm per pixel")
        self.typed.editingFinished.connect(self._on_typed)
        self.ruler = button("Ruler…", self._toggle_ruler, "Click two marks a known length apart")
        self.ruler.setCheckable(True)
        self.source = note()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(row(QLabel("Scale"), self.typed, self.ruler, grow=1))
        layout.addWidget(self.source)

    def show_scale(self, scale: Scale | None, aspect: float) -> None:
        """Display the scale in use."""
        self._aspect = aspect
        self.typed.setText(f"{scale.spacing_mm[1]:.4g}" if scale else "")
        self.source.setText(str(scale) if scale else "No scale: lengths are in pixels.")

    def _on_typed(self) -> None:
        if self.typed.isModified() and self.typed.text().strip():
            self.typed.setModified(False)
            self._choose(self.typed.text(), lambda mm: Scale((mm * self._aspect, mm), "user"))

    def _choose(self, text: str, make: Callable[[float], Scale]) -> None:
        try:
            self.chosen.emit(make(parse_millimetres(text)))
        except DentalError as error:
            self.told.emit(str(error))

    def _toggle_ruler(self) -> None:
        self._clicks = []
        if self._on_press in self._viewer.mouse_drag_callbacks:
            self._viewer.mouse_drag_callbacks.remove(self._on_press)
        if self.ruler.isChecked():
            # The image becomes the active layer, so that the clicks move no point.
            self._viewer.layers.selection.active = self._layer()
            self._viewer.mouse_drag_callbacks.append(self._on_press)
            self.told.emit("Click the first of two marks a known length apart.")

    def _on_click(self, position: tuple[float, ...]) -> None:
        if (layer := self._layer()) is not None:
            y, x = layer.world_to_data(position)[-2:]
            self._clicks.append((float(x), float(y)))
            self.told.emit("Now click the second mark.")
            if len(self._clicks) == 2:
                QTimer.singleShot(0, self._ask_length)

    def _ask_length(self) -> None:
        start, end = self._clicks[:2]
        self.ruler.setChecked(False)
        self._toggle_ruler()
        self.told.emit("")
        text, given = QInputDialog.getText(self, "Ruler", "Length between the marks, in mm:")
        if given:
            self._choose(text, lambda mm: scale_from_ruler(start, end, mm, self._aspect))
