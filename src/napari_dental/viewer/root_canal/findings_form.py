"""What a person says about one root."""

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QComboBox, QLineEdit, QVBoxLayout, QWidget

from napari_dental.root_canal.grading import GRADE_WORDS, NAME_LENGTH, Findings, GradedRoot
from napari_dental.viewer.controls import column, row

VOIDS = {None: "Voids: not judged", False: "No voids", True: "Voids"}


class FindingsForm(QWidget):
    """The controls; the panel makes the edits."""

    overruled = Signal(object)
    entered = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.grade = QComboBox(toolTip="Overrule the selected root's grade")
        self.grade.addItem("Grade: the model's", None)
        for grade, words in GRADE_WORDS.items():
            self.grade.addItem(f"My grade: {words.lower()}", grade)
        self.voids = QComboBox()
        self.voids.addItems(VOIDS.values())
        self.texts = {
            "tooth": QLineEdit(placeholderText="tooth", maxLength=NAME_LENGTH, maximumWidth=70),
            "canal": QLineEdit(placeholderText="canal", maxLength=NAME_LENGTH, maximumWidth=70),
            "note": QLineEdit(placeholderText="note on this root"),
        }
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(column(row(self.grade, self.voids), row(*self.texts.values(), grow=2)))
        self.grade.activated.connect(lambda: self.overruled.emit(self.grade.currentData()))
        self.voids.activated.connect(lambda: self._hand_over())
        for field in self.texts.values():
            field.editingFinished.connect(self.finish)

    def finish(self) -> None:
        """Hand over text that is still being typed."""
        if any(field.isModified() for field in self.texts.values()):
            self._hand_over()

    def _hand_over(self) -> None:
        for field in self.texts.values():
            field.setModified(False)
        texts = {name: field.text().strip() for name, field in self.texts.items()}
        self.entered.emit(Findings(voids=list(VOIDS)[self.voids.currentIndex()], **texts))

    def show_root(self, root: GradedRoot | None) -> None:
        """Fill the controls."""
        findings = root.findings if root else Findings()
        self.setEnabled(root is not None)
        self.grade.setCurrentIndex(
            self.grade.findData(root.grade) if root and root.graded_by else 0
        )
        self.voids.setCurrentText(VOIDS[findings.voids])
        for name, field in self.texts.items():
            if not field.isModified():
                field.setText(getattr(findings, name))
