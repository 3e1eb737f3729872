"""The slider that lengthens and shortens a virtual filling."""

from typing import Any

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLabel, QSlider, QVBoxLayout, QWidget

from napari_dental.geometry import Array
from napari_dental.radiograph.image import Radiograph
from napari_dental.root_canal.grading import GRADE_COLOURS
from napari_dental.viewer.canvas import Canvas
from napari_dental.viewer.controls import note, row
from napari_dental.viewer.jobs import JobBar

# The slider counts tenths of a millimetre past the apex.
SHORTEST, LONGEST = -55, 25
INVITATION = "Move the slider to try a virtual filling."


class FillingSlider(QWidget):
    """Takes over a canvas once it is moved, and shows what the networks make of each length."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        self.canvas, self.text, self.jobs = canvas, note(), JobBar()
        self.slider = QSlider(Qt.Orientation.Horizontal, minimum=SHORTEST, maximum=LONGEST)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 12, 0, 0)
        layout.addWidget(row(QLabel("shorter"), self.slider, QLabel("longer"), grow=1))
        layout.addWidget(self.text)
        layout.addWidget(hidden := row(self.jobs))
        hidden.hide()  # a bar would flicker with every step
        self.slider.valueChanged.connect(self._update)
        self.jobs.failed.connect(self.text.setText)
        self._root: tuple[Radiograph, float, Array] | None = None
        self._filling: Any = None
        self.hide()

    def offer(self, image: Radiograph, px_mm: float, points: Array) -> None:
        """Appear for a root, given by a point on its filling, its tip and its apex."""
        self._root = None
        behind, tip, apex = points
        self.slider.setValue(
            round(10 * px_mm * (tip - apex) @ (tip - behind) / np.linalg.norm(tip - behind))
        )
        self._root = image, px_mm, points
        self.text.setText(INVITATION)
        self.show()

    def put_away(self) -> bool:
        """Disappear; return whether the canvas showed a virtual filling."""
        used, self._root, self._filling = self._filling is not None, None, None
        self.jobs.cancel()
        self.canvas.pen.lines("virtual curve", [], "#ffffff")
        self.canvas.pen.dots("virtual", [], "#ffffff")
        self.hide()
        return used

    def _update(self) -> None:
        if self._root is None or self.jobs.busy:
            return
        (image, px_mm, (behind, tip, apex)), value, known = (
            self._root,
            self.slider.value(),
            self._filling,
        )

        def work(_: Any) -> Any:
            from napari_dental.teaching.filling import VirtualFilling  # imports torch

            filling = known or VirtualFilling.of(image, px_mm, tip, apex, tip - behind)
            return filling, *filling.at(-value / 10)

        def done(outcome: Any) -> None:
            self._filling, pixels, root = outcome
            if known is None:
                self.canvas.pen.overlay.clear()
            self.canvas.show_picture(pixels)
            self.canvas.pen.lines(
                "virtual curve", [np.array(root.curve)], GRADE_COLOURS[root.grade]
            )
            self.canvas.pen.dots("virtual", [("", root.tip), ("", root.apex)], "#ffffff")
            chances = ", ".join(f"{name} {100 * p:.0f} %" for name, p in root.probabilities.items())
            self.text.setText(
                f"A virtual filling. The model finds its tip {root.distance_in_words()}.\n{chances}"
            )
            if self.slider.value() != value:
                self._update()

        self.jobs.start("Grading", work, done)
