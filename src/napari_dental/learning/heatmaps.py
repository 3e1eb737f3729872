"""Points as softmax heatmaps at a quarter of the input's resolution."""

import numpy as np
import torch
from torch import Tensor

from napari_dental.geometry import Array

STRIDE = 4
BELL_PX = 3.0


def cell_centres(count: int, like: Tensor) -> Tensor:
    """Return the input pixel at the centre of each of ``count`` heatmap cells."""
    return (torch.arange(count, device=like.device, dtype=torch.float32) + 0.5) * STRIDE - 0.5


def read_out(features: Tensor, filters: Tensor) -> Tensor:
    """Return ``(batch, points, rows, columns)`` logits from ``([batch,] points, channels)``."""
    logits = filters.expand(len(features), -1, -1) @ features.flatten(2)
    return logits.unflatten(2, features.shape[2:])


def _bell(centres: Tensor, at: Tensor, sigma: float) -> Tensor:
    return (-0.5 * ((centres - at[..., None]) / sigma) ** 2).softmax(-1)


def heatmap_loss(
    logits: Tensor, points: Tensor, weights: Tensor, sigma_px: float = BELL_PX
) -> Tensor:
    """Return cross-entropy with a Gaussian on each point, plus the error of the heatmap's mean.

    Points off the heatmap are ignored.
    """
    rows, columns = logits.shape[-2:]
    xs, ys = cell_centres(columns, logits), cell_centres(rows, logits)
    x, y = points.unbind(-1)
    weights = weights * ((x > xs[0]) & (x < xs[-1]) & (y > ys[0]) & (y < ys[-1]))
    with torch.autocast(logits.device.type, enabled=False):
        log_p = logits.flatten(2).log_softmax(-1, dtype=torch.float32)
        by_column = _bell(ys, y, sigma_px)[..., None, :] @ log_p.unflatten(2, (rows, columns))
        entropy = -(by_column[..., 0, :] * _bell(xs, x, sigma_px)).sum(-1)
        mean = log_p.exp() @ torch.cartesian_prod(ys, xs).flip(1)
        error = (((mean - points) / STRIDE).square().sum(-1) + 0.01).sqrt()
        return ((entropy + 2 * torch.log1p(error)) * weights).sum() / (weights.sum() + 1e-6)


def _window(marginal: Tensor, centres: Tensor, reach_px: float) -> tuple[Tensor, Tensor]:
    """Return a marginal's peak, and a window round it times the offset's powers 0, 1 and 2."""
    sharpened = (marginal + 1e-6) ** 4
    peak = sharpened @ centres / sharpened.sum(-1)
    offsets = centres - peak[..., None]
    window = ((reach_px - offsets.abs()) / STRIDE).clamp(0, 1)
    return peak, torch.stack([window, window * offsets, window * offsets**2], -1)


def moments(logits: Tensor, reach_px: float = 24.0) -> Tensor:
    """Return ``[x, y, xx, xy, yy, mass]``: each heatmap's mean and covariance near its peak.

    ``mass`` is the probability within that window. Far modes would otherwise drag the mean.
    """
    rows, columns = logits.shape[-2:]
    xs, ys = cell_centres(columns, logits), cell_centres(rows, logits)
    # Clamped, since denormal probabilities slow a CPU a hundredfold.
    shifted = logits - logits.amax((2, 3), keepdim=True)
    p = shifted.clamp_(min=-30).exp_()
    by_column, by_row = p.sum(2), p.sum(3)
    peak_x, across = _window(by_column, xs, reach_px)
    peak_y, down = _window(by_row, ys, reach_px)
    sums = down.transpose(2, 3) @ p @ across
    inside = sums[..., 0, 0] + 1e-9
    m = sums / inside[..., None, None]
    x, y = m[..., 0, 1], m[..., 1, 0]
    spread = [m[..., 0, 2] - x * x, m[..., 1, 1] - x * y, m[..., 2, 0] - y * y]
    return torch.stack([x + peak_x, y + peak_y, *spread, inside / by_row.sum(-1)], -1)


def split_moments(values: Tensor) -> tuple[Array, Array, Array]:
    """Bring :func:`moments` to the CPU as points, 2x2 covariances and masses."""
    array = values.cpu().numpy().astype(np.float64)
    return array[..., :2], array[..., [[2, 3], [3, 4]]], array[..., 5]
