"""Training of the three networks."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from napari_dental.cephalogram.anatomy import CLINICIAN_ROWS
from napari_dental.cephalogram.dataset import Case, align, head_frame, mean_shape
from napari_dental.cephalogram.network.models import HeadNetwork, Locator, PatchNetwork
from napari_dental.geometry import Array, affine, centred
from napari_dental.learning import augmentation as aug
from napari_dental.learning.heatmaps import heatmap_loss
from napari_dental.learning.loop import Batch, Run, fit, stack
from napari_dental.learning.views import Pyramid
from napari_dental.radiograph.reading import read

UNRELIABLE_WEIGHT = 0.15
LANDMARK_WEIGHT = 6.0


def _decode(cases: list[Case], finest: int) -> list[Pyramid]:
    return [
        Pyramid(case.prepared() if case.prepared else read(case.path).pixels, finest=finest)
        for case in tqdm(cases, "decoding", disable=None, leave=False)
    ]


def _trust(case: Case) -> Array:
    return np.maximum(case.reliable, 0 if case.is_copy else UNRELIABLE_WEIGHT)


def _random_field(points: Array, rng: Generator, low: float, high: float) -> Array:
    """Return a box round the points, with margins between two shares of their height."""
    margins = rng.uniform(low, high, (2, 2)) * np.ptp(points[:, 1]) * [[-1], [1]]
    return np.array([points.min(0), points.max(0)]) + margins


def train_locator(cases: list[Case], run: Run) -> None:
    """Train on heads of any size, place, facing and polarity."""
    pyramids, template = _decode(cases, finest=2), mean_shape(cases)

    def sample(rng: Generator) -> tuple[Tensor, Array, bool]:
        index = rng.integers(len(cases))
        side_mm = np.exp(rng.uniform(np.log(150), np.log(480)))
        matrix = (
            head_frame(template, cases[index].shape)
            @ aug.random_pose(rng, degrees=28, zoom=0, stretch=0.08, shift=0.4 * (side_mm - 110))
            @ affine(mirror=rng.random() < 0.5)
            @ centred(Locator.SHAPE, side_mm / Locator.SHAPE[0])
        )
        landmarks = cases[index].shape[CLINICIAN_ROWS]
        view, points = aug.bent_view(
            pyramids[index], matrix, Locator.SHAPE, landmarks, rng, bend_px=2
        )
        aug.add_hardware(view, rng, int(rng.integers(4)))
        view = aug.vary_exposure(view, rng)
        if rng.random() < 0.75:
            aug.collimate(view, rng, _random_field(points, rng, -0.12, rng.choice([0.4, 1.5])))
        if inverted := rng.random() < 0.4:
            view[0] = 1 - view[0]
        return view, points, inverted

    def loss(model: Locator, views: Tensor, points: Tensor, inverted: Tensor) -> Tensor:
        logits, polarity = model(views)
        placing = heatmap_loss(logits, points, torch.ones_like(points[..., 0]))
        return placing + F.binary_cross_entropy_with_logits(polarity.float(), inverted)

    fit(
        Locator,
        run,
        initialise=lambda model: model.backbone.start_from_imagenet(),
        draw=lambda _, rng: stack([sample(rng) for _ in range(12)]),
        loss=loss,
        steps=2500,
        rate=3e-3,
    )


def train_head(cases: list[Case], run: Run) -> None:
    """Train on heads aligned about as well as the locator aligns them."""
    pyramids = _decode(cases, finest=2)

    def initialise(model: HeadNetwork) -> None:
        model.backbone.start_from_imagenet()
        model.template.copy_(torch.from_numpy(mean_shape(cases)))

    def sample(template: Array, rng: Generator) -> tuple[Tensor, Array, Array]:
        index = rng.integers(len(cases))
        case = cases[index]
        matrix = (
            head_frame(template, case.shape)
            @ aug.random_pose(rng, degrees=9, zoom=0.1, stretch=0.06, shift=8)
            @ HeadNetwork.TO_HEAD
        )
        view, points = aug.bent_view(
            pyramids[index], matrix, HeadNetwork.SHAPE, case.shape, rng, bend_px=6, knots=5
        )
        aug.add_hardware(view, rng, int(rng.choice([0, 0, 1, 3])))
        view = aug.vary_exposure(view, rng)
        if rng.random() < 0.3:
            aug.collimate(view, rng, _random_field(points, rng, -0.15, 0.2))
        weights = _trust(case)
        weights[CLINICIAN_ROWS] = LANDMARK_WEIGHT
        return view, points, weights

    def draw(model: HeadNetwork, rng: Generator) -> Batch:
        template = model.template.numpy()
        return stack([sample(template, rng) for _ in range(4)])

    fit(
        HeadNetwork,
        run,
        initialise=initialise,
        draw=draw,
        loss=lambda model, views, points, weights: heatmap_loss(model(views), points, weights),
        steps=4500,
        rate=2e-3,
    )


def train_patches(cases: list[Case], run: Run) -> None:
    """Train on patches placed a little worse than the head network places them."""
    pyramids, template = _decode(cases, finest=1), mean_shape(cases)

    def initialise(model: PatchNetwork) -> None:
        model.backbone.start_from_imagenet()
        model.choose_rows(template)

    def sample(landmark: int, rows: Array, rng: Generator) -> tuple[Tensor, int, Array, Array]:
        index = rng.integers(len(cases))
        case = cases[index]
        centre = align(template, case.shape)[rows[0]] + rng.normal(0, 2.2, 2)
        matrix = (
            head_frame(template, case.shape)
            @ affine(shift=centre)
            @ aug.random_pose(rng, degrees=18, zoom=0.28, stretch=0.12, shift=0)
            @ PatchNetwork.to_head(landmark, np.zeros(2))
        )
        view, points = aug.bent_view(
            pyramids[index], matrix, PatchNetwork.SHAPE, case.shape[rows], rng, bend_px=5, knots=3
        )
        if rng.random() < 0.35:
            other = rng.integers(len(cases))
            elsewhere = head_frame(template, cases[other].shape) @ affine(
                shift=rng.uniform(-50, 50, 2), degrees=rng.uniform(0, 360)
            )
            shadow = pyramids[other].view(
                elsewhere @ centred(PatchNetwork.SHAPE, 0.3), PatchNetwork.SHAPE
            )
            aug.add_shadow(view, shadow, rng)
        view = aug.vary_exposure(view, rng)
        if rng.random() < 0.06:
            margins = rng.uniform(10, 110, (2, 2)) * [[-1], [1]]
            aug.collimate(view, rng, points[0] + margins)
        weights = _trust(case)[rows]
        weights[0] = LANDMARK_WEIGHT
        return view, landmark, points, weights

    def draw(model: PatchNetwork, rng: Generator) -> Batch:
        table = model.rows.numpy()
        return stack([sample(i, rows, rng) for _ in range(2) for i, rows in enumerate(table)])

    def loss(
        model: PatchNetwork, views: Tensor, landmarks: Tensor, points: Tensor, weights: Tensor
    ) -> Tensor:
        return heatmap_loss(model(views, landmarks.long()), points, weights)

    fit(PatchNetwork, run, initialise=initialise, draw=draw, loss=loss, steps=4000, rate=2e-3)
