"""What a person is asked to mark on an empty image, and what they answer."""

from typing import Literal, Protocol

from pydantic import Field

from napari_dental.cephalogram import anatomy
from napari_dental.geometry import Array, smooth_curve
from napari_dental.radiograph.image import Radiograph
from napari_dental.result import Frozen, Point
from napari_dental.root_canal.apical_curve import Grade

CONTOURS = {
    "nasion": "the front of the frontal and nasal bones, through the suture",
    "orbit": "the side and floor of the orbit's rim",
    "upper_incisor": "the outline of the most forward upper incisor",
    "maxilla": "the maxilla: its front, the nasal floor and the palate",
    "lower_incisor": "the outline of the most forward lower incisor",
    "symphysis": "the outline of the bony chin, front and back",
    "upper_molar": "the outline of the upper first molar",
    "lower_molar": "the outline of the lower first molar",
    "porion": "the ring of the bony ear canal",
    "pterygomaxillary_fissure": "the teardrop of the pterygomaxillary fissure",
    "cranial_base": "the cranial base: round the sella and down the clivus, past basion",
    "mandible": "the mandible: over the condyle, down the ramus and along to menton",
    "upper_profile": "the skin from the forehead to where the lips meet",
    "lower_profile": "the skin from where the lips meet to under the chin",
}


class Task(Frozen):
    """One thing to mark on one image. ``hint`` points out which root is meant."""

    case: int = Field(ge=0)
    kind: Literal["landmark", "contour", "root"]
    name: str
    hint: Point | None = None

    @property
    def closed(self) -> bool:
        """Whether it is a contour that ends where it began."""
        return self.name in anatomy.PATHS and anatomy.PATHS[self.name].closed

    @property
    def prompt(self) -> str:
        """The question, with the definition."""
        if self.kind == "landmark":
            return f"Click {self.name}, {anatomy.LANDMARKS.get(self.name, 'the landmark')}."
        if self.kind == "contour":
            return f"Click along {CONTOURS.get(self.name, self.name)}. Then press Done."
        which = "the marked filling" if self.hint else "a filling"
        return f"Click the tip of {which}, then the root's apex. Then choose the grade."


class Answer(Frozen):
    """A landmark's point, a contour's vertices, or a tip and an apex; none if it was skipped."""

    points: list[Point] = Field(default_factory=list)
    grade: Grade | None = None

    def curve(self, task: Task) -> Array:
        """Return a contour's smooth line."""
        return smooth_curve(self.points, closed=task.closed and len(self.points) > 2)


class Session(Protocol):
    """A run of tasks whose answers are saved as they are given."""

    title: str
    tasks: list[Task]
    answers: dict[int, Answer]

    def image(self, case: int) -> Radiograph:
        """Read one of the images."""

    def record(self, index: int, answer: Answer) -> None:
        """Save an answer."""

    def remark(self, index: int) -> str:
        """Say what a task is judged by, and once that may be shown, how the answer did."""

    def reference(self, index: int) -> Answer | None:
        """Return the right answer, only once it may be shown."""


def resume_at(session: Session) -> int:
    """Return the task after the last one answered."""
    return min(max(session.answers, default=-1) + 1, len(session.tasks) - 1)
