"""The three passes over an image, each giving points with their spread."""

from dataclasses import dataclass

import numpy as np
import torch

from napari_dental.cephalogram.anatomy import CLINICIAN_ROWS
from napari_dental.cephalogram.network.models import HeadNetwork, Locator, PatchNetwork
from napari_dental.errors import WrongImageError
from napari_dental.geometry import Array, affine, centred, fit_similarity, magnification, transform
from napari_dental.learning.heatmaps import BELL_PX, moments, split_moments
from napari_dental.learning.views import Pyramid

SECOND_LOOK_MM = 240.0
MAX_MISFIT_MM = 12.0


@dataclass(frozen=True, eq=False)
class Sighting:
    """Points in the head's frame, with their heatmaps' covariance and mass near the peak."""

    points: Array
    covariances: Array
    masses: Array


def _sighting(logits: torch.Tensor, to_head: list[Array]) -> Sighting:
    points, covariances, masses = split_moments(moments(logits))
    covariances -= BELL_PX**2 * np.eye(2)  # the width that even a certain heatmap is taught
    return Sighting(
        np.concatenate([transform(m, p) for m, p in zip(to_head, points, strict=True)]),
        np.concatenate(
            [magnification(m) ** 2 * c for m, c in zip(to_head, covariances, strict=True)]
        ),
        masses.ravel(),
    )


def _fit_frame(template: Array, seen: Sighting) -> tuple[Array, float]:
    """Fit the mean landmarks, facing either way; also return the median misfit in millimetres."""
    variances = np.trace(seen.covariances, axis1=1, axis2=2).clip(0) + 2 * BELL_PX**2
    trust = seen.masses / variances + 1e-9
    fits = []
    for mirror in (affine(), affine(mirror=True)):
        weights = trust
        for _ in range(4):  # reweighted, so that points beyond the picture do not count
            frame = fit_similarity(transform(mirror, template), seen.points, weights) @ mirror
            gaps = np.linalg.norm(transform(frame, template) - seen.points, axis=1)
            misfits = gaps / max(magnification(frame), 1e-6)
            weights = trust / (1 + (misfits / 8) ** 2) ** 2
        fits.append((frame, float(np.median(misfits))))
    return min(fits, key=lambda fit: fit[1])


def locate(locator: Locator, template: Array, pyramid: Pyramid, aspect: float) -> Array:
    """Return the head's frame, and invert the pyramid if bone is dark."""
    side = max(pyramid.shape[0] * aspect, pyramid.shape[1])
    frame = np.linalg.inv(centred(pyramid.shape, [1, aspect]))
    # The second look is upright and of one size, whatever the picture's borders and tilt.
    for extent in (side, SECOND_LOOK_MM):
        to_image = frame @ centred(Locator.SHAPE, extent / Locator.SHAPE[0])
        logits, inverted = locator(pyramid.view(to_image, Locator.SHAPE)[None])
        fit, misfit = _fit_frame(template[CLINICIAN_ROWS], _sighting(logits, [np.eye(3)]))
        if not 0.15 < magnification(fit) < 3:
            raise WrongImageError
        frame = to_image @ fit
    if misfit > MAX_MISFIT_MM:
        raise WrongImageError
    if inverted.item() > 0:
        pyramid.invert()
    return frame


def see_head(network: HeadNetwork, pyramid: Pyramid, frame: Array) -> Sighting:
    """Place every point of the shape."""
    view = pyramid.view(frame @ network.TO_HEAD, network.SHAPE)
    return _sighting(network(view[None]), [network.TO_HEAD])


def see_patches(network: PatchNetwork, pyramid: Pyramid, frame: Array, shape: Array) -> Sighting:
    """Place the points of ``network.rows``, flattened, on patches centred by a rough shape."""
    to_head = [network.to_head(index, centre) for index, centre in enumerate(shape[CLINICIAN_ROWS])]
    views = torch.stack([pyramid.view(frame @ matrix, network.SHAPE) for matrix in to_head])
    return _sighting(network(views, torch.arange(len(views), device=views.device)), to_head)
