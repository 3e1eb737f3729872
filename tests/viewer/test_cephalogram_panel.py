import subprocess
import sys
import threading

import numpy as np
import pytest
from qtpy.QtWidgets import QInputDialog


def test_one_button_gives_layers_and_measurements(user, tracing):
    panel = user.open("cephalogram", "Cephalogram")
    assert user.run().shape() == pytest.approx(tracing.shape(), abs=1)
    layers, result = user.viewer.layers, panel.result
    assert list(layers["contours"].features["name"]) == list(result.paths)
    assert list(layers["boxes"].features["name"]) == list(result.structures)
    assert list(layers["landmarks"].features["name"]) == list(result.landmarks)
    assert layers["landmarks"].data[0] == pytest.approx(result.landmarks["S"].point[::-1])
    assert {tuple(layer.scale) for layer in layers} == {(0.16, 0.16)}
    assert (
        panel.analysis.table.item(0, 1).text().startswith(f"{result.measurements['SNA'].value:.1f}")
    )

    lines = len(layers["guides"].data)
    panel.analysis.table.selectRow(0)
    assert len(layers["guides"].data) == lines + 2


def test_a_drag_previews_then_commits_and_can_be_undone(user):
    panel = user.open("cephalogram", "Cephalogram")
    before, table = user.run(), panel.analysis.table
    shown, curves = table.item(0, 1).text(), user.viewer.layers["curves"].data.copy()
    start = before.landmarks["A"].point
    user.drag(start, (20, 0), release=False)
    assert panel.result is before
    assert table.item(0, 1).text() != shown
    assert not np.array_equal(user.viewer.layers["curves"].data, curves)

    user.mouse("release", np.add(start, (20, 0)))
    after = panel.result
    assert after.landmarks["A"].point == pytest.approx(np.add(start, (20, 0)), abs=1)
    assert after.paths["maxilla"][2][0] > before.paths["maxilla"][2][0] + 5
    panel.undo_button.click()
    assert (panel.result, table.item(0, 1).text()) == (before, shown)
    panel.redo_button.click()
    assert panel.result is after


def test_a_vertex_is_dragged_with_following_off(user):
    panel = user.open("cephalogram", "Cephalogram")
    before = user.run()
    panel.following.setCurrentText("Do not follow")
    panel.overlay.activate("contours", "direct")
    user.drag(before.paths["mandible"][20], (0, 15))
    movement = np.subtract(panel.result.paths["mandible"], before.paths["mandible"])
    assert np.flatnonzero(movement.any(axis=1)).tolist() == [20]
    assert movement[20] == pytest.approx((0, 15), abs=1.5)


def test_deleting_moves_no_name_and_a_landmark_can_be_placed_again(user):
    panel = user.open("cephalogram", "Cephalogram")
    before = user.run()
    for name in ("contours", "landmarks"):
        user.viewer.layers[name].selected_data = {1}
        user.viewer.layers[name].remove_selected()
        user.wait()
    assert panel.result.paths == {k: v for k, v in before.paths.items() if k != "orbit"}
    assert panel.result.missing == {"N": "not locatable"}
    assert panel.analysis.table.item(0, 1).text() == "needs N"

    panel.landmarks.table.selectRow(1)
    panel.landmarks.place.click()
    user.look_at(before.landmarks["N"].point)
    user.click(before.landmarks["N"].point)
    assert panel.result.landmarks["N"].point == pytest.approx(before.landmarks["N"].point, abs=1)


def test_two_clicks_on_a_ruler_set_the_scale(user, monkeypatch):
    panel = user.open("cephalogram", "Cephalogram")
    before = user.run()
    monkeypatch.setattr(QInputDialog, "getText", lambda *_: ("30", True))
    user.look_at((900, 400))
    panel.scale.ruler.click()
    user.click((900, 300))
    user.click((900, 500))
    assert panel.result.spacing_mm == pytest.approx((0.15, 0.15), rel=0.01)
    assert "ruler" in panel.scale.source.text()
    assert panel.result.landmarks == before.landmarks
    user.answer(True)
    assert user.run().spacing_source == "ruler"


def test_two_visits_are_superimposed(user, head):
    panel = user.open("cephalogram", "Cephalogram")
    user.run()
    user.viewer.add_image(head.pixels[40:, ::-1], scale=(0.16, 0.16), units="mm", name="later")
    user.wait()
    assert user.run().facing == "left"
    panel.images.setCurrentIndex(0)
    panel.change.go.click()
    user.wait()
    assert abs(float(panel.change.table.item(0, 1).text().split()[0])) < 0.6
    assert len(user.viewer.layers["later visit"].data) == len(user.viewer.layers["curves"].data)


def test_the_wrong_image_gets_a_message(user):
    panel = user.open("over", "Cephalogram")
    assert user.run() is None
    assert "not a lateral cephalogram" in panel.message.text()


def test_work_is_off_the_gui_thread_and_can_be_cancelled(user, monkeypatch):
    release, reached = threading.Event(), []

    def slow(image, options):
        reached.append(threading.current_thread())
        release.wait(20)
        options.progress(0.5, "Halfway")
        reached.append("the end")

    monkeypatch.setattr("napari_dental.cephalogram.network.method.trace", slow)
    panel = user.open("cephalogram", "Cephalogram")
    panel.run_button.click()
    user.qtbot.waitUntil(lambda: bool(reached), timeout=30_000)
    panel.jobs.cancel_button.click()
    release.set()
    user.qtbot.wait(300)
    assert len(reached) == 1
    assert reached[0] is not threading.main_thread()
    assert (panel.result, panel.run_button.isEnabled()) == (None, True)


FIRST_USE = """
import sys, napari
from qtpy.QtTest import QTest
from napari_dental.viewer.launch import dock

viewer = napari.Viewer()
viewer.open_sample("napari-dental", "cephalogram")
dock(viewer)
QTest.qWait(100)
print("torch" in sys.modules)
panel = viewer.window.add_plugin_dock_widget("napari-dental", "Cephalogram")[1]
panel.run()
while panel.jobs.busy:
    QTest.qWait(100)
print(len(panel.result.landmarks))
viewer.close()
"""


def test_torch_loads_at_the_first_run_even_after_opengl():
    printed = subprocess.check_output([sys.executable, "-c", FIRST_USE], text=True, timeout=200)
    assert printed.split() == ["False", "28"]
