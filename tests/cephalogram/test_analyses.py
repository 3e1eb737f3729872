import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import napari_dental as nd
from napari_dental.cephalogram import editing
from napari_dental.cephalogram.analyses.definitions import built_in_analyses
from napari_dental.cephalogram.analyses.readings import readings
from napari_dental.cephalogram.dataset import load_cases
from napari_dental.cephalogram.tracing import Landmark, Tracing
from napari_dental.evaluation.isbi_classes import isbi_class, isbi_values
from napari_dental.geometry import affine, transform

# A plausible face in millimetres, with a level Frankfort line.
FACE = {
    "S": (0, 0), "N": (68, -8), "Or": (55, 20), "Po": (-22, 20), "A": (66, 52), "B": (60, 92),
    "Pog": (61, 106), "Me": (54, 113), "Gn": (59, 111), "Go": (-8, 78), "Ar": (-15, 30),
    "U1": (72, 74), "U1_apex": (61, 52), "L1": (69, 72), "L1_apex": (55, 91),
    "U6": (40, 68), "L6": (42, 68), "Pn": (95, 38), "Pog_soft": (73, 106), "LL": (80, 80),
}  # fmt: skip


def traced(points=FACE, spacing=(1.0, 1.0), sigma=None, **fields):
    return Tracing(
        method="test",
        image={"name": "face.png", "shape": (200, 200), "sha256": "0"},
        spacing_mm=spacing,
        landmarks={name: Landmark(x=x, y=y, sigma_px=sigma) for name, (x, y) in points.items()},
        structures={},
        **fields,
    )


def values(tracing):
    return {name: m.value for name, m in tracing.measurements.items() if m.value is not None}


def moved(matrix):
    return {name: transform(matrix, point) for name, point in FACE.items()}


def test_senior_marks_of_image_001_give_the_challenge_values(data):
    senior = load_cases(data, "train")[0].readings[1]
    expected = [-3.889, 87.939, 84.050, 51.936, 99.023, 65.1, 33.228, -1.166]
    measured = isbi_values(senior, 0.1)
    np.testing.assert_allclose(
        np.delete([*measured.values()], 5), np.delete(expected, 5), atol=2e-3
    )
    assert measured["height_ratio"] == pytest.approx(expected[5], abs=0.05)
    assert [isbi_class(*pair) for pair in measured.items()] == [3, 3, 2, 3, 3, 1, 2, 3]


@given(st.integers(0, 10**6))
def test_identities_hold(seed):
    rng = np.random.default_rng(seed)
    v = values(traced({name: point + rng.normal(0, 2, 2) for name, point in FACE.items()}))
    assert v["FMA"] + v["IMPA"] + v["FMIA"] == pytest.approx(180, abs=0.01)
    steiner = v["ANB"] + v["U1_NA_angle"] + v["L1_NB_angle"] + v["interincisal"]
    assert steiner == pytest.approx(180, abs=0.01)


def test_values_and_signs_by_hand():
    v = values(traced())
    assert v["Bjork_sum"] == pytest.approx(
        360 + np.degrees(np.arctan(8 / 68) + np.arctan(35 / 62)), abs=0.01
    )
    assert v["FMA"] == pytest.approx(np.degrees(np.arctan(35 / 62)), abs=0.01)
    assert (v["A_Nperp"], v["Pog_Nperp"], v["U1_Avertical"]) == (-2, -7, 6)
    assert v["U1_NA_offset"] == pytest.approx((4 * 60 + 82 * 2) / np.hypot(2, 60), abs=0.01)
    # The bisected occlusal plane runs from (41, 68) to (70.5, 73).
    assert v["Wits"] == pytest.approx((6 * 29.5 - 40 * 5) / np.hypot(29.5, 5), abs=0.01)
    assert v["LL_E_line"] < 0 < v["convexity_offset"]


@given(st.floats(-30, 30), st.booleans(), st.floats(0.05, 0.4), st.floats(0.05, 0.4))
def test_pose_facing_and_pixel_shape_change_nothing(degrees, mirror, across, down):
    matrix = affine(scale=[1 / across, 1 / down]) @ affine(degrees=degrees, mirror=mirror)
    other = traced(moved(matrix), (down, across), facing="left" if mirror else "right")
    assert values(other) == pytest.approx(values(traced()), abs=0.002)


def test_error_matches_simulation():
    rng = np.random.default_rng(0)
    draws = [
        values(traced({name: np.add(FACE[name], rng.normal(0, 1, 2)) for name in "SNAB"}))
        for _ in range(400)
    ]
    for name in ("SNA", "ANB"):
        simulated = np.std([draw[name] for draw in draws])
        assert traced(sigma=1).measurements[name].error == pytest.approx(simulated, rel=0.1)


def test_no_scale_means_no_millimetres_and_no_norm():
    tracing = traced(spacing=None)
    assert "mm" not in {m.unit for m in tracing.measurements.values()}
    rows = {row.name: row for row in readings(tracing, built_in_analyses())["Steiner"]}
    assert rows["U1_NA_offset"].deviation is None
    assert rows["SNA"].deviation == pytest.approx((rows["SNA"].measurement.value - 82) / 2)


def test_norms_wait_for_age_and_sex():
    analyses = built_in_analyses().analyses
    assert analyses["McNamara"].norm("Co_A", None, None) == "needs age and sex"
    assert analyses["McNamara"].norm("Co_A", 30, "male").mean == 99.8
    assert analyses["McNamara"].norm("Co_A", 10, "male") == "none for this patient"
    assert analyses["Ricketts"].norm("facial_angle", 14, None).mean == pytest.approx(88.5)


def test_model_labelled_points_are_marked_until_confirmed():
    assert traced().measurements["IMPA"].model_labelled == ["L1_apex"]
    assert editing.confirm_landmark(traced(), "L1_apex").measurements["IMPA"].model_labelled == []


def test_own_file_adds_and_replaces(tmp_path):
    path = tmp_path / "own.toml"
    path.write_bytes(
        b'\xef\xbb\xbf[measurements]\r\nSN = { kind = "length", points = ["S", "N"] }\r\n'
        b'[analyses.Steiner]\r\npopulation = "Ours"\r\nsource = "Us"\r\n'
        b"norms = { SN = { mean = 66, spread = 2 } }\r\n"
    )
    rows = readings(traced(), nd.load_analyses(path))
    assert [row.deviation for row in rows["Steiner"]] == pytest.approx([1.234], abs=0.001)
    assert "Downs" in rows


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[measurements]\nX = { kind = "length", points = ["S", "Q"] }', "unknown point 'Q'"),
        ('[measurements]\nX = { kind = "angle", points = ["S", "N"] }', "takes 4 points"),
        ('[measurements]\nX = { kind = "sum", terms = { SNA = 1, Co_A = 1 } }', "different units"),
        ('[analyses.X]\npopulation = ""\nsource = ""\nnorms.SNA = { mean = 1, sd = 2 }', "sd"),
        ("mean = 0,1", "not TOML"),
    ],
)
def test_mistakes_in_own_file_are_named(tmp_path, text, cause):
    (tmp_path / "own.toml").write_text(text)
    with pytest.raises(nd.DentalError, match=f"own.toml.*{cause}"):
        nd.load_analyses(tmp_path / "own.toml")


def test_superimposition_removes_pose_and_pixel_size_but_keeps_growth():
    level = affine(degrees=np.degrees(np.arctan(8 / 68)))
    grown = moved(level) | {"Pog": transform(level, FACE["Pog"]) + np.array([3, 2])}
    later = {n: transform(affine(scale=10, degrees=8, shift=50), p) for n, p in grown.items()}
    laid = nd.superimpose(traced(), traced(later, (0.1, 0.1)))
    assert laid.movements["Pog"] == pytest.approx((3, 2))
    assert laid.movements["A"] == pytest.approx((0, 0), abs=1e-6)
    assert laid.changes["SNA"].value == pytest.approx(0, abs=0.002)
    assert laid.changes["facial_angle"].value > 1


def test_cranial_base_registration_ignores_a_misplaced_nasion(head, tracing):
    wrong = editing.move_landmark(tracing, "N", np.add(tracing.landmarks["N"].point, [0, 18]))
    assert np.hypot(*nd.superimpose(tracing, wrong).movements["Pog"]) > 3
    assert np.hypot(*nd.superimpose(tracing, wrong, (head, head)).movements["Pog"]) < 0.2


def test_superimposition_needs_scales():
    with pytest.raises(nd.DentalError, match="no scale"):
        nd.superimpose(traced(), traced(spacing=None))
