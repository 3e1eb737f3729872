"""How a contour follows a dragged point: by a Gaussian shape model, or by DBM completion.

Both return offsets, so a contour keeps the detail that the tracing method gave it.
"""

from pathlib import Path

import numpy as np
import torch

from napari_dental.cephalogram import anatomy
from napari_dental.cephalogram.assembly import bounds_centre
from napari_dental.cephalogram.editing import Follower
from napari_dental.cephalogram.shape_model import ShapeModel, condition
from napari_dental.cephalogram.sketcher.detector import Detector
from napari_dental.cephalogram.sketcher.sketcher import Sketcher
from napari_dental.cephalogram.tracing import Tracing
from napari_dental.errors import DentalError
from napari_dental.geometry import Array, fit_similarity, transform
from napari_dental.learning.views import CPU, Pyramid
from napari_dental.learning.weights import load_model
from napari_dental.radiograph.image import Radiograph

# How firmly the unclamped points hold their places.
HOLD_MM = 2.5
DBM_GAIN, DBM_PLAY_MM = 200.0, 0.2


def _in_head_frame(tracing: Tracing, template: Array) -> tuple[Array, Array]:
    """Return a tracing's frame, and its shape in it; absent points are the template's."""
    shape = transform(tracing.to_standard, tracing.shape())
    known = np.isfinite(shape[:, 0])
    fit = fit_similarity(template[known], shape[known])
    in_frame = np.where(known[:, None], transform(np.linalg.inv(fit), shape), template)
    return np.linalg.inv(tracing.to_standard) @ fit, in_frame


def _follow(prior: Array, frame: Array, path: str, clamps: dict[int, Array]) -> Array:
    """Condition a path's covariance on the clamped points, with the others held loosely."""
    rows, linear = anatomy.PATH_ROWS[path].tolist(), frame[:2, :2]
    pulls = np.array([clamps.get(row, np.zeros(2)) for row in rows]) @ np.linalg.inv(linear).T
    noise = np.array([np.eye(2) * (row not in clamps) * HOLD_MM**2 for row in rows])
    return condition(prior, pulls, noise) @ linear.T


def gaussian_follower(weights: Path | None = None) -> Follower:
    """Follow by how shapes vary in the training set."""
    model = load_model(ShapeModel, CPU, weights)
    priors = {path: model.covariance_of(rows) for path, rows in anatomy.PATH_ROWS.items()}

    def follow(tracing: Tracing, path: str, clamps: dict[int, Array]) -> Array:
        return _follow(priors[path], _in_head_frame(tracing, model.mean)[0], path, clamps)

    return follow


def dbm_follower(image: Radiograph, weights: Path | None = None) -> Follower:
    """Follow by how the DBM's completion of this image's patch answers a pull."""
    detector, sketchers = load_model(Detector, CPU, weights), load_model(Sketcher, CPU, weights)
    pyramid = Pyramid(image.pixels)

    @torch.inference_mode()
    def follow(tracing: Tracing, path: str, clamps: dict[int, Array]) -> Array:
        frame, shape = _in_head_frame(tracing, detector.mean)
        structure = anatomy.STRUCTURES.index(anatomy.PATHS[path].structure)
        rows = anatomy.STRUCTURE_ROWS[anatomy.PATHS[path].structure]
        patch = detector.patches(pyramid, frame, structure + 1, bounds_centre(shape[rows])[None])
        own = np.isin(rows, anatomy.PATH_ROWS[path]).repeat(2)
        prior = DBM_GAIN * sketchers[structure].covariance(patch)[np.ix_(own, own)]
        return _follow(prior + DBM_PLAY_MM**2 * np.eye(len(prior)), frame, path, clamps)

    return follow


def make_follower(name: str, image: Radiograph, weights: Path | None = None) -> Follower:
    """Return the follower ``gaussian`` or ``dbm`` for an image."""
    if name not in ("gaussian", "dbm"):
        raise DentalError(f"unknown follower '{name}'; use gaussian or dbm")
    return gaussian_follower(weights) if name == "gaussian" else dbm_follower(image, weights)
