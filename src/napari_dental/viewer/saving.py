"""A document into a file: from the widgets, and as napari's writers under File > Save."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtWidgets import QFileDialog, QWidget

from napari_dental.errors import DentalError
from napari_dental.formats import EXPORT_SUFFIXES
from napari_dental.formats.anonymity import Key, anonymous, case_code
from napari_dental.formats.exports import export
from napari_dental.result import SUFFIX
from napari_dental.viewer.controls import confirm
from napari_dental.viewer.document import DOCUMENTS, SHOWN, Document
from napari_dental.viewer.images import LayerData

TYPES = {
    f"Result, to open again (*{SUFFIX})": SUFFIX,
    "Table (*.csv)": EXPORT_SUFFIXES["csv"],
    "Report (*.html)": EXPORT_SUFFIXES["report"],
    "Drawing at true size (*.svg)": EXPORT_SUFFIXES["svg"],
    "3D Slicer markups and image (*.mrk.json)": EXPORT_SUFFIXES["slicer"],
}


def ask_path(parent: QWidget, document: Document[Any], folder: Path) -> Path | None:
    """Ask where to save, and in which form."""
    info = document.states[document.position].image
    stem = case_code(info.sha256) if document.anonymise else Path(info.name).stem
    name, chosen = QFileDialog.getSaveFileName(parent, "Save", str(folder / stem), ";;".join(TYPES))
    if not name or name.endswith(tuple(TYPES.values())):
        return Path(name) if name else None
    path = Path(name.removesuffix(".json") + TYPES.get(chosen, SUFFIX))
    return path if not path.exists() or confirm(parent, f"Replace {path.name}?") else None


def is_export(document: Document[Any], path: Path) -> bool:
    """Tell whether a file would be a copy for others, rather than the result itself."""
    return document.anonymise or not path.name.endswith(SUFFIX)


def exporter(document: Document[Any], path: Path) -> Callable[[], str]:
    """Return a function that exports the present state, and says what it did."""
    result, image, coded = document.states[document.position], document.image, document.anonymise

    def write() -> str:
        if path.name.endswith(SUFFIX):
            Key(path.parent).record(result)
            anonymous(result).save(path)
        else:
            export(path, result, image, document.analyses, anonymise=coded)
        key = f" The key to case codes is {Key(path.parent).path}." if coded else ""
        return f"Saved {path.name}.{key}"

    return write


def _document_in(layers: list[LayerData]) -> Document[Any]:
    kept = [settings["metadata"] for _, settings, _ in layers]
    documents = {metadata.get(SHOWN) for metadata in kept} - {None}
    documents = documents or {d for metadata in kept for d in metadata.get(DOCUMENTS, {}).values()}
    with_results = [document for document in documents if document and document.result]
    if len(with_results) != 1:
        raise DentalError("select the layers of one tracing or grading, then save")
    return with_results[0]


def _write(suffix: str, name: str, layers: list[LayerData]) -> list[str]:
    document, path = _document_in(layers), Path(name if name.endswith(suffix) else name + suffix)
    if is_export(document, path):
        exporter(document, path)()
    else:
        document.save(path)
    return [str(path)]


write_result = partial(_write, SUFFIX)
write_table = partial(_write, EXPORT_SUFFIXES["csv"])
write_report = partial(_write, EXPORT_SUFFIXES["report"])
write_drawing = partial(_write, EXPORT_SUFFIXES["svg"])
write_markups = partial(_write, EXPORT_SUFFIXES["slicer"])
