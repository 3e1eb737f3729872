"""The Teach widget."""

from functools import partial
from pathlib import Path
from typing import Any

from magicgui.widgets import CheckBox, Container, FloatSpinBox, LineEdit
from napari.viewer import Viewer
from qtpy.QtWidgets import QComboBox, QFileDialog, QLabel, QLineEdit, QVBoxLayout, QWidget

from napari_dental.batch.review import Material, reviewed_results
from napari_dental.batch.summary import Listener
from napari_dental.cephalogram.anatomy import PATHS
from napari_dental.radiograph.reading import read
from napari_dental.samples import SAMPLES
from napari_dental.teaching.lesson import (
    LESSON_SUFFIX,
    Settings,
    sample_lesson,
    teachers_copy,
    write_lesson,
)
from napari_dental.teaching.marking import Practice, gather
from napari_dental.viewer import images
from napari_dental.viewer.controls import PathField, button, column, group, note, row
from napari_dental.viewer.document import reader_name, set_reader_name
from napari_dental.viewer.image_choice import ImageChoice
from napari_dental.viewer.jobs import JobBar
from napari_dental.viewer.teach.blanking_window import BlankingWindow
from napari_dental.viewer.teach.exercise import ExerciseWindow
from napari_dental.viewer.teach.stage_window import StageWindow

LESSONS = f"Lessons (*{LESSON_SUFFIX})"
# Each pipeline's method, and the sample that it is shown on when no image is open.
PIPELINES = {
    "Cephalogram: detectors and DBM": ("pictorial-dbm", "cephalogram"),
    "Cephalogram: networks": ("network", "cephalogram"),
    "Root canal": ("agmb", "under"),
}


class TeachPanel(QWidget):
    """Starts practice and demonstrations, makes lessons, and gathers the answers."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self.viewer = getattr(napari_viewer, "__wrapped__", napari_viewer)
        self.jobs, self.message = JobBar(), note()
        self.student = QLineEdit(reader_name(), placeholderText="your name")
        self.sample_button = button("Lesson on the samples", lambda: self.practise(None))
        self.images, self.pipeline = ImageChoice(self.viewer), QComboBox()
        self.images.setPlaceholderText("a synthetic sample")
        self.pipeline.addItems(list(PIPELINES))
        self.stages_button = button("Show", self.show_stages)
        self.results = PathField("Results", "Accepted or edited ones are used")
        self.title = LineEdit(label="Title", value="Lesson")
        usual = Settings()
        limits: dict[str, Any] = {"min": 0.1, "max": 20, "step": 0.5}
        self.point_mm = FloatSpinBox(label="Points within, mm", value=usual.point_mm, **limits)
        self.contour_mm = FloatSpinBox(
            label="Contours within, mm", value=usual.contour_mm, **limits
        )
        self.contours = CheckBox(text="Ask for contours too")
        self.exam = CheckBox(text="An exam: leave the answers out")
        self._form = Container(widgets=[self.results, self.title, self.point_mm, self.contour_mm])
        practice = [
            row(QLabel("Name"), self.student, grow=1),
            row(self.sample_button, button("Open a lesson…", self._ask_lesson)),
        ]
        teacher = [
            self._form.native,
            self.contours.native,
            self.exam.native,
            row(
                button("Make a lesson…", self._ask_new_lesson),
                button("Gather answers…", self._ask_gather),
            ),
        ]
        parts = [
            group("Practise", *practice),
            group(
                "Stage by stage",
                row(QLabel("Image"), self.images, grow=1),
                row(self.pipeline, self.stages_button, grow=0),
            ),
            group("For teachers", *teacher),
            self.jobs,
            self.message,
            QWidget(),
        ]
        QVBoxLayout(self).addWidget(column(*parts, grow=len(parts) - 1))
        self.student.textEdited.connect(set_reader_name)
        self.jobs.failed.connect(self.message.setText)
        self.jobs.busy_changed.connect(lambda busy: busy and self.message.clear())

    def _ask_lesson(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Open a lesson", "", LESSONS)[0]:
            self.practise(Path(name))

    def practise(self, path: Path | None) -> None:
        """Open a lesson, or the one on the samples, where the student left it."""
        student = self.student.text()

        self.jobs.start(
            "Opening",
            lambda _: Practice(path or sample_lesson(), student),
            partial(ExerciseWindow, self),
        )

    def show_stages(self) -> None:
        """Run a pipeline on the chosen image, and step through it."""
        title, layer = self.pipeline.currentText(), self.images.layer
        method, sample = PIPELINES[title]

        def work(_: Any) -> Any:
            from napari_dental.teaching.stages import stages_of  # imports torch

            if layer is None:
                return stages_of(method, read(SAMPLES[sample]))
            return stages_of(method, images.radiograph_in_view(self.viewer, layer))

        self.jobs.start("Running the pipeline", work, partial(StageWindow, self, title))

    def _ask_new_lesson(self) -> None:
        if self.results.path is None:
            self.message.setText("Choose a folder of reviewed results.")
        elif name := QFileDialog.getSaveFileName(
            self, "Make a lesson", f"lesson{LESSON_SUFFIX}", LESSONS
        )[0]:
            self.make_lesson(
                self.results.path, Path(name.removesuffix(LESSON_SUFFIX) + LESSON_SUFFIX)
            )

    def make_lesson(self, results: Path, path: Path) -> None:
        """Show each reviewed image for blanking, then write the lesson."""
        settings = Settings(
            title=self.title.value,
            exam=self.exam.value,
            point_mm=self.point_mm.value,
            contour_mm=self.contour_mm.value,
            contours=list(PATHS) if self.contours.value else [],
        )
        keep = (
            f" Keep {teachers_copy(path).name} to yourself; it marks the answers." * settings.exam
        )

        def write(seen: list[Material]) -> None:
            self.jobs.start(
                "Writing the lesson",
                lambda _: write_lesson(path, seen, settings),
                lambda lesson: self.message.setText(
                    f"Hand out {path.name}: {len(lesson.tasks)} tasks.{keep}"
                ),
            )

        check = partial(BlankingWindow, self, done=write)
        self.jobs.start("Reading", lambda _: reviewed_results(results, None, Listener()), check)

    def _ask_gather(self) -> None:
        lesson = QFileDialog.getOpenFileName(self, "The lesson, with its answers", "", LESSONS)[0]
        folder = lesson and QFileDialog.getExistingDirectory(self, "The students' files")
        start = str(Path(folder) / "marks.csv")
        if out := folder and QFileDialog.getSaveFileName(self, "The table", start, "*.csv")[0]:
            self.gather(Path(lesson), Path(folder), Path(out))

    def gather(self, lesson: Path, folder: Path, out: Path) -> None:
        """Mark the students' files into one table."""
        failures: list[str] = []
        self.jobs.start(
            "Marking",
            lambda _: gather(lesson, [folder], out, Listener(failure=failures.append)),
            lambda summary: self.message.setText("\n".join([str(summary), *failures[:5]])),
        )
