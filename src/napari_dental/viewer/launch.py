"""napari with the plugin docked."""

from pathlib import Path

import napari

from napari_dental.errors import DentalError
from napari_dental.radiograph.reading import read
from napari_dental.viewer.images import layer_data

WIDGETS = ("Cephalogram", "Root canal")


def dock(viewer: napari.Viewer, first: str = WIDGETS[0]) -> None:
    """Dock both widgets as tabs, with one in front."""
    docks = {
        name: viewer.window.add_plugin_dock_widget("napari-dental", name, tabify=True)[0]
        for name in WIDGETS
    }
    docks[first].show()
    docks[first].raise_()


def launch(path: Path | None, roots_first: bool = False) -> None:
    """Open the viewer, with an image if one is given, and run it until it is closed."""
    image = read(path) if path else None
    try:
        import qtpy  # noqa: F401
    except ImportError as error:
        raise DentalError(
            "the viewer needs Qt: install this package with its [qt] extra"
        ) from error
    viewer = napari.Viewer(title="napari-dental")
    if image:
        pixels, settings, _ = layer_data(image)
        viewer.add_image(pixels, **settings)
    dock(viewer, WIDGETS[roots_first])
    napari.run()
