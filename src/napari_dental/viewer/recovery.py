"""The offer to bring back edits that were never saved."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_dental.errors import DentalError
from napari_dental.formats.dental_json import load
from napari_dental.result import SUFFIX
from napari_dental.storage import user_folder
from napari_dental.viewer.controls import button, confirm, note, row


class RecoveryBar(QWidget):
    """Offers one left-over copy at a time, and is visible only while there is one."""

    chosen = Signal(Path)
    discarded = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.text = note()
        self.restore_button = button("Restore", lambda: self.chosen.emit(self._file))
        self.discard_button = button("Discard", self._discard)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(row(self.text, self.restore_button, self.discard_button, grow=0))
        self._file = Path()

    def offer(self, kind: str, sha256: str | None, in_use: set[str]) -> None:
        """Show the newest copy, preferring those of one image; ``in_use`` are open documents'."""
        self.hide()
        with suppress(OSError):
            copies = user_folder("unsaved").glob(f"{kind}-*{SUFFIX}")
            ranked = [(str(sha256) in p.name, p.stat().st_mtime, p) for p in copies]
            for _, modified, path in sorted(ranked, reverse=True):
                with suppress(DentalError):
                    if path.name not in in_use:
                        name, when = load(path).image.name, datetime.fromtimestamp(modified)
                        self.text.setText(f"Unsaved edits of {name}, {when:%d %b %H:%M}")
                        self._file = path
                        self.show()
                        return

    def _discard(self) -> None:
        if confirm(self, "Delete these edits for good?"):
            self._file.unlink(missing_ok=True)
            self.discarded.emit()
