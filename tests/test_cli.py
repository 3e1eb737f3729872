import shutil

import pytest

import napari_dental as nd
from napari_dental.learning.weight_files import read_record
from napari_dental.samples import SAMPLES


def test_a_bad_file_gives_one_line_and_stops_nothing(command, tmp_path, tracing):
    (tmp_path / "bad.png").write_text("not a picture")
    inputs = tmp_path / "bad.png", SAMPLES["over"], SAMPLES["cephalogram"]
    outcome = command("trace", *inputs, "--out", tmp_path / "out", "--device", "cpu")
    assert outcome.exit_code == 1
    assert [line.split(":")[0] for line in outcome.stderr.splitlines()] == [
        "bad.png",
        "synthetic-over.dcm",
    ]
    assert (
        nd.load(tmp_path / "out/synthetic-cephalogram.dental.json").landmarks == tracing.landmarks
    )


def test_spacing_that_contradicts_the_file_must_be_forced(command, tmp_path):
    arguments = "grade", SAMPLES["correct"], "--out", tmp_path, "--spacing", "0,06"
    refused = command(*arguments)
    assert refused.exit_code == 1
    assert all(part in refused.stderr for part in ("0.06", "0.05", "--force-spacing"))
    assert command(*arguments, "--force-spacing").exit_code == 0
    assert nd.load(tmp_path / "synthetic-correct.dental.json").spacing_mm == (0.06, 0.06)


def test_evaluate_refuses_training_images(command, data):
    outcome = command("evaluate", "cephalograms", data, "--split", "fit")
    assert outcome.exit_code == 1
    assert "trained on every one" in outcome.stderr


@pytest.fixture
def few_heads(tmp_path, data):
    """The data with four training images and three for testing."""
    folder = tmp_path / "data/cephalograms"
    shutil.copytree(
        data / "cephalograms", folder, ignore=shutil.ignore_patterns("images", "splits.csv")
    )
    folder.chmod(0o755)
    lines = (data / "cephalograms/splits.csv").read_text().splitlines()
    (folder / "splits.csv").write_text("\n".join(lines[:5] + lines[151:154]))
    (folder / "images").symlink_to(data / "cephalograms/images")
    return folder.parent


def test_evaluate_prints_the_tables(command, few_heads):
    outcome = command("evaluate", "cephalograms", few_heads, "--method", "pictorial-dbm")
    row = next(line for line in outcome.stdout.splitlines() if line.startswith("| pictorial-dbm"))
    assert 0.5 < float(row.split("|")[2].split()[0]) < 3.5
    assert "Table 1" in outcome.stdout


def test_trained_weights_record_their_images_and_can_be_used(
    command, tmp_path, few_heads, head, tracing
):
    out = tmp_path / "weights"
    assert command("train", "cephalogram-shapes", few_heads, "--out", out).exit_code == 0
    assert (
        nd.read(few_heads / "cephalograms/images/001.jpg").sha256
        in read_record("cephalogram-shapes", out).images
    )
    assert 0 < abs(nd.trace(head, weights=out).shape() - tracing.shape()).max() < 20
