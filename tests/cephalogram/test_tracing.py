import numpy as np
import pytest
from PIL import Image
from skimage import data as photographs

import napari_dental as nd
from napari_dental.cephalogram import anatomy
from napari_dental.cephalogram.dataset import load_cases
from napari_dental.evaluation.other_clinics import CHANGES
from napari_dental.evaluation.tracing_scores import landmark_errors, path_errors
from napari_dental.geometry import transform
from napari_dental.methods import methods_for

METHODS = list(methods_for("cephalogram"))


@pytest.fixture(scope="module")
def case(data):
    return load_cases(data, "test1")[0]


@pytest.mark.parametrize(("method", "limit_mm"), list(zip(METHODS, (1.5, 3, 3, 3.5), strict=True)))
def test_every_method_lands_near_the_labels(case, method, limit_mm):
    tracing = nd.trace(nd.read(case.path), method)
    assert list(tracing.structures) == list(anatomy.STRUCTURES)
    assert landmark_errors(tracing.shape(), case)[:19].mean() < limit_mm
    assert np.nanmean([path_errors(tracing.shape(), case, p)[0] for p in anatomy.PATHS]) < limit_mm
    assert tracing.spacing_mm is None


def test_paths_pass_through_their_landmarks(tracing):
    for path, definition in anatomy.PATHS.items():
        for name, vertex in definition.landmarks.items():
            assert tracing.paths[path][vertex] == tracing.landmarks[name].point


@pytest.mark.parametrize("change", CHANGES)
def test_other_machines_give_the_same_landmarks_in_their_own_pixels(case, change):
    picture, matrix = CHANGES[change](
        Image.open(case.path).convert("L"), case.shape, np.random.default_rng(0)
    )
    shape = transform(np.linalg.inv(matrix), nd.trace(nd.Radiograph.from_array(picture)).shape())
    assert landmark_errors(shape, case)[:19].mean() < 1.5


def test_facing_left_measures_the_same(head, tracing):
    mirrored = nd.trace(nd.Radiograph.from_array(head.pixels[:, ::-1]).with_scale(head.scale))
    assert mirrored.facing == "left"
    for name in ("SNA", "ANB", "Wits", "FMA"):
        expected = tracing.measurements[name].value
        assert mirrored.measurements[name].value == pytest.approx(expected, abs=0.4)


def test_a_chin_outside_the_picture_is_missing_with_its_measurements(case):
    cut = int(case.shape[anatomy.LANDMARK_ROWS["Pog"][0], 1]) - 30
    tracing = nd.trace(nd.Radiograph.from_array(nd.read(case.path).pixels[:cut]))
    assert {"Me", "Gn"} <= tracing.missing.keys()
    assert tracing.measurements["FMA"].value is None
    assert tracing.measurements["FMA"].missing == ["Me"]
    assert tracing.measurements["SNA"].value is not None


@pytest.mark.parametrize("method", METHODS[:2])
@pytest.mark.parametrize("name", ["camera", "chelsea", "text", "noise", "blank", "tooth"])
def test_other_pictures_are_refused(tooth, method, name):
    made = {
        "noise": np.random.default_rng(0).random((600, 500)),
        "blank": np.full((600, 500), 7),
        "tooth": tooth.pixels,
    }
    pixels = made[name] if name in made else getattr(photographs, name)()
    with pytest.raises(nd.WrongImageError, match="not a lateral cephalogram"):
        nd.trace(nd.Radiograph.from_array(pixels), method)


def test_an_impossible_scale_gives_no_millimetres(head):
    tracing = nd.trace(head.with_spacing(1.0))
    assert tracing.spacing_mm is None
    assert "not used" in tracing.warnings[0]


def test_splits_share_no_group(data):
    fit, validation = ({c.group for c in load_cases(data, s)} for s in ("fit", "validation"))
    assert fit.isdisjoint(validation)
    assert fit | validation == {case.group for case in load_cases(data, "train")}
