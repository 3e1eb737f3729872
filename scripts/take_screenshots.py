"""Take the README's screenshots of both widgets on the synthetic samples.

Usage: python scripts/take_screenshots.py  (under xvfb-run -s '-screen 0 1600x1000x24' if headless)
"""

from pathlib import Path

import napari
from PIL import Image
from qtpy.QtTest import QTest

from napari_dental.viewer.launch import dock

FOLDER = Path(__file__).parents[1] / "docs" / "images"


def take(sample: str, widget: str, name: str) -> None:
    """Run a widget on a sample, and save the window."""
    viewer = napari.Viewer(title="napari-dental")
    viewer.window.resize(1400, 900)
    viewer.open_sample("napari-dental", sample)
    dock(viewer, "cephalogram" if sample == "cephalogram" else "periapical")
    panel = viewer.window.add_plugin_dock_widget("napari-dental", widget)[1]
    panel.run()
    while panel.jobs.busy:
        QTest.qWait(100)
    viewer.reset_view()
    if widget == "Cephalogram":
        panel.analysis.table.selectRow(2)
        viewer.scene.camera.zoom *= 1.2
        viewer.scene.camera.center = (110, 100)
    QTest.qWait(300)
    Image.fromarray(viewer.screenshot(canvas_only=False, flash=False)).convert("RGB").save(
        FOLDER / name, optimize=True
    )
    viewer.close()


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    take("cephalogram", "Cephalogram", "cephalogram.png")
    take("under", "Root canal", "root-canal.png")
