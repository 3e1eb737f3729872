"""A Gaussian model of head shapes, which fills in and smooths what is seen of one."""

import time
from functools import cached_property

import numpy as np
import torch
from scipy.linalg import block_diag
from torch import Tensor

from napari_dental.cephalogram import anatomy
from napari_dental.cephalogram.dataset import Case, align, mean_shape
from napari_dental.geometry import Array, arc_lengths
from napari_dental.learning.loop import Run
from napari_dental.learning.weights import Model

MODES = 60
# What the leading modes leave out: bends along a path, and a little play in each point.
BEND_MM, BEND_LENGTH_MM = 0.7, 8.0
PLAY_MM, FREE_LANDMARK_PLAY_MM = 0.15, 2.0
POSE_MM = 3.0


class ShapeModel(Model):
    """The mean shape and its principal modes, in the head's frame.

    ``convention`` is where a clinic puts each point, from where the networks do.
    """

    name = "cephalogram-shapes"
    template: Tensor
    modes: Tensor
    convention: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("template", torch.zeros(anatomy.POINT_COUNT, 2))
        self.register_buffer("modes", torch.zeros(MODES, 2 * anatomy.POINT_COUNT))
        self.register_buffer("convention", torch.zeros(anatomy.POINT_COUNT, 2))

    @cached_property
    def mean(self) -> Array:
        """``(points, 2)`` millimetres."""
        return self.template.cpu().numpy().astype(float)

    @cached_property
    def covariance(self) -> Array:
        """The covariance of the flattened shape, loose enough for any small change of pose."""
        x, y = self.mean.T / 50
        pose = POSE_MM * np.array(
            [
                np.column_stack(pair).ravel()
                for pair in [(x, y), (-y, x), (x**0, 0 * x), (0 * x, x**0)]
            ]
        )
        modes = np.vstack([self.modes.cpu().numpy(), pose])
        bends = [self._bends(path) for path in anatomy.PATHS]
        local = block_diag(*bends, FREE_LANDMARK_PLAY_MM**2 * np.eye(len(anatomy.FREE_LANDMARKS)))
        return modes.T @ modes + np.kron(local + PLAY_MM**2 * np.eye(len(local)), np.eye(2))

    def _bends(self, path: str) -> Array:
        points = self.mean[anatomy.PATH_ROWS[path]]
        places = points if anatomy.PATHS[path].closed else arc_lengths(points)[:, None]
        gaps = np.sqrt(3) * np.linalg.norm(places[:, None] - places, axis=-1) / BEND_LENGTH_MM
        return BEND_MM**2 * (1 + gaps) * np.exp(-gaps)  # Matérn 3/2

    def covariance_of(self, rows: Array) -> Array:
        """Return the covariance of some points, flattened."""
        flat = (2 * rows[:, None] + np.arange(2)).ravel()
        return self.covariance[np.ix_(flat, flat)]

    def complete(self, shape: Array, noise: Array) -> Array:
        """Return the likeliest whole shape, given a noisy one."""
        return self.mean + condition(self.covariance, shape - self.mean, noise)


def condition(prior: Array, offsets: Array, noise: Array) -> Array:
    """Return the likeliest ``(n, 2)`` offsets under a covariance, given noisy sightings of them.

    ``noise`` is the sightings' ``(n, 2, 2)`` covariances; zero clamps a point.
    """
    total, index = prior.copy(), np.arange(len(offsets))
    total.reshape(len(index), 2, len(index), 2)[index, :, index, :] += noise
    # In torch, because NumPy's own threads would go on spinning against the networks'.
    factor = torch.linalg.cholesky(torch.from_numpy(total))
    solved = torch.cholesky_solve(torch.from_numpy(offsets.reshape(-1, 1)), factor)
    return (torch.from_numpy(prior) @ solved).numpy().reshape(-1, 2)


def principal_modes(samples: Array, count: int) -> Array:
    """Return the leading modes of flattened samples, each one standard deviation long."""
    _, lengths, directions = np.linalg.svd(samples - samples.mean(0), full_matrices=False)
    modes = np.zeros((count, samples.shape[1]))
    modes[: len(lengths)] = (lengths[:, None] * directions)[:count] / np.sqrt(len(samples) - 1)
    return modes


def train_shape_model(cases: list[Case], run: Run) -> None:
    """Fit the model to the cases that have contours of their own."""
    started = time.monotonic()
    cases = [case for case in cases if not case.is_copy]
    template = mean_shape(cases)
    shapes = np.array([align(template, case.shape).ravel() for case in cases])
    model = ShapeModel()
    model.template.copy_(torch.from_numpy(template))
    model.modes.copy_(torch.from_numpy(principal_modes(shapes, MODES)))
    run.save(model, time.monotonic() - started)
