"""The Root canal widget."""

from typing import TYPE_CHECKING, Any

import numpy as np
from magicgui.widgets import SpinBox
from napari.layers import Layer, Points
from napari.viewer import Viewer
from qtpy.QtCore import QSize, Qt
from qtpy.QtWidgets import QComboBox, QListWidget, QListWidgetItem

from napari_dental.options import Options
from napari_dental.radiograph.image import Radiograph
from napari_dental.radiograph.scale import Scale
from napari_dental.root_canal.apical_curve import DEGREES
from napari_dental.root_canal.grading import GRADE_WORDS, Grading
from napari_dental.viewer.controls import button, column, note, row
from napari_dental.viewer.document import reader_name
from napari_dental.viewer.panel import Panel
from napari_dental.viewer.root_canal import layers
from napari_dental.viewer.root_canal.root_card import RootCard

if TYPE_CHECKING:
    from napari_dental.root_canal.editing import RootEditor

CARD_SIZE = QSize(300, 138)


class RootCanalPanel(Panel[Grading]):
    """Finds the filled roots of a periapical radiograph and grades each one's length."""

    KIND = "periapical"
    VERB = "Grade"
    EDITED_FIRST = layers.TIPS
    CLOSE_UP_MM = 16.0

    def __init__(self, napari_viewer: Viewer) -> None:
        self.roots = QListWidget()
        self.roots.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.roots.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        modes = row(
            button("Edit points", lambda: self.overlay.activate(layers.TIPS, "select")),
            button("Edit outlines", lambda: self.overlay.activate(layers.OUTLINES, "direct")),
            button(
                "Add root", lambda: self.overlay.activate(layers.TIPS, "add"), "Then click its tip"
            ),
            button("Delete", self.delete_root, "Remove the selected root"),
        )
        self.own_grade = QComboBox(toolTip="Overrule the selected root's grade")
        self.own_grade.addItem("Grade: the model's", None)
        for grade, words in GRADE_WORDS.items():
            self.own_grade.addItem(f"My grade: {words.lower()}", grade)
        self.own_grade.activated.connect(lambda: self.overrule(self.own_grade.currentData()))
        caveat = note("The grade is about the filling's length alone, not its density or taper.")
        degree = SpinBox(
            name="degree",
            label="curve degree",
            value=Options.degree,
            min=DEGREES[0],
            max=DEGREES[-1],
        )
        super().__init__(
            napari_viewer, column(modes, self.roots, self.own_grade, caveat, grow=1), [degree]
        )
        self.roots.currentRowChanged.connect(lambda: self._show_own_grade())
        self.roots.currentRowChanged.connect(self.show_root)
        self.roots.clicked.connect(lambda index: self.show_root(index.row()))

    @property
    def editor(self) -> "RootEditor":
        """The editor of the chosen image, which has a result."""
        assert self.document is not None
        return self.document.tools

    def prepare(self, image: Radiograph, options: Options) -> Any:
        """Make the editor. One root at a time is quick on the CPU, and cannot exhaust a GPU."""
        from napari_dental.root_canal.editing import RootEditor  # imports torch

        return RootEditor.for_image(image, options.weights)

    def draw(self, result: Grading, final: bool) -> None:
        """Show the roots in the layers and the list."""
        layers.draw_curves(self.overlay, result)
        if final:
            layers.draw_handles(self.overlay, result)
        self.roots.blockSignals(True)
        while self.roots.count() > len(result.roots):
            self.roots.takeItem(self.roots.count() - 1)
        while self.roots.count() < len(result.roots):
            item = QListWidgetItem(self.roots)
            item.setSizeHint(CARD_SIZE)
            self.roots.setItemWidget(item, RootCard())
        self.roots.blockSignals(False)
        for index, root in enumerate(result.roots):
            view, overlay = self.editor.grader(result).crop(root, np.array(root.curve))
            card = self.roots.itemWidget(self.roots.item(index))
            card.show_root(index + 1, root, (view[0] * view[1]).numpy(), overlay)
        self._show_own_grade()

    def _chosen(self) -> int | None:
        """Return the selected root, or the only one."""
        count, index = len(self.result.roots) if self.result else 0, self.roots.currentRow()
        return 0 if count == 1 else index if 0 <= index < count else None

    def _show_own_grade(self) -> None:
        index = self._chosen()
        root = self.result.roots[index] if self.result and index is not None else None
        self.own_grade.setEnabled(root is not None)
        self.own_grade.setCurrentIndex(
            self.own_grade.findData(root.grade) if root and root.graded_by else 0
        )

    def overrule(self, grade: str | None) -> None:
        """Give the selected root the user's own grade, or for None the model's again."""
        if self.result and (index := self._chosen()) is not None:
            roots = list(self.result.roots)
            roots[index] = self.result.overruled(roots[index], grade, reader_name())
            self.commit(self.result.with_roots(roots))

    def blank(self) -> None:
        """Empty the list."""
        self.roots.clear()

    def read_edit(self, layer: Layer, result: Grading, final: bool) -> Grading:
        """Read a change to the points or the outlines."""
        read = layers.read_points if isinstance(layer, Points) else layers.read_outlines
        return read(layer, result, self.editor, final)

    def rescaled(self, result: Grading, scale: Scale) -> Grading:
        """Grade again, on crops of the true size."""
        return self.editor.rescale(result, scale)

    def show_root(self, index: int) -> None:
        """Centre the view on one root."""
        if self.result and 0 <= index < len(self.result.roots):
            root = self.result.roots[index]
            self.close_up(np.mean([root.tip, root.apex], axis=0))

    def delete_root(self) -> None:
        """Remove the selected root."""
        if self.result and (chosen := self._chosen()) is not None:
            roots = [root for index, root in enumerate(self.result.roots) if index != chosen]
            self.commit(self.result.with_roots(roots))
