"""The grading methods: find the roots, outline each, and grade it."""

import numpy as np

from napari_dental.learning.device import choose_device
from napari_dental.learning.views import Pyramid
from napari_dental.learning.weights import load_model
from napari_dental.options import Options
from napari_dental.radiograph.image import Radiograph
from napari_dental.root_canal.apical_curve import check_degree
from napari_dental.root_canal.finder import Finder, survey
from napari_dental.root_canal.grader import Grader, Outline
from napari_dental.root_canal.grading import NO_ROOTS, Grading

SAME_TIP_MM = 0.7


def _grade(image: Radiograph, options: Options, method: str, **changes: object) -> Grading:
    check_degree(options.degree)
    device = choose_device(options.device)
    options.progress(0.0, "Loading the networks")
    finder = load_model(Finder, device, options.weights)
    options.progress(0.2, "Finding the fillings")
    pyramid = Pyramid(image.pixels, device)
    seen = survey(finder, pyramid, image.aspect)
    settings = {"degree": options.degree, "classifier": "agmb"} | changes
    grading = Grading.of(image, seen.px_mm, method=method, roots=[], **settings)
    grading = grading.with_limits(options.limits)
    grader, tips = Grader(pyramid, grading, options.weights), seen.tips()
    outlines: list[Outline] = []
    for index, tip in enumerate(tips):
        options.progress(0.3 + 0.5 * index / len(tips), f"Outlining root {index + 1}")
        outline = grader.outline(tip, seen.direction_at(tip))
        gaps = [np.linalg.norm(outline.tip - other.tip) for other in outlines]
        if all(gap * grading.crop_px_mm > SAME_TIP_MM for gap in gaps):
            outlines.append(outline)
    options.progress(0.8, "Grading")
    outlines.sort(key=lambda outline: outline.tip[0])
    if not outlines:
        return grading.warned(NO_ROOTS)
    return grading.replace(roots=[grader.grade(outline) for outline in outlines])


def grade(image: Radiograph, options: Options) -> Grading:
    """Run the paper's method."""
    return _grade(image, options, "agmb")


def grade_by_threshold(image: Radiograph, options: Options) -> Grading:
    """Grade by the distance from tip to apex."""
    return _grade(image, options, "threshold", classifier=None)


def grade_image_only(image: Radiograph, options: Options) -> Grading:
    """Grade from the crop alone."""
    return _grade(image, options, "image-only", classifier="image-only")


def grade_with_unet(image: Radiograph, options: Options) -> Grading:
    """Grade with a segmented boundary in place of the fitted curve."""
    return _grade(image, options, "unet", degree=None)
