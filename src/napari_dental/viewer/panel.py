"""What both widgets do alike: run a method on the chosen image, show the result, and keep edits."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ClassVar, cast

import numpy as np
from magicgui.widgets import Container, Widget
from napari.components import ViewerModel
from napari.layers import Image, Layer
from numpy.typing import ArrayLike
from qtpy.QtCore import Qt, QTimer
from qtpy.QtGui import QKeySequence, QShortcut
from qtpy.QtWidgets import QLabel, QSizePolicy, QVBoxLayout, QWidget

from napari_dental.cephalogram.analyses.definitions import Analyses
from napari_dental.cephalogram.tracing import Tracing
from napari_dental.errors import DentalError
from napari_dental.methods import Kind, find_method, methods_for, run
from napari_dental.options import Options
from napari_dental.radiograph.image import Radiograph
from napari_dental.radiograph.scale import Scale
from napari_dental.result import ZOOM_PX_MM, Status
from napari_dental.root_canal.grading import Grading
from napari_dental.viewer import images
from napari_dental.viewer.case_box import BLANKED, CaseBox, draw_blanked, read_blanked
from napari_dental.viewer.controls import button, column, confirm, folded, note, row
from napari_dental.viewer.document import SHOWN, Document, document_of, open_documents
from napari_dental.viewer.filing import Filing
from napari_dental.viewer.image_choice import ImageChoice
from napari_dental.viewer.jobs import JobBar, Progress
from napari_dental.viewer.method_choice import device_choice, method_choice
from napari_dental.viewer.overlay import Overlay
from napari_dental.viewer.recovery import RecoveryBar
from napari_dental.viewer.scale_row import ScaleRow


class Panel[R: (Tracing, Grading)](QWidget):
    """A widget for one kind of radiograph. Subclasses draw a result and read edits back."""

    KIND: ClassVar[Kind]
    VERB: ClassVar[str]
    EDITED_FIRST: ClassVar[str]
    CLOSE_UP_MM: ClassVar[float]
    analyses: Analyses | None = None

    def __init__(self, viewer: ViewerModel, body: QWidget, settings: list[Widget]) -> None:
        super().__init__()
        self.viewer = getattr(viewer, "__wrapped__", viewer)  # layers are compared by identity
        self.overlay = Overlay(self.viewer, self._on_edit)
        self.document: Document[R] | None = None
        self.files = Filing(self)
        self._shown: R | None = None

        self.images = ImageChoice(self.viewer)
        self.scale = ScaleRow(self.viewer, lambda: self.layer)
        self.run_button = button(self.VERB, self.run, main=True)
        self.jobs = JobBar()
        self.message = note()
        self.recovery = RecoveryBar()
        self.case = CaseBox()
        self.undo_button = button("Undo", lambda: self.step(-1))
        self.redo_button = button("Redo", lambda: self.step(+1))
        self.accept_button = button(
            "Accept", lambda: self.judge("accepted"), "Record that you have checked this"
        )
        self.save_button = button(
            "Save…", self.files.ask_save, "As a result, table, report, drawing or for Slicer"
        )
        self.body = body
        self.method = method_choice(lambda: self.KIND)
        self.settings = Container(widgets=[self.method, device_choice(), *settings])

        opener = button("Open…", self.files.ask_open, "A radiograph, a result or Slicer markups")
        parts = [
            row(QLabel("Image"), self.images, opener, grow=1),
            self.scale,
            self.run_button,
            self.jobs,
            self.message,
            self.recovery,
            body,
            row(self.undo_button, self.redo_button, self.accept_button, self.save_button),
            folded("Case and privacy", self.case),
            folded("Advanced", self.settings.native),
            note("For research and teaching, not for diagnosis."),
        ]
        QVBoxLayout(self).addWidget(column(*parts, grow=parts.index(body)))
        self.setMinimumWidth(410)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self._connect()
        self._on_image()

    def _connect(self) -> None:
        self.scale.chosen.connect(self.set_scale)
        self.scale.told.connect(self.tell)
        self.jobs.failed.connect(self.tell)
        self.jobs.busy_changed.connect(self._refresh_controls)
        self.images.leaving.connect(self._leave_image)
        self.images.chosen.connect(self._on_image)
        self.recovery.chosen.connect(lambda path: self.files.open_result(path, recovered=True))
        self.recovery.discarded.connect(self._offer_recovery)
        self.case.noted.connect(self._on_note)
        self.case.marking.connect(self._mark_text)
        self.case.excluded.connect(lambda: self.judge("excluded"))
        self.case.anonymise.toggled.connect(lambda: self._refresh_controls())
        self._bind(QKeySequence.StandardKey.Undo, -1)
        self._bind(QKeySequence.StandardKey.Redo, +1)

    def _bind(self, keys: QKeySequence.StandardKey, steps: int) -> None:
        shortcut = QShortcut(keys, self, context=Qt.ShortcutContext.WindowShortcut)
        shortcut.activated.connect(lambda: self.step(steps))
        # With both widgets open, the one whose layer is active answers.
        shortcut.activatedAmbiguously.connect(lambda: self._step_active(steps))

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

    @property
    def layer(self) -> Image | None:
        """The chosen image layer."""
        return self.images.layer

    @property
    def result(self) -> R | None:
        """The chosen image's current result, once it can be shown."""
        return self.document.result if self.document and self.document.tools else None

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

    def finish_typing(self) -> None:
        """Keep text that is still being typed."""
        self.case.finish_note()

    def _leave_image(self) -> None:
        self.finish_typing()
        if self.document:
            self.document.changed.disconnect(self._refresh_controls, missing_ok=True)
        self.document = None

    def _on_image(self) -> None:
        self._leave_image()
        self.tell(
            "" if self.layer else "Open a radiograph, or choose one under File > Open Sample."
        )
        if (layer := self.layer) is not None:
            with self.reporting():
                image = images.radiograph_in_view(self.viewer, layer)
                self.document = document_of(layer, image, self.KIND)
                self.document.changed.connect(self._refresh_controls)
        document = self.document
        self.overlay.hide() if document and document.result else self.overlay.clear()
        self._offer_recovery()
        if document and document.result and not document.tools:
            self.redraw()
            self._start(document, None)
        else:
            self._present()

    def _offer_recovery(self) -> None:
        in_use = {document.recovery_name for document in open_documents(self.viewer, self.KIND)}
        sha256 = self.document.image.sha256 if self.document else None
        self.recovery.offer(self.KIND, sha256, in_use)

    def _present(self) -> None:
        self.redraw()
        if self.result is not None:
            self.tell("\n".join(self.result.warnings))
            self._bring_forward()

    def _bring_forward(self) -> None:
        """Hide other radiographs and what covers this one, so no result is seen on them."""
        chosen, layers = cast(Image, self.layer), self.viewer.layers
        above = layers[layers.index(chosen) :]
        others = [
            layer
            for layer in layers
            if isinstance(layer, Image) and layer.visible and layer is not chosen
            if layer in above or images.RADIOGRAPH in layer.metadata
        ]
        for layer in others:
            layer.visible = False
        chosen.visible = True
        self.overlay.show_over(chosen)
        if others and self.result:  # it may be of quite another size than they
            size = np.array(self.result.image.shape[::-1])
            self.overlay.look_at(self.EDITED_FIRST, size / 2, size.max())
        self.overlay.activate(self.EDITED_FIRST, "select")

    def run(self) -> None:
        """Run the chosen method on the chosen image."""
        self._on_image()
        old = self.document.result if self.document else None
        if self.document and (old is None or old.status == "unreviewed" or self.may_replace()):
            self._start(self.document, self.method.value)

    def may_replace(self) -> bool:
        """Ask whether a person's work may give way."""
        return confirm(self, "Replace the result that you have reviewed? Undo brings it back.")

    def _start(self, document: Document[R], method: str | None) -> None:
        """Load what editing needs, after running a method if one is named."""
        settings, image, old = self.settings.asdict(), document.image, document.result
        del settings["method"]

        def work(progress: Progress) -> tuple[R | None, Any]:
            options = Options(**settings, progress=progress)
            new = cast(R, run(find_method(self.KIND, method), image, options)) if method else None
            maker = methods_for(self.KIND).get(method or (old.method if old else ""))
            weights = maker.weights if maker else None
            return new, self.prepare(image, replace(options, weights=weights))

        def done(outcome: tuple[R | None, Any]) -> None:
            new, document.tools = outcome
            if new and (document.result is old or self.may_replace()):  # or edited meanwhile
                document.push(new.succeeding(document.result) if document.result else new)
            if document is self.document:
                self._present()

        self.tell("")
        self.jobs.start("Loading the models", work, done)

    def close_up(self, point: ArrayLike) -> None:
        """Centre the view on a point, close enough to correct it."""
        if self.result:
            extent = self.CLOSE_UP_MM / ZOOM_PX_MM * (self.result.anatomy_zoom or 1)
            self.overlay.look_at(self.EDITED_FIRST, point, extent)

    def _on_note(self, text: str) -> None:
        if self.result:
            self.commit(self.result.replace(note=text))

    def _mark_text(self) -> None:
        if self.result:
            draw_blanked(self.overlay, self.result.blanked)
            self.overlay.activate(BLANKED, "add_rectangle")

    def set_scale(self, scale: Scale) -> None:
        """Give the image, and its result, a pixel size."""
        if self.document is None:
            return
        self.tell("")
        with self.reporting():
            if self.result is None:
                self._calibrate_layer(scale, scale.spacing_mm[0] / scale.spacing_mm[1])
            else:
                self.document.edit(self.rescaled(self.result, scale))
        self.redraw()

    def _calibrate_layer(self, scale: Scale | None, aspect: float) -> None:
        layer, document = self.layer, self.document
        if layer is None or document is None or document.image.scale == scale:
            return
        document.image = replace(document.image, scale=scale, aspect=aspect)
        if layer.ndim == 2:
            layer.metadata[images.RADIOGRAPH] = document.image
        images.calibrate(layer, scale, aspect)
        self.overlay.lie_on(layer, {SHOWN: document})
        self.viewer.reset_view()

    def commit(self, result: R, status: Status | None = None) -> None:
        """Make an edited result the current one."""
        if self.document:
            self.tell("")
            with self.reporting():
                self.document.edit(result, status)
            self.redraw()

    def judge(self, status: Status) -> None:
        """Record a person's verdict on the result."""
        self.finish_typing()
        if self.result:
            self.commit(self.result, status)

    def step(self, steps: int) -> None:
        """Undo (-1) or redo (+1)."""
        self.finish_typing()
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
        if layer is self.overlay.layers.get(BLANKED):
            if final and (boxes := read_blanked(cast(Any, layer))) != result.blanked:
                QTimer.singleShot(0, lambda: self.commit(result.replace(blanked=boxes)))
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
                self.document.edit(edited)
        QTimer.singleShot(0, self.redraw)  # napari's own handler is still using the layer

    def redraw(self) -> None:
        """Bring the layers and the controls up to date."""
        self._shown = result = self.result
        if result is not None and self.layer is not None:
            self._calibrate_layer(result.scale, result.pixel_aspect)
            self.overlay.lie_on(self.layer, {SHOWN: self.document})
            self.draw(result, final=True)
            if result.blanked or BLANKED in self.overlay.layers:
                draw_blanked(self.overlay, result.blanked)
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
        self.case.show_result(result)
        if document:  # File > Save has only the document to go by
            document.analyses, document.anonymise = self.analyses, self.case.anonymise.isChecked()
