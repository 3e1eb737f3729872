"""Find the structures' boxes, and fill them with sketched or mean contours."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from napari_dental.cephalogram import anatomy
from napari_dental.cephalogram.assembly import Head, assemble, bounds_centre
from napari_dental.cephalogram.sketcher.detector import Detector, part_centres
from napari_dental.cephalogram.sketcher.pictorial import log_likelihood, search
from napari_dental.cephalogram.sketcher.rules import apply_rules
from napari_dental.cephalogram.sketcher.sketcher import Sketcher
from napari_dental.cephalogram.tracing import Tracing
from napari_dental.errors import WrongImageError
from napari_dental.geometry import Array, fit_similarity, transform
from napari_dental.learning.device import choose_device
from napari_dental.learning.views import Pyramid
from napari_dental.learning.weights import load_model
from napari_dental.options import Options
from napari_dental.radiograph.image import Radiograph

HEADS_TRIED = 2
# Heads score above -60, and other pictures below -85.
MIN_LOG_LIKELIHOOD = -78.0
SKETCH_WEIGHT = 0.1
SKETCH_PASSES = 3
# HOG's cells are coarse, so sketches from windows a little apart err differently.
SKETCH_OFFSETS_MM = 1.2 * np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])


@dataclass(frozen=True, eq=False)
class Detection:
    """The centre of each part's box in the head's frame; the head's own comes first."""

    frame: Array
    centres: Array
    log_likelihood: float


def _search(
    detector: Detector,
    pyramid: Pyramid,
    frame: Array,
    start: Array,
    options: Options,
    sketcher: Sketcher | None = None,
) -> Detection:
    places = [detector.scan(pyramid, frame, part, centre) for part, centre in enumerate(start)]

    @cache
    def sketch_score(part: int, place: int) -> float:
        if sketcher is None or part == 0:
            return 0.0
        patch = detector.patches(pyramid, frame, part, places[part].centres[[place]])
        return SKETCH_WEIGHT * sketcher[part - 1].score(patch).item()

    choice = search(
        places,
        detector.relations,
        start,
        rounds=options.rounds,
        candidates=options.candidates,
        sketch_score=sketch_score,
    )
    centres = np.array([part.centres[i] for part, i in zip(places, choice, strict=True)])
    return Detection(frame, centres, log_likelihood(places, detector.relations, choice))


def detect(
    image: Radiograph, options: Options, sketcher: Sketcher | None = None
) -> tuple[Detector, Pyramid, Detection]:
    """Find the head, then its structures; straighten the frame by them, and search again."""
    device = choose_device(options.device)
    options.progress(0.0, "Loading the detectors")
    detector = load_model(Detector, device, options.weights)
    options.progress(0.1, "Finding the head")
    pyramid, mean = Pyramid(image.pixels, device), part_centres(detector.mean)
    frames = detector.find_heads(pyramid, image.aspect, HEADS_TRIED)
    options.progress(0.4, "Finding the structures")
    rough = max(
        (_search(detector, pyramid, frame, mean, options) for frame in frames),
        key=lambda detection: detection.log_likelihood,
    )
    options.progress(0.7, "Refining the boxes")
    found = rough
    for scorer in (None, sketcher):
        correction = fit_similarity(mean, found.centres)
        start = (mean + transform(np.linalg.inv(correction), found.centres)) / 2
        found = _search(detector, pyramid, found.frame @ correction, start, options, scorer)
    if found.log_likelihood < MIN_LOG_LIKELIHOOD:
        raise WrongImageError
    return detector, pyramid, found


def mean_shape_at(template: Array, centres: Array) -> Array:
    """Move each structure of the mean shape to the centre of its box."""
    shape = template.copy()
    shifts = centres - part_centres(template)[1:]
    for rows, shift in zip(anatomy.STRUCTURE_ROWS.values(), shifts, strict=True):
        shape[rows] += shift
    return shape


def finish(image: Radiograph, method: str, frame: Array, shape: Array, template: Array) -> Tracing:
    """Add the landmarks to a shape of contours, and build the tracing."""
    return assemble(image, method, Head(frame, apply_rules(shape, template), template))


def sketches(
    detector: Detector, sketcher: Sketcher, pyramid: Pyramid, found: Detection
) -> Iterator[Array]:
    """Yield the shape after each pass, which looks where the one before put each contour."""
    shape, middles = detector.mean.copy(), found.centres.copy()
    for _ in range(SKETCH_PASSES):
        for part, rows in enumerate(anatomy.STRUCTURE_ROWS.values(), start=1):
            centres = middles[part] + SKETCH_OFFSETS_MM
            patches = detector.patches(pyramid, found.frame, part, centres)
            shape[rows] = (centres[:, None] + sketcher[part - 1].sketch(patches)).mean(0)
            middles[part] = bounds_centre(shape[rows])
        yield shape.copy()


def trace(image: Radiograph, options: Options) -> Tracing:
    """Run the paper's method."""
    sketcher = load_model(Sketcher, choose_device(options.device), options.weights)
    detector, pyramid, found = detect(image, options, sketcher)
    options.progress(0.9, "Sketching the contours")
    *_, shape = sketches(detector, sketcher, pyramid, found)
    return finish(image, "pictorial-dbm", found.frame, shape, detector.mean)


def trace_mean_shape(image: Radiograph, options: Options) -> Tracing:
    """Put the mean contours in the detected boxes."""
    detector, _, found = detect(image, options)
    shape = mean_shape_at(detector.mean, found.centres[1:])
    return finish(image, "mean-shape", found.frame, shape, detector.mean)
