"""The list of image layers from which a widget's image is chosen."""

from typing import Any

from napari.components import ViewerModel
from napari.layers import Image
from qtpy.QtCore import QTimer, Signal
from qtpy.QtWidgets import QComboBox


class ImageChoice(QComboBox):
    """Follows the viewer's layers, and moves to each new image."""

    leaving = Signal()
    chosen = Signal()

    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__()
        self._viewer = viewer
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        # Not at once: napari is still in the middle of changing its list.
        self._soon = QTimer(self, singleShot=True, timeout=self.chosen)
        self.currentIndexChanged.connect(lambda: self.chosen.emit())
        viewer.layers.events.inserted.connect(self._on_layers)
        viewer.layers.events.removed.connect(self._on_layers)
        viewer.dims.events.point.connect(self._on_plane)
        self._list(None)

    @property
    def layer(self) -> Image | None:
        """The chosen layer."""
        return self.currentData()

    def choose(self, layer: Image) -> None:
        """Choose a layer."""
        self._list(layer)
        self.chosen.emit()

    def _on_layers(self, event: Any) -> None:
        if isinstance(event.value, Image):
            self.leaving.emit()
            self._list(event.value if event.type == "inserted" else self.layer)
            self._soon.start(0)

    def _on_plane(self) -> None:
        if self.layer is not None and self.layer.ndim > 2:
            self.leaving.emit()
            self._soon.start(0)

    def _list(self, chosen: Image | None) -> None:
        layers = [layer for layer in self._viewer.layers if isinstance(layer, Image)]
        self.blockSignals(True)
        self.clear()
        for layer in layers:
            self.addItem(layer.name, layer)
        self.setCurrentIndex(layers.index(chosen) if chosen in layers else len(layers) - 1)
        self.blockSignals(False)
