"""Reviewed tracings as training cases, and the models that learn from them."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from scipy.spatial import KDTree

from napari_dental.cephalogram import anatomy
from napari_dental.cephalogram.dataset import SPACING_MM, Case
from napari_dental.cephalogram.network.fusion import Estimate, estimate
from napari_dental.cephalogram.network.training import train_head, train_patches
from napari_dental.cephalogram.shape_model import ShapeModel, condition
from napari_dental.cephalogram.tracing import Tracing
from napari_dental.geometry import Array, affine, resample, transform
from napari_dental.learning.loop import Run
from napari_dental.learning.views import CPU
from napari_dental.learning.weights import load_model, read_model
from napari_dental.methods import naming_wrong_image
from napari_dental.options import Options
from napari_dental.radiograph.image import Radiograph
from napari_dental.tuning.steps import Step

KNOWN_MM, UNKNOWN_MM = 0.05, 100.0


def _completed(tracing: Tracing, found: Estimate, shapes: ShapeModel) -> Array:
    """Return the person's shape in the head's frame; what they left out is the model's, moved."""
    back = np.linalg.inv(found.frame)

    def complete(shape: Array) -> Array:
        known = np.isfinite(shape[:, :1])
        noise = np.where(known, KNOWN_MM, UNKNOWN_MM)[..., None] ** 2 * np.eye(2)
        offsets = np.where(known, shape - found.shape, 0)
        return np.where(known, shape, found.shape + condition(shapes.covariance, offsets, noise))

    given = transform(back, tracing.shape())
    guess = complete(given)
    # A contour drawn elsewhere has vertices of its own, so ours take the nearest place on it.
    for path in tracing.paths:
        rows = anatomy.PATH_ROWS[path]
        if None in tracing.structures[anatomy.PATHS[path].structure].ids(path):
            rows, line = (
                rows[np.isnan(given[rows, 0])],
                resample(transform(back, tracing.curve(path)), 400),
            )
            nearest = KDTree(line).query(guess[rows])[1]
            inner = (nearest > 0) & (nearest < len(line) - 1)
            given[rows[inner]] = line[nearest[inner]]
    return complete(given)


def _standard_pixels(read: Callable[[], Radiograph], size: Array, found: Estimate) -> Array:
    picture = Image.fromarray(read().pixels.astype(np.float32))
    pixels = np.array(picture.resize(tuple(size.tolist()), Image.Resampling.BILINEAR))
    return (-1 if found.inverted else 1) * pixels[:, :: int(np.sign(np.linalg.det(found.frame)))]


@dataclass(frozen=True, eq=False)
class Prepared:
    """A case facing right, bone bright, at the usual size.

    ``to_case`` maps the head's frame to its pixels. ``departure`` is, in that frame, the person's
    shape less the networks'.
    """

    case: Case
    to_case: Array
    departure: Array

    def without(self, convention: Array) -> Case:
        """Return the case with the clinic's usual offsets taken out of its labels."""
        return replace(self.case, shape=self.case.shape - convention @ self.to_case[:2, :2].T)


def prepare(tracing: Tracing, read: Callable[[], Radiograph], options: Options) -> Prepared:
    """Turn a reviewed tracing into a training case."""
    image = read()
    with torch.inference_mode(), naming_wrong_image(image, "cephalogram"):
        found = estimate(image, options)
    shapes = load_model(ShapeModel, CPU, options.weights)
    shape = _completed(tracing, found, shapes)
    px_mm = 1 / np.linalg.norm(found.frame[:2, :2], axis=1)
    size = np.rint(np.array(image.shape[::-1]) * px_mm / SPACING_MM).astype(int)
    factors = size / image.shape[::-1]
    matrix = affine(scale=factors, shift=(factors - 1) / 2) @ found.frame
    if np.linalg.det(matrix) < 0:
        matrix = affine(mirror=True, shift=[size[0] - 1, 0]) @ matrix
    points, pixels = transform(matrix, shape), partial(_standard_pixels, read, size, found)
    readings = points[None, anatomy.CLINICIAN_ROWS]
    case = Case(Path(image.name), "", False, points, readings, frozenset(), pixels)
    return Prepared(case, matrix, shape - found.shape + shapes.convention.numpy())


def steps(prepared: list[Prepared]) -> list[Step]:
    """Return the training of the clinic's mean offsets, and of the networks on what is left.

    The offsets are most of a convention, and this way they are whole however few the steps.
    """
    convention = np.mean([each.departure for each in prepared], axis=0)
    cases = [each.without(convention) for each in prepared]

    def keep_convention(run: Run) -> None:
        started, model = time.monotonic(), read_model(ShapeModel, run.start)
        model.convention.copy_(torch.from_numpy(convention))
        run.save(model, time.monotonic() - started)

    return [
        Step("cephalogram-head", partial(train_head, cases), 0.25, 1e-4),
        Step("cephalogram-patches", partial(train_patches, cases), 0.75, 2e-4),
        Step(ShapeModel.name, keep_convention, 0, 0),
    ]
