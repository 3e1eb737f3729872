import csv
import zipfile
from dataclasses import replace

import numpy as np
import pytest

import napari_dental as nd
from napari_dental.teaching.filling import VirtualFilling
from napari_dental.teaching.lesson import Settings, teachers_copy, write_lesson
from napari_dental.teaching.marking import Practice
from napari_dental.teaching.stages import stages_of
from napari_dental.teaching.tasks import Answer, resume_at


@pytest.fixture
def make(tmp_path, head, tracing, tooth, grading):
    def lesson(**settings):
        named = tracing.image.replace(name="Lovelace.dcm")
        checked = tracing.replace(image=named, note="Lovelace", blanked=[(500, 500, 600, 600)])
        material = [(checked.reviewed("accepted", "T"), lambda: head), (grading, lambda: tooth)]
        asked = Settings(landmarks=["S", "Pn"], contours=["orbit"], **settings)
        write_lesson(tmp_path / "a.lesson", material, asked)
        return tmp_path / "a.lesson"

    return lesson


def test_practice_hides_the_answer_then_marks_and_resumes(make, tracing, grading):
    path = make(point_mm=1.0)
    practice = Practice(path, "Grace")
    assert practice.reference(0) is None
    assert "mm" not in practice.remark(0)
    practice.record(0, Answer(points=[tuple(np.add(tracing.landmarks["S"].point, (6, 8)))]))
    assert practice.reference(0).points == [tracing.landmarks["S"].point]
    assert practice.remark(0).split("\n") == [
        "1.6 mm off: outside the tolerance.",
        "Two clinicians place S 0.9 mm apart on average.",
        "The reference is the teacher's.",
    ]
    practice.record(2, Answer(points=tracing.paths["orbit"][::-1]))
    assert practice.remark(2).startswith("0.0 mm off on average: within")
    assert (resume_at(Practice(path, " grace ")), resume_at(Practice(path, "Alan"))) == (3, 0)

    practice.record(3, Answer(points=[grading.roots[0].tip, grading.roots[0].apex], grade="over"))
    assert "differs: it is correct length" in practice.remark(3)
    assert "the model's" in practice.remark(3)


def test_an_exam_holds_no_name_text_or_answer_and_is_gathered(command, make, tmp_path, tracing):
    path = make(exam=True)
    text = zipfile.ZipFile(path).read("lesson.json").decode()
    assert b"Lovelace" not in path.read_bytes()
    assert str(tracing.landmarks["S"].x) not in text
    (tmp_path / "class").mkdir()
    for name, shift in (("=Grace", 0), ("Alan", 25)):
        exam = Practice(path, name)
        exam.record(0, Answer(points=[tuple(np.add(tracing.landmarks["S"].point, (shift, 0)))]))
        exam.hand_in(tmp_path / "class" / f"{shift}.answers.json")
        assert exam.reference(0) is None
    assert exam.image(0).pixels[500:600, 500:600].max() == 0

    rest = tmp_path / "class", "--out", tmp_path / "marks.csv"
    assert "its copy with the answers" in command("gather", path, *rest).stderr
    assert command("gather", teachers_copy(path), *rest).exit_code == 0
    rows = list(csv.DictReader((tmp_path / "marks.csv").read_text("utf-8-sig").splitlines()))
    assert [
        (r["student"], r["error"], r["within_tolerance"]) for r in rows if r["item"] == "S"
    ] == [
        ("'=Grace", "0.0", "1"),
        ("Alan", "4.0", "0"),
    ]
    assert [row["outcome"] for row in rows].count("unanswered") == 6


def test_a_file_that_is_no_lesson(tmp_path):
    (tmp_path / "a.lesson").write_text("hello")
    with pytest.raises(nd.DentalError, match="not a lesson"):
        Practice(tmp_path / "a.lesson", "Grace")


@pytest.mark.parametrize(("shortfall", "grade"), [(4, "under"), (1, "correct"), (-1.5, "over")])
def test_the_networks_follow_a_virtual_filling(tooth, grading, shortfall, grade):
    (root,) = grading.roots
    parts = map(np.array, (root.tip, root.apex, root.direction))
    _, graded = VirtualFilling.of(tooth, 0.05, *parts).at(shortfall)
    assert (graded.grade, graded.distance_mm) == (grade, pytest.approx(shortfall, abs=0.7))


def test_a_virtual_filling_has_no_millimetres_without_a_scale(tooth, grading):
    parts = map(np.array, (grading.roots[0].tip, grading.roots[0].apex, (0, 1)))
    assert VirtualFilling.of(replace(tooth, scale=None), 0.05, *parts).at(1)[1].distance_mm is None


def test_the_heatmap_stages_peak_where_the_points_are(head, tooth):
    heatmaps, fit = stages_of("agmb", tooth)[1:3]
    x, y = np.rint(dict(fit.dots)["tip"] / 4 - 0.375).astype(int)
    assert heatmaps.heat[y, x] > 0.3 > np.median(heatmaps.heat)
    scores = stages_of("pictorial-dbm", head)[1]
    at_centres = [scores.heat[int(y / 4), int(x / 4)] for _, (x, y) in scores.dots]
    assert np.median(at_centres) > 0.5 > 10 * np.median(scores.heat)
