"""A lesson: images under case codes, tasks and perhaps their answers, in one file."""

import io
import random
import uuid
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, Self

import numpy as np
from PIL import Image
from pydantic import Field, ValidationError, model_validator

from napari_dental.batch.review import Material
from napari_dental.cephalogram import anatomy
from napari_dental.cephalogram.tracing import Tracing
from napari_dental.errors import DentalError
from napari_dental.formats.anonymity import Key, blanked, case_code
from napari_dental.learning.weight_files import fingerprints
from napari_dental.methods import find_method, grade, trace
from napari_dental.radiograph.image import check_size
from napari_dental.radiograph.reading import read
from napari_dental.result import ZOOM_PX_MM, Frozen, Positive, as_point, first_problem
from napari_dental.root_canal.grading import Grading
from napari_dental.samples import SAMPLES
from napari_dental.storage import atomically, user_folder
from napari_dental.teaching.tasks import Answer, Task

LESSON_SUFFIX = ".lesson"
MAX_MEMBER_BYTES = 200_000_000
# Back along the filling by a random length, so that the hint does not give the tip away.
HINT_MM = (3.0, 6.0)


class Settings(Frozen):
    """What a teacher chooses. The tolerances are for a point, and a contour's mean distance."""

    title: str = "Lesson"
    exam: bool = False
    point_mm: Positive = 2.0
    contour_mm: Positive = 1.5
    landmarks: list[str] = Field(default_factory=lambda: list(anatomy.CLINICIAN_LANDMARKS))
    contours: list[str] = Field(default_factory=list)


class Case(Frozen):
    """One image. Without a scale, ``anatomy_zoom`` gives the tolerances a rough size."""

    code: str
    reference: Literal["teacher", "model"]
    spacing_mm: tuple[Positive, Positive] | None
    aspect: Positive
    anatomy_zoom: Positive | None


class Lesson(Frozen):
    """The content of a lesson's file, but for its images. An exam has no ``answers``."""

    format: Literal[1] = 1
    id: str = Field(pattern=r"^[\w-]+$")
    settings: Settings
    cases: list[Case]
    tasks: list[Task] = Field(min_length=1)
    answers: list[Answer] | None

    @model_validator(mode="after")
    def _check_numbers(self) -> Self:
        if any(task.case >= len(self.cases) for task in self.tasks):
            raise ValueError("a task has no image")
        if self.answers is not None and len(self.answers) != len(self.tasks):
            raise ValueError("tasks and answers differ in number")
        return self


@dataclass(frozen=True)
class LessonFile:
    """A zip of ``lesson.json`` and a PNG per case."""

    path: Path

    def _member(self, name: str) -> bytes:
        try:
            with zipfile.ZipFile(self.path) as archive:
                if archive.getinfo(name).file_size > MAX_MEMBER_BYTES:
                    raise DentalError(f"{self.path.name}: {name} is past the limit of 200 MB")
                return archive.read(name)
        except OSError as error:
            raise DentalError(f"{self.path.name}: {error.strerror}") from error
        except (zipfile.BadZipFile, KeyError) as error:
            raise DentalError(f"{self.path.name}: not a lesson, or a damaged one") from error

    def lesson(self) -> Lesson:
        """Read the lesson."""
        try:
            return Lesson.model_validate_json(self._member("lesson.json"))
        except ValidationError as error:
            problem = f"damaged, or from a newer version: {first_problem(error)}"
            raise DentalError(f"{self.path.name}: {problem}") from error

    def pixels(self, case: int) -> np.ndarray:
        """Read one case's image."""
        with Image.open(io.BytesIO(self._member(f"{case}.png"))) as picture:
            check_size(picture.height, picture.width)
            return np.array(picture)


def _tasks(
    case: int, result: Tracing | Grading, settings: Settings
) -> Iterator[tuple[Task, Answer]]:
    if isinstance(result, Tracing):
        for name in filter(result.landmarks.__contains__, settings.landmarks):
            point = result.landmarks[name].point
            yield Task(case=case, kind="landmark", name=name), Answer(points=[point])
        for name in filter(result.paths.__contains__, settings.contours):
            yield Task(case=case, kind="contour", name=name), Answer(points=result.paths[name])
        return
    for number, root in enumerate(result.roots, start=1):
        if root.grade != "unknown":
            back = random.uniform(*HINT_MM) / result.crop_px_mm * np.array(root.direction)
            task = Task(
                case=case, kind="root", name=f"root {number}", hint=as_point(root.tip - back)
            )
            yield task, Answer(points=[root.tip, root.apex], grade=root.grade)


def teachers_copy(path: Path) -> Path:
    """Return where an exam's copy with the answers goes."""
    return path.with_stem(f"{path.stem} (with answers)")


def write_lesson(
    path: Path, material: Iterable[Material], settings: Settings, id: str | None = None
) -> Lesson:
    """Write a lesson from results, with their marked regions blanked. An exam gives two files."""
    cases: list[Case] = []
    pairs: list[tuple[Task, Answer]] = []
    pictures, key = [], Key(path.parent)
    for result, image in material:
        if own := list(_tasks(len(cases), result, settings)):
            key.record(result)
            pairs += own
            cases.append(
                Case(
                    code=case_code(result.image.sha256),
                    reference="model" if result.status == "unreviewed" else "teacher",
                    spacing_mm=result.spacing_mm,
                    aspect=result.to_square[1],
                    anatomy_zoom=result.anatomy_zoom,
                )
            )
            picture = Image.fromarray(blanked(image(), result).eight_bit())
            picture.save(buffer := io.BytesIO(), "PNG", compress_level=3)
            pictures.append(buffer.getvalue())
    if not pairs:
        raise DentalError("the results hold nothing that the lesson asks for")
    tasks, answers = map(list, zip(*pairs, strict=True))
    whole = Lesson(
        id=id or uuid.uuid4().hex, settings=settings, cases=cases, tasks=tasks, answers=answers
    )
    copies = {teachers_copy(path): whole, path: whole.replace(answers=None)}
    for target, lesson in (copies if settings.exam else {path: whole}).items():
        with atomically(target) as draft, zipfile.ZipFile(draft, "w") as archive:
            archive.writestr("lesson.json", lesson.model_dump_json(indent=1))
            for number, content in enumerate(pictures):
                archive.writestr(f"{number}.png", content)
    return whole


def sample_lesson() -> Path:
    """Return the lesson on the synthetic samples, made from the default methods when first used."""
    models = find_method("cephalogram", None).models + find_method("periapical", None).models
    id = "samples-" + "".join(mark[:2] for mark in fingerprints(models).values())
    if not (path := user_folder("lessons") / f"{id}{LESSON_SUFFIX}").exists():
        names = "cephalogram", "correct", "over", "under"
        settings = Settings(
            title="The synthetic samples", contours=["symphysis", "upper_profile", "mandible"]
        )
        readers = [partial(read, SAMPLES[name]) for name in names]
        results: list[Tracing | Grading] = [
            trace(readers[0]()),
            *(grade(image()) for image in readers[1:]),
        ]
        write_lesson(path, zip(results, readers, strict=True), settings, id)
    return path


def rough_px_mm(case: Case) -> float | None:
    """Return a pixel's width, by the scale or else by the anatomy's size."""
    if case.spacing_mm:
        return case.spacing_mm[1]
    return ZOOM_PX_MM / case.anatomy_zoom if case.anatomy_zoom else None
