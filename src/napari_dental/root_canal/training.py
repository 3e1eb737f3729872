"""Training of the finder, the landmark network and the classifiers."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from skimage import data as photographs
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from napari_dental.cephalogram.dataset import load_cases as load_cephalograms
from napari_dental.geometry import Array, affine, centred, magnification, resample, transform, unit
from napari_dental.learning import augmentation as aug
from napari_dental.learning.heatmaps import STRIDE, heatmap_loss
from napari_dental.learning.loop import Batch, Run, fit, stack
from napari_dental.learning.views import Pyramid
from napari_dental.radiograph.image import Radiograph
from napari_dental.radiograph.reading import read
from napari_dental.root_canal import classifier, finder
from napari_dental.root_canal.apical_curve import (
    APEX,
    GRADES,
    LANDMARK_COUNT,
    fit_curve,
    upright_frame,
)
from napari_dental.root_canal.dataset import Case, LabelledRoot
from napari_dental.root_canal.landmarks import LandmarkNetwork
from napari_dental.root_canal.virtual_fillings import draw_filling, line_coordinates, refill

SHORTFALLS_MM = {"under": (2.05, 7.0), "correct": (-0.15, 1.95), "over": (-0.3, -2.8)}
PHOTOGRAPHS = (
    *("astronaut", "brick", "cell", "checkerboard", "coffee", "coins", "grass", "logo"),
    *("immunohistochemistry", "moon", "page", "retina", "rocket", "shepp_logan_phantom"),
)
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


def _other_pictures(cases: list[Case]) -> list[Pyramid]:
    """Return what the finder must refuse: photographs, and the cephalograms beside the data."""
    heads = load_cephalograms(cases[0].path.parents[2], "fit")[:40]
    return [Pyramid(read(head.path).pixels, finest=2) for head in heads] + 6 * [
        Pyramid(Radiograph.from_array(getattr(photographs, name)()).pixels) for name in PHOTOGRAPHS
    ]


def _whole_view(pyramid: Pyramid, rng: Generator) -> Array:
    step = np.sqrt(np.prod(pyramid.shape)) / finder.SIDE
    turn = 90 * int(rng.integers(4))
    return (
        affine(scale=step, degrees=turn, shift=np.array(pyramid.shape[::-1]) / 2)
        @ aug.random_pose(rng, degrees=rng.choice([12, 45]), zoom=0.33, stretch=0.16, shift=30)
        @ affine(mirror=rng.random() < 0.5)
        @ centred((finder.SIDE, finder.SIDE))
    )


def _finder_targets(paths: list[Array], roots: list[LabelledRoot], matrix: Array) -> Tensor:
    """Return maps of tips, fillings, direction (two) and where a tip may go unlabelled."""
    cells = (finder.SIDE // STRIDE,) * 2
    maps = torch.zeros(5, *cells)
    for path, root in zip(paths, roots, strict=True):
        line = transform(np.linalg.inv(finder.CELLS_TO_VIEW), path)
        from_line, _ = line_coordinates(resample(line, 7), cells)
        from_tip, _ = line_coordinates(line[[-1, -1]], cells)
        maps[1] = torch.maximum(maps[1], torch.exp(-from_line.square() / 2))
        if not root.tip_visible:
            maps[4][from_tip < 5] = 1
            continue
        bell = torch.exp(-from_tip.square() / (2 * 1.5**2))
        direction = unit(np.linalg.solve(matrix[:2, :2], root.direction))
        maps[2:4, bell > maps[0]] = torch.tensor(direction, dtype=torch.float32)[:, None]
        maps[0] = torch.maximum(maps[0], bell)
    return maps


def _finder_loss(model: finder.Finder, views: Tensor, targets: Tensor, facts: Tensor) -> Tensor:
    maps, whole = model(views)
    tips, known = targets[:, 0], (1 - targets[:, 4]) * views[:, 1, ::STRIDE, ::STRIDE]
    # Quality focal loss: easy background counts for little.
    entropy = F.binary_cross_entropy_with_logits(maps[:, 0], tips, reduction="none")
    finding = (entropy * (maps[:, 0].sigmoid() - tips).square() * known).sum() / (4 * len(views))
    filling = F.binary_cross_entropy_with_logits(maps[:, 1], targets[:, 1], known)
    near = tips * known
    pointing = ((maps[:, 2:] - targets[:, 2:4]).abs().sum(1) * near).sum() / (near.sum() + 1)
    kind = F.binary_cross_entropy_with_logits(whole[:, 0], facts[:, 0])
    sizing = ((whole[:, 1] - facts[:, 1]).abs() * facts[:, 0]).mean()
    return finding + 20 * filling + pointing + 0.5 * kind + 2 * sizing


def train_finder(cases: list[Case], run: Run) -> None:
    """Train on whole radiographs at any rotation, and on pictures of other things."""
    pyramids = [Pyramid(read(case.path).pixels) for case in tqdm(cases, "decoding")]
    others = _other_pictures(cases)
    chances = np.array([3.0 if case.roots else 1.0 + bool(case.untreated) for case in cases])
    shape = (finder.SIDE, finder.SIDE)

    def periapical(rng: Generator) -> tuple[Tensor, Tensor, list[float]]:
        index = rng.choice(len(cases), p=chances / chances.sum())
        case, matrix = cases[index], _whole_view(pyramids[index], rng)
        px_mm = case.mm_per_px * magnification(matrix)
        roots = case.roots + [root for root in case.untreated if rng.random() < 0.5]
        points = np.vstack([np.zeros((0, 2)), *(root.path for root in roots)])
        view, points = aug.bent_view(pyramids[index], matrix, shape, points, rng, bend_px=6)
        paths = np.split(points, len(roots)) if roots else []
        for path in paths[len(case.roots) :]:
            radii = (rng.uniform(0.45, 0.8) / px_mm, rng.uniform(0.18, 0.3) / px_mm)
            path[:] = resample(path[: len(path) - rng.integers(1, 8)], len(path))
            draw_filling(view, resample(path, 7), rng.uniform(0.25, 0.5), radii, rng)
        if rng.random() < 0.15:  # a white footer must say nothing about fillings
            view[0, -rng.integers(3, 9) :] = 1
        return view, _finder_targets(paths, roots, matrix), [1, np.log(px_mm / finder.USUAL_PX_MM)]

    def other(rng: Generator) -> tuple[Tensor, Tensor, list[float]]:
        pyramid = others[rng.integers(len(others))]
        view = pyramid.view(_whole_view(pyramid, rng), shape)
        if rng.random() < 0.2:
            view[0] = aug.smooth_field(rng, 1, int(rng.choice([2, 4, 12, 40])), shape)[0].sigmoid()
            aug.add_hardware(view, rng, int(rng.integers(8)))
        elif rng.random() < 0.3:
            view[0] = 1 - view[0]
        return view, _finder_targets([], [], np.eye(3)), [0, 0]

    def draw(_: finder.Finder, rng: Generator) -> Batch:
        samples = [periapical(rng) for _ in range(7)] + [other(rng)]
        for view, *_labels in samples:
            if rng.random() < 0.3:  # a turned export has black corners
                view[0] *= view[1]
                view[1] = 1
        return stack([(aug.vary_exposure(view, rng), *labels) for view, *labels in samples])

    fit(
        finder.Finder,
        run,
        initialise=lambda model: model.backbone.start_from_imagenet(),
        draw=draw,
        loss=_finder_loss,
        steps=2500,
        rate=2e-3,
    )


def train_landmarks(cases: list[Case], run: Run) -> None:
    """Train on crops placed about as well as the finder places them."""
    examples = _examples(cases)
    chances = np.array([1.0 if e.root.grade in (None, "correct") else 1.6 for e in examples])

    def sample(rng: Generator) -> tuple[Tensor, Array, Array]:
        example = examples[rng.choice(len(examples), p=chances / chances.sum())]
        root, mirror, origin = example.root, rng.random() < 0.5, example.root.tip
        outline = np.zeros((LANDMARK_COUNT, 2)) if root.landmarks is None else root.landmarks
        editable = root.traced and root.landmarks is not None and root.grade != "over"
        virtual = root.grade is None or (editable and rng.random() < 0.4)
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

    fit(
        LandmarkNetwork,
        run,
        initialise=LandmarkNetwork.start_from_imagenet,
        draw=lambda _, rng: stack([sample(rng) for _ in range(12)]),
        loss=lambda model, views, points, weights: heatmap_loss(model(views), points, weights, 2.5),
        steps=2000,
        rate=1.5e-3,
    )


def _train_classifier(kind: type[classifier.Classifier], cases: list[Case], run: Run) -> None:
    """Train on balanced grades, with the overlay as inexact as the landmark network's."""
    examples = [e for e in _examples(cases) if e.root.landmarks is not None]
    real = {grade: [e for e in examples if e.root.grade == grade] for grade in GRADES}
    editable = [e for e in real["correct"] + real["under"] if e.root.traced]

    def sample(label: int, rng: Generator) -> tuple[Tensor, Array, int]:
        virtual = rng.random() < 0.5 and bool(editable)
        pool = editable if virtual else real[GRADES[label]]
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
        kind,
        run,
        initialise=lambda _: None,
        draw=lambda _, rng: stack([sample(index % 3, rng) for index in range(18)]),
        loss=loss,
        steps=1100,
        rate=3e-3,
    )


def train_agmb(cases: list[Case], run: Run) -> None:
    """Train the classifier that sees the anatomy."""
    _train_classifier(classifier.Classifier, cases, run)


def train_image_only(cases: list[Case], run: Run) -> None:
    """Train the classifier that does not."""
    _train_classifier(classifier.ImageOnlyClassifier, cases, run)
