import numpy as np
import pytest
from qtpy.QtTest import QTest

from napari_dental.viewer.document import set_reader_name


def card(panel, index=0):
    return panel.roots.itemWidget(panel.roots.item(index))


def test_one_button_gives_a_row_per_root_which_shows_it(user):
    panel = user.open("under", "Root canal")
    (root,) = user.run().roots
    assert "Underfilled" in card(panel).grade.text()
    assert f"{root.distance_mm:.1f} ± 0.5 mm short" in card(panel).details.text()
    panel.roots.setCurrentRow(0)
    middle = np.mean([root.tip, root.apex], axis=0)[::-1] * 0.05
    assert user.viewer.scene.camera.center[-2:] == pytest.approx(middle)


def test_dragging_the_tip_or_the_outline_regrades(user):
    panel = user.open("correct", "Root canal")
    (root,) = user.run().roots
    user.drag(root.tip, (0, -70))
    assert panel.result.roots[0].distance_mm == pytest.approx(root.distance_mm + 3.5, abs=0.1)
    assert "Underfilled" in card(panel).grade.text()
    panel.overlay.activate("apical outlines", "direct")
    user.drag(root.landmarks[2], (12, 0))
    assert panel.result.roots[0].placed == ["tip", 2]
    assert panel.result.roots[0].curve != root.curve


def test_a_root_is_deleted_and_added(user):
    panel = user.open("correct", "Root canal")
    (root,) = user.run().roots
    panel.roots.setCurrentRow(0)
    panel.delete_root()
    assert (panel.result.roots, panel.roots.count()) == ([], 0)
    panel.overlay.activate("tips and apices", "add")
    user.look_at(root.tip)
    user.click(root.tip)
    assert panel.result.roots[0].apex == pytest.approx(root.apex, abs=5)


def test_a_plain_layer_gives_no_millimetres_and_keeps_its_place(user, tooth):
    panel = user.open("correct", "Root canal")
    user.viewer.add_image(tooth.pixels[::-1], scale=(2, 2), translate=(100, 50))
    user.wait()
    assert user.run().spacing_mm is None
    assert " px " in card(panel).details.text()
    assert tuple(user.viewer.layers["tips and apices"].translate) == (100, 50)


def test_a_persons_grade_stands_until_it_is_withdrawn(user):
    panel = user.open("correct", "Root canal")
    (root,) = user.run().roots
    panel.overrule("over")
    user.drag(root.tip, (0, -70))
    assert (panel.result.roots[0].grade, panel.result.roots[0].model_grade) == ("over", "under")
    panel.overrule(None)
    assert (panel.result.roots[0].grade, panel.result.roots[0].graded_by) == ("under", None)


def test_findings_are_signed_stay_with_their_root_and_survive_a_drag(user):
    set_reader_name("Ann")
    panel = user.open("correct", "Root canal")
    (root,) = user.run().roots
    panel.commit(panel.result.with_roots([root, root.replace(tip=(20, 20))]))
    panel.roots.setCurrentRow(0)
    QTest.keyClicks(panel.form.texts["tooth"], "36")
    panel.roots.setCurrentRow(1)
    assert panel.form.texts["tooth"].text() == ""
    panel.commit(panel.result.with_roots(panel.result.roots[:1]))
    user.drag(root.tip, (0, -20))
    assert "tooth 36 (Ann)" in card(panel).details.text()


def test_limits_density_and_evidence(user):
    panel = user.open("correct", "Root canal")
    user.run()
    along, filling, dentine = panel.plot.profile
    assert (filling > dentine)[(along > 1) & (along < 4)].all()
    plain = card(panel).picture.pixmap().toImage()
    panel.looked.setChecked(True)
    assert card(panel).picture.pixmap().toImage() != plain
    panel.limits.boxes[1].setValue(0.3)
    assert panel.result.roots[0].grade == "under"
    panel.limits.boxes[0].setValue(1)
    assert "must rise" in panel.message.text()
    assert panel.result.limits_mm == (0, 0.3)


def test_hidden_layers_follow_an_edit_that_leaves_fewer_roots(user):
    panel = user.open("correct", "Root canal")
    (root,) = user.run().roots
    panel.commit(panel.result.with_roots([root, root]))
    for layer in panel.overlay.layers.values():
        layer.visible = False
    panel.commit(panel.result.with_roots([root]))
    assert len(user.viewer.layers["fitted curves"].data) == len(root.curve) - 1
