"""From points on one radiograph to graded roots: used by the methods, and after each edit."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from scipy.special import ndtr

from napari_dental.geometry import Array, affine, smooth_curve, transform, unit, within
from napari_dental.learning.heatmaps import moments, split_moments
from napari_dental.learning.views import Pyramid
from napari_dental.learning.weights import load_model
from napari_dental.result import as_point
from napari_dental.root_canal import classifier, density
from napari_dental.root_canal.apical_curve import (
    APEX,
    GRADES,
    USUAL_LIMITS,
    correct_range,
    fit_curve,
    grade_by_distance,
    root_axis,
    ruling_distance,
    upright_frame,
)
from napari_dental.root_canal.explanation import evidence
from napari_dental.root_canal.grading import DISTANCE_ERROR_MM, GradedRoot, Grading, Root
from napari_dental.root_canal.landmarks import LandmarkNetwork
from napari_dental.root_canal.unet import UNet, apical_contour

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
        matrix, view, logits = self.heatmaps(tip, direction)
        points, _, masses = split_moments(moments(logits[None], reach_px=14)[0])
        seen = bool(masses[APEX] > MIN_APEX_MASS)
        if self.grading.degree is None:
            (mask,) = load_model(UNet, view.device, self.weights)(view[None])
            contour = apical_contour(mask.cpu().numpy())
            seen = contour is not None
            points[:-1] = points[:-1] if contour is None else contour
        points, square = transform(matrix, points), self.grading.to_square
        axis = root_axis(points[:-1] * square, unit(direction * square)) / square
        return Outline(points[-1], points[:-1], axis, seen)

    def crop(self, root: Root | Outline, curve: Array) -> tuple[torch.Tensor, Array]:
        """Return the upright view that the classifier reads, and its overlay."""
        tip, apex = np.array(root.tip), np.array(root.landmarks[APEX])
        matrix = self.frame((tip + apex) / 2, np.array(root.direction)) @ classifier.TO_ROOT
        back = np.linalg.inv(matrix)
        marks = classifier.overlay(transform(back, curve), transform(back, tip))
        return self.pyramid.view(matrix, classifier.SHAPE), marks

    @property
    def model(self) -> classifier.Classifier | None:
        """The classifier, unless the grade follows the distance."""
        if self.grading.classifier is None or self.grading.limits_mm != USUAL_LIMITS:
            return None
        kind = classifier.KINDS[f"root-{self.grading.classifier}"]
        return load_model(kind, self.pyramid.device, self.weights)

    def classify(self, model: classifier.Classifier, root: Root | Outline, curve: Array) -> Array:
        """Return a classifier's probabilities, from the crop and its mirror image."""
        view, marks = self.crop(root, curve)
        overlay = torch.from_numpy(marks).to(view)
        logits = model(*(torch.stack([layer, layer.flip(2)]) for layer in (view, overlay)))
        return (logits.mean(0) / classifier.TEMPERATURE).softmax(0).cpu().numpy()

    def evidence(self, root: Root) -> Array | None:
        """Return where on a root's crop the classifier, if there is one, found its grade."""
        model = self.model
        return None if model is None else evidence(model, *self.crop(root, np.array(root.curve)))

    def density(self, root: Root) -> tuple[Array, Array, Array]:
        """Return the :func:`density_profile` of a root's filling."""
        matrix = self.frame(np.array(root.tip), np.array(root.direction)) @ density.TO_ROOT
        return density.density_profile(self.pyramid.view(matrix, density.SHAPE).cpu().numpy())

    def distance(self, root: Root | Outline) -> float:
        """Return the distance that the rule grades by, in millimetres that may be estimated."""
        to_mm = self.grading.to_square * self.grading.crop_px_mm
        tip, landmarks, direction = (
            to_mm * np.array(p) for p in (root.tip, root.landmarks, root.direction)
        )
        return ruling_distance(tip, landmarks, unit(direction))

    def grade(self, outline: Outline) -> GradedRoot:
        """Fit the curve and grade the root."""
        square, degree = self.grading.to_square, self.grading.degree
        landmarks, axis = outline.landmarks * square, unit(outline.direction * square)
        fitted = (
            fit_curve(landmarks, axis, degree) if degree else smooth_curve(landmarks, per_segment=2)
        )
        curve = fitted / square
        if (model := self.model) is not None:
            probabilities = self.classify(model, outline, curve)
            grade = GRADES[probabilities.argmax()]
        else:
            distance = self.distance(outline)
            near, far = correct_range(self.grading.limits_mm)
            under, over = ndtr(np.array([distance - far, near - distance]) / DISTANCE_ERROR_MM)
            probabilities = np.array([under, max(1 - under - over, 0), over])
            grade = grade_by_distance(distance, self.grading.limits_mm)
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
