import numpy as np
import pytest
from qtpy.QtCore import QEvent, QPointF, Qt
from qtpy.QtGui import QKeySequence, QMouseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QMessageBox

from napari_dental.viewer.canvas import CanvasWindow
from napari_dental.viewer.jobs import JobBar


class User:
    """Works a real viewer through its buttons and its canvas."""

    def __init__(self, viewer, qtbot, monkeypatch):
        self.viewer, self.qtbot, self.monkeypatch = viewer, qtbot, monkeypatch

    def open(self, sample, widget):
        if sample:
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
        """Wait for every widget's work, and for whatever that starts in turn."""
        window = self.viewer.window._qt_window
        for _ in range(3):
            self.qtbot.waitUntil(
                lambda: not any(bar.busy for bar in window.findChildren(JobBar)), timeout=120_000
            )
            self.qtbot.wait(20)

    @property
    def window(self):
        """The window that a widget opened last."""
        return self.viewer.window._qt_window.findChildren(CanvasWindow)[-1]

    def answer(self, yes):
        """Answer every question, and return the list that the questions are added to."""
        asked = []

        def reply(box):
            asked.append(box.text())
            return QMessageBox.StandardButton.Yes if yes else QMessageBox.StandardButton.No

        self.monkeypatch.setattr(QMessageBox, "exec", reply)
        return asked

    def press(self, keys):
        window = self.viewer.window._qt_window
        window.activateWindow()
        self.qtbot.waitUntil(window.isActiveWindow)
        self.viewer.window._qt_viewer.setFocus()
        QTest.keySequence(window, QKeySequence(keys))
        self.wait()

    def look_at(self, point, zoom=2):
        layer, camera = self.panel.layer, self.viewer.scene.camera
        camera.center = layer.data_to_world(point[::-1])
        camera.zoom = zoom / layer.scale[-1]
        self.qtbot.wait(20)

    def mouse(self, action, point, held=True, on=None):
        """Act at a point of the panel's image, or of the picture in another window's canvas."""
        view = on.view if on else self.viewer.window._qt_viewer
        canvas, camera = view.canvas.native, view.viewer.scene.camera
        world = (on.picture if on else self.panel.layer).data_to_world(point[::-1])
        offset = (np.array(world) - camera.center[-2:]) * camera.zoom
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

    def click(self, point, on=None):
        self.mouse("press", point, on=on)
        self.mouse("release", point, on=on)

    def drag(self, start, offset, release=True):
        self.look_at(start)
        self.mouse("move", start, held=False)
        self.mouse("press", start)
        for share in (0, 0.5, 1):
            self.mouse("move", np.add(start, np.multiply(offset, share)))
        if release:
            self.mouse("release", np.add(start, offset))


@pytest.fixture
def user(make_napari_viewer, qtbot, monkeypatch):
    viewer = make_napari_viewer(show=True)
    viewer.window.resize(1400, 900)
    yield User(viewer, qtbot, monkeypatch)
    for window in viewer.window._qt_window.findChildren(CanvasWindow):
        window.close()
        del window
    for _ in range(3):  # a window, then its canvases, then the slots that refer to them
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
