"""How a contour follows a dragged point: by a Gaussian shape model, or by DBM completion.

Both return offsets, so a contour keeps the detail that the tracing method gave it.
"""

from pathlib import Path

import numpy as np
import torch

from napari_dental.cephalogram import anatomy
from napari_dental.cephalogram.assembly import bounds_centre
from napari_dental.cephalogram.editing import Follower
from napari_dental.cephalogram.shape_model import ShapeModel
from napari_dental.cephalogram.sketcher.dbm import CONTOUR
from napari_dental.cephalogram.sketcher.detector import Detector
from napari_dental.cephalogram.sketcher.sketcher import SWEEPS, Sketcher
from napari_dental.cephalogram.tracing import Tracing
from napari_dental.errors import DentalError
from napari_dental.geometry import Array, fit_similarity, transform
from napari_dental.learning.views import CPU, Pyramid
from napari_dental.learning.weights import load_model
from napari_dental.radiograph.image import Radiograph

# How firmly the unclamped points hold their places.
HOLD_MM = 1.5
DBM_HOLD = 0.0


def _in_head_frame(tracing: Tracing, template: Array) -> tuple[Array, Array]:
    """Return a tracing's frame, and its shape in it; absent points are the template's."""
    shape = transform(tracing.to_standard, tracing.shape())
    known = np.isfinite(shape[:, 0])
    fit = fit_similarity(template[known], shape[known])
    in_frame = np.where(known[:, None], transform(np.linalg.inv(fit), shape), template)
    return np.linalg.inv(tracing.to_standard) @ fit, in_frame


def gaussian_follower(weights: Path | None = None) -> Follower:
    """Condition the shape model on the clamped points, with the others held loosely."""
    model = load_model(ShapeModel, CPU, weights)
    _ = model.covariance  # built now, not during the first drag

    def follow(tracing: Tracing, path: str, clamps: dict[int, Array]) -> Array:
        linear = _in_head_frame(tracing, model.mean)[0][:2, :2]
        rows = anatomy.PATH_ROWS[path]
        pulls = (
            np.array([clamps.get(int(row), np.zeros(2)) for row in rows]) @ np.linalg.inv(linear).T
        )
        noise = np.array([np.eye(2) * (row not in clamps) * HOLD_MM**2 for row in rows])
        return model.pull(rows, pulls, noise) @ linear.T

    return follow


def dbm_follower(image: Radiograph, weights: Path | None = None) -> Follower:
    """Complete the structure's contour from its patch, with the clamped points before and after."""
    detector, sketchers = load_model(Detector, CPU, weights), load_model(Sketcher, CPU, weights)
    pyramid = Pyramid(image.pixels)

    @torch.inference_mode()
    def follow(tracing: Tracing, path: str, clamps: dict[int, Array]) -> Array:
        frame, shape = _in_head_frame(tracing, detector.mean)
        structure = anatomy.STRUCTURES.index(anatomy.PATHS[path].structure)
        rows, sketcher = anatomy.STRUCTURE_ROWS[anatomy.STRUCTURES[structure]], sketchers[structure]
        centre = bounds_centre(shape[rows])
        patch = detector.patches(pyramid, frame, structure + 1, centre[None])

        pulls = np.array([clamps.get(row, np.zeros(2)) for row in rows])
        pulls = np.vstack([[0, 0], pulls @ np.linalg.inv(frame[:2, :2]).T])
        firmness = np.repeat([1.0] + [1.0 if row in clamps else DBM_HOLD for row in rows], 2)
        before = sketcher.code_contours(torch.from_numpy(shape[rows] - centre).float()[None])
        after = before + torch.from_numpy(pulls.ravel()).float() / sketcher.contour_scale
        layers = sketcher.dbm.infer(
            sketcher.code_patches(patch).expand(2, -1),
            torch.cat([before, after]),
            torch.from_numpy(firmness).float(),
            sweeps=SWEEPS,
        )
        old, new = sketcher.decode_contours(layers[CONTOUR])
        return (new - old)[np.isin(rows, anatomy.PATH_ROWS[path])] @ frame[:2, :2].T

    return follow


def make_follower(name: str, image: Radiograph, weights: Path | None = None) -> Follower:
    """Return the follower ``gaussian`` or ``dbm`` for an image."""
    if name not in ("gaussian", "dbm"):
        raise DentalError(f"unknown follower '{name}'; use gaussian or dbm")
    return gaussian_follower(weights) if name == "gaussian" else dbm_follower(image, weights)
