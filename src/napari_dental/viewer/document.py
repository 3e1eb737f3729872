"""One image's result with its history, and the copy that survives a crash."""

import getpass
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from napari.components import ViewerModel
from napari.layers import Image
from psygnal import Signal

from napari_dental.cephalogram.tracing import Tracing
from napari_dental.errors import DentalError
from napari_dental.radiograph.image import Radiograph
from napari_dental.result import SUFFIX, Status
from napari_dental.root_canal.grading import Grading
from napari_dental.storage import user_folder, write_text

# Keys of layer metadata: an image's documents, and the one that an overlay shows.
DOCUMENTS, SHOWN = "dental results", "dental result"


def reader_name() -> str:
    """Return the name that the user gave for reviews, or else the account's."""
    with suppress(OSError):
        return (user_folder() / "reader.txt").read_text(encoding="utf-8")
    with suppress(OSError, KeyError):
        return getpass.getuser()
    return ""


def set_reader_name(name: str) -> None:
    """Keep the name for this and later runs."""
    write_text(user_folder() / "reader.txt", name.strip())


@dataclass(eq=False)
class Document[R: (Tracing, Grading)]:
    """Every state of one image's result.

    Attributes
    ----------
    tools
        What its widget needs to show and edit it.
    file
        In a review, the file that every change is written to at once.
    anonymise
        Whether exports bear a case code.
    """

    changed = Signal()

    image: Radiograph
    kind: str
    tools: Any = None
    analyses: Any = None
    states: list[R] = field(default_factory=list)
    position: int = -1
    saved: R | None = None
    file: Path | None = None
    anonymise: bool = False
    _token: str = field(default_factory=lambda: uuid.uuid4().hex[:8])

    def __deepcopy__(self, memo: dict[int, Any]) -> None:
        """Stay behind when napari duplicates the layer that holds this."""

    @property
    def result(self) -> R | None:
        """The current state."""
        return self.states[self.position] if self.states else None

    @property
    def unsaved(self) -> bool:
        """Whether a person's work would be lost."""
        result = self.result
        return result is not None and result.status != "unreviewed" and result is not self.saved

    @property
    def recovery_name(self) -> str:
        """The name of the copy of unsaved edits, which no other document writes to."""
        return f"{self.kind}-{self.image.sha256}-{self._token}{SUFFIX}"

    def push(self, result: R, saved: bool = False) -> None:
        """Make a result current, dropping what was undone."""
        self.states[self.position + 1 :] = [result]
        self.saved = result if saved else self.saved
        self.step(+1)

    def edit(self, result: R, status: Status | None = None) -> None:
        """Push a person's change or verdict, signed and dated."""
        status = status or ("edited" if result.status == "unreviewed" else result.status)
        self.push(result.reviewed(status, reader_name() or None))

    def can_step(self, steps: int) -> bool:
        """Tell whether there is a state that many steps away."""
        return 0 <= self.position + steps < len(self.states)

    def step(self, steps: int) -> None:
        """Undo (-1) or redo (+1)."""
        if self.can_step(steps):
            self.position += steps
            if self.file and self.result is not self.saved:
                self.save(self.file)
            else:
                self._keep()

    def save(self, path: Path) -> None:
        """Write the current result."""
        try:
            self.states[self.position].save(path)
            self.saved = self.result
        finally:
            self._keep()

    def _keep(self) -> None:
        """Keep a copy exactly while there are unsaved edits."""
        self.changed.emit()
        try:
            copy = user_folder("unsaved") / self.recovery_name
            if self.unsaved:
                self.states[self.position].save(copy)
            else:
                copy.unlink(missing_ok=True)
        except OSError as error:
            if self.unsaved:
                raise DentalError(f"Edits cannot be kept against a crash: {error}") from error


def document_of(layer: Image, image: Radiograph, kind: str) -> Document[Any]:
    """Return the document of a layer's image. The layer keeps it, so it outlives the widgets."""
    documents, key = layer.metadata.setdefault(DOCUMENTS, {}), (kind, image.sha256)
    documents[key] = documents.get(key) or Document(image, kind)
    documents[key].image = image
    return documents[key]


def open_documents(viewer: ViewerModel, kind: str) -> list[Document[Any]]:
    """Return the documents of one kind in all of a viewer's layers."""
    held = (d for layer in viewer.layers for d in layer.metadata.get(DOCUMENTS, {}).values())
    return [document for document in held if document and document.kind == kind]
