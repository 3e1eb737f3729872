from itertools import product

import numpy as np
import pytest
import torch
from scipy.stats import multivariate_normal

from napari_dental.cephalogram.sketcher import dbm_training, hog
from napari_dental.cephalogram.sketcher.dbm import CONTOUR, HIDDEN, BimodalDBM, bernoulli
from napari_dental.cephalogram.sketcher.pictorial import Places, Relation, log_likelihood, search

PATCH = torch.tensor([[0.7, -1.2, 0.4]])


def tiny_machine(strength):
    torch.manual_seed(1)
    dbm = BimodalDBM((3, 2, 2, 2, 2, 2, 2)).requires_grad_(False)
    for parameter in dbm.parameters():
        parameter.normal_(0, strength)
    return dbm


def enumerate_posterior(dbm, first_contour_value=None):
    """Sum the energy over all 1024 hidden states, and the free contour values over a grid."""
    axis = torch.linspace(-7, 7, 29)
    first = axis if first_contour_value is None else torch.tensor([first_contour_value])
    states = torch.cartesian_prod(*[torch.tensor([0.0, 1.0])] * 10, first, axis)
    layers = [PATCH.expand(len(states), -1), *states.split(2, dim=1)]
    probabilities = (-dbm.energy(layers)).double().softmax(0)
    return [(probabilities @ layer.double()).float() for layer in layers]


@pytest.mark.parametrize("clamped", [None, 1.5])
def test_gibbs_completion_matches_exact_enumeration(clamped):
    dbm = tiny_machine(0.8)
    clamp = torch.tensor([float(clamped is not None), 0.0])
    layers = dbm.infer(
        PATCH,
        torch.tensor([[clamped or 0.0, 0.0]]),
        clamp,
        sweeps=60,
        chains=3000,
        sample=bernoulli(),
        gaussian=torch.randn_like,
    )
    exact = enumerate_posterior(dbm, clamped)
    for index in (*HIDDEN, CONTOUR):
        torch.testing.assert_close(layers[index][0], exact[index], atol=0.015, rtol=0)


def test_mean_field_matches_exact_enumeration_when_coupling_is_weak():
    dbm = tiny_machine(0.3)
    layers, exact = dbm.infer(PATCH, sweeps=30), enumerate_posterior(dbm)
    for index in (*HIDDEN, CONTOUR):
        torch.testing.assert_close(layers[index][0], exact[index], atol=0.01, rtol=0)


def test_training_teaches_the_machine_to_complete_contours():
    torch.manual_seed(0)
    kinds = torch.randint(4, (600,))
    patches = torch.randn(4, 40)[kinds] + 0.5 * torch.randn(600, 40)
    contours = torch.tensor([[-3.0, -3], [-3, 3], [3, -3], [3, 3]])[kinds]
    dbm = BimodalDBM((40, 24, 24, 24, 24, 24, 2))
    dbm_training.pretrain(dbm, patches[:500], contours[:500], 400)
    dbm_training.train_jointly(dbm, patches[:500], contours[:500], 20)
    dbm_training.train_completion(dbm, patches[:500], contours[:500], torch.ones(500, 2), 400)
    completed = dbm.infer(patches[500:], sweeps=4, sample=bernoulli(), chains=50)[CONTOUR]
    assert (completed - contours[500:]).std() < 0.2 * contours.std()


def test_pairwise_term_is_a_gaussian_in_distance_and_angle_even_across_the_wrap():
    rng = np.random.default_rng(0)
    distances, angles = rng.normal(20, 2, 500), rng.normal(np.pi, 0.1, 500)
    offsets = distances[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    relation = Relation.fit(0, 1, np.stack([np.zeros_like(offsets), offsets], 1))
    gaussian = multivariate_normal([distances.mean(), angles.mean()], np.cov(distances, angles))
    expected = gaussian.logpdf(np.column_stack([distances, angles])) - gaussian.logpdf(
        gaussian.mean
    )
    np.testing.assert_allclose(relation.log_potential(np.zeros(2), offsets), expected, atol=1e-6)


def small_problem(seed):
    rng = np.random.default_rng(seed)
    mean = np.array([[0.0, 0], [20, 0], [10, 20]])
    examples = mean + rng.normal(0, 1.5, (200, 3, 2))
    relations = [Relation.fit(*edge, examples) for edge in [(0, 1), (0, 2), (1, 2)]]
    grid = np.array(list(product([-1.5, -0.5, 0.5, 1.5], repeat=2)))
    places = [
        Places(centre + grid, -np.square(grid - rng.uniform(-2, 2, 2)).sum(1)) for centre in mean
    ]
    return places, relations, mean


@pytest.mark.parametrize("seed", range(4))
def test_search_finds_the_brute_force_optimum(seed):
    places, relations, mean = small_problem(seed)
    best = max(product(range(16), repeat=3), key=lambda c: log_likelihood(places, relations, c))
    assert tuple(search(places, relations, mean, rounds=30, candidates=4)) == best


def test_sketching_score_can_overrule_the_detector():
    places, relations, mean = small_problem(0)
    plain = search(places, relations, mean, rounds=30, candidates=4)
    sketched = search(
        places,
        relations,
        mean,
        rounds=30,
        candidates=4,
        sketch_score=lambda part, place: -9.0 * (part == 1 and place == plain[1]),
    )
    assert sketched[1] != plain[1]


def test_hog_puts_a_ramp_in_the_bin_of_its_direction():
    y, x = torch.meshgrid(torch.arange(80.0), torch.arange(80.0), indexing="ij")
    for direction in (0, 2, 7):
        angle = direction * np.pi / hog.BINS
        grey = 0.01 * (x * np.cos(angle) + y * np.sin(angle))
        descriptor = hog.descriptors(torch.stack([grey, torch.ones_like(grey)])[None])
        assert descriptor.view(4, hog.BINS, -1).sum((0, 2)).argmax() == direction


def test_dense_scores_equal_those_of_single_windows():
    torch.manual_seed(0)
    grey = torch.rand(96, 96)
    grey[3:7], grey[83:87], grey[:, 7:11], grey[:, 87:91] = 0, 0, 0, 0  # alike however padded
    view, weights = torch.stack([grey, torch.ones_like(grey)])[None], torch.randn(hog.LENGTH)
    single = hog.descriptors(view[..., 5:85, 9:89])[0] @ weights
    dense = hog.window_scores(hog.block_map(view), weights)[0, 5, 9]
    torch.testing.assert_close(dense, single, atol=1e-3, rtol=0)
