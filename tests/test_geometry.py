import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_dental import metrics
from napari_dental.geometry import affine, fit_similarity, smooth_curve, transform

seeds = st.integers(0, 10**6)


@given(st.floats(0.2, 5), st.floats(-180, 180), seeds)
def test_similarity_is_recovered_despite_a_weightless_outlier(scale, degrees, seed):
    source = np.random.default_rng(seed).normal(size=(6, 2))
    truth = affine(scale=scale, degrees=degrees, shift=[3, -8])
    target = transform(truth, source)
    target[0] += 100
    fitted = fit_similarity(source, target, np.array([0, 1, 1, 2, 1, 1]))
    np.testing.assert_allclose(fitted, truth, atol=1e-8)


@given(seeds, st.booleans())
def test_smooth_curve_passes_through_its_vertices(seed, closed):
    vertices = np.random.default_rng(seed).normal(size=(7, 2))
    curve = smooth_curve(vertices, closed=closed, per_segment=5)
    np.testing.assert_allclose(curve[::5][:7], vertices, atol=1e-8)
    np.testing.assert_allclose(curve[-1], vertices[0 if closed else -1], atol=1e-8)


def test_parallel_lines_have_their_distance_and_area():
    line = np.array([[0.0, 0], [10, 0]])
    np.testing.assert_allclose(metrics.surface_distances(line, np.add(line, [0, 2])), 2)
    assert metrics.enveloped_area(line, np.add(line, [0, 2])) == pytest.approx(20)


def test_area_is_unsigned_where_curves_cross():
    first, second = np.array([[0.0, -1], [4, 1]]), np.array([[0.0, 1], [4, -1]])
    assert metrics.enveloped_area(first, second) == pytest.approx(4, rel=0.01)


def test_area_between_closed_curves_is_the_ring():
    turn = np.linspace(0, 2 * np.pi, 200)
    circle = np.column_stack([np.cos(turn), np.sin(turn)])
    assert metrics.enveloped_area(3 * circle, 2 * circle) == pytest.approx(5 * np.pi, rel=0.01)


def test_matching_is_one_to_one_and_not_greedy():
    labels, finds = np.array([[0.0, 0], [2, 0]]), np.array([[1.1, 0], [3.5, 0], [9, 9]])
    assert metrics.match_points(labels, finds, 2) == {0: 0, 1: 1}


def test_bootstrap_resamples_groups_not_rows():
    values = np.random.default_rng(0).normal(size=40)
    groups = [str(index) for index in range(40)]
    single = metrics.bootstrap(values, groups)
    assert single.high - single.low == pytest.approx(3.92 * values.std() / 40**0.5, rel=0.1)
    assert metrics.bootstrap(np.tile(values, 9), groups * 9) == pytest.approx(single)
