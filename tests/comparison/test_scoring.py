import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from napari_dental.comparison.marks import Line, Marks, RootMarks
from napari_dental.comparison.scoring import score
from napari_dental.comparison.statistics import icc, kappa


def square(left, side=100):
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]) * side + [left, 0]
    return Line(corners.astype(float), closed=True)


def by_item(reference, other, **options):
    return {s.item: s for s in score(reference, other, **options)}


def test_points_are_in_millimetres_only_with_a_scale():
    reference = Marks("a", {"P": (0, 0), "Q": (5, 5)}, spacing_mm=(0.2, 0.1))
    other = Marks("a", {"P": (18, 12), "R": (5, 5)})
    scores = by_item(reference, other)
    assert scores["P"].values == pytest.approx(
        {"radial_error": 3, "within_2mm": 0, "within_2.5mm": 0, "within_3mm": 1, "within_4mm": 1}
    )
    assert (scores["Q"].outcome, scores["R"].outcome) == ("missing", "extra")
    unscaled = by_item(Marks("a", {"P": (15, 8)}), other)["P"]
    assert (unscaled.values, unscaled.unit) == ({"radial_error": 5}, "px")


def test_closed_shapes_whichever_way_they_run():
    turned = Line(np.roll(square(20).points[:-1], 1, axis=0)[[0, 3, 2, 1, 0]], closed=True)
    found = by_item(
        Marks("a", lines={"x": square(0)}), Marks("a", lines={"x": turned}), spacing=0.1
    )
    values = found["x"].values
    assert (values["dice"], values["enveloped_area"]) == pytest.approx((0.8, 40), rel=0.01)
    assert (values["hd95"], values["location_error"]) == pytest.approx((2, 20 / 120))


def test_open_lines_drawn_backwards_and_without_names():
    line = np.array([[0.0, 0], [100, 0]])
    reference = Marks("a", lines={"x": Line(line), "y": Line(line + 500)})
    found = by_item(reference, Marks("a", lines={"1": Line(np.add(line[::-1], [0, 3]))}))
    values = found["x (nearest: 1)"].values
    assert (values["asd"], values["enveloped_area"]) == pytest.approx((3, 300))
    assert found["y"].outcome == "missing"


def test_roots_match_within_two_millimetres_and_a_missed_one_is_wrong():
    def marks(*roots):
        return Marks("a", roots=[RootMarks(t, grade=g) for t, g in roots], spacing_mm=(0.1, 0.1))

    reference = marks(((0, 0), "under"), ((100, 0), "over"))
    found = score(reference, marks(((121, 0), "over"), ((0, 19), "under")))
    assert [(s.outcome, s.values.get("same_grade")) for s in found] == [
        ("matched", 1),
        ("missing", 0),
        ("extra", None),
    ]


def test_icc_of_shrout_and_fleiss_own_example():
    ratings = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    assert icc(np.array(ratings, float)) == pytest.approx(0.29, abs=0.005)


def test_kappa_is_scikit_learns():
    rng = np.random.default_rng(0)
    first = rng.integers(3, size=60)
    second = np.where(rng.random(60) < 0.6, first, rng.integers(5, size=60))
    assert kappa(np.column_stack([first, second])) == pytest.approx(
        cohen_kappa_score(first, second)
    )
