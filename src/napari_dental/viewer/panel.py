"""What both widgets do alike: choose an image, run a method, keep the edits, and save."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Generic, cast

from magicgui.widgets import ComboBox, Container, Widget
from napari.components import ViewerModel
from napari.layers import Image, Layer
from qtpy.QtCore import Qt, QTimer
from qtpy.QtGui import QKeySequence, QShortcut
from qtpy.QtWidgets import (
    QComboBox,
    QFileDialog,
    QLabel,
    QMessageBox,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)
from superqt import QCollapsible

from napari_dental.cephalogram.analyses.definitions import Analyses
from napari_dental.errors import DentalError
from napari_dental.formats.dental_json import load
from napari_dental.formats.exports import EXPORT_SUFFIXES, export
from napari_dental.methods import Kind, find_method, methods_for, run
from napari_dental.options import Options
from napari_dental.radiograph.image import Radiograph
from napari_dental.radiograph.reading import read
from napari_dental.radiograph.scale import Scale
from napari_dental.result import SUFFIX
from napari_dental.viewer import images
from napari_dental.viewer.controls import button, column, note, row
from napari_dental.viewer.document import Document, R
from napari_dental.viewer.jobs import JobBar, Progress
from napari_dental.viewer.overlay import Overlay
from napari_dental.viewer.scale_row import ScaleRow

DOCUMENTS = "dental results"
SAVE_TYPES = {
    f"Result, to open again (*{SUFFIX})": SUFFIX,
    "Table (*.csv)": EXPORT_SUFFIXES["csv"],
    "Report (*.html)": EXPORT_SUFFIXES["report"],
    "3D Slicer markups and image (*.mrk.json)": EXPORT_SUFFIXES["slicer"],
}


class Panel(QWidget, Generic[R]):
    """A widget for one kind of radiograph. Subclasses draw a result and read edits back."""

    KIND: ClassVar[Kind]
    VERB: ClassVar[str]
    EDITED_FIRST: ClassVar[str]
    analyses: Analyses | None = None

    def __init__(self, viewer: ViewerModel, body: QWidget, settings: list[Widget]) -> None:
        super().__init__()
        self.viewer = getattr(viewer, "__wrapped__", viewer)  # layers are compared by identity
        self.overlay = Overlay(self.viewer, self._on_edit)
        self.document: Document[R] | None = None
        self.folder = Path.home()
        self._shown: R | None = None

        self.images = QComboBox()
        self.images.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.images.currentIndexChanged.connect(self._on_image)
        self.scale = ScaleRow(self.viewer, lambda: self.layer)
        self.run_button = button(self.VERB, self.run)
        self.run_button.setStyleSheet("font-weight: bold; padding: 7px")
        self.jobs = JobBar()
        self.message = note()
        self.restore_button = button("Restore this image's unsaved edits", self.restore)
        self.undo_button = button("Undo", lambda: self.step(-1))
        self.redo_button = button("Redo", lambda: self.step(+1))
        self.accept_button = button("Accept", self.accept, "Record that you have checked this")
        self.save_button = button(
            "Save…", self._ask_save, "As a result, table, report or for Slicer"
        )
        self.body = body
        methods = methods_for(self.KIND)
        self.method = ComboBox(name="method", choices=list(methods))
        self.method.tooltip = "\n".join(f"{m.name}: {m.description}" for m in methods.values())
        device = ComboBox(name="device", choices=["auto", "cpu", "cuda", "mps"])
        self.settings = Container(widgets=[self.method, device, *settings])
        advanced = QCollapsible("Advanced")
        advanced.layout().setContentsMargins(0, 0, 0, 0)
        advanced.addWidget(self.settings.native)

        opener = button("Open…", self._ask_open, "A radiograph, or a result saved for this one")
        parts = [
            row(QLabel("Image"), self.images, opener, grow=1),
            self.scale,
            self.run_button,
            self.jobs,
            self.message,
            self.restore_button,
            body,
            row(self.undo_button, self.redo_button, self.accept_button, self.save_button),
            advanced,
            note("For research and teaching, not for diagnosis."),
        ]
        QVBoxLayout(self).addWidget(column(*parts, grow=parts.index(body)))
        self.setMinimumWidth(410)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self._connect()
        self._list_images()

    def _connect(self) -> None:
        self.scale.chosen.connect(self.set_scale)
        self.scale.told.connect(self.tell)
        self.jobs.failed.connect(self.tell)
        self.jobs.busy_changed.connect(self._refresh_controls)
        self.viewer.layers.events.inserted.connect(self._list_images)
        self.viewer.layers.events.removed.connect(self._list_images)
        self.viewer.dims.events.point.connect(self._on_plane)
        for keys, steps in (
            (QKeySequence.StandardKey.Undo, -1),
            (QKeySequence.StandardKey.Redo, +1),
        ):
            shortcut = QShortcut(keys, self, context=Qt.ShortcutContext.WindowShortcut)
            shortcut.activated.connect(lambda steps=steps: self.step(steps))
            # With both widgets open, the one whose layer is active answers.
            shortcut.activatedAmbiguously.connect(lambda steps=steps: self._step_active(steps))

    def prepare(self, image: Radiograph, options: Options) -> Any:
        """Return what editing needs. Runs off the GUI thread."""
        raise NotImplementedError

    def draw(self, result: R, final: bool) -> None:
        """Show a result; unless ``final``, leave alone the layers that are being dragged."""
        raise NotImplementedError

    def blank(self) -> None:
        """Empty the tables, for an image that has no result."""
        raise NotImplementedError

    def read_edit(self, layer: Layer, result: R, final: bool) -> R:
        """Return the result with the change that a person made in a layer, or itself if none."""
        raise NotImplementedError

    def rescaled(self, result: R, scale: Scale) -> R:
        """Return the result at another scale."""
        return result.with_scale(scale)

    def carried_over(self, old: R, new: R) -> R:
        """Return a new run's result with whatever should outlive the old one."""
        return new

    @property
    def layer(self) -> Image | None:
        """The chosen image layer."""
        return self.images.currentData()

    @property
    def result(self) -> R | None:
        """The chosen image's current result."""
        return self.document.result if self.document else None

    def tell(self, text: str) -> None:
        """Show a message above the result."""
        self.message.setText(text)
        self.message.setVisible(bool(text))

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Show a user's mistake as a message."""
        try:
            yield
        except (DentalError, OSError) as error:
            self.tell(str(error))

    def _list_images(self, event: Any = None) -> None:
        if event is not None and not isinstance(event.value, Image):
            return
        layers = [layer for layer in self.viewer.layers if isinstance(layer, Image)]
        chosen = event.value if event is not None and event.type == "inserted" else self.layer
        self.images.blockSignals(True)
        self.images.clear()
        for layer in layers:
            self.images.addItem(layer.name, layer)
        self.images.setCurrentIndex(layers.index(chosen) if chosen in layers else len(layers) - 1)
        self.images.blockSignals(False)
        self.document = None
        # Not at once: napari is still in the middle of changing its list.
        QTimer.singleShot(0, self._on_image) if event is not None else self._on_image()

    def _on_plane(self) -> None:
        if self.layer is not None and self.layer.ndim > 2:
            self._on_image()

    def _on_image(self) -> None:
        self.document = None
        self.tell(
            "" if self.layer else "Open a radiograph, or choose one under File > Open Sample."
        )
        if (layer := self.layer) is not None:
            with self.reporting():
                image = images.radiograph_of(layer, images.slice_in_view(self.viewer, layer))
                # Kept with the layer, so that the edits outlive this widget.
                documents = layer.metadata.setdefault(DOCUMENTS, {})
                key = (self.KIND, image.sha256)
                self.document = documents[key] = documents.get(key) or Document(image, self.KIND)
                self.document.image = image
        self.overlay.clear()
        self.redraw()
        if self.result is not None:
            self._bring_forward()

    def _bring_forward(self) -> None:
        """Hide the images that cover the chosen one, so no result is seen on another's picture."""
        index = self.viewer.layers.index(self.layer)
        for position, layer in enumerate(self.viewer.layers):
            if isinstance(layer, Image) and position >= index:
                layer.visible = position == index
        self.overlay.activate(self.EDITED_FIRST, "select")

    def run(self) -> None:
        """Run the chosen method on the chosen image."""
        self._on_image()
        if self.document is None:
            return
        if self.document.unsaved and not self.confirm("Replace your edits? Undo brings them back."):
            return
        settings, old = self.settings.asdict(), self.result
        method = find_method(self.KIND, settings.pop("method"))

        def compute(image: Radiograph, options: Options) -> R:
            new = cast(R, run(method, image, options))
            return self.carried_over(old, new) if old else new

        self._start(compute, Options(**settings))

    def _start(
        self, compute: Callable[[Radiograph, Options], R], options: Options, saved: bool = False
    ) -> None:
        document = self.document
        if document is None:
            return

        def work(progress: Progress) -> tuple[R, Any]:
            live = replace(options, progress=progress)
            return compute(document.image, live), self.prepare(document.image, live)

        def done(outcome: tuple[R, Any]) -> None:
            result, document.tools = outcome
            with self.reporting():
                document.push(result)
            document.saved = result if saved else document.saved
            if document is self.document:
                self.tell("\n".join(result.warnings))
                self.redraw()
                self._bring_forward()

        self.tell("")
        self.jobs.start("Loading the models", work, done)

    def confirm(self, question: str) -> bool:
        """Ask a yes-or-no question."""
        return QMessageBox.question(self, self.VERB, question) == QMessageBox.StandardButton.Yes

    def _ask_open(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Open", str(self.folder))[0]:
            self.open(Path(name))

    def open(self, path: Path) -> None:
        """Open a radiograph, or a saved result of the chosen one."""
        self.folder = path.parent

        def add(image: Radiograph) -> None:
            pixels, settings, _ = images.layer_data(image)
            self.viewer.add_image(pixels, **settings)
            self.viewer.reset_view()

        if path.suffix.lower() == ".json":
            self._load(path, saved=True)
        else:
            self.jobs.start("Reading", lambda _: read(path), add)

    def restore(self) -> None:
        """Bring back the edits that were never saved."""
        if self.document:
            self._load(self.document.recovery_file, saved=False)

    def _load(self, path: Path, saved: bool) -> None:
        with self.reporting():
            result = load(path)
            if result.kind != self.KIND:
                raise DentalError(f"{path.name} is of a {result.kind}; use the other widget.")
            if self.document is None or result.image.sha256 != self.document.image.sha256:
                raise DentalError(
                    f"{path.name} belongs to {result.image.name}. Open that image first; "
                    "if it is open, it has changed since."
                )
            self._start(
                lambda *_: cast(R, result), Options(self.settings.asdict()["device"]), saved
            )

    def _ask_save(self) -> None:
        if self.result:
            start = str(self.folder / Path(self.result.image.name).stem) + SUFFIX
            name, chosen = QFileDialog.getSaveFileName(self, "Save", start, ";;".join(SAVE_TYPES))
            if name:
                stem = next(
                    (name[: -len(s)] for s in SAVE_TYPES.values() if name.endswith(s)), name
                )
                typed = name.endswith(tuple(EXPORT_SUFFIXES.values()))
                path = Path(name if typed else stem + SAVE_TYPES.get(chosen, SUFFIX))
                if path == Path(name) or not path.exists() or self.confirm(f"Replace {path.name}?"):
                    self.save(path)

    def save(self, path: Path) -> None:
        """Write the result, in the form that the file's suffix names."""
        document, result = self.document, self.result
        if document is None or result is None:
            return
        self.folder = path.parent
        if path.name.endswith(SUFFIX):
            with self.reporting():
                document.save(path)
                self.tell(f"Saved {path.name}.")
            self._refresh_controls()
        else:
            self.jobs.start(
                "Exporting",
                lambda _: export(path, result, document.image, self.analyses),
                lambda _: self.tell(f"Saved {path.name}."),
            )

    def set_scale(self, scale: Scale) -> None:
        """Give the image, and its result, a pixel size."""
        if self.document is None:
            return
        self.tell("")
        with self.reporting():
            if self.result is None:
                self._calibrate_layer(scale, scale.spacing_mm[0] / scale.spacing_mm[1])
            else:
                self.document.push(self.rescaled(self.result, scale))
        self.redraw()

    def _calibrate_layer(self, scale: Scale | None, aspect: float) -> None:
        layer, document = self.layer, self.document
        if layer is None or document is None or document.image.scale == scale:
            return
        document.image = replace(document.image, scale=scale, aspect=aspect)
        if layer.ndim == 2:
            layer.metadata[images.RADIOGRAPH] = document.image
        for name, value in images.calibration(scale, aspect).items():
            setattr(layer, name, (*getattr(layer, name)[:-2], *value))
        self.overlay.lie_on(layer)
        self.viewer.reset_view()

    def commit(self, result: R) -> None:
        """Make an edited result the current one."""
        if self.document:
            self.tell("")
            with self.reporting():
                self.document.push(result)
            self.redraw()

    def accept(self) -> None:
        """Mark the result as checked by a person."""
        if self.result:
            self.commit(self.result.replace(status="accepted"))

    def step(self, steps: int) -> None:
        """Undo (-1) or redo (+1)."""
        if self.document:
            with self.reporting():
                self.document.step(steps)
            self.redraw()

    def _step_active(self, steps: int) -> None:
        for panel in self.window().findChildren(Panel):
            if self.viewer.layers.selection.active in panel.overlay.layers.values():
                panel.step(steps)

    def _on_edit(self, layer: Layer, final: bool) -> None:
        result = self._shown
        if result is None or self.document is None:
            return
        if not final:
            if (preview := self.read_edit(layer, result, False)) is not result:
                self.draw(preview, final=False)
            return
        # Nothing more is read from the layers until they show the new state.
        self._shown = None
        self.tell("")
        with self.reporting():
            if (edited := self.read_edit(layer, result, True)) is not result:
                self.document.push(edited)
        QTimer.singleShot(0, self.redraw)  # napari's own handler is still using the layer

    def redraw(self) -> None:
        """Bring the layers and the controls up to date."""
        self._shown = result = self.result
        if result is not None and self.layer is not None:
            self._calibrate_layer(result.scale, result.pixel_aspect)
            self.overlay.lie_on(self.layer)
            self.draw(result, final=True)
        else:
            self.blank()
        image = self.document.image if self.document else None
        self.scale.show_scale(image.scale if image else None, image.aspect if image else 1.0)
        self._refresh_controls()

    def _refresh_controls(self) -> None:
        document, result, idle = self.document, self.result, not self.jobs.busy
        self.run_button.setEnabled(document is not None and idle)
        self.scale.setEnabled(document is not None and idle)
        self.body.setEnabled(result is not None)
        self.undo_button.setEnabled(document is not None and document.can_step(-1))
        self.redo_button.setEnabled(document is not None and document.can_step(+1))
        self.accept_button.setEnabled(result is not None and result.status != "accepted")
        self.accept_button.setText(
            "Accepted" if result and result.status == "accepted" else "Accept"
        )
        self.save_button.setEnabled(result is not None and idle)
        self.save_button.setText("Save… *" if document and document.unsaved else "Save…")
        self.restore_button.setVisible(
            document is not None
            and all(state.status == "unreviewed" for state in document.states)
            and document.recovery_file.exists()
        )
