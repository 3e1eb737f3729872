"""Method ``active-shape``: Cootes's active shape model, one per structure."""

import time

import numpy as np
import torch
from scipy.ndimage import gaussian_filter, map_coordinates
from torch import Tensor
from tqdm import tqdm

from napari_dental.cephalogram import anatomy
from napari_dental.cephalogram.dataset import Case, head_frame, mean_shape
from napari_dental.cephalogram.shape_model import principal_modes
from napari_dental.cephalogram.sketcher.method import detect, finish, mean_shape_at
from napari_dental.cephalogram.tracing import Tracing
from napari_dental.geometry import Array, centred, transform
from napari_dental.learning.augmentation import random_pose
from napari_dental.learning.loop import Run
from napari_dental.learning.views import Pyramid
from napari_dental.learning.weights import Model, load_model
from napari_dental.options import Options
from napari_dental.radiograph.image import Radiograph
from napari_dental.radiograph.reading import read

VIEW = (704, 608)
VIEW_MM = 0.3
STEPS_MM = (0.8, 0.4)
PROFILE = 14
SEARCH = 3
ITERATIONS = 4
MODES = 16
# How far a profile's best match is expected to be off, and a box.
MATCH_MM, BOX_MM = 2.5, 1.0


class ActiveShape(Model):
    """Each structure's shape modes, and each vertex's gradient profile at two resolutions."""

    name = "cephalogram-asm"
    modes: Tensor
    profile_means: Tensor
    profile_whiteners: Tensor

    def __init__(self) -> None:
        super().__init__()
        profiles = (len(STEPS_MM), anatomy.VERTEX_COUNT, PROFILE)
        self.register_buffer("modes", torch.zeros(MODES, anatomy.VERTEX_COUNT, 2))
        self.register_buffer("profile_means", torch.zeros(profiles))
        self.register_buffer("profile_whiteners", torch.zeros(*profiles, PROFILE))


def _normals(shape: Array) -> Array:
    tangents = []
    for name, path in anatomy.PATHS.items():
        points = shape[anatomy.PATH_ROWS[name]]
        around = np.roll(points, -1, 0) - np.roll(points, 1, 0)
        tangents.append(around if path.closed else np.gradient(points, axis=0))
    normals = np.concatenate(tangents)[:, ::-1] * [1, -1]
    return normals / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-9)


def _levels(pyramid: Pyramid, frame: Array) -> list[Array]:
    grey = pyramid.view(frame @ centred(VIEW, VIEW_MM), VIEW)[0].cpu().numpy()
    return [gaussian_filter(grey, 0.7 * step / VIEW_MM) for step in STEPS_MM]


def _profiles(grey: Array, shape: Array, step: float, search: int) -> Array:
    """Return ``(vertices, 2 * search + 1, PROFILE)`` normalised gradients across the contours."""
    along = step * np.arange(-PROFILE // 2 - search, PROFILE // 2 + search + 1)
    points = shape[: anatomy.VERTEX_COUNT, None] + along[:, None] * _normals(shape)[:, None]
    x, y = np.moveaxis(transform(np.linalg.inv(centred(VIEW, VIEW_MM)), points), -1, 0)
    gradients = np.diff(map_coordinates(grey, [y, x], order=1, mode="nearest"))
    windows = np.lib.stride_tricks.sliding_window_view(gradients, PROFILE, axis=1)
    return windows / (abs(windows).sum(-1, keepdims=True) + 0.01)


def fit_shape(model: ActiveShape, pyramid: Pyramid, frame: Array, start: Array) -> Array:
    """Alternate between moving each vertex to its best match and fitting the shape modes."""
    modes, means, whiteners = (buffer.cpu().numpy() for buffer in model.buffers())
    shape = start.copy()
    for level, (grey, step) in enumerate(zip(_levels(pyramid, frame), STEPS_MM, strict=True)):
        for _ in range(ITERATIONS):
            gaps = _profiles(grey, shape, step, SEARCH) - means[level][:, None]
            moves = step * (((gaps @ whiteners[level]) ** 2).sum(-1).argmin(1) - SEARCH)
            normals = _normals(shape)
            for rows in anatomy.STRUCTURE_ROWS.values():
                shifts = BOX_MM * np.eye(2)[:, None].repeat(len(rows), 1)
                basis = np.concatenate([modes[:, rows], shifts])
                # A profile tells only how far a vertex is off across the contour.
                design = (basis * normals[rows]).sum(-1)
                wanted = ((shape[rows] - start[rows]) * normals[rows]).sum(-1) + moves[rows]
                prior = (MATCH_MM * step / STEPS_MM[0]) ** 2 * np.eye(len(basis))
                weights = np.linalg.solve(design @ design.T + prior, design @ wanted)
                shape[rows] = start[rows] + np.tensordot(weights.clip(-3, 3), basis, 1)
    return shape


def trace(image: Radiograph, options: Options) -> Tracing:
    """Fit the model, starting from the mean shape in the detected boxes."""
    detector, pyramid, found = detect(image, options)
    options.progress(0.9, "Fitting the shapes")
    model = load_model(ActiveShape, pyramid.device, options.weights)
    shape = fit_shape(model, pyramid, found.frame, mean_shape_at(detector.mean, found.centres[1:]))
    return finish(image, "active-shape", found.frame, shape, detector.mean)


def train_active_shape(cases: list[Case], run: Run) -> None:
    """Learn the modes and the profiles."""
    started, rng = time.monotonic(), np.random.default_rng(0)
    cases = [case for case in cases if not case.is_copy]
    template, shapes, profiles = mean_shape(cases), [], []
    for case in tqdm(cases, ActiveShape.name):
        pose = random_pose(rng, degrees=2, zoom=0.03, stretch=0, shift=0)
        frame = head_frame(template, case.shape) @ pose
        shapes.append(transform(np.linalg.inv(frame), case.shape))
        levels = zip(_levels(Pyramid(read(case.path).pixels), frame), STEPS_MM, strict=True)
        profiles.append([_profiles(grey, shapes[-1], step, 0)[:, 0] for grey, step in levels])

    model = ActiveShape()
    for rows in anatomy.STRUCTURE_ROWS.values():
        points = np.array(shapes)[:, rows]
        points -= (points.min(1, keepdims=True) + points.max(1, keepdims=True)) / 2
        modes = principal_modes(points.reshape(len(points), -1), MODES)
        model.modes[:, rows.tolist()] = torch.from_numpy(modes.reshape(MODES, -1, 2)).float()
    means = np.mean(profiles, axis=0)
    gaps = profiles - means
    covariances = np.einsum("nlvi,nlvj->lvij", gaps, gaps) / len(gaps) + 1e-4 * np.eye(PROFILE)
    model.profile_means.copy_(torch.from_numpy(means))
    model.profile_whiteners.copy_(torch.from_numpy(np.linalg.cholesky(np.linalg.inv(covariances))))
    run.save(model, time.monotonic() - started)
