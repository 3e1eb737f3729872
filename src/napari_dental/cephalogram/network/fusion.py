"""One shape from the three networks' sightings and the shape model."""

from dataclasses import dataclass

import numpy as np

from napari_dental.cephalogram.anatomy import CLINICIAN_ROWS
from napari_dental.cephalogram.network import stages
from napari_dental.cephalogram.network.models import HeadNetwork, Locator, PatchNetwork
from napari_dental.cephalogram.shape_model import ShapeModel
from napari_dental.errors import WrongImageError
from napari_dental.geometry import Array
from napari_dental.learning.device import choose_device
from napari_dental.learning.views import CPU, Pyramid
from napari_dental.learning.weights import load_model
from napari_dental.options import Options
from napari_dental.radiograph.image import Radiograph

FLOOR_MM = 0.5
LANDMARK_PATCH_WEIGHT = 1.5
# Under one, the networks count for more against the shape model than their heatmaps say.
SIGHTING_NOISE = 0.3
# Heads score about one, and other pictures under 0.7.
MIN_MEDIAN_MASS = 0.85


@dataclass(frozen=True, eq=False)
class Estimate:
    """A shape in the head's frame, with two signs of doubt per point.

    ``spreads`` are the heatmaps' joint covariances, and ``disputes`` how far the patches
    moved each point from where the head network put it. ``inverted`` says that bone is dark.
    """

    frame: Array
    shape: Array
    template: Array
    spreads: Array
    disputes: Array
    inverted: bool


def _precisions(seen: stages.Sighting) -> Array:
    variances, axes = np.linalg.eigh(seen.covariances)
    # Mass away from the peak means that the point may be somewhere else altogether.
    stray = (10 * (1 - seen.masses[:, None])) ** 2
    return axes / (variances.clip(0) + FLOOR_MM**2 + stray)[:, None] @ axes.transpose(0, 2, 1)


def estimate(image: Radiograph, options: Options) -> Estimate:
    """Run the networks, and average their sightings by how sharp each one is."""
    device = choose_device(options.device)
    options.progress(0.0, "Loading the networks")
    locator = load_model(Locator, device, options.weights)
    head = load_model(HeadNetwork, device, options.weights)
    patches = load_model(PatchNetwork, device, options.weights)
    shapes = load_model(ShapeModel, CPU, options.weights)
    template = head.template.cpu().numpy().astype(float)

    options.progress(0.3, "Finding the head")
    pyramid = Pyramid(image.pixels, device)
    frame = stages.locate(locator, template, pyramid, image.aspect)
    options.progress(0.5, "Tracing the contours")
    whole = stages.see_head(head, pyramid, frame)
    if np.median(whole.masses[CLINICIAN_ROWS]) < MIN_MEDIAN_MASS:
        raise WrongImageError
    options.progress(0.7, "Refining the landmarks")
    close = stages.see_patches(patches, pyramid, frame, whole.points)

    rows = patches.rows.cpu().numpy().ravel()
    precisions, close_precisions = _precisions(whole), _precisions(close)
    close_precisions[:: patches.POINTS] *= LANDMARK_PATCH_WEIGHT
    pulls = np.zeros((len(precisions), 2, 1))
    np.add.at(precisions, rows, close_precisions)
    np.add.at(pulls, rows, close_precisions @ (close.points - whole.points[rows])[..., None])
    spreads = np.linalg.inv(precisions)
    disputes = (spreads @ pulls)[..., 0]
    shape = shapes.complete(whole.points + disputes, SIGHTING_NOISE * spreads)
    shape += shapes.convention.numpy()
    return Estimate(frame, shape, template, spreads, disputes, pyramid.black > pyramid.white)
