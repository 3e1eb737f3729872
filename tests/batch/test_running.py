import gc
import shutil
import tracemalloc

import pytest

import napari_dental as nd
from napari_dental.batch.outputs import Outputs
from napari_dental.batch.review import next_open, read_queue, resume_at
from napari_dental.batch.running import Batch
from napari_dental.batch.summary import Listener
from napari_dental.learning.weight_files import SHIPPED
from napari_dental.methods import find_method
from napari_dental.radiograph.reading import file_sha256
from napari_dental.samples import SAMPLES

DEFAULT = find_method("periapical", None)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_equal_names_get_their_own_results_and_failures_are_listed(
    command, clinic, out, grade_rows
):
    (clinic / "b/broken.png").write_text("not a picture")
    (clinic / "notes.txt").write_text("not meant as one")
    outcome = command("grade", clinic, "--out", out, "--export", "csv")
    grades = {name: row["value"] for name, row in grade_rows(out).items()}
    assert grades == {"x": "over", "x-2": "under", "y": "correct"}
    assert outcome.exit_code == 1
    assert "3 of 4 done" in outcome.stdout
    assert outcome.stdout.endswith("broken.png\n")
    weights = nd.load(out / "y.dental.json").weights
    assert file_sha256(SHIPPED / "root-agmb.safetensors").startswith(weights["root-agmb"])


def test_an_interrupted_run_goes_on(command, clinic, out, grade_rows):
    def stop_after_two(done, total):
        if done == 2:
            raise KeyboardInterrupt

    batch = Batch(DEFAULT, Outputs(out, frozenset({"csv"})), listener=Listener(stop_after_two))
    with pytest.raises(KeyboardInterrupt):
        batch.run([clinic])
    assert list(grade_rows(out)) == ["x", "x-2"]
    written = (out / "x.dental.json").stat().st_mtime_ns
    outcome = command("grade", clinic, "--out", out, "--export", "svg")
    assert "2 done before, 1 new" in outcome.stdout
    assert (out / "x.dental.json").stat().st_mtime_ns == written
    assert len(list(out.glob("*.svg"))) == 3


def test_a_changed_image_scale_or_method_is_redone(command, clinic, out):
    run = ("grade", clinic, "--out", out)
    command(*run)
    shutil.copy(SAMPLES["under"], clinic / "y")
    assert "2 done before, 1 new" in command(*run).stdout
    assert nd.load(out / "y.dental.json").roots[0].grade == "under"
    command(*run, "--method", "threshold")
    assert nd.load(out / "x.dental.json").method == "threshold"
    command(*run, "--method", "threshold", "--spacing", "0.055", "--force-spacing")
    assert nd.load(out / "x.dental.json").spacing_mm == (0.055, 0.055)
    assert len(list(out.iterdir())) == 3


@pytest.mark.parametrize("status", ["edited", "accepted", "excluded"])
def test_a_reviewed_result_is_never_overwritten(command, clinic, out, grading, status):
    out.mkdir()
    grading.reviewed(status, "Ada").save(path := out / "y.dental.json")
    before, run = path.read_bytes(), ("grade", clinic / "y", "--out", out)
    assert "kept" in command(*run, "--method", "threshold", "--blank", 0, 0, 9, 9).stdout
    shutil.copy(SAMPLES["under"], clinic / "y")
    command(*run)
    assert path.read_bytes() == before
    assert nd.load(out / "y-2.dental.json").roots[0].grade == "under"


def test_the_sheet_is_joined_into_results_and_table(command, clinic, out, grade_rows):
    sheet = clinic / "study.csv"
    sheet.write_text("file;patient;age;sex;status;scale\na/x;=P1;40;f;new;\nb/x;P2;;;old;0,2\ny;P3")
    outcome = command("grade", clinic, "--out", out, "--sheet", sheet, "--export", "csv")
    assert "the sheet's scale 0.2 contradicts" in outcome.stderr
    result, row = nd.load(out / "x.dental.json"), grade_rows(out)["x"]
    assert (result.age, result.sex, result.study["patient"]) == (40, "female", "=P1")
    assert (row["patient"], row["sheet status"], row["status"]) == ("'=P1", "new", "unreviewed")


def test_export_takes_results_as_reviewed_and_finds_moved_images(command, clinic, out, grade_rows):
    command("grade", clinic, "--out", out)
    nd.load(out / "y.dental.json").reviewed("accepted", "Ada").save(out / "y.dental.json")
    moved, shared = clinic.rename(clinic.with_name("archive")), out.with_name("shared")
    run = ("export", out, "--out", shared, "--export", "csv,report")
    assert "has moved" in command(*run).stderr
    assert command(*run, "--images", moved).exit_code == 0
    assert (grade_rows(shared)["y"]["status"], grade_rows(shared)["y"]["reader"]) == (
        "accepted",
        "Ada",
    )
    assert "Underfilled" in (shared / "x-2.html").read_text(encoding="utf-8")


def test_no_image_or_result_is_kept_in_memory(tmp_path, out, monkeypatch, grading):
    for number in range(40):
        shutil.copy(SAMPLES["correct"], tmp_path / f"{number}.dcm")
    monkeypatch.setattr("napari_dental.batch.running.run", lambda *_: grading.model_copy(deep=True))
    held = []

    def measure(done, total):
        if done in (9, 39):
            gc.collect()
            held.append(tracemalloc.get_traced_memory()[0])

    tracemalloc.start()
    Batch(DEFAULT, Outputs(out, frozenset({"csv"})), listener=Listener(measure)).run([tmp_path])
    tracemalloc.stop()
    assert (held[1] - held[0]) / 30 < 2000


def test_review_takes_the_most_doubtful_first_and_resumes(tmp_path, grading):
    def save(name, correct, status="unreviewed"):
        chances = {"under": 1 - correct, "correct": correct, "over": 0.0}
        result = grading.replace(roots=[grading.roots[0].replace(probabilities=chances)])
        result = result if status == "unreviewed" else result.reviewed(status, None)
        result.save(tmp_path / f"{name}.dental.json")
        return read_queue(tmp_path, Listener())

    save("a", 0.99), save("b", 0.7, "accepted"), save("c", 0.8)
    entries = save("d", 0.9)
    assert [entry.path.name[0] for entry in entries] == list("bcda")
    assert (resume_at(entries), next_open(entries, 3)) == (1, 1)
    assert resume_at(save("d", 0.9, "edited")) == 2
