"""What each pipeline sees and decides on one image, stage by stage."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from scipy.interpolate import RegularGridInterpolator

from napari_dental.cephalogram import anatomy
from napari_dental.cephalogram.network import stages as passes
from napari_dental.cephalogram.network.fusion import estimate
from napari_dental.cephalogram.network.models import HeadNetwork, PatchNetwork
from napari_dental.cephalogram.sketcher import method as paper
from napari_dental.cephalogram.sketcher.pictorial import EDGES, PARTS, Places
from napari_dental.cephalogram.sketcher.sketcher import Sketcher
from napari_dental.comparison import COLOURS
from napari_dental.errors import DentalError
from napari_dental.geometry import Array, affine, centred, smooth_curve, transform
from napari_dental.learning.views import CPU, Pyramid
from napari_dental.learning.weights import load_model
from napari_dental.methods import grade, naming_wrong_image
from napari_dental.options import Options
from napari_dental.radiograph.image import Radiograph
from napari_dental.root_canal.classifier import Classifier
from napari_dental.root_canal.explanation import attention, evidence
from napari_dental.root_canal.finder import Finder, survey
from napari_dental.root_canal.grader import Grader
from napari_dental.root_canal.grading import GRADE_COLOURS, NO_ROOTS, GradedRoot

HEAD_SHAPE = (880, 800)
TO_HEAD = centred(HEAD_SHAPE, 0.22)
TO_VIEW = np.linalg.inv(TO_HEAD)
ON_CPU = Options(device="cpu")


@dataclass(frozen=True, eq=False)
class Stage:
    """A picture and its caption. ``heat``, from 0 to 1, covers the picture at any resolution."""

    title: str
    text: str
    picture: Array
    heat: Array | None = None
    lines: list[Array] = field(default_factory=list)
    dots: list[tuple[str, Array]] = field(default_factory=list)
    colour: str = COLOURS[4]


def _contours(shape: Array) -> list[Array]:
    points = transform(TO_VIEW, shape)
    return [
        smooth_curve(points[anatomy.PATH_ROWS[n]], closed=p.closed)
        for n, p in anatomy.PATHS.items()
    ]


def _peaks(logits: torch.Tensor) -> Array:
    """Return the heatmaps laid over each other, each scaled to its own peak."""
    return (logits - logits.amax((1, 2), keepdim=True)).exp().amax(0).numpy()


def _grey(view: torch.Tensor) -> Array:
    return (view[0] * view[1]).numpy()


def _scores(places: Places, at: Array) -> Array:
    """Return a detector's scores at points of the head's frame, relative to its best."""
    xs, ys = (np.unique(axis.round(6)) for axis in places.centres.T)
    relative = np.exp((places.log_potentials - places.log_potentials.max()) / 2)
    grid = relative.reshape(len(ys), len(xs))
    return RegularGridInterpolator((ys, xs), grid, bounds_error=False, fill_value=0)(at[:, ::-1])


def sketcher_stages(image: Radiograph) -> Iterator[Stage]:
    """Yield the stages of ``pictorial-dbm``."""
    sketcher = load_model(Sketcher, CPU)
    with naming_wrong_image(image, "cephalogram"):
        detector, pyramid, found = paper.detect(image, ON_CPU, sketcher)
    head = _grey(pyramid.view(found.frame @ TO_HEAD, HEAD_SHAPE))
    yield Stage(
        "The head", "One detector scans sizes, tilts and facings, and sets the head upright.", head
    )

    cells = np.array(HEAD_SHAPE) // 4
    at = transform(TO_HEAD, np.indices(tuple(cells)).reshape(2, -1).T[:, ::-1] * 4 + 1.5)
    scans = [detector.scan(pyramid, found.frame, p, found.centres[p]) for p in range(1, len(PARTS))]
    heat = np.max([_scores(scan, at) for scan in scans], axis=0).reshape(cells)
    centres = transform(TO_VIEW, found.centres)
    dots = list(zip(PARTS, centres, strict=True))
    text = (
        "A linear SVM scores each window's edge directions. Bright marks where a "
        "structure's centre may lie."
    )
    yield Stage("Detector scores", text, head, heat, dots=dots[1:])
    text = (
        "Each line is a learned distance and angle. The search moves one structure at a "
        "time until all agree best."
    )
    yield Stage("The pictorial graph", text, head, None, [centres[list(e)] for e in EDGES], dots)
    start = paper.mean_shape_at(detector.mean, found.centres[1:])
    yield Stage(
        "Mean contours",
        "Each structure's average contour, in the place found.",
        head,
        None,
        _contours(start),
    )
    for number, shape in enumerate(paper.sketches(detector, sketcher, pyramid, found), start=1):
        text = (
            "Given only the patch, each Boltzmann machine completes its contour by Gibbs "
            "sampling; then it looks again, centred on that."
        )
        yield Stage(f"The DBM's sketch, pass {number}", text, head, None, _contours(shape))


def network_stages(image: Radiograph) -> Iterator[Stage]:
    """Yield the stages of ``network``."""
    with naming_wrong_image(image, "cephalogram"):
        found = estimate(image, ON_CPU)
    pyramid, network = Pyramid(image.pixels), load_model(HeadNetwork, CPU)
    if found.inverted:
        pyramid.invert()
    head = _grey(pyramid.view(found.frame @ TO_HEAD, HEAD_SHAPE))
    yield Stage("The head", "A small network finds the head's place, size, tilt and facing.", head)
    view = pyramid.view(found.frame @ network.TO_HEAD, network.SHAPE)
    heat = _peaks(network(view[None])[0, anatomy.CLINICIAN_ROWS])
    text = "The head network gives each point a heatmap. A broad one means doubt."
    yield Stage("Heatmaps", text, _grey(view), heat)
    rough = passes.see_head(network, pyramid, found.frame).points[anatomy.CLINICIAN_ROWS]
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]) * PatchNetwork.SHAPE
    boxes = [transform(TO_VIEW @ PatchNetwork.to_head(i, c), corners) for i, c in enumerate(rough)]
    yield Stage(
        "Close looks",
        "Another network places each landmark again, on a detailed patch.",
        head,
        None,
        boxes,
    )
    marks = transform(TO_VIEW, found.shape[anatomy.CLINICIAN_ROWS])
    dots = list(zip(anatomy.CLINICIAN_LANDMARKS, marks, strict=True))
    text = "The sightings are averaged by their sharpness, and smoothed by a model of head shapes."
    yield Stage("The fit", text, head, None, _contours(found.shape), dots)


def root_stages(image: Radiograph) -> Iterator[Stage]:
    """Yield the stages of ``agmb``: the finder's, then each root's."""
    if not (grading := grade(image, device="cpu")).roots:
        raise DentalError(NO_ROOTS)
    pyramid = Pyramid(image.pixels)
    seen = survey(load_model(Finder, CPU), pyramid, image.aspect)
    rows, columns = seen.scores.shape
    whole = pyramid.view(
        seen.to_image @ affine(scale=1 / 8, shift=-7 / 16), (8 * rows, 8 * columns)
    )
    text = "The finder scores every place as the tip of a filling."
    yield Stage("Finding the fillings", text, _grey(whole), seen.scores / seen.scores.max())
    for number, root in enumerate(grading.roots, start=1):
        for stage in _one_root(Grader(pyramid, grading), root):
            yield replace(
                stage, title=f"Root {number}: {stage.title}", colour=GRADE_COLOURS[root.grade]
            )


def _one_root(grader: Grader, root: GradedRoot) -> Iterator[Stage]:
    matrix, view, logits = grader.heatmaps(np.array(root.tip), np.array(root.direction))
    text = (
        "On the upright root, HRNet gives a heatmap to each of 19 boundary points, and to the tip."
    )
    yield Stage("heatmaps", text, _grey(view), _peaks(logits))
    back = np.linalg.inv(matrix)
    dots = [("", point) for point in transform(back, root.landmarks)] + [
        ("tip", transform(back, root.tip))
    ]
    text = (
        "A parabola is fitted to the points by least squares. The tip is "
        f"{root.distance_in_words()}."
    )
    yield Stage("the fit", text, _grey(view), None, [transform(back, root.curve)], dots)

    crop, overlay = grader.crop(root, np.array(root.curve))
    text = "The classifier reads these 128 by 128 pixels, with the curve and the tip drawn in."
    yield Stage("the classifier's input", text, _grey(crop), overlay.max(0))
    model = load_model(Classifier, CPU)
    text = "Bright is where the Transformer's last attention departs most from an even share."
    yield Stage("attention", text, _grey(crop), attention(model, crop, overlay))
    chances = ", ".join(f"{name} {100 * share:.0f} %" for name, share in root.probabilities.items())
    text = f"Bright places sway the winning grade's score most. The answer: {chances}."
    yield Stage("the grade", text, _grey(crop), evidence(model, crop, overlay))


@torch.no_grad()
def stages_of(method: str, image: Radiograph) -> list[Stage]:
    """Run ``pictorial-dbm``, ``network`` or ``agmb``."""
    pipelines = {"pictorial-dbm": sketcher_stages, "network": network_stages, "agmb": root_stages}
    return list(pipelines[method](image))
