"""A widget's dealings with files: opening images, results and markups, and saving."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from qtpy.QtWidgets import QFileDialog

from napari_dental.cephalogram.tracing import Tracing
from napari_dental.errors import DentalError
from napari_dental.formats import EXPORT_SUFFIXES
from napari_dental.radiograph.locations import ImageNotFoundError
from napari_dental.radiograph.reading import read
from napari_dental.root_canal.grading import Grading
from napari_dental.viewer import opening, saving
from napari_dental.viewer.controls import confirm
from napari_dental.viewer.document import document_of
from napari_dental.viewer.images import layer_data

if TYPE_CHECKING:
    from napari_dental.viewer.panel import Panel


class Filing:
    """Reads and writes for one panel, off the GUI thread."""

    def __init__(self, panel: Panel[Any]) -> None:
        self.panel = panel
        self.folder = Path.home()

    def ask_open(self) -> None:
        """Ask for a file, and open it."""
        if name := QFileDialog.getOpenFileName(self.panel, "Open", str(self.folder))[0]:
            self.open(Path(name))

    def open(self, path: Path) -> None:
        """Open a radiograph, a saved result, or Slicer's markups of the present result."""
        self.folder, panel = path.parent, self.panel
        if path.name.lower().endswith(EXPORT_SUFFIXES["slicer"]):
            self._open_markups(path)
        elif path.suffix.lower() == ".json":
            self.open_result(path)
        else:
            panel.jobs.start(
                "Reading",
                lambda _: read(path),
                lambda image: opening.add_layer(panel.viewer, layer_data(image)),
            )

    def open_result(self, path: Path, recovered: bool = False, under: Path | None = None) -> None:
        """Open a result on its image. A ``recovered`` copy gives way to the document's own."""
        panel, layer = self.panel, self.panel.layer
        at_hand = panel.document.image if panel.document else None

        def done(opened: opening.Opened | ImageNotFoundError) -> None:
            if isinstance(opened, ImageNotFoundError):
                panel.tell(f"{opened}.")
                if folder := ask_image_folder(panel, opened):
                    self.open_result(path, recovered, folder)
                return
            with panel.reporting():
                if opened.image is at_hand and layer in panel.viewer.layers:
                    document = document_of(layer, opened.image, opened.result.kind)
                    if document.unsaved and not panel.may_replace():
                        return
                    document.push(opened.result, saved=not recovered)
                    shown = layer
                else:
                    shown = opening.add_layer(panel.viewer, opened.layer_data(not recovered))
                if recovered:
                    path.unlink(missing_ok=True)
                own = opened.result.kind == panel.KIND
                target = panel if own else opening.raise_widget(panel.viewer, opened.result.kind)
                target.images.choose(shown)

        panel.jobs.start("Reading", lambda _: opening.try_result(path, under, at_hand), done)

    def _open_markups(self, path: Path) -> None:
        from napari_dental.formats.slicer_reading import apply_markups

        panel, document, result = self.panel, self.panel.document, self.panel.result
        if document is None or result is None:
            panel.tell(f"Markups correct a result: open one, or press {panel.VERB}, first.")
            return

        known = len(result.warnings)

        def done(edited: Tracing | Grading) -> None:
            if panel.result is not result:
                raise DentalError(f"The result changed meanwhile; open {path.name} again.")
            if edited is result:
                panel.tell(f"{path.name} holds no change.")
            else:
                panel.commit(edited)
                panel.tell("\n".join(edited.warnings[known:]))

        panel.jobs.start("Reading", lambda _: apply_markups(path, result, document.image), done)

    def ask_save(self) -> None:
        """Ask for a file and a form, and save."""
        self.panel.finish_typing()
        document = self.panel.document
        if document and (path := saving.ask_path(self.panel, document, self.folder)):
            self.save(path)

    def save(self, path: Path) -> None:
        """Write the result, in the form that the file's suffix names."""
        self.folder, panel, document = path.parent, self.panel, self.panel.document
        if document is None or document.result is None:
            return
        if saving.is_export(document, path):
            write = saving.exporter(document, path)
            panel.jobs.start("Exporting", lambda _: write(), panel.tell)
        else:
            with panel.reporting():
                document.save(path)
                panel.tell(f"Saved {path.name}.")


def ask_image_folder(parent: Any, problem: ImageNotFoundError) -> Path | None:
    """Say what became of an image, and ask for a folder to look under."""
    if not confirm(parent, f"{problem}.\n\nLook for it in another folder?"):
        return None
    name = QFileDialog.getExistingDirectory(parent, "The folder with the images")
    return Path(name) if name else None
