"""The study sheet: a CSV with a row about each image."""

import csv
import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

from napari_dental.errors import DentalError
from napari_dental.result import Result, Sex

R = TypeVar("R", bound=Result)
MAX_BYTES = 20_000_000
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
BLANKS = (
    "",
    "-",
    "\N{EN DASH}",
    "\N{EM DASH}",
    "?",
    "na",
    "n/a",
    "#n/a",
    "nan",
    "null",
    "none",
    "unknown",
)


@dataclass(frozen=True)
class Row:
    """What the sheet says about one image. ``study`` holds the cells that are only passed on."""

    line: int
    file: str
    age: float | None = None
    sex: Sex | None = None
    scale: float | None = None
    study: dict[str, str] = field(default_factory=dict)

    def join(self, result: R) -> R:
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
            for name in {parts[-1], _plain_number(PurePosixPath(parts[-1]).stem)}:
                by_name[name].append((path, parts[:-1]))
        matched: dict[Path, Row] = {}
        notes = []
        for row in self.rows:
            *folders, name = _parts(row.file)
            fitting = _closest(by_name[_plain_number(name)], folders)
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


def _plain_number(name: str) -> str:
    """Drop the leading zeros that a spreadsheet drops from a name such as 007."""
    return name.lstrip("0") or "0" if name.isdigit() else name


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def _meaning(heading: str) -> str:
    """Return our name for a column, or else its own heading."""
    name, unit, *_ = map(_letters, (*re.split(r"[(\[]", heading), ""))
    known = (
        key for key, names in HEADINGS.items() if name in names and unit in UNITS.get(key, ("",))
    )
    return next(known, heading)


def read_sheet(path: Path) -> Sheet:
    """Read a sheet, separated by commas, semicolons or tabs, from its header down."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise DentalError(f"{path.name}: past the limit of 20 MB for a study sheet")
        text = path.read_text(encoding="utf-8-sig")
        return Sheet(path.name, list(_rows(text, path.name)))
    except OSError as error:
        raise DentalError(f"{path.name}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise DentalError(f"{path.name}: not UTF-8 text; save it as 'CSV UTF-8'") from error
    except csv.Error as error:
        raise DentalError(f"{path.name}: not a readable CSV file: {error}") from error


def _header(text: str, name: str) -> tuple[int, str, list[str]]:
    """Return the header's line, its separator and its columns. A title may stand above it."""
    options = [
        (index, separator, columns)
        for index, line in enumerate(text.split("\n")[:50])
        for separator in ",;\t|"
        for cells in csv.reader([line], delimiter=separator, skipinitialspace=True)
        if "file" in (columns := [_meaning(cell.strip()) for cell in cells])
    ]
    if not options:
        raise DentalError(f"{name}: no column is headed 'file'")
    index, separator, columns = max(options, key=lambda o: len(HEADINGS.keys() & o[2]))
    if twice := [column for column in columns if column and columns.count(column) > 1]:
        raise DentalError(f"{name}: two columns mean '{twice[0]}'; rename one")
    return index, separator, columns


def _rows(text: str, name: str) -> Iterator[Row]:
    start, separator, columns = _header(text, name)
    body = io.StringIO("\n".join(text.split("\n")[start + 1 :]))
    reader = csv.reader(body, delimiter=separator, skipinitialspace=True)
    for record in reader:
        line, cells = start + 1 + reader.line_num, [cell.strip() for cell in record]
        place = f"{name}, line {line}"
        if any(cells[len(columns) :]):
            raise DentalError(f"{place}: more cells than columns; quote a cell that holds a comma")
        if not any(cells) or [_meaning(cell) for cell in cells] == columns:
            continue
        values = dict.fromkeys(columns, "") | dict(zip(columns, cells, strict=False))
        if not (file := values.pop("file")):
            raise DentalError(f"{place}: the row names no file")
        facts = {key: _fact(key, values.pop(key, ""), place) for key in ("age", "sex", "scale")}
        yield Row(line, file, study={key: v for key, v in values.items() if key}, **facts)


def _fact(column: str, cell: str, place: str) -> Any:
    if cell.casefold() in BLANKS:
        return None
    if column == "sex":
        if cell.casefold() not in SEXES:
            raise DentalError(f"{place}: sex '{cell}' is not F, M, female, male or blank")
        return SEXES[cell.casefold()]
    number = re.fullmatch(r"\+?(\d*[.,]?\d+(?:[eE][-+]?\d+)?)([a-zA-Z/\s]*)", cell)
    unit, limit = LIMITS[column]
    if number and _letters(number[2]) in UNITS[column]:
        value = float(number[1].replace(",", "."))
        if 0 < value <= limit:
            return value
    raise DentalError(f"{place}: {column} '{cell}' is not a number of {unit} from 0 to {limit}")
