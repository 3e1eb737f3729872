"""From points on one radiograph to graded roots: used by the methods, and after each edit."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from scipy.special import ndtr

from napari_dental.geometry import Array, affine, transform, unit, within
from napari_dental.learning.heatmaps import moments, split_moments
from napari_dental.learning.views import Pyramid
from napari_dental.learning.weights import load_model
from napari_dental.result import as_point
from napari_dental.root_canal import classifier
from napari_dental.root_canal.apical_curve import (
    APEX,
    FLUSH_MM,
    GRADES,
    SHORT_MM,
    fit_curve,
    grade_by_distance,
    root_axis,
    ruling_distance,
    upright_frame,
)
from napari_dental.root_canal.grading import DISTANCE_ERROR_MM, GradedRoot, Grading, Root
from napari_dental.root_canal.landmarks import LandmarkNetwork

CLASSIFIERS = {"agmb": classifier.Classifier, "image-only": classifier.ImageOnly}
MIN_APEX_MASS = 0.5
EDGE_MM = 0.2


@dataclass(frozen=True, eq=False)
class Outline:
    """A root's points in the image's pixels, and whether its apex could be made out."""

    tip: Array
    landmarks: Array
    direction: Array
    apex_seen: bool = True
    placed: tuple[int | Literal["tip"], ...] = ()


@dataclass(frozen=True, eq=False)
class Grader:
    """Outlines and grades roots of one image, with the settings and scale of ``grading``."""

    pyramid: Pyramid
    grading: Grading
    weights: Path | None = None

    def frame(self, origin: Array, direction: Array) -> Array:
        """Map millimetres about an upright root to the image's pixels."""
        square = self.grading.to_square
        upright = upright_frame(origin * square, direction * square)
        return affine(scale=1 / square) @ upright @ affine(scale=1 / self.grading.crop_px_mm)

    def heatmaps(self, tip: Array, direction: Array) -> tuple[Array, torch.Tensor, torch.Tensor]:
        """Return the matrix of the upright view round a rough tip, the view, and its logits."""
        network = load_model(LandmarkNetwork, self.pyramid.device, self.weights)
        matrix = self.frame(tip, direction) @ network.TO_ROOT
        view = self.pyramid.view(matrix, network.SHAPE)
        plain, mirrored = network(torch.stack([view, view.flip(2)]))
        mirrored = torch.cat([mirrored[:-1].flip(0), mirrored[-1:]]).flip(2)
        return matrix, view, (plain + mirrored) / 2

    def outline(self, tip: Array, direction: Array) -> Outline:
        """Place the landmarks and the exact tip, from a rough tip and direction."""
        matrix, _, logits = self.heatmaps(tip, direction)
        points, _, masses = split_moments(moments(logits[None], reach_px=14)[0])
        points, square = transform(matrix, points), self.grading.to_square
        axis = root_axis(points[:-1] * square, unit(direction * square)) / square
        return Outline(points[-1], points[:-1], axis, bool(masses[APEX] > MIN_APEX_MASS))

    def crop(self, root: Root | Outline, curve: Array) -> tuple[torch.Tensor, Array]:
        """Return the upright view that the classifier reads, and its overlay."""
        tip, apex = np.array(root.tip), np.array(root.landmarks[APEX])
        matrix = self.frame((tip + apex) / 2, np.array(root.direction)) @ classifier.TO_ROOT
        back = np.linalg.inv(matrix)
        marks = classifier.overlay(transform(back, curve), transform(back, tip))
        return self.pyramid.view(matrix, classifier.SHAPE), marks

    def grade(self, outline: Outline) -> GradedRoot:
        """Fit the curve and grade the root."""
        square = self.grading.to_square
        tip, landmarks = outline.tip * square, outline.landmarks * square
        axis = unit(outline.direction * square)
        curve = fit_curve(landmarks, axis, self.grading.degree) / square
        if kind := CLASSIFIERS.get(self.grading.classifier or ""):
            view, marks = self.crop(outline, curve)
            overlay = torch.from_numpy(marks).to(view)
            logits = load_model(kind, view.device, self.weights)(view[None], overlay[None])
            probabilities = logits[0].softmax(0).cpu().numpy()
            grade = GRADES[probabilities.argmax()]
        else:
            distance = ruling_distance(
                tip * self.grading.crop_px_mm, landmarks * self.grading.crop_px_mm, axis
            )
            under, over = ndtr(
                np.array([distance - SHORT_MM, -FLUSH_MM - distance]) / DISTANCE_ERROR_MM
            )
            probabilities = np.array([under, 1 - under - over, over])
            grade = grade_by_distance(distance)
        reason = self._doubt(outline)
        root = Root(
            tip=as_point(outline.tip),
            apex=as_point(outline.landmarks[APEX]),
            direction=as_point(unit(outline.direction)),
            landmarks=[as_point(point) for point in outline.landmarks],
            curve=[as_point(point) for point in curve],
            grade="unknown" if reason else grade,
            probabilities=dict(zip(GRADES, probabilities.astype(float).round(4), strict=True)),
            placed=list(outline.placed),
            reason=reason,
        )
        return self.grading.judge(root)

    def _doubt(self, outline: Outline) -> str | None:
        beyond = unit(outline.direction) * EDGE_MM / self.grading.crop_px_mm
        if not within(outline.landmarks[APEX] + beyond, self.pyramid.shape):
            return "the apex is out of the picture"
        return None if outline.apex_seen else "the apex cannot be made out"
