"""One tidy CSV table over any number of results."""

import csv
import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from napari_dental.cephalogram.analyses.definitions import Analyses
from napari_dental.cephalogram.tracing import Tracing
from napari_dental.result import write_atomically
from napari_dental.root_canal.grading import Grading

COLUMNS = (
    *("result", "image", "method", "status", "scale_source"),
    *("root", "quantity", "value", "unit", "error", "model_labelled", "note"),
)
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _rows(result: Tracing | Grading, analyses: Analyses | None) -> Iterator[dict[str, Any]]:
    if isinstance(result, Tracing):
        for name, measured in result.measure(analyses).items():
            yield measured.model_dump(include={"value", "unit", "error"}) | {
                "quantity": name,
                "model_labelled": " ".join(measured.model_labelled),
                "note": f"needs {' '.join(measured.missing)}" if measured.missing else "",
            }
        return
    yield {"quantity": "filled_roots", "value": len(result.roots)}
    for number, root in enumerate(result.roots, start=1):
        note = root.grade_in_words() + (" (estimated: no scale)" if root.estimated else "")
        yield {"root": number, "quantity": "grade", "value": root.grade, "note": note}
        distance = (
            (root.distance_px, "px") if root.distance_mm is None else (root.distance_mm, "mm")
        )
        yield {"root": number, "quantity": "distance", "value": distance[0], "unit": distance[1]}
        for grade, probability in root.probabilities.items():
            yield {"root": number, "quantity": f"probability_{grade}", "value": probability}


def _inert(cell: Any) -> Any:
    """Keep a spreadsheet from running text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


def write_table(
    path: Path, results: Iterable[tuple[str, Tracing | Grading]], analyses: Analyses | None = None
) -> None:
    """Write one row per measured quantity of each named result."""
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS)
    writer.writeheader()
    for name, result in results:
        common = {
            "result": name,
            "image": result.image.name,
            "method": result.method,
            "status": result.status,
            "scale_source": result.spacing_source,
        }
        for row in _rows(result, analyses):
            writer.writerow({column: _inert(cell) for column, cell in (common | row).items()})
    # Excel reads UTF-8 only with the mark.
    write_atomically(path, text.getvalue(), "utf-8-sig")
