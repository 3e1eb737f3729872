"""A small plot of the grey along a filling."""

import numpy as np
from qtpy.QtCore import QPointF, Qt
from qtpy.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from qtpy.QtWidgets import QWidget

from napari_dental.geometry import Array

Align = Qt.AlignmentFlag


class DensityPlot(QWidget):
    """The filling's grey, over the dentine's beside it, from the tip toward the crown."""

    def __init__(self) -> None:
        super().__init__(toolTip="A void is a dip of the filling toward the dashed dentine")
        self.setFixedHeight(96)
        self.profile: tuple[Array, Array, Array] | None = None
        self._colour, self._scaled = "", False

    def show_profile(
        self, profile: tuple[Array, Array, Array] | None, colour: str = "", scaled: bool = False
    ) -> None:
        """Plot a density profile; its length is given only if the image is ``scaled``."""
        self.profile, self._colour, self._scaled = profile, colour, scaled
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        """Draw the two lines and their labels."""
        if self.profile is None or np.isnan(self.profile[1]).all():
            return
        along, *greys = self.profile
        line, ink = self.fontMetrics().height(), self.palette().windowText().color()
        low, span = np.nanmin(greys), np.nanmax(greys) - np.nanmin(greys) + 1e-6
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        pens = QPen(QColor(self._colour), 2), QPen(ink, 1, Qt.PenStyle.DashLine)
        for grey, pen in zip(greys, pens, strict=True):
            x = along / along[-1] * self.width()
            y = line + (1 - (grey - low) / span) * (self.height() - 2 * line)
            points = np.column_stack([x, y])[np.isfinite(y)]
            painter.setPen(pen)
            painter.drawPolyline(QPolygonF([QPointF(*point) for point in points]))
        end = f"{along[-1]:.0f} mm toward the crown" if self._scaled else "toward the crown"
        painter.drawText(self.rect(), Align.AlignTop, "Density of the filling; dashed, of dentine")
        painter.drawText(self.rect(), Align.AlignBottom, "tip")
        painter.drawText(self.rect(), Align.AlignBottom | Align.AlignRight, end)
