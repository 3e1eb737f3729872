"""The window in which a teacher sees every image of a lesson, and hides its burnt-in text."""

from collections.abc import Callable

from qtpy.QtWidgets import QWidget

from napari_dental.batch.review import Material
from napari_dental.formats.anonymity import blanked
from napari_dental.radiograph.image import Radiograph
from napari_dental.result import Box, Point
from napari_dental.viewer.canvas import Canvas, CanvasWindow
from napari_dental.viewer.controls import button, column, note
from napari_dental.viewer.jobs import JobBar

HELP = "Is a name, a number or a date burnt into it? Click two opposite corners to blank it."


class BlankingWindow(CanvasWindow):
    """Hands on the material only after its last image was seen."""

    def __init__(
        self, parent: QWidget, material: list[Material], done: Callable[[list[Material]], None]
    ) -> None:
        self.canvas, self.text, self.jobs = Canvas(), note(), JobBar()
        self._waiting, self._total, self._done = list(material), len(material), done
        self._seen: list[Material] = []
        self._boxes: list[Box] = []
        self._corner: Point | None = None
        self._image: Radiograph | None = None
        self.next_button = button("No text is left: go on", lambda: self._go_on(keep=True))
        parts = [
            self.text,
            QWidget(),
            self.jobs,
            button("Undo", self._undo),
            button("Leave this image out", lambda: self._go_on(keep=False)),
            self.next_button,
        ]
        super().__init__(parent, "Check each image", [self.canvas, column(*parts, grow=1)])
        self.jobs.failed.connect(self.text.setText)
        self.canvas.clicked.connect(self.add_corner)
        self._load()

    def _load(self) -> None:
        result, read = self._waiting[0]
        self._image, self._corner, self._boxes = None, None, list(result.blanked)
        self.next_button.setEnabled(False)

        def show(image: Radiograph) -> None:
            self._image = image
            self._draw()
            self.canvas.fit()
            self.text.setText(
                f"Image {self._total - len(self._waiting) + 1} of {self._total}.\n{HELP}"
            )
            self.next_button.setEnabled(True)

        self.jobs.start("Reading", lambda _: read(), show)

    def _draw(self) -> None:
        if self._image:
            hidden = blanked(self._image, self._waiting[0][0].replace(blanked=self._boxes))
            self.canvas.show_picture(hidden.pixels, hidden.aspect)
            self.canvas.pen.dots("corner", [("", self._corner)] if self._corner else [], "#ff5577")

    def add_corner(self, point: Point) -> None:
        """Take one corner of a region to blank."""
        if self._corner:
            self._boxes.append((*self._corner, *point))
        self._corner = None if self._corner else point
        self._draw()

    def _undo(self) -> None:
        self._boxes, self._corner = self._boxes if self._corner else self._boxes[:-1], None
        self._draw()

    def _go_on(self, keep: bool) -> None:
        result, read = self._waiting.pop(0)
        if keep:
            self._seen.append((result.replace(blanked=self._boxes), read))
        if self._waiting:
            self._load()
        else:
            self.close()
            self._done(self._seen)
