"""The window in which a student, or a blind reader, marks one thing after another."""

from pathlib import Path

import numpy as np
from qtpy.QtWidgets import QComboBox, QFileDialog, QWidget

from napari_dental.comparison import COLOURS
from napari_dental.errors import DentalError
from napari_dental.geometry import within
from napari_dental.radiograph.image import Radiograph
from napari_dental.result import ZOOM_PX_MM, Point, as_point
from napari_dental.root_canal.apical_curve import GRADES, Grade
from napari_dental.teaching.lesson import rough_px_mm
from napari_dental.teaching.marking import ANSWERS_SUFFIX, Practice
from napari_dental.teaching.tasks import Answer, Session, Task, resume_at
from napari_dental.viewer.canvas import Canvas, CanvasWindow
from napari_dental.viewer.controls import button, column, confirm, note, row
from napari_dental.viewer.jobs import JobBar
from napari_dental.viewer.teach.filling_slider import FillingSlider

YOURS, RIGHT, HINT = COLOURS[0], COLOURS[1], COLOURS[4]


class ExerciseWindow(CanvasWindow):
    """Asks for a session's tasks; the session decides what is shown in return."""

    def __init__(self, parent: QWidget, session: Session) -> None:
        self.session, self.canvas, self.jobs = session, Canvas(), JobBar()
        self.index, self.points = 0, list[Point]()
        self.image: Radiograph | None = None
        self._case: int | None = None
        self.choice, self.prompt, self.remark = QComboBox(), note(), note()
        self.choice.addItems([f"Image {task.case + 1}: {task.name}" for task in session.tasks])
        self.prompt.setStyleSheet("font-size: 19pt; font-weight: bold")
        self.grades = {g: button(g.title(), lambda g=g: self.finish(g)) for g in GRADES}  # type: ignore[misc]
        self.done_button = button("Done", self.finish)
        self.undo_button = button("Undo point", self._undo_point)
        self.skip_button = button("Skip", self.skip)
        self.next_button = button("Next", lambda: self.go_to(self.index + 1))
        self.slider = FillingSlider(self.canvas)
        own_work = row(button("Hand in…", self._hand_in), button("Start again", self._restart))
        parts = [
            self.choice,
            self.prompt,
            row(*self.grades.values(), self.done_button),
            self.remark,
            self.slider,
            QWidget(),
            self.jobs,
            row(self.undo_button, self.skip_button),
            row(button("Back", lambda: self.go_to(self.index - 1)), self.next_button),
            own_work,
        ]
        super().__init__(parent, session.title, [self.canvas, column(*parts, grow=5)])
        own_work.setVisible(isinstance(session, Practice))
        self.jobs.failed.connect(self.remark.setText)
        self.choice.activated.connect(self.go_to)
        self.canvas.clicked.connect(self.add_point)
        self.go_to(resume_at(session))

    @property
    def task(self) -> Task:
        """The present task."""
        return self.session.tasks[self.index]

    @property
    def _open(self) -> bool:
        """Whether the task can be answered: its image is shown, and its reference is not."""
        return self.image is not None and self.session.reference(self.index) is None

    def go_to(self, index: int) -> None:
        """Show a task, with any answer already given."""
        if not 0 <= index < len(self.session.tasks):
            return
        self.index, self.points = index, []
        self.choice.setCurrentIndex(index)
        case, self._case = self._case, self.task.case

        def show(image: Radiograph) -> None:
            self.image = image
            self.canvas.show_picture(image.pixels, image.aspect)
            self.canvas.fit()
            self._refresh()

        if self.slider.put_away() or case != self._case or self.image is None:
            self.image, case = None, self.task.case
            self.canvas.show_picture(np.zeros((2, 2)))
            self.jobs.start("Reading", lambda _: self.session.image(case), show)
        self._refresh()

    def add_point(self, point: Point) -> None:
        """Take a click on the image."""
        if self.image and self._open and within(point, self.image.shape):
            earlier = [] if self.task.kind == "root" and len(self.points) == 2 else self.points
            self.points = [*earlier, as_point(point)]
            self.finish() if self.task.kind == "landmark" else self._refresh()

    def _undo_point(self) -> None:
        self.points = self.points[:-1]
        self._refresh()

    def finish(self, grade: Grade | None = None) -> None:
        """Record the points clicked; with nothing to be shown in return, go on."""
        try:
            self.session.record(self.index, Answer(points=self.points, grade=grade))
        except (DentalError, OSError) as error:
            self.remark.setText(f"Not saved: {error}")
            return
        self.points = []
        self._refresh()
        if self._open:
            self.go_to(self.index + 1)

    def skip(self) -> None:
        """Give no answer. Among roots that nothing points out, that ends the image."""
        task, self.points = self.task, []
        self.finish()
        if task.kind == "root" and task.hint is None:
            later = (i for i, other in enumerate(self.session.tasks) if other.case > task.case)
            self.go_to(next(later, len(self.session.tasks) - 1))

    def _refresh(self) -> None:
        task, session, pen = self.task, self.session, self.canvas.pen
        right = session.reference(self.index) if self.image else None
        given = Answer(points=self.points) if self.points else session.answers.get(self.index)
        for name, answer, colour, side in (
            ("yours", given, YOURS, "left"),
            ("reference", right, RIGHT, "right"),
        ):
            points = answer.points if answer and self.image else []
            is_line = task.kind == "contour" and len(points) > 1
            pen.lines(f"{name} line", [answer.curve(task)] if answer and is_line else [], colour)
            labels = {"root": ["tip", "apex"], "landmark": [name]}.get(task.kind, [name])
            pen.dots(
                name, list(zip(labels + [""] * len(points), points, strict=False)), colour, side
            )
        done = [
            (t, session.answers.get(i)) for i, t in enumerate(session.tasks) if t.case == task.case
        ]
        marks = [
            (t.name, a.points[0])
            for t, a in done
            if a and a.points and t.kind == "root" and t != task
        ]
        pen.dots(
            "hint",
            [*marks, *[("this filling", task.hint)] * bool(task.hint)] * bool(self.image),
            HINT,
        )

        self.prompt.setText(task.prompt)
        last = self.index + 1 == len(session.tasks)
        ending = "\nThat was the last task." * (last and self.index in session.answers)
        self.remark.setText(session.remark(self.index) + ending)
        for grade in self.grades.values():
            grade.setVisible(task.kind == "root" and self._open)
            grade.setEnabled(len(self.points) == 2)
        self.done_button.setVisible(task.kind == "contour" and self._open)
        self.done_button.setEnabled(len(self.points) > 1 + task.closed)
        self.undo_button.setEnabled(bool(self.points))
        self.skip_button.setEnabled(self._open)
        self.next_button.setEnabled(not last)
        if self.image and right and task.hint and isinstance(session, Practice):
            px_mm = rough_px_mm(session.lesson.cases[task.case]) or ZOOM_PX_MM
            self.slider.offer(self.image, px_mm, np.array([task.hint, *right.points]))

    def _hand_in(self) -> None:
        assert isinstance(self.session, Practice)
        start, types = self.session.student + ANSWERS_SUFFIX, f"Answers (*{ANSWERS_SUFFIX})"
        if name := QFileDialog.getSaveFileName(self, "Hand in", str(Path.home() / start), types)[0]:
            path, session = (
                Path(name if name.endswith(".json") else name + ANSWERS_SUFFIX),
                self.session,
            )
            message = f"Saved {path.name}; give it to your teacher."
            self.jobs.start(
                "Saving", lambda _: session.hand_in(path), lambda _: self.remark.setText(message)
            )

    def _restart(self) -> None:
        assert isinstance(self.session, Practice)
        if confirm(self, "Forget your answers to this lesson?"):
            self.session.restart()
            self.go_to(0)
