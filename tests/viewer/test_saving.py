import json
import shutil

import nrrd
import numpy as np
import pytest
from PIL import Image
from qtpy.QtWidgets import QFileDialog

import napari_dental as nd
from napari_dental.samples import SAMPLES


@pytest.fixture
def corrected(user, tmp_path):
    """A panel showing a file of the user's own, with a scale typed and the tip dragged."""
    (tmp_path / "images").mkdir()
    shutil.copy(SAMPLES["correct"], tmp_path / "images/tooth.dcm")
    panel = user.open(None, "Root canal")
    panel.files.open(tmp_path / "images/tooth.dcm")
    user.wait()
    panel.method.value = "threshold"
    user.drag(user.run().roots[0].tip, (0, -30))
    user.qtbot.keyClicks(panel.scale.typed, "5\r")
    user.wait()
    return panel


def close_images(user):
    user.viewer.layers.clear()
    user.wait()


def test_a_saved_result_opens_with_its_image_exactly_as_saved(user, corrected, tmp_path, home):
    edited = corrected.result
    assert (edited.spacing_mm, edited.status) == ((0.055, 0.055), "edited")
    assert edited.reviewed_at is not None
    corrected.files.save(path := tmp_path / "a.dental.json")
    assert list((home / "unsaved").iterdir()) == []
    close_images(user)
    user.viewer.open(path, plugin="napari-dental")
    user.wait()
    assert corrected.result == edited
    assert tuple(corrected.layer.scale) == (0.055, 0.055)
    assert user.viewer.layers["tips and apices"].data[0] == pytest.approx(edited.roots[0].tip[::-1])


def test_a_moved_or_changed_image_is_reported(user, corrected, tmp_path):
    corrected.files.save(path := tmp_path / "a.dental.json")
    close_images(user)
    archive = (tmp_path / "images").rename(tmp_path / "archive")
    asked = user.answer(True)
    user.monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path))
    corrected.files.open(path)
    user.wait()
    assert "tooth.dcm has moved" in asked[0]
    assert corrected.result == nd.load(path)

    close_images(user)
    shutil.copy(SAMPLES["over"], archive / "tooth.dcm")
    user.answer(False)
    corrected.files.open(path)
    user.wait()
    assert "has changed" in corrected.message.text()
    assert len(user.viewer.layers) == 0


def test_unsaved_edits_are_offered_again_without_their_image_open(user, corrected, home):
    edited = corrected.result
    close_images(user)
    assert "tooth.dcm" in corrected.recovery.text.text()
    corrected.recovery.restore_button.click()
    user.wait()
    assert (corrected.result, corrected.document.unsaved) == (edited, True)
    assert not corrected.recovery.isVisible()
    assert [nd.load(path) for path in (home / "unsaved").iterdir()] == [edited]


def test_running_again_asks_first_and_the_usual_keys_undo_it(user, corrected):
    edited, asked = corrected.result, user.answer(False)
    assert (user.run(), len(asked)) == (edited, 1)
    user.answer(True)
    assert user.run().roots[0].placed == []
    user.press("Ctrl+Z")
    assert corrected.result is edited
    user.press("Ctrl+Shift+Z")
    assert corrected.result.status == "unreviewed"


def test_a_deleted_layer_comes_back_with_nothing_lost(user, corrected):
    edited = corrected.result
    user.viewer.layers.remove("tips and apices")
    corrected.accept_button.click()
    assert corrected.result.roots == edited.roots
    assert len(user.viewer.layers["tips and apices"].data) == 2


def test_file_save_writes_every_form(user, corrected, tmp_path):
    for suffix in (".dental.json", ".dental.csv", ".dental.html", ".dental.svg", ".mrk.json"):
        path = tmp_path / f"a{suffix}"
        assert user.viewer.layers.save(str(path), selected=True) == [str(path)]
    assert nd.load(tmp_path / "a.dental.json") == corrected.result
    assert corrected.save_button.text() == "Save…"
    assert "threshold" in (tmp_path / "a.dental.csv").read_text(encoding="utf-8")


def test_marked_text_is_blanked_and_markups_come_back(user, corrected, tmp_path):
    corrected.case.mark_button.click()
    user.drag((20, 20), (60, 30))
    user.wait()
    assert corrected.result.blanked == [pytest.approx((20, 20, 80, 50), abs=1.5)]
    corrected.case.anonymise.setChecked(True)
    corrected.files.save(path := tmp_path / "a.mrk.json")
    user.wait()
    assert np.ptp(nrrd.read(str(tmp_path / "a.nrrd"))[0][22:78, 22:48]) == 0

    content, tip = json.loads(path.read_text()), corrected.result.roots[0].tip
    content["markups"][0]["controlPoints"][0]["position"][0] += 0.55
    path.write_text(json.dumps(content))
    corrected.files.open(path)
    user.wait()
    assert corrected.result.roots[0].tip == pytest.approx((tip[0] + 10, tip[1]))


def test_a_file_from_naparis_own_reader_is_found_again(user, tooth, tmp_path):
    Image.fromarray(tooth.pixels).convert("RGB").save(tmp_path / "t.png")
    panel = user.open(None, "Root canal")
    user.viewer.open(tmp_path / "t.png", plugin="napari")
    user.wait()
    result = user.run()
    panel.files.save(tmp_path / "a.dental.json")
    close_images(user)
    panel.files.open(tmp_path / "a.dental.json")
    user.wait()
    assert panel.result == result


def test_each_slice_of_a_stack_has_its_own_result(user):
    stack = np.stack([nd.read(SAMPLES[grade]).pixels for grade in ("under", "over")])
    panel = user.open(None, "Root canal")
    user.viewer.add_image(stack, scale=(1, 0.05, 0.05), units="mm", translate=(0, 7, 3))
    for plane in (0, 1):
        user.viewer.dims.set_current_step(0, plane)
        user.wait()
        assert panel.result is None
        user.run()
    assert (panel.result.roots[0].grade, panel.result.spacing_source) == ("over", "layer")
    user.viewer.dims.set_current_step(0, 0)
    user.wait()
    assert panel.result.roots[0].grade == "under"
