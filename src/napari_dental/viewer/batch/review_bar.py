"""Stepping through a folder of results, with a key for each verdict."""

from collections import Counter
from pathlib import Path
from typing import Any, Self

from napari.layers import Image
from qtpy.QtCore import Qt
from qtpy.QtGui import QKeySequence, QShortcut
from qtpy.QtWidgets import QComboBox, QSizePolicy, QVBoxLayout, QWidget

from napari_dental.batch.review import OPEN, Entry, next_open, read_queue, resume_at
from napari_dental.batch.summary import Listener
from napari_dental.radiograph.locations import ImageNotFoundError
from napari_dental.result import SUFFIX, Point, Status
from napari_dental.viewer import opening
from napari_dental.viewer.controls import button, note, row
from napari_dental.viewer.document import DOCUMENTS, Document
from napari_dental.viewer.filing import ask_image_folder
from napari_dental.viewer.jobs import JobBar

TITLE = "Review"


class ReviewBar(QWidget):
    """Shows one result at a time in its widget, and writes every change to its file at once."""

    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self.viewer = viewer
        self.entries: list[Entry] = []
        self.document: Document[Any] | None = None
        self.panel: Any = None
        self._layer: Image | None = None
        self._index = 0
        self._tour: list[Point] = []
        self._images: Path | None = None
        self._unreadable: list[str] = []

        self.choice = QComboBox(focusPolicy=Qt.FocusPolicy.NoFocus)
        self.choice.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.choice.activated.connect(self.show_entry)
        self.message, self.jobs = note(), JobBar()
        self.jobs.failed.connect(self._fail)
        # Keys that napari's points and shapes tools leave free.
        actions = {
            ("Previous", "PgUp"): lambda: self.show_entry(self._index - 1),
            ("Next", "PgDown"): lambda: self.show_entry(self._index + 1),
            ("Correct", "C"): self.correct,
            ("Exclude", "N"): lambda: self.judge("excluded"),
            ("Accept", "Y"): lambda: self.judge("accepted"),
        }
        self.buttons = {
            name: button(f"{name} ({key})", act) for (name, key), act in actions.items()
        }
        self.buttons["Correct"].setToolTip("Go to the next most doubtful point, ready to drag it")
        for (_, key), act in actions.items():
            shortcut = QShortcut(QKeySequence(key), self, activated=act)
            shortcut.setAutoRepeat(False)  # a held key must not accept unseen results
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 2, 6, 2)
        layout.addWidget(row(self.choice, *self.buttons.values(), grow=0))
        layout.addWidget(row(self.message, self.jobs, grow=0))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)

    @classmethod
    def docked(cls, viewer: Any) -> Self:
        """Return the viewer's bar, adding it under the canvas if it has none."""
        bar = viewer.window.dock_widgets.get(TITLE)
        if not isinstance(bar, cls):
            viewer.window.add_dock_widget(bar := cls(viewer), name=TITLE, area="bottom")
        bar.parent().show()
        return bar

    def start(self, folder: Path, images: Path | None = None) -> None:
        """List a folder's results, and show the one at which the last review stopped."""
        self._images, self._unreadable = images, []
        listener = Listener(failure=self._unreadable.append)

        def done(entries: list[Entry]) -> None:
            self._put_away()
            self.entries = entries
            self.choice.clear()
            self.choice.addItems([self._title(index) for index in range(len(entries))])
            self.show_entry(resume_at(entries))

        self.jobs.start("Listing the results", lambda _: read_queue(folder, listener), done)

    def _title(self, index: int) -> str:
        entry = self.entries[index]
        name = entry.path.name.removesuffix(SUFFIX)
        return f"{index + 1} of {len(self.entries)}:  {name}  ({entry.status})"

    def _put_away(self) -> None:
        """Close the present result. Edits that could not be written are offered again."""
        if self._layer in self.viewer.layers:
            self.viewer.layers.remove(self._layer)
        self._layer = self.document = None

    def _fail(self, message: str) -> None:
        self._put_away()
        self.message.setText(message)

    def show_entry(self, index: int) -> None:
        """Open one result of the list."""
        if not 0 <= index < len(self.entries):
            return
        self.document = None
        self._index, self._tour, path = index, [], self.entries[index].path
        self.choice.setCurrentIndex(index)

        def done(opened: opening.Opened | ImageNotFoundError) -> None:
            if isinstance(opened, ImageNotFoundError):
                self._fail(f"{opened}.")
                if folder := ask_image_folder(self, opened):
                    self._images = folder
                    self.show_entry(index)
                return
            self.panel = opening.raise_widget(self.viewer, opened.result.kind)
            layer = opening.add_layer(self.viewer, opened.layer_data(file=path))
            self._put_away()  # only now, so that the widget keeps its layers
            self._layer, layer.name = layer, opened.image.name
            self.viewer.reset_view()
            (self.document,) = self._layer.metadata[DOCUMENTS].values()
            self.document.changed.connect(self._on_change)
            self._on_change()

        self.jobs.start("Reading", lambda _: opening.try_result(path, self._images), done)

    def _on_change(self) -> None:
        if self.document and (saved := self.document.saved):
            self.entries[self._index].status = saved.status
            self.choice.setItemText(self._index, self._title(self._index))
        counts = Counter(entry.status for entry in self.entries)
        tally = ", ".join(f"{count} {status}" for status, count in sorted(counts.items()))
        state = "Changes are saved at once" if counts.keys() & set(OPEN) else "All are reviewed"
        self.message.setText(" ".join([f"{tally}. {state}.", *self._unreadable[:3]]))

    def _shown(self) -> Any:
        """Return the result only if it is on the screen, so that nothing is judged unseen."""
        showing = self.document is not None and self.panel.document is self.document
        return self.panel.result if showing else None

    def judge(self, status: Status) -> None:
        """Record a verdict, and go on to the next result that has none."""
        if self._shown() and self.document:
            self.panel.judge(status)
            following = next_open(self.entries, self._index)
            if not self.document.unsaved and following is not None:
                self.show_entry(following)

    def correct(self) -> None:
        """Go to the most doubtful point, and with each further call to the next."""
        if result := self._shown():
            self.panel.overlay.activate(self.panel.EDITED_FIRST, "select")
            # The order is that before any correction, since a corrected point has no doubt.
            self._tour = self._tour or [point for _, point in sorted(result.doubts())]
            if self._tour:
                self.panel.close_up(self._tour.pop())
