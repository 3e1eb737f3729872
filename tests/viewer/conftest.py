import numpy as np
import pytest
from qtpy.QtCore import QEvent, QPointF, Qt
from qtpy.QtGui import QMouseEvent
from qtpy.QtWidgets import QApplication


class User:
    """Works a real viewer through its buttons and its canvas."""

    def __init__(self, viewer, qtbot):
        self.viewer, self.qtbot = viewer, qtbot

    def open(self, sample, widget):
        self.viewer.open_sample("napari-dental", sample)
        self.panel = self.viewer.window.add_plugin_dock_widget("napari-dental", widget)[1]
        self.qtbot.wait(50)
        self.viewer.reset_view()
        return self.panel

    def run(self):
        self.panel.run_button.click()
        self.wait()
        return self.panel.result

    def wait(self):
        self.qtbot.waitUntil(lambda: not self.panel.jobs.busy, timeout=120_000)
        self.qtbot.wait(20)

    def look_at(self, point, zoom=2):
        layer, camera = self.panel.layer, self.viewer.scene.camera
        camera.center = layer.data_to_world(point[::-1])
        camera.zoom = zoom / layer.scale[-1]
        self.qtbot.wait(20)

    def mouse(self, action, point, held=True):
        canvas, camera = self.viewer.window._qt_viewer.canvas.native, self.viewer.scene.camera
        offset = (
            np.array(self.panel.layer.data_to_world(point[::-1])) - camera.center[-2:]
        ) * camera.zoom
        at = QPointF(canvas.width() / 2 + offset[1], canvas.height() / 2 + offset[0])
        left, none = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
        kind, button, buttons = {
            "press": (QEvent.Type.MouseButtonPress, left, left),
            "move": (QEvent.Type.MouseMove, none, left if held else none),
            "release": (QEvent.Type.MouseButtonRelease, left, none),
        }[action]
        QApplication.sendEvent(
            canvas, QMouseEvent(kind, at, at, button, buttons, Qt.KeyboardModifier.NoModifier)
        )
        self.qtbot.wait(30)

    def click(self, point):
        self.mouse("press", point)
        self.mouse("release", point)

    def drag(self, start, offset, release=True):
        self.look_at(start)
        self.mouse("move", start, held=False)
        self.mouse("press", start)
        for share in (0, 0.5, 1):
            self.mouse("move", np.add(start, np.multiply(offset, share)))
        if release:
            self.mouse("release", np.add(start, offset))


@pytest.fixture
def user(make_napari_viewer, qtbot, monkeypatch, tmp_path):
    monkeypatch.setattr(
        "napari_dental.viewer.document.recovery_folder", lambda: tmp_path / "unsaved"
    )
    viewer = make_napari_viewer(show=True)
    viewer.window.resize(1400, 900)
    return User(viewer, qtbot)
