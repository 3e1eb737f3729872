"""Case codes in place of file names, and black in place of burnt-in text."""

import csv
import math
from dataclasses import replace
from pathlib import Path

from napari_dental.errors import DentalError
from napari_dental.formats.table import inert
from napari_dental.radiograph.image import Radiograph
from napari_dental.radiograph.locations import last_seen
from napari_dental.result import Result
from napari_dental.root_canal.grading import Grading
from napari_dental.storage import user_folder

KEY_HEADER = ("code", "file")
# Any other column of a study sheet might hold a name.
CODED_COLUMNS = ("patient", "visit")


def case_code(sha256: str) -> str:
    """Return an image's code, the same in every run, which tells nothing about the patient."""
    return f"case-{sha256[:8]}"


def anonymous[R: Result](result: R) -> R:
    """Return a result without its file's name or any free text about the case."""
    if isinstance(result, Grading):
        roots = [root.replace(findings=root.findings.replace(note="")) for root in result.roots]
        result = result.replace(roots=roots)
    return result.replace(
        image=result.image.replace(name=case_code(result.image.sha256), origin=None),
        note="",
        study={name: cell for name, cell in result.study.items() if name in CODED_COLUMNS},
    )


def blanked(image: Radiograph, result: Result) -> Radiograph:
    """Return the image with the result's marked regions black."""
    if not result.blanked:
        return image
    pixels = image.pixels.copy()
    for left, top, right, bottom in result.blanked:
        rows, columns = (
            slice(max(0, math.floor(min(ends))), max(0, math.ceil(max(ends)) + 1))
            for ends in ((top, bottom), (left, right))
        )
        pixels[rows, columns] = image.pixels.min()
    return replace(image, pixels=pixels)


class Key:
    """The table of which file each code stands for, kept out of the folder of exports."""

    def __init__(self, exports: Path, path: Path | None = None) -> None:
        if path is not None and path.resolve().is_relative_to(exports.resolve()):
            raise DentalError(f"the key {path.name} must be kept outside {exports}")
        self.path = path or user_folder() / "case-codes.csv"
        self.path.touch(mode=0o600)
        with self.path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            rows = [tuple(row) for row in csv.reader(file)]
        if rows and rows[0] != KEY_HEADER:
            raise DentalError(f"{self.path.name} is not a key to case codes; name a new file")
        self._rows = set(rows)
        self._append(KEY_HEADER)

    def record(self, result: Result) -> None:
        """Note a result's file, before anything is written under its code."""
        info = result.image
        self._append((case_code(info.sha256), inert(str(last_seen(info.sha256) or info.name))))

    def _append(self, row: tuple[str, ...]) -> None:
        if row not in self._rows:
            with self.path.open("a", encoding="utf-8-sig", errors="replace", newline="") as file:
                csv.writer(file).writerow(row)
            self._rows.add(row)
