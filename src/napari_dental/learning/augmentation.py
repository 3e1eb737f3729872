"""Random changes that stand for other patients, machines and exports."""

import numpy as np
import torch
from numpy.random import Generator
from scipy.ndimage import map_coordinates
from torch import Tensor
from torch.nn import functional as F

from napari_dental.geometry import Array, affine, transform
from napari_dental.learning.views import Pyramid


def random_pose(
    rng: Generator, *, degrees: float, zoom: float, stretch: float, shift: float
) -> Array:
    """Return a random affine; ``zoom`` and ``stretch`` are limits of the logarithm."""
    axis = rng.uniform(0, 180)
    factors = np.exp(rng.uniform(-zoom, zoom) + rng.uniform(-stretch, stretch) * np.array([1, -1]))
    return affine(
        scale=factors,
        degrees=axis + rng.uniform(-degrees, degrees),
        shift=rng.uniform(-shift, shift, 2),
    ) @ affine(degrees=-axis)


def smooth_field(rng: Generator, channels: int, knots: int, shape: tuple[int, ...]) -> Tensor:
    """Return ``(channels, *shape)`` smooth noise with a deviation near one."""
    coarse = torch.from_numpy(rng.standard_normal((1, channels, knots, knots), np.float32))
    medium = F.interpolate(coarse, scale_factor=6, mode="bicubic")
    return F.interpolate(medium, shape, mode="bilinear")[0]


def bent_view(
    pyramid: Pyramid,
    matrix: Array,
    shape: tuple[int, int],
    points: Array,
    rng: Generator,
    *,
    bend_px: float,
    knots: int = 4,
) -> tuple[Tensor, Array]:
    """Return an elastically bent view, and where the image's ``points`` fall in it."""
    warp = smooth_field(rng, 2, knots, shape) * (bend_px * rng.random())
    straight = bent = transform(np.linalg.inv(matrix), points)
    for _ in range(8):  # inverts the warp by fixed-point iteration
        offsets = [map_coordinates(a, bent.T[::-1], order=1, mode="nearest") for a in warp.numpy()]
        bent = straight - np.transpose(offsets)
    return pyramid.view(matrix, shape, warp), bent


def blur(grey: Tensor, sigma: float) -> Tensor:
    """Blur a ``(rows, columns)`` image with a Gaussian."""
    radius = int(2.5 * sigma) + 1
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    padded = F.pad(grey[None], (radius,) * 4, mode="replicate")[0]
    for axis in (0, 1):
        total = torch.zeros_like(padded.narrow(axis, 0, grey.shape[axis]))
        for start, weight in enumerate(weights / weights.sum()):
            total.add_(padded.narrow(axis, start, grey.shape[axis]), alpha=weight)
        padded = total
    return padded


def vary_exposure(view: Tensor, rng: Generator) -> Tensor:
    """Change a view's contrast curve, shading, sharpness and noise."""
    grey = view[0].clamp(1e-4, 1) ** float(np.exp(rng.normal(0, 0.35)))
    if rng.random() < 0.5:  # a wave in the curve, too weak to reverse it
        frequency = rng.uniform(3, 12)
        wave = torch.sin(grey * frequency + rng.uniform(0, 7))
        grey = grey + wave * (rng.uniform(0, 0.8) / frequency)
    if rng.random() < 0.5:
        grey = grey * (1 + 0.1 * smooth_field(rng, 1, 3, tuple(grey.shape))[0])
    if rng.random() < 0.25:
        grey = blur(grey, rng.uniform(0.4, 1.3))
    elif rng.random() < 0.35:
        grey = grey + (grey - blur(grey, rng.uniform(0.8, 3))) * rng.uniform(0.3, 2.5)
    if rng.random() < 0.4:
        grey = grey + torch.randn_like(grey) * rng.uniform(0, 0.03)
    if rng.random() < 0.15:  # heavy compression leaves few grey levels in smooth regions
        levels = rng.uniform(20, 80)
        grey = (grey * levels).round() / levels
    if rng.random() < 0.2:
        grey = grey.clamp(rng.uniform(0, 0.06), rng.uniform(0.9, 1))
    return torch.stack([grey, view[1]])


def add_shadow(view: Tensor, other: Tensor, rng: Generator) -> None:
    """Lay another view faintly over this one, as other anatomy lies over it in other patients."""
    view[0] += rng.uniform(0, 0.35) * (other[0] - view[0])


def add_hardware(view: Tensor, rng: Generator, count: int) -> None:
    """Draw rulers, labels and translucent holders onto a view."""
    rows, columns = view.shape[1:]
    for _ in range(count):
        height, width = rng.permutation([rng.uniform(0.02, 0.12), rng.uniform(0.05, 0.45)])
        top, left = rng.integers(rows), rng.integers(columns)
        region = view[0, top : top + int(height * rows) + 1, left : left + int(width * columns) + 1]
        kind = rng.random()
        if kind < 0.25:
            region.fill_(float(rng.integers(2)))
        elif kind < 0.5:
            region[:: rng.integers(2, 6)] = 1.0
        else:
            region += (1 - region) * rng.uniform(0.1, 0.6)


def collimate(view: Tensor, rng: Generator, keep: Array, *, borders: bool = True) -> None:
    """Cut a view down to the box ``[[left, top], [right, bottom]]``, at times with borders."""
    (left, top), (right, bottom) = keep.clip(0).astype(int)
    outside = torch.ones(view.shape[1:], dtype=torch.bool)
    outside[top:bottom, left:right] = False
    if rng.random() < 0.5 or not borders:
        view[1].masked_fill_(outside, 0)
    else:
        view[0].masked_fill_(outside | (view[1] == 0), rng.choice([0, 0, 1, rng.random()]))
        view[1] = 1
