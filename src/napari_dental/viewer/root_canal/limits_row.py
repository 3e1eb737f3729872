"""The range of distances that counts as a correct length."""

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QDoubleSpinBox, QHBoxLayout, QLabel, QWidget

from napari_dental.root_canal.apical_curve import MAX_LIMIT_MM, USUAL_LIMITS
from napari_dental.root_canal.grading import Grading


class LimitsRow(QWidget):
    """Two distances, which can be changed once the image has a scale."""

    chosen = Signal(tuple)

    def __init__(self) -> None:
        super().__init__(toolTip="Other limits need a scale; the grade then follows the distance")
        self.boxes = [
            QDoubleSpinBox(decimals=1, singleStep=0.5, maximum=MAX_LIMIT_MM, keyboardTracking=False)
            for _ in USUAL_LIMITS
        ]
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for words, box in zip(("Correct from", "to"), self.boxes, strict=True):
            layout.addWidget(QLabel(words))
            layout.addWidget(box)
            box.valueChanged.connect(lambda: self.chosen.emit(tuple(b.value() for b in self.boxes)))
        layout.addWidget(QLabel("mm short"), 1)
        self.show_grading(None)

    def show_grading(self, grading: Grading | None) -> None:
        """Show a grading's limits."""
        self.setEnabled(bool(grading and grading.spacing_mm))
        self.blockSignals(True)
        for box, limit in zip(
            self.boxes, grading.limits_mm if grading else USUAL_LIMITS, strict=True
        ):
            box.setValue(limit)
        self.blockSignals(False)
