import json
import shutil

import numpy as np
import pytest

from napari_dental.evaluation.grade_scores import best_temperature, calibration_error, paper_scores
from napari_dental.evaluation.root_paper import attention_cost
from napari_dental.learning.weight_files import Record, read_record
from napari_dental.learning.weights import read_model, save_model
from napari_dental.radiograph.reading import file_sha256
from napari_dental.root_canal.classifier import KINDS, Classifier
from napari_dental.root_canal.finder import Finder
from napari_dental.root_canal.landmarks import LandmarkNetwork
from napari_dental.root_canal.unet import UNet


def test_the_papers_scores_on_a_table_worked_by_hand():
    labels, answers = np.array([0, 0, 1, 1, 1, 1, 2, 2]), np.array([0, 1, 1, 1, 1, 1, 2, 2])
    specificity, f1 = (1 + 3 / 4 + 1) / 3, (2 / 3 + 8 / 9 + 1) / 3
    expected = [7 / 8, (3 / 4 + 7 / 8 + 1) / 3, 2.5 / 3, specificity, f1]
    assert paper_scores(labels, answers, np.eye(3)[answers]) / 100 == pytest.approx(expected)


def test_overconfidence_is_measured():
    rng = np.random.default_rng(0)
    true = rng.dirichlet([2, 2, 2], 6000)
    labels = rng.multinomial(1, true).argmax(1)
    sharp = true**2 / (true**2).sum(1, keepdims=True)
    assert calibration_error(labels, true) < 0.02 < 0.08 < calibration_error(labels, sharp)
    assert best_temperature(labels, sharp) == pytest.approx(2, abs=0.15)


def test_plain_attention_costs_the_square_of_the_map_and_gmhsa_the_map():
    first, *_, last = np.array([row[1:] for row in attention_cost().rows], float)
    area = (144 / 40) ** 2
    assert last / first == pytest.approx([area**2, area**2, area, area], rel=0.2)


@pytest.fixture
def folds(data, tmp_path):
    """Six radiographs of every grade, and folds whose weights claim not to have seen them."""
    labels = json.loads((data / "periapicals/roots.json").read_bytes())
    few = {}
    for grade in ("under", "correct", "over"):
        having = [
            n
            for n, e in labels.items()
            if [r["grade"] for r in e["roots"] if r["agreed"]] == [grade]
        ]
        few |= {name: labels[name] | {"fold": fold} for fold, name in enumerate(having[:2])}
    (tmp_path / "periapicals/images").mkdir(parents=True)
    (tmp_path / "periapicals/roots.json").write_text(json.dumps(few))
    for name in few:
        shutil.copy(data / "periapicals/images" / name, tmp_path / "periapicals/images")
    for folder in (tmp_path / "without-0", tmp_path / "without-1"):
        for kind in (Finder, LandmarkNetwork, UNet, *KINDS.values()):
            model = kind() if issubclass(kind, Classifier) else read_model(kind)
            save_model(model, Record(), folder)
    return tmp_path


@pytest.mark.parametrize(
    ("experiment", "expected"),
    [
        ("periapicals", "on 6 images"),
        ("root-changes", "a third wider"),
        ("root-paper", "no-fusion"),
    ],
)
def test_each_experiment_is_one_command(command, folds, experiment, expected):
    assert (
        expected
        in command("evaluate", experiment, folds, "--split", "0,1", "--folds", folds).stdout
    )


def test_a_fold_that_lacks_a_model_is_trained_without_its_own_images(command, folds, monkeypatch):
    (folds / "without-0/root-agmb.safetensors").unlink()
    monkeypatch.setattr("napari_dental.root_canal.training.CLASSIFIER_STEPS", 2)
    assert command("evaluate", "periapicals", folds, "--folds", folds).exit_code == 0
    labels = json.loads((folds / "periapicals/roots.json").read_bytes())
    others = {file_sha256(folds / "periapicals/images" / n) for n, e in labels.items() if e["fold"]}
    assert set(read_record("root-agmb", folds / "without-0").images) == others
