import pytest

import napari_dental as nd
from napari_dental.samples import SAMPLES


@pytest.fixture
def batch(user, tmp_path):
    """The widget after grading the samples' folder, where the cephalogram must fail."""
    panel = user.open(None, "Batch")
    panel.kind.value = "periapical"
    panel.images.value, panel.results.value = SAMPLES["over"].parent, tmp_path / "out"
    panel.run_button.click()
    user.wait()
    return panel


def test_a_folder_is_graded_summed_up_and_exported(user, batch, tmp_path):
    assert "3 of 4 done" in batch.log.toPlainText()
    assert "Failed: synthetic-cephalogram.dcm" in batch.log.toPlainText()
    batch.exports["report"].value = batch.anonymise.value = True
    batch.export(tmp_path / "shared")
    user.wait()
    assert len(list((tmp_path / "shared").glob("case-*.html"))) == 3


def test_one_key_each_accepts_corrects_and_excludes_and_the_review_resumes(user, batch):
    batch.review_button.click()
    user.wait()
    bar = batch.review_bar
    first, second, third = (entry.path for entry in bar.entries)
    user.press("Y")
    assert nd.load(first).status == "accepted"

    user.panel, tip = bar.panel, nd.load(second).roots[0].tip
    user.press("C")
    assert user.viewer.scene.camera.center[-2:] == pytest.approx((tip[1] * 0.05, tip[0] * 0.05))
    user.drag(tip, (0, -20))
    assert (nd.load(second).status, nd.load(second).roots[0].placed) == ("edited", ["tip"])
    user.press("PgDown")
    assert bar.document.file == third

    batch.review_button.click()
    user.wait()
    assert bar.document.file == second
    user.press("Y")
    user.press("N")
    assert [nd.load(path).status for path in (second, third)] == ["accepted", "excluded"]
    assert "All are reviewed" in bar.message.text()
    assert [layer.name for layer in user.viewer.layers].count(nd.load(third).image.name) == 1
