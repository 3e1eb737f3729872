"""The Train widget."""

from typing import Any

import numpy as np
from magicgui.widgets import Container, LineEdit, SpinBox
from qtpy.QtCore import QPointF, QRectF, Qt, Signal
from qtpy.QtGui import QColor, QFontDatabase, QPainter, QPaintEvent, QPen, QPolygonF
from qtpy.QtWidgets import QPlainTextEdit, QSizePolicy, QVBoxLayout, QWidget

from napari_dental.batch.summary import Listener
from napari_dental.comparison import COLOURS
from napari_dental.options import Options
from napari_dental.tuning import USUAL_STEPS
from napari_dental.viewer.controls import PathField, button, column, folded, note
from napari_dental.viewer.jobs import JobBar, Progress
from napari_dental.viewer.method_choice import device_choice, method_added

HELP = (
    "Fine-tunes the default method on the accepted and edited results of a folder. Every fourth "
    "patient is held out to measure it. The outcome is a new method; the shipped ones stay."
)
SMOOTHED_STEPS = 15


class LossPlot(QWidget):
    """Each model's smoothed loss over its steps, side by side."""

    def __init__(self) -> None:
        super().__init__()
        self.losses: dict[str, list[float]] = {}
        self.setFixedHeight(150)

    def add(self, model: str, loss: float) -> None:
        """Add one step."""
        self.losses.setdefault(model, []).append(loss)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        """Draw each curve between its own extremes, which are written above it."""
        painter, width = QPainter(self), self.width() / max(len(self.losses), 1)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for index, (model, losses) in enumerate(self.losses.items()):
            span = min(SMOOTHED_STEPS, len(losses))
            smooth = np.convolve(losses, np.ones(span) / span, "valid")
            area = QRectF(index * width + 4, 0, width - 8, self.height() - 4)
            painter.setPen(QPen(QColor(COLOURS[index]), 1.5))
            painter.drawText(
                area,
                Qt.AlignmentFlag.AlignLeft,
                f"{model}\nloss {smooth[0]:.2f} to {smooth[-1]:.2f}",
            )
            area.setTop(2 * self.fontMetrics().height() + 4)
            xs = np.linspace(area.left(), area.right(), len(smooth))
            ys = np.interp(smooth, [smooth.min(), smooth.max()], [area.bottom(), area.top()])
            painter.drawPolyline(QPolygonF([QPointF(x, y) for x, y in zip(xs, ys, strict=True)]))
        painter.end()


class TrainPanel(QWidget):
    """Fine-tunes a named method, and shows its model card."""

    _stepped = Signal(str, float)
    _logged = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.results = PathField("Results", "A folder of reviewed results")
        self.name = LineEdit(label="Method's name", value="my-clinic")
        self.images = PathField("Images", "Only if they have moved")
        self.steps = SpinBox(label="steps", value=USUAL_STEPS, min=10, max=100_000, step=100)
        self.device = device_choice()
        self._form = Container(widgets=[self.results, self.name])
        self._advanced = Container(widgets=[self.images, self.steps, self.device])
        self.run_button = button("Train", self.run, "Goes on from where it was stopped", main=True)
        self.jobs, self.plot = JobBar(), LossPlot()
        self.card = QPlainTextEdit(readOnly=True, lineWrapMode=QPlainTextEdit.LineWrapMode.NoWrap)
        self.card.setPlaceholderText("The errors before and after appear here.")
        self.card.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        parts = [note(HELP), self._form.native, self.run_button, self.jobs, self.plot, self.card]
        QVBoxLayout(self).addWidget(
            column(*parts, folded("Advanced", self._advanced.native), grow=5)
        )
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self._stepped.connect(self.plot.add)
        self._logged.connect(self.card.appendPlainText)
        self.jobs.failed.connect(self._logged)
        self.jobs.busy_changed.connect(self.run_button.setDisabled)
        self.jobs.cancel_button.clicked.connect(
            lambda: self._logged.emit("Stopped. Train goes on from here.")
        )

    def run(self) -> None:
        """Train, or go on training."""
        results, images, name = self.results.path, self.images.path, self.name.value.strip()
        steps, device = self.steps.value, self.device.value
        if results is None:
            self.card.setPlainText("Choose a folder of reviewed results.")
            return

        def work(progress: Progress) -> str:
            from napari_dental.tuning.tuner import Tuning  # imports torch

            options, listener = (
                Options(device, progress=progress),
                Listener(failure=self._logged.emit),
            )
            return Tuning(name, options, steps, self._stepped.emit, listener).run(results, images)

        def done(card: Any) -> None:
            self.card.setPlainText(card)
            method_added.emit()

        self.card.clear()
        self.plot.losses.clear()
        self.jobs.start("Reading the results", work, done)
