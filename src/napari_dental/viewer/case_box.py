"""What concerns a case rather than its anatomy: the reader, a note, and privacy."""

import numpy as np
from napari.layers import Shapes
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QCheckBox, QFormLayout, QLineEdit, QWidget

from napari_dental.result import Box, Result, as_point
from napari_dental.viewer.controls import button, row
from napari_dental.viewer.document import reader_name, set_reader_name
from napari_dental.viewer.overlay import Overlay, swap

BLANKED = "burnt-in text"


class CaseBox(QWidget):
    """The controls; the panel makes the edits."""

    noted = Signal(str)
    marking = Signal()
    excluded = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.reader = QLineEdit(reader_name(), toolTip="Recorded with your edits and verdicts")
        self.note = QLineEdit(placeholderText="shown in the report and the table")
        self.anonymise = QCheckBox("Export under a case code, without the note")
        self.mark_button = button(
            "Mark burnt-in text", self.marking.emit, "Drag over it; exports leave it black"
        )
        self.exclude_button = button("Exclude", self.excluded.emit, "Record that it is unusable")
        layout = QFormLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addRow("Reader", self.reader)
        layout.addRow("Note", self.note)
        layout.addRow(self.anonymise)
        layout.addRow(row(self.mark_button, self.exclude_button))
        self.reader.textEdited.connect(set_reader_name)
        self.note.editingFinished.connect(self.finish_note)

    def finish_note(self) -> None:
        """Hand over a note that is still being typed."""
        if self.note.isModified():
            self.note.setModified(False)
            self.noted.emit(self.note.text())

    def show_result(self, result: Result | None) -> None:
        """Fill the controls."""
        if not self.note.isModified():
            self.note.setText(result.note if result else "")
        for control in (self.note, self.mark_button):
            control.setEnabled(result is not None)
        self.exclude_button.setEnabled(result is not None and result.status != "excluded")


def draw_blanked(overlay: Overlay, boxes: list[Box]) -> None:
    """Draw the regions that exports leave black."""
    style = {"face_color": "black", "edge_color": "#ff5577", "edge_width": 2}
    layer = overlay.layer(BLANKED, Shapes, editable=True, opacity=0.8, **style)
    overlay.shapes(layer, {str(i): ("rectangle", box) for i, box in enumerate(boxes)}, **style)


def read_blanked(layer: Shapes) -> list[Box]:
    """Return the bounds of each shape that a person drew."""
    return [(*as_point(np.min(s, 0)), *as_point(np.max(s, 0))) for s in map(swap, layer.data)]
