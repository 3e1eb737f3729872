"""One result written in the form that a file's suffix names."""

from pathlib import Path

from napari_dental.cephalogram.analyses.definitions import Analyses
from napari_dental.cephalogram.tracing import Tracing
from napari_dental.errors import DentalError
from napari_dental.radiograph.image import Radiograph
from napari_dental.root_canal.grading import Grading

EXPORT_SUFFIXES = {"csv": ".csv", "slicer": ".mrk.json", "report": ".html"}


def export(
    path: Path, result: Tracing | Grading, image: Radiograph, analyses: Analyses | None = None
) -> None:
    """Write a table, a report, or Slicer markups with their image."""
    from napari_dental.formats import report, slicer, table  # their libraries are slow to import

    if path.name.endswith(EXPORT_SUFFIXES["csv"]):
        table.write_table(path, [(path.stem, result)], analyses)
    elif path.name.endswith(EXPORT_SUFFIXES["report"]):
        report.write_report(path, result, image, analyses)
    elif path.name.endswith(suffix := EXPORT_SUFFIXES["slicer"]):
        slicer.write_slicer(path.with_name(path.name.removesuffix(suffix)), result, image)
    else:
        raise DentalError(f"{path.name}: use one of {', '.join(EXPORT_SUFFIXES.values())}")
