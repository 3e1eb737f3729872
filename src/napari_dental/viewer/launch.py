"""napari with the plugin docked."""

from pathlib import Path

import napari

from napari_dental.errors import DentalError
from napari_dental.radiograph.reading import read
from napari_dental.viewer.images import layer_data
from napari_dental.viewer.opening import WIDGETS, add_layer, raise_widget, read_result


def dock(viewer: napari.Viewer, first: str = "cephalogram") -> None:
    """Dock the widgets as tabs, with the one for a kind of radiograph in front."""
    for name in (*WIDGETS.values(), "Batch", "Compare", "Teach", "Train"):
        docked, _ = viewer.window.add_plugin_dock_widget("napari-dental", name, tabify=True)
        docked.setWindowTitle(name)  # six tabs have no room for the plugin's name
    raise_widget(viewer, first)


def launch(path: Path | None, first: str = "cephalogram") -> None:
    """Open the viewer, with an image or a result if one is given, until it is closed."""
    if path and path.suffix.lower() == ".json":
        opened = read_result(path)
        data, first = opened.layer_data(), opened.result.kind
    elif path:
        data = layer_data(read(path))
    try:
        import qtpy  # noqa: F401
    except ImportError as error:
        raise DentalError(
            "the viewer needs Qt: install this package with its [qt] extra"
        ) from error
    viewer = napari.Viewer(title="napari-dental")
    if path:
        add_layer(viewer, data)
    dock(viewer, first)
    napari.run()
