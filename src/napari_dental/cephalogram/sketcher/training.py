"""Training of the detectors and of the sketchers."""

import time

import numpy as np
import torch
from numpy.random import Generator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.svm import LinearSVC
from torch import Tensor
from tqdm import tqdm, trange

from napari_dental.cephalogram import anatomy
from napari_dental.cephalogram.assembly import bounds_centre
from napari_dental.cephalogram.dataset import Case, head_frame, mean_shape
from napari_dental.cephalogram.sketcher import dbm_training, hog
from napari_dental.cephalogram.sketcher.detector import (
    MIN_PATCH_MM,
    MIN_WINDOW_MM,
    PART_ROWS,
    REACH_MM,
    Detector,
    part_centres,
)
from napari_dental.cephalogram.sketcher.pictorial import EDGES, PARTS, Relation
from napari_dental.cephalogram.sketcher.sketcher import Sketcher, StructureSketcher
from napari_dental.geometry import Array, affine, transform, unit
from napari_dental.learning.augmentation import random_pose, vary_exposure
from napari_dental.learning.loop import Run
from napari_dental.learning.views import Pyramid
from napari_dental.radiograph.reading import read

POSITIVES, NEGATIVES = 6, 18
SVM_COST = 0.004
# A scan holds far more wrong windows than the training set does. Without this weight, Platt's
# sigmoid would be flat at one all round the true place.
NEGATIVE_WEIGHT = 200.0
SKETCHES_PER_IMAGE = 48


class _Windows:
    """Draws windows from the training images, in frames as inexact as the search's."""

    def __init__(self, cases: list[Case]) -> None:
        self.cases = [case for case in cases if not case.is_copy]
        self.pyramids = [
            Pyramid(read(c.path).pixels, finest=2) for c in tqdm(self.cases, "decoding")
        ]
        self.detector = Detector()
        self.detector.template.copy_(torch.from_numpy(mean_shape(self.cases)))
        self.rng = np.random.default_rng(0)

    def pose(self, index: int, looseness: float = 1.0) -> tuple[Array, Array]:
        """Return a disturbed frame for an image, and its shape in that frame."""
        degrees, zoom, stretch = looseness * np.array([4, 0.05, 0.03])
        disturbance = random_pose(self.rng, degrees=degrees, zoom=zoom, stretch=stretch, shift=0)
        frame = head_frame(self.detector.mean, self.cases[index].shape) @ disturbance
        return frame, transform(np.linalg.inv(frame), self.cases[index].shape)

    def describe(
        self, index: int, frame: Array, part: int, centre: Array, least_mm: float
    ) -> Tensor:
        """Return the descriptor of one window."""
        (view,) = self.detector.windows(self.pyramids[index], frame, part, centre[None], least_mm)
        view = vary_exposure(view, self.rng) if self.rng.random() < 0.5 else view
        return hog.descriptors(view[None])[0]


def _miss(part: int, step: float, rng: Generator) -> tuple[Array, Array]:
    """Return a wrong pose, and a wrong offset, for a negative example."""
    direction = unit(rng.normal(size=2))
    if part > 0:
        return np.eye(3), direction * (2 + 2 * step + 1.3 * REACH_MM * rng.random() ** 2)
    if rng.random() < 0.3:
        return np.eye(3), direction * rng.uniform(10, 90)
    size = np.exp(rng.choice([-1, 1]) * rng.uniform(0.18, 0.9))
    mirror = rng.random() < 0.4
    pose = affine(scale=1 if mirror and rng.random() < 0.5 else size, mirror=mirror)
    return pose @ affine(degrees=rng.uniform(-20, 20)), direction * rng.uniform(0, 70)


def train_detector(cases: list[Case], run: Run) -> None:
    """Fit each part's SVM, Platt's sigmoid on its cross-validated scores, and the relations."""
    started, windows = time.monotonic(), _Windows(cases)
    detector, rng = windows.detector, windows.rng
    labels = np.tile(np.arange(POSITIVES + NEGATIVES) < POSITIVES, len(windows.cases))
    images = np.repeat(np.arange(len(windows.cases)), POSITIVES + NEGATIVES)
    groups = [windows.cases[index].group for index in images]
    for part in trange(len(PARTS), desc=Detector.name):
        step, features = float(detector.steps(part).mean()), []
        for index, positive in zip(images.tolist(), labels, strict=True):
            frame, shape = windows.pose(index, 1.0 if part else 1.8)
            near = (np.eye(3), rng.normal(0, step * (0.3 if part else 1.2), 2))
            pose, offset = near if positive else _miss(part, step, rng)
            centre = bounds_centre(shape[PART_ROWS[part]]) + offset
            features.append(windows.describe(index, frame @ pose, part, centre, MIN_WINDOW_MM))
        table = torch.stack(features).numpy()
        table -= (mean := table.mean(0))
        svm = LinearSVC(C=SVM_COST, dual=True, tol=0.05, class_weight="balanced", random_state=0)
        scores = cross_val_predict(
            svm, table, labels, groups=groups, cv=GroupKFold(3), method="decision_function"
        )
        svm.fit(table, labels)
        sigmoid = LogisticRegression(C=1e3, class_weight={0: NEGATIVE_WEIGHT, 1: 1})
        sigmoid.fit(scores[:, None], labels)
        slope, bias = sigmoid.coef_.item(), svm.intercept_.item() - svm.coef_[0] @ mean
        detector.svms[part] = torch.from_numpy(svm.coef_[0])
        detector.platt[part] = -torch.tensor([slope, slope * bias + sigmoid.intercept_.item()])

    centres = np.array([part_centres(windows.pose(index)[1]) for index in images[::4].tolist()])
    relations = [Relation.fit(*edge, centres) for edge in EDGES]
    detector.relation_means.copy_(torch.from_numpy(np.array([r.mean for r in relations])))
    detector.relation_precisions.copy_(torch.from_numpy(np.array([r.precision for r in relations])))
    run.save(detector, time.monotonic() - started)


def _standardise(sketcher: StructureSketcher, descriptors: Tensor, contours: Tensor) -> None:
    sketcher.patch_mean.copy_(descriptors.mean(0))
    sketcher.patch_scale.copy_(descriptors.var(0).mean().sqrt())
    raw = sketcher.code_contours(contours)
    sketcher.contour_mean.copy_(raw.mean(0))
    # A third of the spread, since the machine takes a deviation of one for noise.
    sketcher.contour_scale.copy_(raw.std(0) / 3)


def train_sketcher(cases: list[Case], run: Run) -> None:
    """Train each structure's DBM on windows placed about as well as the search places them."""
    started, windows = time.monotonic(), _Windows(cases)
    torch.manual_seed(0)
    model, steps = Sketcher(), run.steps or 2000
    for structure, rows in enumerate(tqdm(anatomy.STRUCTURE_ROWS.values(), Sketcher.name)):
        examples = []
        for index in np.repeat(np.arange(len(windows.cases)), SKETCHES_PER_IMAGE).tolist():
            frame, shape = windows.pose(index, 1.6)
            centre = bounds_centre(shape[rows]) + windows.rng.normal(0, 2.0, 2)
            descriptor = windows.describe(index, frame, structure + 1, centre, MIN_PATCH_MM)
            trust = max(windows.cases[index].reliable[rows].mean(), 0.15)
            examples.append((descriptor, torch.tensor(shape[rows] - centre), torch.tensor(trust)))
        sketcher = model[structure].to(run.device)
        descriptors, contours, trusts = (
            torch.stack(column).float().to(run.device) for column in zip(*examples, strict=True)
        )
        _standardise(sketcher, descriptors, contours)
        data = sketcher.code_patches(descriptors), sketcher.code_contours(contours)
        # With these weights, the loss is the mean squared error of a vertex in millimetres.
        weights = sketcher.contour_scale.square()
        weights[2:] /= len(rows)
        dbm_training.pretrain(sketcher.dbm, *data, steps // 5)
        dbm_training.train_jointly(sketcher.dbm, *data, steps // 10)
        dbm_training.train_completion(sketcher.dbm, *data, trusts[:, None] ** 2 * weights, steps)
    run.save(model, time.monotonic() - started, steps=steps)
