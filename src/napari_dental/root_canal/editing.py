"""A person's corrections to a grading. Each returns a new one, graded afresh."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from napari_dental.geometry import Array
from napari_dental.learning.views import CPU, Pyramid
from napari_dental.learning.weights import load_model
from napari_dental.radiograph.image import Radiograph
from napari_dental.radiograph.scale import Scale
from napari_dental.root_canal.apical_curve import APEX, LANDMARK_COUNT, Limits, root_axis
from napari_dental.root_canal.classifier import Classifier
from napari_dental.root_canal.finder import Finder, survey
from napari_dental.root_canal.grader import Grader, Outline
from napari_dental.root_canal.grading import GradedRoot, Grading
from napari_dental.root_canal.landmarks import LandmarkNetwork

# How many landmarks away a drag is felt. The apex carries the whole outline with it.
REACH, APEX_REACH = 2.5, 12.0


def _outline(root: GradedRoot) -> Outline:
    seen = (root.model_grade or root.grade) != "unknown" or APEX in root.placed
    tip, landmarks, direction = map(np.array, (root.tip, root.landmarks, root.direction))
    return Outline(tip, landmarks, direction, seen, tuple(root.placed))


@dataclass(frozen=True, eq=False)
class RootEditor:
    """Edits the gradings of one image."""

    pyramid: Pyramid
    weights: Path | None = None

    @classmethod
    def for_image(cls, image: Radiograph, weights: Path | None = None) -> Self:
        """Return an editor on the CPU, with its models loaded so that no edit waits for them."""
        for kind in (Finder, LandmarkNetwork, Classifier):
            load_model(kind, CPU, weights)
        return cls(Pyramid(image.pixels), weights)

    def grader(self, grading: Grading) -> Grader:
        """Return the grader for a grading's settings and scale."""
        return Grader(self.pyramid, grading, self.weights)

    def _regrade(self, grading: Grading, index: int, outline: Outline) -> Grading:
        roots = list(grading.roots)
        roots[index : index + 1] = [self._grade(grading, outline, *roots[index : index + 1])]
        return grading.with_roots(roots)

    def _grade(
        self, grading: Grading, outline: Outline, old: GradedRoot | None = None
    ) -> GradedRoot:
        """Grade an outline; what a person said about the root stands."""
        new = self.grader(grading).grade(outline)
        new = new.replace(findings=old.findings) if old else new
        return grading.overruled(new, old.grade, old.graded_by) if old and old.graded_by else new

    def move_tip(self, grading: Grading, index: int, point: Sequence[float]) -> Grading:
        """Place a filling's tip."""
        old = _outline(grading.roots[index])
        placed = old.placed if "tip" in old.placed else (*old.placed, "tip")
        return self._regrade(grading, index, replace(old, tip=np.array(point), placed=placed))

    def move_landmarks(
        self, grading: Grading, index: int, points: dict[int, Sequence[float]]
    ) -> Grading:
        """Place boundary landmarks; their neighbours follow, except those already placed."""
        old = _outline(grading.roots[index])
        landmarks, placed = old.landmarks.copy(), tuple(dict.fromkeys((*old.placed, *points)))
        free = np.array([number not in placed for number in range(LANDMARK_COUNT)])
        for number, point in points.items():
            steps = (np.arange(LANDMARK_COUNT) - number) / (APEX_REACH if number == APEX else REACH)
            landmarks += np.outer(free * np.exp(-(steps**2) / 2), point - landmarks[number])
            landmarks[number] = point
        seen = old.apex_seen or APEX in points
        return self._regrade(
            grading, index, replace(old, landmarks=landmarks, placed=placed, apex_seen=seen)
        )

    def add_root(self, grading: Grading, tip: Sequence[float]) -> Grading:
        """Outline and grade a root that the finder missed, from a click on its filling's tip."""
        finder = load_model(Finder, self.pyramid.device, self.weights)
        direction = survey(finder, self.pyramid, grading.to_square[1]).direction_at(np.array(tip))
        outline = self.grader(grading).outline(np.array(tip), direction)
        placed = replace(outline, tip=np.array(tip), placed=("tip",))
        return self._regrade(grading, len(grading.roots), placed)

    def add_outlined_root(self, grading: Grading, tip: Array, landmarks: Array) -> Grading:
        """Grade a root whose tip and outline a person drew elsewhere."""
        direction = root_axis(landmarks, np.zeros(2))
        placed: Any = ("tip", *range(LANDMARK_COUNT))
        return self._regrade(
            grading, len(grading.roots), Outline(tip, landmarks, direction, placed=placed)
        )

    def rescale(self, grading: Grading, scale: Scale) -> Grading:
        """Apply a scale; the crops change size with it, so every root is graded again."""
        return self._regrade_all(grading.with_scale(scale))

    def set_limits(self, grading: Grading, limits: Limits) -> Grading:
        """Grade every root by other limits."""
        return self._regrade_all(grading.with_limits(limits))

    def _regrade_all(self, grading: Grading) -> Grading:
        return grading.replace(roots=[self._grade(grading, _outline(r), r) for r in grading.roots])
