"""A blind reading: a person marks empty images, and each is saved as LabelMe under their name."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from napari_dental.batch.sources import find_images
from napari_dental.cephalogram import anatomy
from napari_dental.comparison.label_files import read_labelme
from napari_dental.errors import DentalError
from napari_dental.methods import Kind
from napari_dental.radiograph.image import Radiograph
from napari_dental.radiograph.reading import file_sha256, read
from napari_dental.storage import write_text
from napari_dental.teaching.tasks import Answer, Task

MOST_ROOTS = 6


class BlindReading:
    """One reader's session over a folder. No result and no other reading is ever shown."""

    def __init__(
        self, images: Path, out: Path, reader: str, kind: Kind, contours: bool = False
    ) -> None:
        if not (name := re.sub(r"[^\w -]", "", reader).strip()):
            raise DentalError("type the reader's name first; the reading is saved under it")
        self.paths = [source.path for source in find_images([images])]
        if not self.paths[0].is_file():
            raise DentalError(f"{images} holds no images")
        self.folder, self.reader, self.title = out / name, reader, f"Blind reading by {reader}"
        self._files = [self.folder / f"{p.stem}.{file_sha256(p)[:8]}.json" for p in self.paths]
        self._open: dict[int, Radiograph] = {}
        asked: list[tuple[Any, str]] = [("root", f"root {n + 1}") for n in range(MOST_ROOTS)]
        if kind == "cephalogram":
            asked = [("landmark", name) for name in anatomy.CLINICIAN_LANDMARKS]
            asked += [("contour", name) for name in anatomy.PATHS if contours]
        self.tasks = [
            Task(case=c, kind=k, name=n) for c in range(len(self.paths)) for k, n in asked
        ]
        self.answers: dict[int, Answer] = {}
        # Shapes that this session does not ask for are written back as they were.
        self._shapes = [self._saved_shapes(file) for file in self._files]
        for index, task in enumerate(self.tasks):
            if shapes := [s for s in self._shapes[task.case] if _is_for(task, s)]:
                grade = next(iter(shapes[0].get("flags") or ()), None)
                points = [point for shape in shapes for point in shape["points"]]
                self.answers[index] = Answer(points=points, grade=grade)

    @staticmethod
    def _saved_shapes(file: Path) -> list[dict[str, Any]]:
        return [shape.model_dump() for shape in read_labelme(file).shapes] if file.exists() else []

    def image(self, case: int) -> Radiograph:
        """Read one of the images."""
        image = self._open.get(case) or read(self.paths[case])
        self._open = {case: image}
        return image

    def record(self, index: int, answer: Answer) -> None:
        """Save an answer in its image's file."""
        task = self.tasks[index]
        image, self.answers[index] = self.image(task.case), answer
        others = [shape for shape in self._shapes[task.case] if not _is_for(task, shape)]
        self._shapes[task.case] = [*others, *_shapes(task, answer)]
        content: dict[str, Any] = {
            "version": "5.0.0",
            "flags": {},
            "shapes": self._shapes[task.case],
            "imagePath": image.name,
            "imageData": None,
            "imageHeight": image.shape[0],
            "imageWidth": image.shape[1],
            "sha256": image.sha256,
            "spacing_mm": image.scale.spacing_mm if image.scale else None,
            "reader": self.reader,
        }
        self.folder.mkdir(parents=True, exist_ok=True)
        write_text(self._files[task.case], json.dumps(content, indent=1))

    def remark(self, index: int) -> str:
        """Say where the reading goes."""
        last = " Skip when no filled root is left." * (self.tasks[index].kind == "root")
        return f"Each mark is saved at once, in the folder {self.folder.name}.{last}"

    def reference(self, index: int) -> None:
        """Return nothing: the reading is blind."""


def _labels(task: Task) -> list[str]:
    return (
        [f"{task.name} {part}" for part in ("tip", "apex")] if task.kind == "root" else [task.name]
    )


def _is_for(task: Task, shape: dict[str, Any]) -> bool:
    return shape["label"] in _labels(task)


def _shapes(task: Task, answer: Answer) -> Iterator[dict[str, Any]]:
    if task.kind == "contour" and answer.points:
        curve = answer.curve(task).round(2).tolist()
        form, points = ("polygon", curve[:-1]) if task.closed else ("linestrip", curve)
        yield {"label": task.name, "points": points, "shape_type": form, "flags": {}}
    else:
        flags = {answer.grade: True} if answer.grade else {}
        for label, point in zip(_labels(task), answer.points, strict=False):
            yield {"label": label, "points": [point], "shape_type": "point", "flags": flags}
