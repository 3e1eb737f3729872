"""The Root canal widget."""

from typing import TYPE_CHECKING, Any

import numpy as np
from magicgui.widgets import SpinBox
from napari.layers import Layer, Points
from napari.viewer import Viewer
from qtpy.QtCore import QSize, Qt
from qtpy.QtWidgets import QCheckBox, QListWidget, QListWidgetItem

from napari_dental.options import Options
from napari_dental.radiograph.image import Radiograph
from napari_dental.radiograph.scale import Scale
from napari_dental.root_canal.apical_curve import DEGREES, Limits
from napari_dental.root_canal.grading import GRADE_COLOURS, Findings, Grading
from napari_dental.viewer.controls import button, column, folded, note, row
from napari_dental.viewer.document import reader_name
from napari_dental.viewer.panel import Panel
from napari_dental.viewer.root_canal import layers
from napari_dental.viewer.root_canal.density_plot import DensityPlot
from napari_dental.viewer.root_canal.findings_form import FindingsForm
from napari_dental.viewer.root_canal.limits_row import LimitsRow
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
        self.form, self.plot, self.limits = FindingsForm(), DensityPlot(), LimitsRow()
        self.looked = QCheckBox("Show where the classifier looked")
        self._described: int | None = None
        caveat = note("The grade is about the filling's length alone, not its density or taper.")
        degree = SpinBox(
            name="degree",
            label="curve degree",
            value=Options.degree,
            min=DEGREES[0],
            max=DEGREES[-1],
        )
        more = folded("Density, evidence and limits", column(self.plot, self.looked, self.limits))
        body = column(modes, self.roots, self.form, more, caveat, grow=1)
        super().__init__(napari_viewer, body, [degree])
        self.form.overruled.connect(self.overrule)
        self.form.entered.connect(self.enter)
        self.limits.chosen.connect(self.set_limits)
        self.looked.toggled.connect(lambda: self.redraw())
        self.roots.currentRowChanged.connect(lambda: self._select())
        self.roots.currentRowChanged.connect(self.show_root)
        self.roots.clicked.connect(lambda index: self.show_root(index.row()))

    @property
    def editor(self) -> RootEditor:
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
        grader = self.editor.grader(result)
        self.looked.setEnabled(grader.model is not None)
        for index, root in enumerate(result.roots):
            view, overlay = grader.crop(root, np.array(root.curve))
            heat = grader.evidence(root) if final and self.looked.isChecked() else None
            card = self.roots.itemWidget(self.roots.item(index))
            card.show_root(index + 1, root, (view[0] * view[1]).numpy(), overlay, heat)
        if final:
            self.limits.show_grading(result)
            self._describe()

    def _chosen(self) -> int | None:
        """Return the selected root, or the only one."""
        count, index = len(self.result.roots) if self.result else 0, self.roots.currentRow()
        return 0 if count == 1 else index if 0 <= index < count else None

    def _select(self) -> None:
        self.form.finish()
        self._describe()

    def _describe(self) -> None:
        """Show the selected root's findings and density."""
        self._described, result = self._chosen(), self.result
        if result is None or self._described is None:
            self.form.show_root(None)
            self.plot.show_profile(None)
            return
        root = result.roots[self._described]
        self.form.show_root(root)
        profile = self.editor.grader(result).density(root)
        self.plot.show_profile(profile, GRADE_COLOURS[root.grade], not root.estimated)

    def finish_typing(self) -> None:
        """Keep what is being typed about the case or the root."""
        super().finish_typing()
        self.form.finish()

    def enter(self, findings: Findings) -> None:
        """Record the user's findings on the root that the form shows."""
        if self.result and (index := self._described) is not None:
            roots, signed = (
                list(self.result.roots),
                findings.replace(entered_by=reader_name() or None),
            )
            roots[index] = roots[index].replace(findings=signed)
            self.commit(self.result.with_roots(roots))

    def set_limits(self, limits: Limits) -> None:
        """Grade every root by other limits."""
        if self.result:
            with self.reporting():
                self.commit(self.editor.set_limits(self.result, limits))
            self.limits.show_grading(self.result)

    def overrule(self, grade: str | None) -> None:
        """Give the selected root the user's own grade, or for None the model's again."""
        self.form.finish()
        if self.result and (index := self._chosen()) is not None:
            roots = list(self.result.roots)
            roots[index] = self.result.overruled(roots[index], grade, reader_name())
            self.commit(self.result.with_roots(roots))

    def blank(self) -> None:
        """Empty the list."""
        self.roots.clear()
        self.limits.show_grading(None)
        self._describe()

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
        self.form.finish()
        if self.result and (chosen := self._chosen()) is not None:
            roots = [root for index, root in enumerate(self.result.roots) if index != chosen]
            self.commit(self.result.with_roots(roots))
