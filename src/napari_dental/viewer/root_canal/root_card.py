"""One row of the result panel."""

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtGui import QColor, QImage, QPixmap
from qtpy.QtWidgets import QHBoxLayout, QLabel, QWidget

from napari_dental.geometry import Array
from napari_dental.root_canal.grading import GRADE_COLOURS, GradedRoot
from napari_dental.viewer.controls import column, note

HEAT_RGB = (255, 60, 200)


def _picture(grey: Array, overlay: Array, colour: str, heat: Array | None) -> QPixmap:
    grey = 255 * (grey - grey.min()) / (np.ptp(grey) + 1e-6)
    tint = 0 if heat is None else 0.6 * heat[..., None]
    rgb = (grey[..., None] * (1 - tint) + tint * np.array(HEAT_RGB)).astype(np.uint8)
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

    def show_root(
        self, number: int, root: GradedRoot, grey: Array, overlay: Array, heat: Array | None
    ) -> None:
        """Fill the card, tinting the crop by ``heat``."""
        colour = GRADE_COLOURS[root.grade]
        self.picture.setPixmap(_picture(grey, overlay, colour, heat))
        self.grade.setText(f"{number}  {root.grade_in_words()}")
        self.grade.setStyleSheet(
            f"background: {colour}; color: black; font-weight: bold; padding: 4px"
        )
        lines = [f"Tip {root.distance_in_words()}"]
        if root.grade != "unknown":
            lines += [f"{name}  {100 * share:.0f} %" for name, share in root.probabilities.items()]
        lines += ["Estimated: no scale"] * root.estimated
        self.details.setText("\n".join(filter(None, [*lines, root.findings.in_words()])))
