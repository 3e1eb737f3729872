"""One row of the result panel."""

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtGui import QColor, QImage, QPixmap
from qtpy.QtWidgets import QHBoxLayout, QLabel, QWidget

from napari_dental.geometry import Array
from napari_dental.root_canal.grading import GRADE_COLOURS, GradedRoot
from napari_dental.viewer.controls import column, note


def _picture(grey: Array, overlay: Array, colour: str) -> QPixmap:
    grey = 255 * (grey - grey.min()) / (np.ptp(grey) + 1e-6)
    rgb = np.repeat(grey.astype(np.uint8)[..., None], 3, axis=2)
    rgb[overlay.any(axis=0)] = QColor(colour).getRgb()[:3]
    rows, columns = grey.shape
    return QPixmap(
        QImage(rgb.tobytes(), columns, rows, 3 * columns, QImage.Format.Format_RGB888).copy()
    )


class RootCard(QWidget):
    """A root's crop as the classifier saw it, its grade, the probabilities and the distance."""

    def __init__(self) -> None:
        super().__init__()
        self.picture, self.grade, self.details = QLabel(), note(), note()
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setStyleSheet("background: transparent")
        layout = QHBoxLayout(self)
        layout.setContentsMargins(4, 4, 4, 4)
        layout.addWidget(self.picture)
        layout.addWidget(column(self.grade, self.details, grow=1), 1)

    def show_root(self, number: int, root: GradedRoot, grey: Array, overlay: Array) -> None:
        """Fill the card."""
        colour = GRADE_COLOURS[root.grade]
        self.picture.setPixmap(_picture(grey, overlay, colour))
        self.grade.setText(f"{number}  {root.grade_in_words()}")
        self.grade.setStyleSheet(
            f"background: {colour}; color: black; font-weight: bold; padding: 4px"
        )
        lines = [f"Tip {root.distance_in_words()}"]
        if root.grade != "unknown":
            lines += [f"{name}  {100 * share:.0f} %" for name, share in root.probabilities.items()]
        self.details.setText("\n".join(lines + ["Estimated: no scale"] * root.estimated))
