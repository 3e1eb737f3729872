"""The Compare widget: on one image, over folders, and blind readings to compare."""

from functools import partial
from pathlib import Path

from magicgui.widgets import CheckBox, ComboBox, Container, LineEdit
from napari.viewer import Viewer
from qtpy.QtCore import QUrl, Signal
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import (
    QFileDialog,
    QListWidget,
    QPlainTextEdit,
    QSizePolicy,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from napari_dental.batch.summary import Listener
from napari_dental.comparison import folders
from napari_dental.comparison.label_files import LabelReader
from napari_dental.comparison.names import Names
from napari_dental.methods import KIND_NAMES
from napari_dental.radiograph.scale import parse_millimetres
from napari_dental.teaching.blind import BlindReading
from napari_dental.viewer.compare.image_tab import ImageTab
from napari_dental.viewer.controls import PathField, button, column, note, row
from napari_dental.viewer.document import reader_name
from napari_dental.viewer.jobs import JobBar, Progress
from napari_dental.viewer.teach.exercise import ExerciseWindow

BLIND = (
    "Mark each image from nothing, without seeing any result. Every reader gets a folder of "
    "their own; compare those under Folders."
)


class FolderTab(QWidget):
    """Scores folders against a reference folder, into a table and a report."""

    _logged = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.reference = PathField("Reference", "Results, label files or masks")
        self.names = PathField("Name mapping", "Optional", "*.csv")
        self.spacing = LineEdit(label="mm per pixel", tooltip="Where nothing states a scale")
        self._form = Container(widgets=[self.reference, self.names, self.spacing])
        self.others = QListWidget(maximumHeight=110)
        self.jobs, self.log = JobBar(), QPlainTextEdit(readOnly=True)
        self.report: Path | None = None
        self.report_button = button("Open the report", self._open_report)
        self.report_button.setEnabled(False)
        parts = [
            self._form.native,
            self.others,
            row(
                button("Add a folder to compare…", self._ask_folder),
                button("Remove", lambda: self.others.takeItem(self.others.currentRow())),
            ),
            button(
                "Compare…", self._ask_out, "Choose where the table and the report go", main=True
            ),
            self.jobs,
            self.log,
            self.report_button,
        ]
        QVBoxLayout(self).addWidget(column(*parts, grow=5))
        self._logged.connect(self.log.appendPlainText)
        self.jobs.failed.connect(self._logged)

    def _ask_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "A folder to compare"):
            self.others.addItem(name)

    def _ask_out(self) -> None:
        if self.reference.path is None or not self.others.count():
            self.log.setPlainText("Choose a reference, and add a folder to compare with it.")
        elif name := QFileDialog.getSaveFileName(self, "The table", "comparison.csv", "*.csv")[0]:
            self.run(self.reference.path, Path(name.removesuffix(".csv") + ".csv"))

    def run(self, reference: Path, out: Path) -> None:
        """Compare the listed folders with a reference."""
        others = [Path(self.others.item(index).text()) for index in range(self.others.count())]
        names, typed = self.names.path, self.spacing.value.strip()

        def work(progress: Progress) -> tuple[Path, str]:
            from napari_dental.comparison.statistics import mean_table  # slow to import

            reader = LabelReader(Names.read(names), parse_millimetres(typed) if typed else None)
            listener = Listener(
                lambda done, total: progress(done / total, "Comparing"), failure=self._logged.emit
            )
            comparison = folders.compare(reference, others, reader, listener, out)
            progress(1.0, "Writing the report")
            means = (
                f"{name}, {metric}: {mean}; {missing} missing, {extra} extra, {lacking} no result"
                for name, metric, mean, _, missing, extra, lacking in mean_table(comparison).rows
            )
            return comparison.write(out), "\n".join(means)

        def done(outcome: tuple[Path, str]) -> None:
            self.report, means = outcome
            self.report_button.setEnabled(True)
            self._logged.emit(f"Wrote {out.name} and {self.report.name}.\n{means}")

        self.log.clear()
        self.jobs.start("Reading", work, done)

    def _open_report(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(self.report)))


class BlindTab(QWidget):
    """Starts or resumes one person's blind reading of a folder."""

    def __init__(self) -> None:
        super().__init__()
        self.reader = LineEdit(label="Reader", value=reader_name())
        self.kind = ComboBox(label="Kind", choices=list(KIND_NAMES))
        self.images = PathField("Images", "A folder, with its subfolders")
        self.out = PathField("Readings", "Gets a folder for each reader")
        self.contours = CheckBox(text="Trace the contours too")
        self._form = Container(widgets=[self.reader, self.kind, self.images, self.out])
        self.start_button = button("Start, or go on", self.start, main=True)
        self.jobs, self.message = JobBar(), note()
        parts = [
            note(BLIND),
            self._form.native,
            self.contours.native,
            self.start_button,
            self.jobs,
            self.message,
        ]
        QVBoxLayout(self).addWidget(column(*parts, QWidget(), grow=len(parts)))
        self.jobs.failed.connect(self.message.setText)

    def start(self) -> None:
        """Open the reading's window."""
        images, out = self.images.path, self.out.path
        self.message.setText("" if images and out else "Choose the images, and where readings go.")
        choices = self.reader.value, self.kind.value, self.contours.value
        show = partial(ExerciseWindow, self)
        if images and out:
            self.jobs.start(
                "Listing the images", lambda _: BlindReading(images, out, *choices), show
            )


class ComparePanel(QTabWidget):
    """The three ways to compare."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self.image = ImageTab(getattr(napari_viewer, "__wrapped__", napari_viewer))
        self.folders, self.blind = FolderTab(), BlindTab()
        self.addTab(self.image, "This image")
        self.addTab(self.folders, "Folders")
        self.addTab(self.blind, "Blind reading")
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
