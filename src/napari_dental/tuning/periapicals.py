"""Reviewed gradings as training cases, and the models that learn from them."""

from collections.abc import Callable
from functools import partial

import numpy as np

from napari_dental.errors import DentalError
from napari_dental.options import Options
from napari_dental.radiograph.image import Radiograph
from napari_dental.root_canal.apical_curve import GRADES
from napari_dental.root_canal.dataset import Case, LabelledRoot
from napari_dental.root_canal.grading import Grading
from napari_dental.root_canal.training import train_classifier, train_landmarks
from napari_dental.tuning.steps import Step

# With fewer roots of some grade, the classifier would forget that grade.
MIN_PER_GRADE = 5


def prepare(grading: Grading, read: Callable[[], Radiograph], options: Options) -> Case:
    """Return a grading's roots; those whose apex cannot be seen are left out."""
    path = read().path
    assert path is not None
    roots = []
    for root in grading.roots:
        if root.grade != "unknown":
            tip, direction, outline = map(np.array, (root.tip, root.direction, root.landmarks))
            line = np.array([tip - direction, tip])
            roots.append(LabelledRoot(line, direction, outline, root.grade, traced=False))
    return Case(path, "", grading.crop_px_mm, roots, [])


def steps(cases: list[Case]) -> list[Step]:
    """Return the training of the landmark network and, given every grade, of the classifier."""
    if not (grades := [root.grade for case in cases for root in case.roots]):
        raise DentalError("the results hold no graded root")
    landmarks = Step("root-landmarks", partial(train_landmarks, cases), 0.6, 2e-4)
    if min(map(grades.count, GRADES)) < MIN_PER_GRADE:
        return [landmarks]
    return [landmarks, Step("root-agmb", partial(train_classifier, cases), 0.4, 2e-4)]
