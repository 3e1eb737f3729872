"""One tidy CSV table over any number of results."""

import csv
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from napari_dental.cephalogram.analyses.definitions import Analyses
from napari_dental.cephalogram.tracing import Tracing
from napari_dental.root_canal.grading import Grading
from napari_dental.storage import atomically

COLUMNS = (
    *("result", "image", "patient", "visit", "age", "sex"),
    *("root", "quantity", "value", "unit", "error", "model_labelled", "remark"),
    *("method", "scale_source", "status", "reader", "reviewed_at", "note"),
)
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

Named = tuple[str, Tracing | Grading]


def _rows(result: Tracing | Grading, analyses: Analyses | None) -> Iterator[dict[str, Any]]:
    if isinstance(result, Tracing):
        for name, measured in result.measure(analyses).items():
            yield measured.model_dump(include={"value", "unit", "error"}) | {
                "quantity": name,
                "model_labelled": " ".join(measured.model_labelled),
                "remark": f"needs {' '.join(measured.missing)}" if measured.missing else "",
            }
        return
    yield {"quantity": "filled_roots", "value": len(result.roots), "remark": result.rule_in_words()}
    for number, root in enumerate(result.roots, start=1):
        remark = root.grade_in_words() + (" (estimated: no scale)" if root.estimated else "")
        yield {"root": number, "quantity": "grade", "value": root.grade, "remark": remark}
        said = root.findings.model_dump(exclude={"entered_by"}, exclude_defaults=True)
        for quantity, value in said.items():
            remark = f"entered by {root.findings.entered_by or 'a person'}"
            yield {"root": number, "quantity": quantity, "value": value, "remark": remark}
        if root.grade == "unknown":
            continue
        value, unit = (
            (root.distance_px, "px") if root.distance_mm is None else (root.distance_mm, "mm")
        )
        error = root.distance_error_mm
        yield {"root": number, "quantity": "distance", "value": value, "unit": unit, "error": error}
        for grade, probability in root.probabilities.items():
            yield {"root": number, "quantity": f"probability_{grade}", "value": probability}


def _study(result: Tracing | Grading) -> dict[str, str]:
    """Return the study sheet's cells, renaming those that would hide one of our columns."""
    taken = set(COLUMNS) - {"patient", "visit"}
    return {f"sheet {n}" if n.casefold() in taken else n: v for n, v in result.study.items()}


def inert(cell: Any) -> Any:
    """Keep a spreadsheet from running text as a formula."""
    if not isinstance(cell, str) or (cell[1:].replace(".", "", 1).isdigit() and cell[0] == "-"):
        return cell
    risky = cell.startswith(FORMULA_STARTS) or cell.lstrip().startswith(FORMULA_STARTS)
    return f"'{cell}" if risky else cell


@contextmanager
def csv_writer(path: Path) -> Iterator[Callable[[Iterable[Any]], Any]]:
    """Yield a function that writes a row; the file appears once it is whole."""
    # Excel reads UTF-8 only with the mark.
    with (
        atomically(path) as partial,
        partial.open("w", encoding="utf-8-sig", errors="replace", newline="") as file,
    ):
        writer = csv.writer(file)
        yield lambda cells: writer.writerow(map(inert, cells))


def write_table(
    path: Path, results: Callable[[], Iterable[Named]], analyses: Analyses | None = None
) -> None:
    """Write one row per measured quantity. ``results`` is read twice, so none need be kept."""
    columns = dict.fromkeys(COLUMNS)
    for _, result in results():
        columns |= dict.fromkeys(_study(result))
    with csv_writer(path) as write:
        write(columns)
        for name, result in results():
            plain = {"age", "sex", "method", "status", "reader", "reviewed_at", "note"}
            common = result.model_dump(mode="json", include=plain) | _study(result)
            common |= {
                "result": name,
                "image": result.image.name,
                "scale_source": result.spacing_source or "none",
            }
            for row in _rows(result, analyses):
                cells = common | row
                write(map(cells.get, columns))
