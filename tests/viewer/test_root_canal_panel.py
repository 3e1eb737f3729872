import numpy as np
import pytest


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
