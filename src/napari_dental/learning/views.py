"""Resampled views of a radiograph, as the networks see it."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from napari_dental.errors import WrongImageError
from napari_dental.geometry import Array, magnification

CPU = torch.device("cpu")


class Pyramid:
    """An image at halving resolutions, so that a view of any size is cheap and unaliased.

    ``finest`` skips that many of the largest levels, which saves memory in training.
    """

    def __init__(self, pixels: NDArray[Any], device: torch.device = CPU, finest: int = 0) -> None:
        self.shape = pixels.shape
        stride = max(1, min(self.shape) // 128)
        self.black, self.white = map(
            float, np.percentile(pixels[::stride, ::stride].astype(np.float32), [0.2, 99.8])
        )
        if self.black == self.white:
            raise WrongImageError("it is blank")
        level = torch.from_numpy(pixels.astype(np.float32)).to(device)
        levels = [level]
        while min(level.shape) >= 32:
            rows, columns = level.shape[0] // 2 * 2, level.shape[1] // 2 * 2
            level = level[0:rows:2] + level[1:rows:2]
            level = (level[:, 0:columns:2] + level[:, 1:columns:2]).mul_(0.25)
            levels.append(level)
        self.levels = dict(list(enumerate(levels))[min(finest, len(levels) - 1) :])
        self.device = device

    def invert(self) -> None:
        """Swap black and white in all later views."""
        self.black, self.white = self.white, self.black

    def view(self, matrix: Array, shape: tuple[int, int], warp: Tensor | None = None) -> Tensor:
        """Resample the image.

        Parameters
        ----------
        matrix
            Maps the view's ``[x, y]`` pixels to the image's.
        shape
            The view's rows and columns.
        warp
            ``(2, rows, columns)`` offsets added to the view's pixels before ``matrix``.

        Returns
        -------
        Tensor
            ``(2, rows, columns)``: grey from 0 to 1, then 1 where the view is on the image.
        """
        wanted = round(np.log2(magnification(matrix)))
        depth = min(max(wanted, min(self.levels)), max(self.levels))
        level = self.levels[depth]
        extent = np.array(level.shape[::-1]) * 2**depth
        to_grid = 2 * (matrix[:2] + np.array([0, 0, 0.5])) / extent[:, None] - np.array([0, 0, 1])

        x = torch.arange(shape[1], device=self.device, dtype=torch.float32)[None]
        y = torch.arange(shape[0], device=self.device, dtype=torch.float32)[:, None]
        if warp is not None:
            x, y = x + warp[0], y + warp[1]
        across, down = (a * x + (b * y + c) for a, b, c in to_grid.tolist())
        inside = torch.maximum(across.abs(), down.abs()) <= 1
        # Clamping stands in for border padding, which MPS lacks.
        limits = [1 - 1 / side for side in level.shape]
        grid = torch.stack(
            [across.clamp(-limits[1], limits[1]), down.clamp(-limits[0], limits[0])], dim=-1
        )
        grey = F.grid_sample(level[None, None], grid[None], align_corners=False)[0, 0]
        grey = ((grey - self.black) / (self.white - self.black)).clamp_(0, 1)
        return torch.stack([grey, inside.to(grey.dtype)])


def standardise(views: Tensor) -> Tensor:
    """Turn a batch of views into network input: grey by global, and by local, contrast."""
    grey, inside = views[:, :1], views[:, 1:]
    area = inside.sum((2, 3), keepdim=True) + 1
    grey = (grey - (grey * inside).sum((2, 3), keepdim=True) / area) * inside
    grey = grey / ((grey.square().sum((2, 3), keepdim=True) / area).sqrt() + 0.01)

    cover = _neighbourhood_mean(inside) + 1e-3
    detail = (grey - _enlarge(_neighbourhood_mean(grey) / cover, grey)) * inside
    contrast = (_neighbourhood_mean(detail.square()) / cover).sqrt() + 0.08
    both = torch.cat([grey, detail / _enlarge(contrast, grey)], dim=1)
    return both.contiguous(memory_format=torch.channels_last)


def _neighbourhood_mean(values: Tensor) -> Tensor:
    return F.avg_pool2d(F.avg_pool2d(values, 8), 3, stride=1, padding=1)


def _enlarge(values: Tensor, like: Tensor) -> Tensor:
    return F.interpolate(values, like.shape[-2:], mode="bilinear")
