"""Take the manual's screenshots, on the synthetic samples.

Usage: python scripts/take_screenshots.py  (under xvfb-run -s '-screen 0 1600x1000x24' if headless)
"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import napari
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QWidget
from superqt import QCollapsible

from napari_dental.viewer.canvas import CanvasWindow
from napari_dental.viewer.jobs import JobBar
from napari_dental.viewer.launch import dock

FOLDER = Path(__file__).parents[1] / "docs" / "images"


def open_widget(sample: str, name: str) -> tuple[napari.Viewer, Any]:
    """Return a viewer with a sample, and the widget that is in front."""
    viewer = napari.Viewer(title="napari-dental")
    viewer.window.resize(1400, 900)
    viewer.open_sample("napari-dental", sample)
    dock(viewer, "cephalogram" if sample == "cephalogram" else "periapical")
    return viewer, viewer.window.add_plugin_dock_widget("napari-dental", name)[1]


def wait(widget: QWidget) -> None:
    """Wait for the work of a widget's window."""
    QTest.qWait(300)
    while any(bar.busy for bar in widget.window().findChildren(JobBar)):
        QTest.qWait(300)


def save(widget: QWidget, name: str) -> None:
    """Save a widget's window."""
    wait(widget)
    QApplication.primaryScreen().grabWindow(widget.window().winId()).save(str(FOLDER / name))


def cephalogram() -> None:
    """Show a tracing with ANB selected."""
    viewer, panel = open_widget("cephalogram", "Cephalogram")
    panel.run()
    wait(panel)
    panel.analysis.table.selectRow(2)
    panel.overlay.look_at(panel.EDITED_FIRST, (600, 680), 860)
    save(panel, "cephalogram.png")
    viewer.close()


def root_canal() -> None:
    """Show an underfilled root with its density."""
    viewer, panel = open_widget("under", "Root canal")
    panel.run()
    wait(panel)
    panel.body.findChild(QCollapsible).expand(animate=False)
    viewer.reset_view()
    save(panel, "root-canal.png")
    viewer.close()


def lesson() -> None:
    """Show a student's answer a little off the reference."""
    viewer, panel = open_widget("cephalogram", "Teach")
    panel.student.setText("Student")
    panel.sample_button.click()
    wait(panel)
    wait(panel)
    window = panel.window().findChild(CanvasWindow)
    window.canvas.clicked.emit((396.0, 484.0))
    save(window, "lesson.png")
    window.close()
    viewer.close()


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    with TemporaryDirectory() as os.environ["XDG_DATA_HOME"]:
        for take in (cephalogram, root_canal, lesson):
            take()
