"""The Batch widget."""

from collections.abc import Callable
from pathlib import Path

from magicgui.widgets import CheckBox, ComboBox, Container, LineEdit
from napari.viewer import Viewer
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QFileDialog, QPlainTextEdit, QSizePolicy, QVBoxLayout, QWidget

from napari_dental.batch.exporting import Export
from napari_dental.batch.outputs import Outputs
from napari_dental.batch.running import Batch
from napari_dental.batch.sheet import read_sheet
from napari_dental.batch.summary import Listener, Summary
from napari_dental.formats import EXPORT_SUFFIXES
from napari_dental.methods import find_method
from napari_dental.options import Options
from napari_dental.radiograph.scale import parse_millimetres
from napari_dental.viewer.batch.review_bar import ReviewBar
from napari_dental.viewer.controls import PathField, button, column, folded, row
from napari_dental.viewer.jobs import JobBar, Progress
from napari_dental.viewer.method_choice import device_choice, method_choice

KINDS = [("Trace cephalograms", "cephalogram"), ("Grade root canals", "periapical")]
EXPORT_NAMES = {"csv": "table", "report": "reports", "svg": "SVG", "slicer": "Slicer"}
LOG_LINES = 5000


class BatchPanel(QWidget):
    """Runs a method over a folder, then reviews and exports the results."""

    _logged = Signal(str)

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self.viewer = getattr(napari_viewer, "__wrapped__", napari_viewer)
        self.kind = ComboBox(label="Job", choices=KINDS)
        self.images = PathField("Images", "A folder, with its subfolders")
        self.results = PathField("Results", "A folder")
        self.sheet = PathField("Study sheet", "Optional", "*.csv")
        self.spacing = LineEdit(label="mm per pixel", tooltip="For files that state none")
        self.exports = {form: CheckBox(text=EXPORT_NAMES[form]) for form in EXPORT_SUFFIXES}
        self.exports["csv"].value = True
        self.anonymise = CheckBox(text="Case codes instead of file names")
        self.method, self.device = method_choice(lambda: self.kind.value), device_choice()
        self.force = CheckBox(text="Force my spacing on files that state another")
        self._form = Container(
            widgets=[self.kind, self.images, self.results, self.sheet, self.spacing]
        )
        self._advanced = Container(widgets=[self.method, self.device, self.force])

        self.run_button = button(
            "Run", self.run, "Goes on from whatever is already finished", main=True
        )
        self.review_button = button("Review", self.review, "The most doubtful results first")
        self.export_button = button("Export…", self._ask_export, "The results as reviewed")
        self.jobs = JobBar()
        self.log = QPlainTextEdit(readOnly=True, maximumBlockCount=LOG_LINES)
        self.log.setPlaceholderText("Notes, failures and the summary appear here.")
        self.review_bar: ReviewBar | None = None
        parts = [
            self._form.native,
            row(*(box.native for box in self.exports.values())),
            self.anonymise.native,
            self.run_button,
            self.jobs,
            self.log,
            row(self.review_button, self.export_button),
            folded("Advanced", self._advanced.native),
        ]
        QVBoxLayout(self).addWidget(column(*parts, grow=parts.index(self.log)))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self.kind.changed.connect(lambda: self.method.reset_choices())
        self._logged.connect(self.log.appendPlainText)
        self.jobs.failed.connect(self._logged)
        self.jobs.busy_changed.connect(self._on_busy)
        self.jobs.cancel_button.clicked.connect(
            lambda: self._logged.emit("Stopped. What is finished is kept; Run goes on from there.")
        )

    def _on_busy(self, busy: bool) -> None:
        for control in (self.run_button, self.review_button, self.export_button):
            control.setEnabled(not busy)

    def _outputs(self, folder: Path) -> Outputs:
        forms = frozenset(form for form, box in self.exports.items() if box.value)
        return Outputs(folder, forms, anonymise=self.anonymise.value)

    def _start(self, outputs: Outputs, job: Callable[[Listener], Summary]) -> None:
        def work(progress: Progress) -> Summary:
            def count(done: int, total: int) -> None:
                progress(done / total, f"{done} of {total}")

            return job(Listener(count, self._logged.emit, self._logged.emit))

        def done(summary: Summary) -> None:
            self._logged.emit(str(summary))
            if outputs.anonymise:
                self._logged.emit(f"The key to the case codes is {outputs.key.path}")

        self.log.clear()
        self.jobs.start("Listing the files", work, done)

    def run(self) -> None:
        """Run the method over the images."""
        images, results, sheet = self.images.path, self.results.path, self.sheet.path
        if images is None or results is None:
            self.log.setPlainText("Choose a folder of images and a folder for the results.")
            return
        outputs, typed, force = self._outputs(results), self.spacing.value.strip(), self.force.value
        method = find_method(self.kind.value, self.method.value)
        options = Options(self.device.value)

        def job(listener: Listener) -> Summary:
            from napari_dental.learning.device import choose_device  # imports torch

            spacing = parse_millimetres(typed) if typed else None
            rows = read_sheet(sheet) if sheet else None
            choose_device(options.device)
            return Batch(method, outputs, options, spacing, force, rows, listener).run([images])

        self._start(outputs, job)

    def _results_folder(self) -> Path | None:
        if (folder := self.results.path) is None:
            self.log.setPlainText("Choose the folder of results.")
        return folder

    def _ask_export(self) -> None:
        if self._results_folder() and (name := QFileDialog.getExistingDirectory(self, "Export to")):
            self.export(Path(name))

    def export(self, folder: Path) -> None:
        """Write the ticked exports of the results into a folder."""
        outputs, images = self._outputs(folder), self.images.path
        if not outputs.exports:
            self.log.setPlainText("Tick what to export.")
        elif results := self._results_folder():
            self._start(outputs, lambda listener: Export(outputs, images, listener).run([results]))

    def review(self) -> None:
        """Step through the results, in a bar under the image."""
        if folder := self._results_folder():
            self.review_bar = ReviewBar.docked(self.viewer)
            self.review_bar.start(folder, self.images.path)
