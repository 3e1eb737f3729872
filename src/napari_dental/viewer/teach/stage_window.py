"""The window that steps through a pipeline."""

from typing import TYPE_CHECKING

from qtpy.QtGui import QKeySequence, QShortcut
from qtpy.QtWidgets import QListWidget, QWidget

from napari_dental.viewer.canvas import Canvas, CanvasWindow
from napari_dental.viewer.controls import button, column, note, row

if TYPE_CHECKING:
    from napari_dental.teaching.stages import Stage


class StageWindow(CanvasWindow):
    """Shows one stage at a time; a presenter's Page Up and Page Down step through them."""

    def __init__(self, parent: QWidget, title: str, stages: list[Stage]) -> None:
        self.stages, self.canvas, self.text, self.list = stages, Canvas(1.3), note(), QListWidget()
        self.list.addItems([stage.title for stage in stages])
        self.text.setStyleSheet("font-size: 18pt")
        steps = row(button("Back", lambda: self.step(-1)), button("Next", lambda: self.step(1)))
        super().__init__(parent, title, [self.canvas, column(self.list, self.text, steps, grow=0)])
        QShortcut(QKeySequence("PgUp"), self, activated=lambda: self.step(-1))
        QShortcut(QKeySequence("PgDown"), self, activated=lambda: self.step(1))
        self.list.currentRowChanged.connect(self._show_stage)
        self.list.setCurrentRow(0)

    def step(self, steps: int) -> None:
        """Go to the next stage, or back."""
        self.list.setCurrentRow(min(max(self.list.currentRow() + steps, 0), len(self.stages) - 1))

    def _show_stage(self, index: int) -> None:
        stage = self.stages[index]
        self.canvas.show_picture(stage.picture, heat=stage.heat)
        self.canvas.pen.lines("lines", stage.lines, stage.colour)
        self.canvas.pen.dots("dots", stage.dots, "#00b4ff")
        self.text.setText(stage.text)
