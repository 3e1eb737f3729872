"""Training of the networks that read one root: the outliners and the classifiers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from skimage.draw import polygon2mask
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from napari_dental.geometry import Array, affine, magnification, transform
from napari_dental.learning import augmentation as aug
from napari_dental.learning.heatmaps import heatmap_loss
from napari_dental.learning.loop import Run, fit, stack
from napari_dental.learning.views import Pyramid
from napari_dental.radiograph.reading import read
from napari_dental.root_canal import classifier, simulation
from napari_dental.root_canal.apical_curve import (
    APEX,
    GRADES,
    LANDMARK_COUNT,
    fit_curve,
    upright_frame,
)
from napari_dental.root_canal.dataset import Case, LabelledRoot
from napari_dental.root_canal.landmarks import LandmarkNetwork
from napari_dental.root_canal.unet import UNet
from napari_dental.root_canal.virtual_fillings import refill

SHORTFALLS_MM = {"under": (2.05, 7.0), "correct": (-0.15, 1.95), "over": (-0.3, -2.8)}
VIRTUAL_SHARE = 0.45
# Off, since the real roots of fold 0 have not gained from simulated ones.
SIMULATED_SHARE = 0.0
SIMULATED_PER_GRADE = 150
CLASSIFIER_STEPS = 1100
DOWN = np.array([0.0, 1.0])


@dataclass(frozen=True, eq=False)
class Example:
    """A root with its decoded image."""

    pyramid: Pyramid
    mm_per_px: float
    root: LabelledRoot

    def frame(self, origin: Array, pose: Array, mirror: bool) -> Array:
        """Map millimetres in the root's frame, disturbed by ``pose``, to the image."""
        to_pixels = affine(scale=1 / self.mm_per_px, mirror=mirror)
        return upright_frame(origin, self.root.direction) @ to_pixels @ pose


def _examples(cases: list[Case]) -> list[Example]:
    return [
        Example(pyramid, case.mm_per_px, root)
        for case in tqdm(cases, "decoding", disable=None, leave=False)
        for pyramid in [Pyramid(read(case.path).pixels)]
        for root in case.roots + case.untreated
        if root.tip_visible
    ]


def _random_shortfall(grade: str, rng: Generator) -> float:
    near, far = SHORTFALLS_MM[grade]
    return near + (far - near) * rng.random() ** (1 if grade == "correct" else 1.6)


def _simulated_examples() -> dict[str, list[Example]]:
    rng = np.random.default_rng(0)

    def simulate(grade: str) -> Example:
        pixels, root = simulation.simulate_root(_random_shortfall(grade, rng), rng)
        return Example(Pyramid(pixels), simulation.PX_MM, root)

    count = SIMULATED_PER_GRADE if SIMULATED_SHARE else 0
    return {grade: [simulate(grade) for _ in range(count)] for grade in GRADES}


def _outline_sampler(cases: list[Case]) -> Callable[[Generator], tuple[Tensor, Array, Array]]:
    """Return a source of crops, placed about as well as the finder places them."""
    examples, simulated = _examples(cases), _simulated_examples()
    chances = np.array([1.0 if e.root.grade in (None, "correct") else 1.6 for e in examples])

    def sample(rng: Generator) -> tuple[Tensor, Array, Array]:
        example = examples[rng.choice(len(examples), p=chances / chances.sum())]
        if rng.random() < SIMULATED_SHARE:
            example = simulated[GRADES[rng.integers(3)]][rng.integers(SIMULATED_PER_GRADE)]
        root, mirror, origin = example.root, rng.random() < 0.5, example.root.tip
        outline = np.zeros((LANDMARK_COUNT, 2)) if root.landmarks is None else root.landmarks
        editable = root.traced and root.landmarks is not None and root.grade != "over"
        virtual = root.grade is None or (editable and rng.random() < VIRTUAL_SHARE)
        if virtual:
            shortfall = _random_shortfall(GRADES[rng.integers(3)], rng)
            origin = outline[APEX] - root.direction * shortfall / example.mm_per_px
        pose = aug.random_pose(rng, degrees=18, zoom=0.25, stretch=0.15, shift=0.9)
        matrix = example.frame(origin, pose, mirror) @ LandmarkNetwork.TO_ROOT
        points = np.vstack([outline[::-1] if mirror else outline, root.path])
        view, points = aug.bent_view(
            example.pyramid, matrix, LandmarkNetwork.SHAPE, points, rng, bend_px=5, knots=3
        )
        outline, path = points[:LANDMARK_COUNT], points[LANDMARK_COUNT:]
        tip = path[-1]
        if virtual:
            px_mm = example.mm_per_px * magnification(matrix)
            tip = refill(view, path, outline[APEX], shortfall, px_mm, rng, filled=bool(root.grade))
        weights = np.append(np.full(LANDMARK_COUNT, float(root.landmarks is not None)), 8.0)
        weights[APEX] *= 4
        return aug.vary_exposure(view, rng), np.vstack([outline, tip]), weights

    return sample


def train_landmarks(cases: list[Case], run: Run) -> None:
    """Train the HRNet."""
    sample = _outline_sampler(cases)
    fit(
        LandmarkNetwork,
        run,
        initialise=LandmarkNetwork.start_from_imagenet,
        draw=lambda _, rng: stack([sample(rng) for _ in range(12)]),
        loss=lambda model, views, points, weights: heatmap_loss(model(views), points, weights, 2.5),
        steps=4000,
        rate=1.5e-3,
    )


def train_unet(cases: list[Case], run: Run) -> None:
    """Train the U-Net on the same crops. Above the outline's ends, the root is not labelled."""
    outlined, shape = _outline_sampler(cases), LandmarkNetwork.SHAPE

    def sample(rng: Generator) -> tuple[Tensor, Array, Array]:
        view, points, weights = outlined(rng)
        outline = points[:LANDMARK_COUNT]
        onward = outline[[-1, 0]] * [1, 0]
        mask = polygon2mask(shape, np.vstack([outline, onward])[:, ::-1])
        rows, columns = np.indices(shape)
        beside = (columns < outline[:, 0].min() - 25) | (columns > outline[:, 0].max() + 25)
        return view, mask, weights[0] * (beside | (rows > outline[[0, -1], 1].max() - 8))

    def loss(model: UNet, views: Tensor, masks: Tensor, known: Tensor) -> Tensor:
        logits = model(views)
        found = logits.sigmoid() * known
        dice = 2 * (found * masks).sum() / (found.sum() + (masks * known).sum() + 1)
        return F.binary_cross_entropy_with_logits(logits, masks, known) + 1 - dice

    fit(
        UNet,
        run,
        initialise=UNet.start_from_imagenet,
        draw=lambda _, rng: stack([sample(rng) for _ in range(12)]),
        loss=loss,
        steps=4000,
        rate=1.5e-3,
    )


def train_classifier(cases: list[Case], run: Run, name: str = classifier.Classifier.name) -> None:
    """Train on balanced grades, with the overlay as inexact as the landmark network's."""
    examples = [e for e in _examples(cases) if e.root.landmarks is not None]
    real = {grade: [e for e in examples if e.root.grade == grade] for grade in GRADES}
    editable = [e for e in real["correct"] + real["under"] if e.root.traced]
    simulated = _simulated_examples()

    def sample(label: int, rng: Generator) -> tuple[Tensor, Array, int]:
        virtual = rng.random() < VIRTUAL_SHARE and bool(editable)
        pool = editable if virtual else real[GRADES[label]]
        if rng.random() < SIMULATED_SHARE:
            virtual, pool = False, simulated[GRADES[label]]
        example = pool[rng.integers(len(pool))]
        root, shortfall = example.root, _random_shortfall(GRADES[label], rng)
        assert root.landmarks is not None
        apex = root.landmarks[APEX]
        tip = apex - root.direction * shortfall / example.mm_per_px if virtual else root.tip
        pose = aug.random_pose(rng, degrees=12, zoom=0.08, stretch=0.06, shift=0.3)
        matrix = example.frame((tip + apex) / 2, pose, rng.random() < 0.5) @ classifier.TO_ROOT
        view = example.pyramid.view(matrix, classifier.SHAPE)
        outline, path = (transform(np.linalg.inv(matrix), p) for p in (root.landmarks, root.path))
        tip = path[-1]
        if virtual:
            px_mm = example.mm_per_px * magnification(matrix)
            tip = refill(view, path, outline[APEX], shortfall, px_mm, rng)
        outline = (
            aug.random_pose(rng, degrees=6, zoom=0, stretch=0.12, shift=0)[:2, :2]
            @ (outline - outline[APEX]).T
            + (outline[APEX] + rng.normal(0, 1.2, 2))[:, None]
        )
        marks = classifier.overlay(fit_curve(outline.T, DOWN), tip + rng.normal(0, 0.6, 2))
        return aug.vary_exposure(view, rng), marks, label

    def loss(model: classifier.Classifier, views: Tensor, marks: Tensor, labels: Tensor) -> Tensor:
        return F.cross_entropy(model(views, marks), labels.long(), label_smoothing=0.03)

    fit(
        classifier.KINDS[name],
        run,
        initialise=lambda _: None,
        draw=lambda _, rng: stack([sample(index % 3, rng) for index in range(18)]),
        loss=loss,
        steps=CLASSIFIER_STEPS,
        rate=3e-3,
    )
