"""Comparing methods, results and layers on the image in view."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from napari.components import ViewerModel
from qtpy.QtCore import Qt, QTimer
from qtpy.QtGui import QColor
from qtpy.QtWidgets import (
    QComboBox,
    QFileDialog,
    QLabel,
    QListWidget,
    QListWidgetItem,
    QVBoxLayout,
    QWidget,
)

from napari_dental.comparison import COLOURS
from napari_dental.comparison.marks import Marks
from napari_dental.comparison.names import Names
from napari_dental.comparison.scoring import score
from napari_dental.errors import DentalError
from napari_dental.methods import KIND_NAMES, methods_for
from napari_dental.viewer import images
from napari_dental.viewer.canvas import Pen
from napari_dental.viewer.compare import drawing
from napari_dental.viewer.compare.score_tables import ScoreTables
from napari_dental.viewer.compare.sources import Scene, Work, users_layers
from napari_dental.viewer.controls import button, column, note, row
from napari_dental.viewer.document import DOCUMENTS
from napari_dental.viewer.image_choice import ImageChoice
from napari_dental.viewer.jobs import JobBar, Progress
from napari_dental.viewer.method_choice import on_method_added

SETTLE_MS = 150
CLOSE_UP_SHARE = 0.12
EDITS = ("data", "paint", "features", "scale", "translate")


class ImageTab(QWidget):
    """Ticked sources are drawn and scored against one of them, again after every edit."""

    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__()
        self.viewer, self.pen = viewer, Pen(viewer)
        self.scene: Scene | None = None
        self.marks: dict[str, Marks] = {}
        self.beside: drawing.SideBySide | None = None
        self._sources: dict[str, Callable[[Scene], Work]] = {}
        self._files: list[Path] = []
        self._names, self._live, self._drawn_for = Names(), False, ""
        self._settled = QTimer(self, singleShot=True, interval=SETTLE_MS, timeout=self._update)

        self.images, self.kind, self.reference = ImageChoice(viewer), QComboBox(), QComboBox()
        for kind in KIND_NAMES:
            self.kind.addItem(kind, kind)
        self.sources = QListWidget(maximumHeight=140)
        self.run_button = button("Compare", self.compare, main=True)
        self.beside_button = button("Side by side", self.show_side_by_side)
        self.jobs, self.message, self.tables = JobBar(), note(), ScoreTables()
        parts = [
            row(QLabel("Image"), self.images, self.kind, grow=1),
            self.sources,
            row(
                button("Add a file…", self._ask_file),
                button("Name mapping…", self._ask_names),
                self.beside_button,
            ),
            row(QLabel("Reference"), self.reference, grow=1),
            self.run_button,
            self.jobs,
            self.message,
            self.tables,
        ]
        QVBoxLayout(self).addWidget(column(*parts, grow=len(parts) - 1))
        self.jobs.failed.connect(self.message.setText)
        self.images.chosen.connect(self._on_image)
        self.kind.activated.connect(self.list_sources)
        self.sources.itemChanged.connect(self._on_ticked)
        self.reference.activated.connect(self._changed)
        self.tables.chosen.connect(self._on_row)
        for event in (viewer.layers.events.inserted, viewer.layers.events.removed):
            event.connect(self._on_layers)
        on_method_added(self.list_sources, self)
        self.list_sources()

    def _on_image(self) -> None:
        self.jobs.cancel()
        self.scene, self._live, self.marks = None, False, {}
        self.pen.overlay.clear()
        if self.beside:
            self.beside.close()
        self.tables.fill({}, {}, {})
        self.list_sources()

    def _on_layers(self, event: Any) -> None:
        if event.value not in self.pen.overlay.layers.values():
            self._settled.start()

    def _changed(self, *_: Any) -> None:
        self._settled.start()

    def _update(self) -> None:
        self.list_sources()
        if self._live:
            self.compare()

    def list_sources(self) -> None:
        """List what there is to compare now, keeping the ticks."""
        ticked, kind, layer = self.ticked(), self.kind.currentData(), self.images.layer
        sources: dict[str, Callable[[Scene], Work]] = {
            name: partial(Scene.from_method, method=method)
            for name, method in methods_for(kind).items()
        }
        documents = layer.metadata.get(DOCUMENTS, {}).values() if layer is not None else ()
        for document in documents:
            if document and document.kind == kind and document.result:
                sources["the result, as edited"] = partial(Scene.from_document, kind=kind)
                document.changed.connect(self._changed, unique=True)
        for own in users_layers(self.viewer):
            sources[f"layer {own.name}"] = partial(Scene.from_layer, layer=own)
            for event in filter(own.events.emitters.__contains__, (*EDITS, "name")):
                own.events[event].connect(self._changed)
        for number, path in enumerate(self._files, start=1):
            sources[f"file {number}: {path.name}"] = partial(Scene.from_file, path=path)
        self._sources = sources
        if list(sources) != [item.text() for item in self._items()]:
            self.sources.clear()
            for name in sources:
                item = QListWidgetItem(name)
                item.setCheckState(
                    Qt.CheckState.Checked if name in ticked else Qt.CheckState.Unchecked
                )
                self.sources.addItem(item)
        self._list_references()

    def _items(self) -> list[QListWidgetItem]:
        return [self.sources.item(index) for index in range(self.sources.count())]

    def ticked(self) -> list[str]:
        """Return the sources chosen."""
        return [item.text() for item in self._items() if item.checkState() == Qt.CheckState.Checked]

    def tick(self, *names: str) -> None:
        """Choose sources."""
        for item in self._items():
            if item.text() in names:
                item.setCheckState(Qt.CheckState.Checked)

    def _colours(self) -> dict[str, str]:
        return dict(zip(self.ticked(), COLOURS, strict=False))

    def _on_ticked(self) -> None:
        self._list_references()
        self._changed()

    def _list_references(self) -> None:
        chosen, colours = self.reference.currentText(), self._colours()
        self.reference.clear()
        self.reference.addItems(list(colours))
        self.reference.setCurrentText(chosen)
        self.beside_button.setEnabled(len(self.marks) > 1)
        self.sources.blockSignals(True)
        for item in self._items():
            colour = colours.get(item.text())
            item.setData(Qt.ItemDataRole.DecorationRole, colour and QColor(colour))
        self.sources.blockSignals(False)

    def _ask_file(self) -> None:
        for name in QFileDialog.getOpenFileNames(self, "A result, labels or a mask")[0]:
            self.add_file(Path(name))

    def add_file(self, path: Path) -> None:
        """Add and tick a saved result or a label file."""
        self._files.append(path)
        self.list_sources()
        self.tick(list(self._sources)[-1])

    def _ask_names(self) -> None:
        def take(names: Names) -> None:
            self._names = names
            self._changed()

        if name := QFileDialog.getOpenFileName(self, "A table of names: from, to", "", "*.csv")[0]:
            self.jobs.start("Reading", lambda _: Names.read(Path(name)), take)

    def compare(self) -> None:
        """Get each ticked source's marks, then draw and score them."""
        try:
            scene = self._scene()
            works = {name: self._sources[name](scene) for name in self.ticked()}
        except DentalError as error:
            self.message.setText(str(error))
            return
        self._live, reference = True, self.reference.currentText()

        def work(progress: Progress) -> Any:
            marks, failures = {}, []
            for index, (name, get) in enumerate(works.items()):
                progress(index / len(works), name)
                try:
                    marks[name] = get()
                except DentalError as error:
                    failures.append(f"{name}: {error}")
            others = [name for name in marks if name != reference and reference in marks]
            return marks, {name: score(marks[reference], marks[name]) for name in others}, failures

        self.jobs.start("Comparing", work, lambda outcome: self._show(reference, *outcome))

    def _scene(self) -> Scene:
        if (layer := self.images.layer) is None:
            raise DentalError("Open a radiograph first.")
        if not 2 <= len(self.ticked()) <= len(COLOURS):
            raise DentalError(f"Tick from 2 to {len(COLOURS)} things to compare.")
        image = images.radiograph_in_view(self.viewer, layer)
        if self.scene is None or (self.scene.image.sha256, self.scene.image.scale) != (
            image.sha256,
            image.scale,
        ):
            self.scene = Scene(self.viewer, layer, image)
        self.scene.names = self._names
        return self.scene

    def _show(
        self, reference: str, marks: dict[str, Marks], scores: Any, failures: list[str]
    ) -> None:
        colours = self._colours()
        if self.scene is None or not marks.keys() <= colours.keys():
            return
        if list(marks) != list(self.marks) or reference != self._drawn_for:
            self.pen.overlay.clear()
        self.marks, self._drawn_for = marks, reference
        self.pen.lie_on(self.scene.layer)
        for name, own in marks.items():
            drawing.draw_marks(self.pen, name, own, colours[name], name == reference)
            if self.beside and name in self.beside.canvases:
                drawing.draw_marks(self.beside.canvases[name].pen, name, own, colours[name], True)
        self.tables.fill(scores, marks, colours)
        self.message.setText("\n".join(failures))
        self.beside_button.setEnabled(len(marks) > 1)
        self._on_row(zoom=False)

    def _on_row(self, zoom: bool = True) -> None:
        chosen = self.tables.selected
        others = [canvas.pen for canvas in self.beside.canvases.values()] if self.beside else []
        for pen in (self.pen, *others):
            drawing.shade(pen, chosen)
            if chosen and zoom and self.scene:
                drawing.zoom_to(pen, chosen, CLOSE_UP_SHARE * max(self.scene.image.shape))

    def show_side_by_side(self) -> None:
        """Open a window with a linked view for each source."""
        if self.scene is None:
            return
        if self.beside:
            self.beside.close()
        colours = {name: colour for name, colour in self._colours().items() if name in self.marks}
        window = self.beside = drawing.SideBySide(self, self.scene.image, colours)
        window.closed.connect(lambda: setattr(self, "beside", None))
        for name, colour in colours.items():
            drawing.draw_marks(window.canvases[name].pen, name, self.marks[name], colour, True)
