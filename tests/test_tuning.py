import numpy as np
import pytest
from PIL import Image

import napari_dental as nd
from napari_dental.cephalogram import anatomy, editing
from napari_dental.learning.weight_files import fingerprints, read_record
from napari_dental.methods import find_method
from napari_dental.options import Options
from napari_dental.tuning import cephalograms
from napari_dental.tuning.tuner import Tuning


def reviewed_copies(folder, image, run, change, count=4):
    """Save variants of a sample as a clinic's images, with their results as reviewed."""
    for number in range(count):
        Image.fromarray(image.pixels[number:]).save(folder / f"{number}.png", compress_level=1)
        result = change(run(nd.read(folder / f"{number}.png", image.scale.spacing_mm)))
        result.reviewed("accepted", "T").save(folder / f"{number}.dental.json")
    return folder


def lower_porion(tracing):
    return editing.move_landmark(tracing, "Po", np.add(tracing.landmarks["Po"].point, (0, 25)))


def test_a_clinics_convention_is_learned_as_a_new_method(command, tmp_path, head, tracing, home):
    shipped = fingerprints(find_method("cephalogram", None).models)
    folder = reviewed_copies(tmp_path, head, nd.trace, lower_porion)
    outcome = command("train", "clinic", folder, "--steps", 10)
    assert "On 1 images of patients held out" in outcome.stdout
    assert (home / "methods/clinic/card.md").read_text(encoding="utf-8") in outcome.stdout
    own = nd.trace(head, "clinic")
    assert own.method == "clinic"
    assert own.landmarks["Po"].y - tracing.landmarks["Po"].y == pytest.approx(25, abs=4)
    assert fingerprints(find_method("cephalogram", None).models) == shipped
    learned = read_record("cephalogram-head", home / "methods/clinic").images
    assert sum(nd.read(tmp_path / f"{n}.png").sha256 in learned for n in range(4)) == 3
    assert "already" in command("train", "clinic", folder).stderr


def test_a_cancelled_tuning_resumes(tmp_path, tooth):
    folder, losses = reviewed_copies(tmp_path, tooth, nd.grade, lambda grading: grading), []

    def stop(share, stage):
        if len(losses) == 4:
            losses.append(None)
            raise KeyboardInterrupt

    tuning = Tuning("roots", Options(progress=stop), 10, lambda _, loss: losses.append(loss))
    with pytest.raises(KeyboardInterrupt):
        tuning.run(folder)
    with pytest.raises(nd.DentalError, match="unknown method"):
        find_method("periapical", "roots")
    assert "root radial error, mm" in tuning.run(folder)
    assert len(losses) == 4 + 1 + 2
    assert nd.grade(tooth, "roots").roots[0].grade == "correct"


def test_any_head_is_trained_on_facing_right_and_bone_bright(head):
    odd = nd.Radiograph.from_array(255 - head.pixels[::2, ::-1]).with_spacing((0.32, 0.16))
    plain, turned = (
        cephalograms.prepare(nd.trace(i), lambda i=i: i, Options()).case for i in (head, odd)
    )
    first, second = (Image.fromarray(c.prepared()).resize((60, 70)) for c in (plain, turned))
    assert np.corrcoef(np.ravel(first), np.ravel(second))[0, 1] > 0.99
    places = [c.shape[anatomy.CLINICIAN_ROWS] / c.prepared().shape[::-1] for c in (plain, turned)]
    assert places[0] == pytest.approx(places[1], abs=0.01)


def test_too_few_reviewed_results_are_refused(command, tmp_path, grading):
    grading.save(tmp_path / "a.dental.json")
    assert "review some first" in command("train", "mine", tmp_path).stderr
    grading.reviewed("accepted", None).save(tmp_path / "a.dental.json")
    assert "4 patients, not 1" in command("train", "mine", tmp_path).stderr
