import numpy as np
import pytest
from PIL import Image

import napari_dental as nd
from napari_dental.samples import SAMPLES
from napari_dental.teaching.marking import Practice


def test_the_lesson_on_the_samples(user, tracing, grading):
    panel = user.open(None, "Teach")
    panel.student.setText("Grace")
    panel.sample_button.click()
    user.wait()
    window = user.window
    assert "the centre of the pituitary fossa" in window.prompt.text()
    assert "reference" not in window.canvas.viewer.layers
    user.click(np.add(tracing.landmarks["S"].point, (20, 0)), on=window.canvas)
    assert float(window.remark.text().split()[0]) == pytest.approx(3.2, abs=0.3)
    assert "the model's" in window.remark.text()
    shown = window.canvas.viewer.layers["reference"].data[0]
    assert shown == pytest.approx(tracing.landmarks["S"].point[::-1])

    names = [task.name for task in window.session.tasks]
    window.go_to(names.index("mandible"))
    for point in tracing.paths["mandible"][::3]:
        user.click(point, on=window.canvas)
    window.done_button.click()
    assert "on average: within" in window.remark.text()

    window.go_to(names.index("root 1"))
    user.wait()
    for point in (grading.roots[0].tip, grading.roots[0].apex):
        user.click(point, on=window.canvas)
    window.grades["correct"].click()
    assert "Your grade agrees" in window.remark.text()
    for value, side in ((-45, "short of"), (20, "past")):
        window.slider.slider.setValue(value)
        user.wait()
        assert f"mm {side} the apex" in window.slider.text.text()


@pytest.mark.parametrize(("pipeline", "last"), [(0, "pass 3"), (1, "The fit"), (2, "the grade")])
def test_stepping_through_a_pipeline(user, pipeline, last):
    panel = user.open(None, "Teach")
    panel.pipeline.setCurrentIndex(pipeline)
    panel.stages_button.click()
    user.wait()
    window = user.window
    for _ in window.stages:
        window.step(1)
    assert window.list.currentItem().text().endswith(last)
    assert window.canvas.picture.data is window.stages[-1].picture


def test_a_lesson_is_written_only_after_each_image_was_seen(user, tmp_path):
    for name in ("over", "under"):
        result = nd.grade(nd.read(SAMPLES[name])).reviewed("accepted", "T")
        result.save(tmp_path / f"{name}.dental.json")
    panel = user.open(None, "Teach")
    panel.make_lesson(tmp_path, path := tmp_path / "a.lesson")
    user.wait()
    window = user.window
    user.click((150, 100), on=window.canvas)
    user.click((250, 150), on=window.canvas)
    window.next_button.click()
    user.wait()
    assert not path.exists()
    window.next_button.click()
    user.wait()
    first, second = (Practice(path, "G").image(n).pixels[102:148, 152:248] for n in (0, 1))
    assert first.max() == 0 < second.min()


def test_training_in_the_widget_adds_a_method_everywhere(user, tmp_path, tooth):
    for number in range(4):
        Image.fromarray(tooth.pixels[number:]).save(tmp_path / f"{number}.png")
        result = nd.grade(nd.read(tmp_path / f"{number}.png")).reviewed("accepted", "T")
        result.save(tmp_path / f"{number}.dental.json")
    grader, panel = user.open(None, "Root canal"), user.open(None, "Train")
    panel.results.value, panel.steps.value = tmp_path, 10
    panel.run_button.click()
    user.wait()
    assert "before" in panel.card.toPlainText()
    assert len(panel.plot.losses["root-landmarks"]) == 6
    assert "my-clinic" in grader.method.choices
