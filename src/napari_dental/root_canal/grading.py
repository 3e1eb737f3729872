"""The result of grading a periapical radiograph."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from napari_dental.errors import DentalError
from napari_dental.geometry import Array, unit
from napari_dental.radiograph.scale import Scale
from napari_dental.result import ZOOM_PX_MM, Frozen, Point, Result, as_point
from napari_dental.root_canal.apical_curve import (
    APEX,
    LANDMARK_COUNT,
    USUAL_LIMITS,
    Grade,
    Limits,
    check_limits,
    grade_by_distance,
    root_axis,
    ruling_distance,
    shortfall,
)

GRADE_WORDS = {
    "under": "Underfilled",
    "correct": "Correct length",
    "over": "Overfilled",
    "unknown": "Unknown",
}
# Okabe and Ito's colours, which readers with colour blindness can tell apart.
GRADE_COLOURS = {"under": "#56b4e9", "correct": "#00b383", "over": "#f0782d", "unknown": "#a0a0a0"}
# About the error of the distance; nearer than this to a limit, either grade could be true.
DISTANCE_ERROR_MM = 0.5
CLOSE_CALL = 0.6
NAME_LENGTH = 12
NO_ROOTS = "No filled root was found."


class Findings(Frozen):
    """What a person entered about a root, and who. No model fills these in."""

    tooth: str = Field(default="", max_length=NAME_LENGTH)
    canal: str = Field(default="", max_length=NAME_LENGTH)
    voids: bool | None = None
    note: str = ""
    entered_by: str | None = None

    def in_words(self) -> str:
        """List what was entered."""
        voids = {None: "", False: "no voids", True: "voids"}[self.voids]
        tooth, canal = (
            (self.tooth and f"tooth {self.tooth}"),
            (self.canal and f"canal {self.canal}"),
        )
        said = ", ".join(filter(None, (tooth, canal, voids, self.note)))
        return f"{said} ({self.entered_by})" if said and self.entered_by else said


class Root(Frozen):
    """One filled root.

    Attributes
    ----------
    direction
        Along the root toward its apex, in the image's pixels.
    placed
        What a person placed: ``"tip"``, and landmarks by their position in the list.
    reason
        Why the grade is ``unknown``.
    graded_by, model_grade
        Who set the grade, if a person did, and what the model says.
    """

    tip: Point
    apex: Point
    direction: Point
    landmarks: Annotated[list[Point], Field(min_length=LANDMARK_COUNT, max_length=LANDMARK_COUNT)]
    curve: list[Point]
    grade: Grade | Literal["unknown"]
    probabilities: Annotated[dict[Grade, float], Field(min_length=3)]
    placed: list[int | Literal["tip"]] = Field(default_factory=list)
    reason: str | None = None
    graded_by: str | None = None
    model_grade: Grade | Literal["unknown"] | None = None
    findings: Findings = Findings()

    @model_validator(mode="before")
    @classmethod
    def _default_direction(cls, fields: Any) -> Any:
        """Let other programs and methods leave out the direction, which the outline shows."""
        if isinstance(fields, dict) and "direction" not in fields:
            outline = np.array(fields.get("landmarks", []), float)
            if outline.shape == (LANDMARK_COUNT, 2):
                return fields | {"direction": as_point(root_axis(outline, np.zeros(2)))}
        return fields


class Verdict(Frozen):
    """What follows from a root and the scale.

    ``borderline`` is the other grade that the root may have. ``estimated`` says that the crop's
    size came from the look of the teeth, for want of a scale. ``distance_error_mm`` is the model's
    usual error; there is none once a person has placed both tip and apex.
    """

    distance_px: float
    distance_mm: float | None
    distance_error_mm: float | None = None
    borderline: Grade | None = None
    estimated: bool = False


class GradedRoot(Verdict, Root):
    """A root as users see it and as it is saved."""

    def grade_in_words(self) -> str:
        """Name the grade, with its rival or the reason that there is none."""
        words = GRADE_WORDS[self.grade]
        if self.graded_by:
            return f"{words}, says {self.graded_by} (model: {self.model_grade})"
        if self.borderline:
            return f"Borderline: {words.lower()} or {GRADE_WORDS[self.borderline].lower()}"
        return f"{words}: {self.reason}" if self.reason else words

    def distance_in_words(self) -> str:
        """Give the distance in millimetres if there is a scale, and else in pixels."""
        if self.grade == "unknown":
            return "at an unknown distance"
        side = "short of" if self.distance_px >= 0 else "past"
        if self.distance_mm is None:
            return f"{abs(self.distance_px):.0f} px {side} the apex"
        error = f" ± {self.distance_error_mm:.1f}" if self.distance_error_mm else ""
        return f"{abs(self.distance_mm):.1f}{error} mm {side} the apex"


class Grading(Result):
    """The filled roots of one radiograph, graded by the length of the filling alone.

    Without a ``classifier``, or with other ``limits_mm`` than the usual ones, roots are graded by
    their distance. Without a ``degree``, the outline is a U-Net's and no curve is fitted to it.
    """

    SIZE_TOLERANCE = 2.5

    kind: Literal["periapical"] = "periapical"
    classifier: Literal["agmb", "image-only"] | None = None
    degree: int | None = Field(2, ge=2, le=5)
    limits_mm: Limits = USUAL_LIMITS
    roots: list[GradedRoot]

    @property
    def crop_px_mm(self) -> float:
        """The pixel width by which crops are sized."""
        return self.spacing_mm[1] if self.spacing_mm else ZOOM_PX_MM / (self.anatomy_zoom or 1)

    def with_limits(self, limits: Limits) -> Self:
        """Return the grading with other limits; its roots must then be graded again."""
        if (limits := check_limits(limits)) != USUAL_LIMITS and not self.spacing_mm:
            raise DentalError("limits other than 0 to 2 mm need the image's scale")
        return self.replace(limits_mm=limits)

    def rule_in_words(self) -> str:
        """Say what the grades mean."""
        near, far = self.limits_mm
        return f"Correct is {near:g} to {far:g} mm short of the apex."

    def doubts(self) -> list[tuple[float, Point]]:
        """Return each tip, with the chance that its grade is wrong; more for a close call."""
        return [
            (
                1.0 if r.grade == "unknown" else 1 - r.probabilities[r.grade] + bool(r.borderline),
                r.tip,
            )
            for r in self.roots
        ]

    @property
    def doubt(self) -> float:
        """How much the grading needs a look. With no root, one may have been missed."""
        return max((size for size, _ in self.doubts()), default=0.5)

    def axis(self, root: Root) -> Array:
        """Return a root's unit direction in square pixels."""
        return unit(root.direction * self.to_square)

    def judge(self, root: Root) -> GradedRoot:
        """Add the distance to a root, and whether its grade is a close call."""
        tip, apex = np.array([root.tip, root.apex]) * self.to_square
        distance = shortfall(tip, apex, self.axis(root))
        millimetres = distance * self.spacing_mm[1] if self.spacing_mm else None
        by_hand = {"tip", APEX} <= set(root.placed)
        return GradedRoot(
            **{name: getattr(root, name) for name in Root.model_fields},
            distance_px=round(distance, 3),
            distance_mm=None if millimetres is None else round(millimetres, 3),
            distance_error_mm=None if millimetres is None or by_hand else DISTANCE_ERROR_MM,
            borderline=self._second_opinion(root),
            estimated=millimetres is None,
        )

    def overruled(self, root: Root, grade: str | None, reader: str | None) -> GradedRoot:
        """Return a root with a person's grade, or for None with the model's again."""
        model = root.model_grade or root.grade
        if grade is None:
            return self.judge(root.replace(grade=model, graded_by=None, model_grade=None))
        person = reader or "a person"
        return self.judge(root.replace(grade=grade, graded_by=person, model_grade=model))

    def with_roots(self, roots: list[GradedRoot]) -> Self:
        """Return the grading with the roots that a person's edit left."""
        warnings = [warning for warning in self.warnings if warning != NO_ROOTS]
        return self.replace(roots=roots, warnings=warnings, status="edited")

    def with_scale(self, scale: Scale) -> Self:
        """Return the grading with another pixel size, and distances to match."""
        scaled = super().with_scale(scale)
        return scaled.replace(roots=[scaled.judge(root) for root in self.roots])

    def _second_opinion(self, root: Root) -> Grade | None:
        if root.grade == "unknown" or root.graded_by:
            return None
        if self.spacing_mm:
            points = np.array([root.tip, *root.landmarks]) * self.spacing_mm[::-1]
            distance = ruling_distance(points[0], points[1:], self.axis(root))
            within_error = distance + DISTANCE_ERROR_MM * np.array([-1, 0, 1])
            if root.grade not in (grade_by_distance(d, self.limits_mm) for d in within_error):
                return grade_by_distance(distance, self.limits_mm)
        ranked = sorted(root.probabilities, key=root.probabilities.__getitem__, reverse=True)
        rival = next(grade for grade in ranked if grade != root.grade)
        return rival if root.probabilities[root.grade] < CLOSE_CALL else None
