"""One result written in the form that a file's suffix names."""

from pathlib import Path

from napari_dental.cephalogram.analyses.definitions import Analyses
from napari_dental.cephalogram.tracing import Tracing
from napari_dental.errors import DentalError
from napari_dental.formats import EXPORT_SUFFIXES
from napari_dental.formats.anonymity import Key, anonymous, blanked
from napari_dental.formats.table import write_table
from napari_dental.radiograph.image import Radiograph
from napari_dental.root_canal.grading import Grading


def export(
    path: str | Path,
    result: Tracing | Grading,
    image: Radiograph,
    analyses: Analyses | None = None,
    *,
    anonymise: bool = False,
) -> None:
    """Write a ``.csv`` table, an ``.html`` report, an ``.svg``, or ``.mrk.json`` for 3D Slicer.

    With ``anonymise``, a case code stands for the image's name, and the user's key records it.
    """
    from napari_dental.formats import pages, slicer  # their libraries are slow to import

    path = Path(path)
    form = next((f for f, end in EXPORT_SUFFIXES.items() if path.name.lower().endswith(end)), None)
    if form is None:
        raise DentalError(f"{path.name}: use one of {', '.join(EXPORT_SUFFIXES.values())}")
    if image.shape != result.image.shape:
        raise DentalError(f"{image.name} is not the image of this result")
    if anonymise:
        Key(path.parent).record(result)
        result = anonymous(result)
    if form == "csv":
        write_table(path, lambda: [(path.stem, result)], analyses)
    elif form == "report":
        pages.write_report(path, result, blanked(image, result), analyses)
    elif form == "slicer":
        slicer.write_slicer(path, result, blanked(image, result))
    else:
        pages.write_svg(path, result)
