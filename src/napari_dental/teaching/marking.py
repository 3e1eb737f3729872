"""A student at work on a lesson: saved progress, marks, and the class's table."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field, ValidationError

from napari_dental.batch.sources import Source, find_files
from napari_dental.batch.summary import Listener, Summary, work_through
from napari_dental.cephalogram.anatomy import CLINICIANS_APART_MM
from napari_dental.errors import DentalError
from napari_dental.formats.dental_json import read_json
from napari_dental.formats.table import csv_writer
from napari_dental.metrics import surface_distances
from napari_dental.radiograph.image import Radiograph
from napari_dental.radiograph.scale import Scale
from napari_dental.result import Frozen, first_problem
from napari_dental.root_canal.grading import GRADE_WORDS
from napari_dental.storage import user_folder, write_text
from napari_dental.teaching.lesson import Lesson, LessonFile, rough_px_mm
from napari_dental.teaching.tasks import Answer

ANSWERS_SUFFIX = ".answers.json"
REFERENCES = {
    "teacher": "The reference is the teacher's.",
    "model": "The reference is the model's, unchecked by any person.",
}
COLUMNS = (
    *("student", "file", "case", "task", "item", "outcome", "error", "apex_error", "unit"),
    *("within_tolerance", "grade", "reference_grade", "same_grade", "reference"),
)


class Progress(Frozen):
    """One student's answers to one lesson, by the task's number."""

    format: Literal[1] = 1
    lesson: str
    student: str
    answers: dict[int, Answer] = Field(default_factory=dict)


@dataclass(frozen=True)
class Mark:
    """An answer's errors: of its point, its contour, or its tip and apex."""

    errors: list[float]
    unit: str
    within: bool | None


def mark(lesson: Lesson, index: int, answer: Answer) -> Mark:
    """Measure an answer against the lesson's own."""
    assert lesson.answers is not None
    task, right = lesson.tasks[index], lesson.answers[index]
    case = lesson.cases[task.case]
    square = np.array([1, case.aspect])
    if task.kind == "contour":
        lines = (each.curve(task) * square for each in (right, answer))
        pixels, tolerance = (
            surface_distances(*lines).mean(keepdims=True),
            lesson.settings.contour_mm,
        )
    else:
        gaps = (np.array(answer.points) - right.points) * square
        pixels, tolerance = np.linalg.norm(gaps, axis=1), lesson.settings.point_mm
    px_mm = rough_px_mm(case)
    within = bool(pixels.max() * px_mm <= tolerance) if px_mm else None
    if case.spacing_mm:
        return Mark((pixels * case.spacing_mm[1]).tolist(), "mm", within)
    return Mark(pixels.tolist(), "px", within)


def read_progress(path: Path) -> Progress:
    """Read a student's file."""
    try:
        return Progress.model_validate(read_json(path))
    except ValidationError as error:
        raise DentalError(
            f"{path.name}: not a student's answers: {first_problem(error)}"
        ) from error


class Practice:
    """A student's session. Outside an exam, each answer is marked at once and then stands."""

    def __init__(self, path: Path, student: str) -> None:
        if not student.strip():
            raise DentalError("type your name first; your progress is saved under it")
        self.file, self.student = LessonFile(path), " ".join(student.split())
        self.lesson = self.file.lesson()
        self.title, self.tasks = self.lesson.settings.title, self.lesson.tasks
        own = hashlib.sha256(self.student.casefold().encode()).hexdigest()[:12]
        self._saved = user_folder("progress") / f"{self.lesson.id}-{own}{ANSWERS_SUFFIX}"
        self.answers = dict(read_progress(self._saved).answers) if self._saved.exists() else {}

    def image(self, case: int) -> Radiograph:
        """Read one of the images."""
        about = self.lesson.cases[case]
        image = Radiograph.from_array(self.file.pixels(case), about.code)
        scale = Scale(about.spacing_mm, "user") if about.spacing_mm else None
        return replace(image, scale=scale, aspect=about.aspect)

    def record(self, index: int, answer: Answer) -> None:
        """Save an answer."""
        self.answers[index] = answer
        self.hand_in(self._saved)

    def restart(self) -> None:
        """Forget every answer."""
        self.answers.clear()
        self.hand_in(self._saved)

    def hand_in(self, path: Path) -> None:
        """Write the answers so far."""
        progress = Progress(lesson=self.lesson.id, student=self.student, answers=self.answers)
        write_text(path, progress.model_dump_json(indent=1))

    def reference(self, index: int) -> Answer | None:
        """Return the right answer to a task that was answered, except in an exam."""
        if self.lesson.settings.exam or self.lesson.answers is None or index not in self.answers:
            return None
        return self.lesson.answers[index]

    def remark(self, index: int) -> str:
        """Say whose the reference is, and how the answer did."""
        task, right = self.tasks[index], self.reference(index)
        lines = [REFERENCES[self.lesson.cases[task.case].reference]]
        if self.lesson.settings.exam:
            return f"An exam: no answer is shown. {lines[0]}"
        if right and self.answers[index].points:
            lines.insert(0, self._verdict(index, right))
        if right and (apart := CLINICIANS_APART_MM.get(task.name)):
            lines.insert(-1, f"Two clinicians place {task.name} {apart} mm apart on average.")
        return "\n".join(lines)

    def _verdict(self, index: int, right: Answer) -> str:
        task, answer = self.tasks[index], self.answers[index]
        marked = mark(self.lesson, index, answer)
        errors = [f"{error:.{int(marked.unit == 'mm')}f} {marked.unit}" for error in marked.errors]
        text = f"{errors[0]} off{' on average' * (task.kind == 'contour')}"
        text = f"Tip {text}, apex {errors[1]}" if task.kind == "root" else text
        if marked.within is not None:
            text += f": {'within' if marked.within else 'outside'} the tolerance"
            text += " (estimated: no scale)" * (marked.unit == "px")
        if right.grade:
            words = GRADE_WORDS[right.grade].lower()
            agrees = "agrees:" if answer.grade == right.grade else "differs: it is"
            text += f".\nYour grade {agrees} {words}"
        return f"{text}."


def gather(lesson_path: Path, inputs: list[Path], out: Path, listener: Listener) -> Summary:
    """Mark the students' files, and write one table with a row per student and task."""
    lesson = LessonFile(lesson_path).lesson()
    if (right := lesson.answers) is None:
        raise DentalError(f"{lesson_path.name} is an exam; use its copy with the answers")
    rows = []

    def add(source: Source) -> str:
        if source.path.is_dir():
            raise DentalError(f"the folder holds no {ANSWERS_SUFFIX} files")
        if (progress := read_progress(source.path)).lesson != lesson.id:
            raise DentalError("these are answers to another lesson")
        own = []
        for index, task in enumerate(lesson.tasks):
            case, answer = lesson.cases[task.case], progress.answers.get(index)
            row: dict[str, object] = {
                "student": progress.student,
                "file": source.path.name,
                "case": case.code,
                "task": task.kind,
                "item": task.name,
                "outcome": "unanswered"
                if not answer
                else "answered"
                if answer.points
                else "skipped",
                "reference_grade": right[index].grade,
                "reference": case.reference,
            }
            if answer and answer.points:
                marked = mark(lesson, index, answer)
                row |= dict(zip(("error", "apex_error"), np.round(marked.errors, 2), strict=False))
                row |= {
                    "unit": marked.unit,
                    "within_tolerance": marked.within,
                    "grade": answer.grade,
                }
                row["same_grade"] = answer.grade and answer.grade == right[index].grade
            own.append(row)
        rows.extend(own)
        return "new"

    files = find_files(inputs, lambda path: path.suffix.lower() == ".json")
    summary = work_through(files, add, out, listener)
    with csv_writer(out) as write:
        write(COLUMNS)
        for row in rows:
            write(int(cell) if isinstance(cell, bool) else cell for cell in map(row.get, COLUMNS))
    return summary
