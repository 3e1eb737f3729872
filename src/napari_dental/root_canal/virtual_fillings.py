"""Fillings erased from, and drawn onto, views of real roots, to any length."""

import numpy as np
import torch
from numpy.random import Generator
from scipy import ndimage
from torch import Tensor

from napari_dental.geometry import Array, arc_lengths, points_along, resample, unit
from napari_dental.learning.augmentation import blur, smooth_field
from napari_dental.root_canal.apical_curve import canal_direction


def line_coordinates(line: Array, shape: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    """Return each pixel's distance from a polyline, and how far along the line it lies."""
    y, x = torch.arange(shape[0], device="cpu")[:, None], torch.arange(shape[1], device="cpu")
    nearest, position = torch.full(shape, 1e12), torch.zeros(shape)
    for start, end, before in zip(line[:-1], line[1:], arc_lengths(line), strict=False):
        (ux, uy), length = unit(end - start).tolist(), float(np.linalg.norm(end - start))
        dx, dy = x - float(start[0]), y - float(start[1])
        along = (dx * ux + dy * uy).clamp_(0, length)
        squared = (dx - along * ux).square_() + (dy - along * uy).square_()
        position = torch.where(squared < nearest, along + float(before), position)
        nearest = torch.minimum(nearest, squared)
    return nearest.sqrt_(), position


def _section(line: Array, start: float, end: float) -> Array:
    return points_along(line, np.linspace(start, end, 7))


def erase_filling(view: Tensor, path: Array, keep: float, px_mm: float, rng: Generator) -> float:
    """Inpaint a filling beyond ``keep`` pixels of its path.

    Returns how much brighter than the root the filling was.
    """
    grey = view[0]
    smooth = ndimage.gaussian_filter(grey.numpy(), 0.8)
    run, rise = np.abs(path[-1] - path[0])
    across = (3, round(1.7 / px_mm))
    opened = ndimage.grey_opening(smooth, across if rise >= run else across[::-1])
    root = blur(torch.from_numpy(opened), 1.5)
    grain = float((grey - torch.from_numpy(smooth)).abs().median()) * 1.5
    distance, along = line_coordinates(_section(path, keep, arc_lengths(path)[-1]), grey.shape)
    mask = ((0.85 - distance * px_mm) / 0.25).clamp(0, 1) * (along * px_mm / 0.25).clamp(0, 1)
    core = (distance * px_mm < 0.15) & (along > 0)
    contrast = float((grey - root)[core].median()) if core.any() else 0.1
    lumen = rng.uniform(0, 0.03) * torch.exp(-((distance * px_mm / 0.15) ** 2))
    grey += mask * (root + grain * torch.randn_like(grey) - lumen - grey)
    return contrast


def draw_filling(
    view: Tensor, line: Array, contrast: float, radius_px: tuple[float, float], rng: Generator
) -> None:
    """Add a tapering cylinder of dense material along a line."""
    distance, along = line_coordinates(line, view.shape[1:])
    share = along / (arc_lengths(line)[-1] + 1e-6)
    radius = radius_px[0] + (radius_px[1] - radius_px[0]) * share
    chord = (1 - (distance / radius).square()).clamp(min=0).sqrt() * radius / max(radius_px)
    uneven = 1 + 0.15 * smooth_field(rng, 1, 10, view.shape[1:])[0]
    added = blur(chord * uneven, rng.uniform(0.6, 1.2)) * contrast
    view[0] = (view[0] + added * (along / 2).clamp(max=1)).clamp(max=1)


def vary_filling(view: Tensor, path: Array, px_mm: float, rng: Generator) -> Array:
    """Shorten a filling, fade it, or add sealer past its end; return its new path."""
    left, top = (path.min(0) - 6 / px_mm).clip(0).astype(int)
    right, bottom = (path.max(0) + 6 / px_mm).clip(0).astype(int)
    window = view[:, top:bottom, left:right]
    if min(window.shape[1:]) < 8:
        return path
    return _vary(window, path - [left, top], px_mm, rng) + np.array([left, top])


def _vary(view: Tensor, path: Array, px_mm: float, rng: Generator) -> Array:
    length, change = arc_lengths(path)[-1], rng.random()
    if change < 0.4:
        keep = max(length * rng.uniform(0.2, 0.85), min(length, 2 / px_mm))
        erase_filling(view, path, keep, px_mm, rng)
        return points_along(path, np.linspace(0, keep, len(path)))
    if change < 0.8:
        erased = view.clone()
        erase_filling(erased, path, length * rng.uniform(0, 0.6), px_mm, rng)
        view += rng.uniform(0.3, 0.7) * (erased - view)
        return path
    onward = unit(canal_direction(path, 2 / px_mm) + rng.normal(0, 0.35, 2))
    trail = np.array([path[-1], path[-1] + onward * rng.uniform(0.8, 3.5) / px_mm])
    contrast, size = rng.uniform(0.1, 0.3), rng.uniform(0.3, 0.8) / px_mm
    draw_filling(view, trail, contrast * rng.random(), (0.2 / px_mm, 0.2 / px_mm), rng)
    draw_filling(view, trail[1] - np.outer([2.0, 0.7], onward * size), contrast, (size, size), rng)
    return resample(np.vstack([path, trail[1]]), len(path))


def refill(
    view: Tensor,
    path: Array,
    apex: Array,
    shortfall_mm: float,
    px_mm: float,
    rng: Generator,
    *,
    filled: bool = True,
) -> Array:
    """End a root's filling ``shortfall_mm`` before its apex, in an upright view.

    Whatever the length, the old end is erased and a new one drawn, so that the traces of
    editing say nothing about the grade. ``filled=False`` fills an untreated canal.
    Returns the new tip.
    """
    canal = path[path[:, 1] < apex[1] - 0.6 / px_mm]
    canal = np.vstack([canal if len(canal) else apex - [0, 3 / px_mm], apex])
    length = arc_lengths(canal)[-1]
    beyond = unit(unit(apex - points_along(canal, length - 2 / px_mm)) + rng.normal(0, 0.2, 2))
    course = np.vstack([canal, apex + beyond * 10 / px_mm])
    end = max(length - shortfall_mm / px_mm, 1.5 / px_mm)
    if filled:
        start = max(0.0, min(end, arc_lengths(path)[-1]) - rng.uniform(0.3, 1.5) / px_mm)
        contrast = max(erase_filling(view, path, start, px_mm, rng), 0.05) * rng.uniform(1.1, 1.7)
    else:
        start, contrast = 0.0, rng.uniform(0.2, 0.45)
    radius = rng.uniform(0.2, 0.36) / px_mm
    radii = (radius * (1.2 if filled else 2), radius)
    draw_filling(view, _section(course, start, end), contrast, radii, rng)
    tip = points_along(course, end)
    if shortfall_mm < -0.6 and rng.random() < 0.4:  # a puff of sealer
        size = min(rng.uniform(0.3, 0.8), -shortfall_mm / 2) / px_mm
        puff = tip - beyond * size + rng.normal(0, 0.3 * size, (2, 2))
        draw_filling(view, puff, contrast * rng.uniform(0.6, 1.3), (size, size), rng)
    return tip
