"""Another visit's tracing laid over this one, with the table of changes."""

from collections.abc import Callable

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QComboBox, QVBoxLayout, QWidget

from napari_dental.cephalogram.analyses.definitions import Analyses
from napari_dental.cephalogram.analyses.readings import marked_label, value_in_words
from napari_dental.cephalogram.analyses.superimposition import Superimposition
from napari_dental.viewer.controls import TextTable, button, note, row
from napari_dental.viewer.document import Document

METHODS = ("on S-N at S", "on the cranial base")
HINT = "Trace both visits, choose the earlier one as the image, and the later one here."


class ChangeTab(QWidget):
    """Chooses the later tracing and the way to superimpose it."""

    requested = Signal(object, bool)

    def __init__(self, others: Callable[[], list[Document]]) -> None:
        super().__init__()
        self._others = others
        self.later = QComboBox()
        self.later.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.method = QComboBox()
        self.method.addItems(METHODS)
        self.go = button("Superimpose", self._request)
        self.table = TextTable(["", "Later minus earlier"])
        self.summary = note(HINT)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(2, 4, 2, 2)
        layout.addWidget(self.later)
        layout.addWidget(row(self.method, self.go, grow=0))
        layout.addWidget(self.table, 1)
        layout.addWidget(self.summary)

    def reset(self) -> None:
        """Forget a comparison that an edit has outdated, and list the other traced images."""
        chosen = self.later.currentText()
        self.later.clear()
        for document in self._others():
            self.later.addItem(document.image.name, document)
        self.later.setCurrentText(chosen)
        self.go.setEnabled(self.later.count() > 0)
        self.table.fill([])
        self.summary.setText(HINT)

    def _request(self) -> None:
        self.requested.emit(self.later.currentData(), self.method.currentIndex() == 1)

    def show_changes(self, laid: Superimposition, analyses: Analyses, title: str) -> None:
        """List the changes in one analysis's measurements, then each landmark's movement."""
        changes = [(name, laid.changes[name]) for name in analyses.analyses[title].norms]
        rows = [[marked_label(analyses, *pair), value_in_words(pair[1], "+")] for pair in changes]
        rows += [
            [name, f"{forward:+z.1f} mm forward, {down:+z.1f} mm down"]
            for name, (forward, down) in laid.movements.items()
        ]
        self.table.fill(rows)
        self.summary.setText(
            f"Superimposed on {laid.method}, without scaling; forward is along S-N."
        )
