import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage import data as photographs

import napari_dental as nd
from napari_dental.evaluation.root_pairs import pair_roots
from napari_dental.formats.anonymity import anonymous
from napari_dental.geometry import affine, centred, transform
from napari_dental.root_canal.apical_curve import (
    APEX,
    GRADES,
    fit_curve,
    grade_by_distance,
    ruling_distance,
)
from napari_dental.root_canal.classifier import overlay
from napari_dental.root_canal.dataset import load_cases
from napari_dental.root_canal.editing import RootEditor
from napari_dental.root_canal.grading import Findings
from napari_dental.samples import SAMPLES


@given(st.floats(-180, 180), st.integers(2, 5))
def test_curve_is_the_least_squares_polynomial_of_the_upright_root(degrees, degree):
    x = np.linspace(-20, 20, 19)
    y = -0.1 * x**2 + np.random.default_rng(0).normal(0, 1, 19)
    pose = affine(degrees=degrees, shift=[300, 200])
    curve = fit_curve(transform(pose, np.column_stack([x, y])), pose[:2, 1], degree)
    across, along = transform(np.linalg.inv(pose), curve).T
    np.testing.assert_allclose(along, np.polyval(np.polyfit(x, y, degree), across), atol=0.01)


def test_overlay_is_one_pixel_wide():
    curve, _ = overlay(np.array([[10.0, 40], [100, 40]]), np.array([64.0, 30]))
    assert curve.sum() == curve[40, 10:101].sum() == 91


def test_the_rule():
    grades = [grade_by_distance(mm) for mm in (-0.3, -0.2, 0, 2, 2.1)]
    assert grades == ["over", "correct", "correct", "correct", "under"]


@pytest.mark.parametrize(
    ("tip", "grade"),
    [((0, -1), "correct"), ((2.5, -1), "over"), ((2.5, -6), "under"), ((0, 0.1), "correct")],
)
def test_material_beside_the_root_is_over(tip, grade):
    x = np.linspace(-1.7, 1.7, 19)
    distance = ruling_distance(np.array(tip), np.column_stack([x, -(x**2)]), np.array([0, 1]))
    assert grade_by_distance(distance) == grade


@pytest.mark.parametrize("method", ["agmb", "threshold"])
@pytest.mark.parametrize("grade", GRADES)
def test_samples_get_their_grades(grade, method):
    (root,) = nd.grade(nd.read(SAMPLES[grade]), method).roots
    assert root.grade == grade_by_distance(root.distance_mm) == grade
    assert sum(root.probabilities.values()) == pytest.approx(1, abs=0.001)
    assert len(root.landmarks) == 19


@pytest.mark.parametrize("degrees", [40, 90, 180, 250])
def test_any_rotation_without_a_scale(tooth, grading, degrees):
    turned = Image.fromarray(tooth.pixels).rotate(-degrees, Image.Resampling.BILINEAR, expand=True)
    (root,) = nd.grade(nd.Radiograph.from_array(turned)).roots
    matrix = (
        np.linalg.inv(centred(turned.size[::-1])) @ affine(degrees=degrees) @ centred(tooth.shape)
    )
    assert np.linalg.norm(transform(matrix, grading.roots[0].tip) - root.tip) < 8
    assert (root.grade, root.distance_mm, root.estimated) == ("correct", None, True)


def test_most_roots_of_unseen_radiographs_are_found(data):
    cases = load_cases(data, "0")[::3]
    pairs = [
        pair for case in cases for pair in pair_roots(case, nd.grade(nd.read(case.path)).roots)
    ]
    assert np.mean([bool(pair.found) for pair in pairs if pair.label]) > 0.75
    assert np.mean([bool(pair.label) for pair in pairs if pair.found]) > 0.75


def test_an_unfilled_tooth_says_so(data):
    case = next(case for case in load_cases(data, "0") if case.path.name.startswith("xs"))
    grading = nd.grade(nd.read(case.path))
    assert (grading.roots, grading.warnings) == ([], ["No filled root was found."])


def test_other_pictures_are_refused(head):
    for pixels in (head.pixels, photographs.camera(), photographs.chelsea(), np.zeros((99, 99))):
        with pytest.raises(nd.WrongImageError, match="not a periapical"):
            nd.grade(nd.Radiograph.from_array(pixels))


def test_a_grade_against_the_measured_distance_is_borderline(grading):
    root = grading.roots[0]
    far = root.replace(tip=(root.apex[0], root.apex[1] - 4 / 0.05), direction=(0, 1))
    judged = grading.judge(far)
    assert judged.distance_mm == pytest.approx(4)
    assert (judged.grade, judged.borderline) == ("correct", "under")


def test_edits_regrade(tooth, grading):
    editor, root = RootEditor.for_image(tooth), grading.roots[0]
    for millimetres, grade in ((4, "under"), (-1.5, "over")):
        tip = root.apex - np.multiply(root.direction, millimetres / 0.05)
        edited = editor.move_tip(grading, 0, tip).roots[0]
        assert edited.distance_mm == pytest.approx(millimetres, abs=0.01)
        assert (edited.grade, edited.placed) == (grade, ["tip"])
    outside = editor.move_landmarks(grading, 0, {APEX: (200, 600)}).roots[0]
    assert (outside.grade, outside.reason) == ("unknown", "the apex is out of the picture")


def test_a_missed_root_is_added_from_a_click(tooth, grading):
    (root,) = (
        RootEditor.for_image(tooth).add_root(grading.with_roots([]), grading.roots[0].tip).roots
    )
    assert np.linalg.norm(np.subtract(root.apex, grading.roots[0].apex)) < 5


def test_other_limits_follow_the_distance_and_need_a_scale(tooth, grading):
    distance = grading.roots[0].distance_mm
    for limits, grade in (((0, distance / 2), "under"), ((distance + 0.3, 3), "over")):
        assert nd.grade(tooth, limits=limits).roots[0].grade == grade
    with pytest.raises(nd.DentalError, match="need the image's scale"):
        nd.grade(nd.Radiograph.from_array(tooth.pixels), limits=(0.5, 1))
    with pytest.raises(nd.DentalError, match="must rise"):
        nd.grade(tooth, limits=(2, 1))


def test_the_unet_outlines_the_same_root_end(tooth, grading):
    (root,) = nd.grade(tooth, "unet").roots
    gaps = np.linalg.norm(np.subtract(root.landmarks, grading.roots[0].landmarks), axis=1)
    assert gaps.mean() * 0.05 < 0.8


def test_a_case_code_drops_the_notes_on_roots(grading):
    root = grading.roots[0].replace(findings=Findings(tooth="36", note="Mr Jones"))
    (coded,) = anonymous(grading.with_roots([root])).roots
    assert (coded.findings.tooth, coded.findings.note) == ("36", "")
