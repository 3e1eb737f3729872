"""The study sheet: a CSV with a row about each image."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from napari_dental.errors import DentalError
from napari_dental.formats.csv_reading import NUMBER, Record, is_blank, letters, number, read_table
from napari_dental.result import Result, Sex

HEADINGS = {
    "file": ("file", "filename", "image", "imagename", "imagefile", "path"),
    "patient": ("patient", "patientcode", "patientid", "subject"),
    "visit": ("visit",),
    "age": ("age", "ageyears"),
    "sex": ("sex", "gender"),
    "scale": (
        "scale",
        "spacing",
        "pixelsize",
        "pixelspacing",
        "mmperpixel",
        "scalemm",
        "spacingmm",
    ),
}
# The units that a heading's brackets, or a cell, may name.
UNITS = {
    "age": ("", "y", "yr", "yrs", "years"),
    "scale": ("", "mm", "mmpx", "mmpixel", "mmperpixel"),
}
LIMITS = {"age": ("years", 120), "scale": ("millimetres per pixel", 5)}
SEXES: dict[str, Sex] = {"f": "female", "female": "female", "m": "male", "male": "male"}


@dataclass(frozen=True)
class Row:
    """What the sheet says about one image. ``study`` holds the cells that are only passed on."""

    line: int
    file: str
    age: float | None = None
    sex: Sex | None = None
    scale: float | None = None
    study: dict[str, str] = field(default_factory=dict)

    def join[R: Result](self, result: R) -> R:
        """Return a result with this row; a blank age or sex leaves the result's own."""
        age = result.age if self.age is None else self.age
        return result.replace(age=age, sex=self.sex or result.sex, study=self.study)


@dataclass(frozen=True)
class Sheet:
    """The rows of a sheet, and its file's name."""

    name: str
    rows: list[Row]

    def match(self, paths: Iterable[Path]) -> tuple[dict[Path, Row], list[str]]:
        """Return each image's row, and notes on what is left over.

        A row names the end of a path, in any letter case, with or without the suffix.
        """
        by_name: dict[str, list[tuple[Path, tuple[str, ...]]]] = defaultdict(list)
        images = list(paths)
        for path in images:
            parts = _parts(str(path.absolute()))
            for name in {parts[-1], plain_number(PurePosixPath(parts[-1]).stem)}:
                by_name[name].append((path, parts[:-1]))
        matched: dict[Path, Row] = {}
        notes = []
        for row in self.rows:
            *folders, name = _parts(row.file)
            fitting = _closest(by_name[plain_number(name)], folders)
            if len(fitting) > 1:
                raise DentalError(
                    f"{self.name}, line {row.line}: '{row.file}' fits {len(fitting)} images; "
                    "add its folder or its suffix"
                )
            if not fitting:
                notes.append(f"{self.name}, line {row.line}: there is no image '{row.file}'")
            elif (other := matched.setdefault(fitting[0], row)) is not row:
                raise DentalError(
                    f"{self.name}: lines {other.line} and {row.line} both name {fitting[0].name}"
                )
        if not matched:
            raise DentalError(f"{self.name}: no row names one of the images")
        notes += [f"{self.name} has no row for {p.name}" for p in images if p not in matched]
        return matched, notes


def _closest(candidates: list[tuple[Path, tuple[str, ...]]], folders: list[str]) -> list[Path]:
    return [path for path, above in candidates if above[len(above) - len(folders) :] == (*folders,)]


def _parts(path: str) -> tuple[str, ...]:
    text = unicodedata.normalize("NFKC", path).casefold().replace("\\", "/")
    return PurePosixPath(text).parts or ("",)


def plain_number(name: str) -> str:
    """Drop the leading zeros that a spreadsheet drops from a name such as 007."""
    return name.lstrip("0") or "0" if name.isdigit() else name


def _meaning(heading: str) -> str | None:
    name, unit, *_ = map(letters, (*re.split(r"[(\[]", heading), ""))
    fitting = (key for key, names in HEADINGS.items() if name in names)
    return next((key for key in fitting if unit in UNITS.get(key, ("",))), None)


def read_sheet(path: Path) -> Sheet:
    """Read a study sheet."""
    return Sheet(path.name, [_row(record) for record in read_table(path, _meaning, ("file",))])


def _row(record: Record) -> Row:
    if not (file := record.cells["file"]):
        raise record.error("the row names no file")
    facts = {column: _fact(record, column) for column in ("age", "sex", "scale")}
    study = {name: cell for name, cell in record.cells.items() if name not in (*facts, "file")}
    return Row(record.line, file, study=study, **facts)


def _fact(record: Record, column: str) -> Any:
    if is_blank(cell := record.cells.get(column, "")):
        return None
    if column == "sex":
        if cell.casefold() not in SEXES:
            raise record.error(f"sex '{cell}' is not F, M, female, male or blank")
        return SEXES[cell.casefold()]
    parts, (unit, limit) = re.fullmatch(rf"({NUMBER})([a-zA-Z/\s]*)", cell), LIMITS[column]
    if parts and letters(parts[2]) in UNITS[column] and 0 < (number(parts[1]) or 0) <= limit:
        return number(parts[1])
    raise record.error(f"{column} '{cell}' is not a number of {unit} from 0 to {limit}")
