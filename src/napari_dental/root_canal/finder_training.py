"""Training of the finder."""

import numpy as np
import torch
from numpy.random import Generator
from skimage import data as photographs
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from napari_dental.cephalogram.dataset import load_cases as load_cephalograms
from napari_dental.geometry import (
    Array,
    affine,
    centred,
    magnification,
    resample,
    transform,
    unit,
)
from napari_dental.learning import augmentation as aug
from napari_dental.learning.heatmaps import STRIDE
from napari_dental.learning.loop import Batch, Run, fit, stack
from napari_dental.learning.views import Pyramid
from napari_dental.radiograph.image import Radiograph
from napari_dental.radiograph.reading import read
from napari_dental.root_canal import finder
from napari_dental.root_canal.dataset import Case, LabelledRoot
from napari_dental.root_canal.virtual_fillings import draw_filling, line_coordinates, vary_filling

PHOTOGRAPHS = (
    *("astronaut", "brick", "cell", "checkerboard", "coffee", "coins", "grass", "logo"),
    *("immunohistochemistry", "moon", "page", "retina", "rocket", "shepp_logan_phantom"),
)
VARIED_SHARE = 0.35
CROPPED_SHARE = 0.4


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
        @ aug.random_pose(rng, degrees=rng.choice([12.0, 45.0]), zoom=0.33, stretch=0.16, shift=30)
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


def _cut_beside(view: Tensor, tip: Array, rng: Generator) -> None:
    """End the picture near a tip, on the side where it is nearer to the edge."""
    keep, axis = np.array([[0, 0], [finder.SIDE] * 2]), rng.integers(2)
    far_side = int(tip[axis] > finder.SIDE / 2)
    keep[far_side, axis] = tip[axis] + rng.uniform(-4, 20) * (2 * far_side - 1)
    aug.collimate(view, rng, keep, borders=False)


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
        for path, root in zip(paths, case.roots, strict=False):
            if root.traced and root.tip_visible and rng.random() < VARIED_SHARE:
                path[:] = vary_filling(view, path, px_mm, rng)
        if paths and rng.random() < CROPPED_SHARE:  # a root at the picture's edge
            _cut_beside(view, paths[rng.integers(len(paths))][-1], rng)
        if rng.random() < 0.15:  # a white footer must say nothing about fillings
            view[0, -rng.integers(3, 9) :] = 1
        targets = _finder_targets(paths, roots, matrix)
        return view, targets, [1, np.log(px_mm / finder.USUAL_PX_MM)]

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
        for view, targets, _facts in samples:
            if rng.random() < 0.3:  # a turned export has black corners
                view[0] *= view[1]
                targets[:2] *= view[1, STRIDE // 2 :: STRIDE, STRIDE // 2 :: STRIDE]
                view[1] = 1
        return stack([(aug.vary_exposure(view, rng), *labels) for view, *labels in samples])

    fit(
        finder.Finder,
        run,
        initialise=lambda model: model.backbone.start_from_imagenet(),
        draw=draw,
        loss=_finder_loss,
        steps=6000,
        rate=2e-3,
    )
