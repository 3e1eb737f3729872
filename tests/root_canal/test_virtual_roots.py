import numpy as np
import pytest
import torch
from scipy.ndimage import map_coordinates
from skimage.draw import ellipse

from napari_dental.root_canal import density, simulation
from napari_dental.root_canal.apical_curve import APEX
from napari_dental.root_canal.unet import apical_contour
from napari_dental.root_canal.virtual_fillings import refill


def grey_at(pixels, point):
    return map_coordinates(pixels, np.transpose([point])[::-1], order=1)[0]


@pytest.mark.parametrize(("shortfall", "grade"), [(4, "under"), (1, "correct"), (-1.5, "over")])
def test_a_simulated_filling_ends_where_its_label_says(shortfall, grade):
    pixels, root = simulation.simulate_root(shortfall, np.random.default_rng(3))
    assert root.grade == grade
    assert (root.landmarks[APEX] - root.tip)[1] * simulation.PX_MM == pytest.approx(shortfall)
    step = 6 * root.direction
    assert grey_at(pixels, root.tip - step) > grey_at(pixels, root.tip + step) + 0.02


@pytest.mark.parametrize("shortfall", [4.0, 0.5, -1.5])
def test_a_virtual_filling_replaces_the_real_ones_end(shortfall):
    view = torch.stack([torch.full((160, 128), 0.4), torch.ones(160, 128)])
    view[0, :110, 61:68] = 0.8
    path, apex = np.linspace([64, 0], [64, 110], 20), np.array([64, 120])
    tip = refill(view, path, apex, shortfall, 0.1, np.random.default_rng(1))
    assert np.linalg.norm(tip - apex) == pytest.approx(10 * abs(shortfall), abs=0.1)
    bright = np.flatnonzero(view[0].amax(1) > 0.55)
    assert bright.max() == pytest.approx(tip[1], abs=4)


def test_a_void_is_a_dip_at_its_distance_from_the_tip():
    rows, columns = np.indices(density.SHAPE)
    x, y = density.TIP
    filling = (abs(columns - x - 0.1 * (y - rows)) < 4) & (rows <= y)
    void = abs((y - rows) * density.PX_MM - 4) < 0.25
    view = np.stack([0.4 + 0.4 * (filling & ~void), np.ones(density.SHAPE)])
    along, core, dentine = density.density_profile(view)
    dark = along[(core < 0.6) & (along > 0.5)]
    assert (dark.min(), dark.max()) == pytest.approx((3.75, 4.25), abs=0.15)
    assert dentine == pytest.approx(0.4)


def test_the_contour_runs_round_the_lowest_point_from_the_right():
    logits = np.full((160, 128), -5.0)
    logits[ellipse(40, 60, 50, 15, shape=logits.shape)] = 5
    logits[150:153, 5:8] = 5
    points = apical_contour(logits)
    assert points[APEX] == pytest.approx([60, 89.5], abs=1.1)
    assert points[0, 0] > 70 > 50 > points[-1, 0]
    assert apical_contour(np.full((9, 9), -1.0)) is None
