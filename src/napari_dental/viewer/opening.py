"""Saved results back into the viewer, with their images; napari's reader of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import napari
from napari.components import ViewerModel
from napari.layers import Image

from napari_dental.cephalogram.tracing import Tracing
from napari_dental.errors import DentalError
from napari_dental.formats.dental_json import load
from napari_dental.radiograph.image import Radiograph
from napari_dental.radiograph.locations import ImageNotFoundError, find_image
from napari_dental.root_canal.grading import Grading
from napari_dental.viewer.document import DOCUMENTS, Document
from napari_dental.viewer.images import LayerData, layer_data

WIDGETS = {"cephalogram": "Cephalogram", "periapical": "Root canal"}


@dataclass(frozen=True)
class Opened:
    """A result read from a file, with its image."""

    result: Tracing | Grading
    image: Radiograph

    def layer_data(self, saved: bool = True, file: Path | None = None) -> LayerData:
        """Return a new layer of the image that holds the result."""
        pixels, settings, kind = layer_data(self.image)
        document: Document[Any] = Document(self.image, self.result.kind, file=file)
        document.push(self.result, saved)
        settings["metadata"][DOCUMENTS] = {(document.kind, self.image.sha256): document}
        return pixels, settings, kind


def read_result(path: Path, under: Path | None = None, at_hand: Radiograph | None = None) -> Opened:
    """Read a result and its image, unless that is ``at_hand``. Safe off the GUI thread."""
    result = load(path)
    if at_hand and at_hand.sha256 == result.image.sha256:
        return Opened(result, at_hand)
    return Opened(result, find_image(result.image.name, result.image.sha256, path.parent, under))


def try_result(
    path: Path, under: Path | None, at_hand: Radiograph | None = None
) -> Opened | ImageNotFoundError:
    """Read a result, or return why its image was not found, so that the user can be asked."""
    try:
        return read_result(path, under, at_hand)
    except ImageNotFoundError as error:
        return error


def raise_widget(viewer: Any, kind: str) -> Any:
    """Bring the widget for a kind of radiograph to the front, docking it if need be."""
    dock, panel = viewer.window.add_plugin_dock_widget("napari-dental", WIDGETS[kind], tabify=True)
    dock.show()
    dock.raise_()
    return panel


def add_layer(viewer: ViewerModel, data: LayerData) -> Image:
    """Add an image layer, and bring it into view."""
    layer = viewer.add_image(data[0], **data[1])
    viewer.reset_view()
    return layer


def _read_layers(paths: str | list[str]) -> list[LayerData]:
    opened = [read_result(Path(path)) for path in (paths if isinstance(paths, list) else [paths])]
    if (viewer := napari.current_viewer()) is None:
        raise DentalError("a result needs a napari window to be shown in")
    from qtpy.QtCore import QTimer

    # The widget draws the result, once napari has added the image.
    QTimer.singleShot(0, partial(raise_widget, viewer, opened[-1].result.kind))
    return [each.layer_data() for each in opened]


def get_reader(path: str | list[str]) -> Callable[..., list[LayerData]]:
    """Return napari's reader function for results."""
    return _read_layers
