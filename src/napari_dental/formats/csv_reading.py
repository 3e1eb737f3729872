"""Tables that users supply, read the same however a spreadsheet or an editor saved them."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from napari_dental.errors import DentalError

MAX_BYTES = 20_000_000
HEADER_WITHIN_LINES = 50
NUMBER = r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?"
_BLANKS = ("", "-", "\N{EN DASH}", "\N{EM DASH}", "?", "na", "n/a", "#n/a", "nan", "null", "none")


@dataclass(frozen=True)
class Record:
    """One row: its cells by column, and where it stands, for messages."""

    file: str
    line: int
    cells: dict[str, str]

    def error(self, problem: str) -> DentalError:
        """Return an error that names the row."""
        return DentalError(f"{self.file}, line {self.line}: {problem}")


def letters(text: str) -> str:
    """Return a name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())


def is_blank(cell: str) -> bool:
    """Tell whether a cell says that there is no value."""
    return cell.casefold() in (*_BLANKS, "unknown")


def number(text: str) -> float | None:
    """Read a number with a decimal point or comma; None if it is not one."""
    text = text.replace("\N{MINUS SIGN}", "-")
    return float(text.replace(",", ".")) if re.fullmatch(NUMBER, text) else None


def read_text(path: Path) -> str:
    """Read a user's text file."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise DentalError(f"{path.name}: past the limit of 20 MB")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise DentalError(f"{path.name}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise DentalError(f"{path.name}: not UTF-8 text; save it as 'CSV UTF-8'") from error


def read_table(
    path: Path, meaning: Callable[[str], str | None], needed: tuple[str, ...]
) -> Iterator[Record]:
    """Yield the rows under a table's header, which may have a title above it.

    ``meaning`` gives our name for a heading, or None to keep it as it is. The header is the line,
    split by commas, semicolons or tabs, that has most such names and one of ``needed``.
    """
    lines = read_text(path).split("\n")
    try:
        start, separator, columns = _header(lines, meaning, needed, path.name)
        body = io.StringIO("\n".join(lines[start + 1 :]))
        reader = csv.reader(body, delimiter=separator, skipinitialspace=True)
        for row in reader:
            cells = [cell.strip() for cell in row]
            padded = zip(columns, cells + [""] * len(columns), strict=False)
            record = Record(path.name, start + 1 + reader.line_num, {c: v for c, v in padded if c})
            if any(cells[len(columns) :]):
                raise record.error("more cells than columns; quote a cell that holds a comma")
            if any(cells) and [meaning(cell) or cell for cell in cells] != columns:
                yield record
    except csv.Error as error:
        raise DentalError(f"{path.name}: not a readable CSV file: {error}") from error


def _header(
    lines: list[str], meaning: Callable[[str], str | None], needed: tuple[str, ...], name: str
) -> tuple[int, str, list[str]]:
    best: tuple[int, int, str, list[str]] = (0, 0, ",", [])
    for index, line in enumerate(lines[:HEADER_WITHIN_LINES]):
        for separator in ",;\t|":
            row = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            known = [meaning(cell.strip()) for cell in row]
            if set(needed) & set(known) and (count := len(set(known) - {None})) > best[0]:
                columns = [ours or cell.strip() for ours, cell in zip(known, row, strict=True)]
                best = count, index, separator, columns
    if not best[0]:
        raise DentalError(f"{name}: no column is headed '{needed[0]}'")
    if twice := [column for column in best[3] if column and best[3].count(column) > 1]:
        raise DentalError(f"{name}: two columns mean '{twice[0]}'; rename one")
    return best[1:]
