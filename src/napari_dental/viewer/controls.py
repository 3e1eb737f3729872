"""Small pieces that give every widget the same look."""

from collections.abc import Callable, Sequence
from pathlib import Path

from magicgui.types import FileDialogMode
from magicgui.widgets import FileEdit
from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QAbstractItemView,
    QGroupBox,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QMessageBox,
    QPushButton,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)
from superqt import QCollapsible


def note(text: str = "") -> QLabel:
    """Return a wrapping label in which a file's name can never be read as markup."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    return label


def button(
    text: str, action: Callable[[], object], tip: str = "", main: bool = False
) -> QPushButton:
    """Return a button that calls ``action`` without arguments; a ``main`` one stands out."""
    made = QPushButton(text)
    made.setToolTip(tip)
    made.setStyleSheet("font-weight: bold; padding: 7px" if main else "")
    made.clicked.connect(lambda: action())
    return made


def confirm(parent: QWidget, question: str) -> bool:
    """Ask a yes-or-no question, in plain text."""
    answers = QMessageBox.StandardButton
    box = QMessageBox(
        QMessageBox.Icon.Question, "napari-dental", question, answers.Yes | answers.No, parent
    )
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDefaultButton(answers.No)
    return box.exec() == answers.Yes


def folded(title: str, content: QWidget) -> QCollapsible:
    """Return a section that opens on a click."""
    section = QCollapsible(title)
    section.layout().setContentsMargins(0, 0, 0, 0)
    section.addWidget(content)
    return section


def group(title: str, *widgets: QWidget) -> QGroupBox:
    """Return a titled frame round some widgets."""
    frame = QGroupBox(title)
    QVBoxLayout(frame).addWidget(column(*widgets))
    return frame


def _box(
    layout: QHBoxLayout | QVBoxLayout, widgets: Sequence[QWidget], grow: int | None
) -> QWidget:
    box = QWidget()
    box.setLayout(layout)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for index, widget in enumerate(widgets):
        layout.addWidget(widget, int(index == grow))
    return box


def row(*widgets: QWidget, grow: int | None = None) -> QWidget:
    """Put widgets side by side; the one at position ``grow`` takes the spare room."""
    return _box(QHBoxLayout(), widgets, grow)


def column(*widgets: QWidget, grow: int | None = None) -> QWidget:
    """Stack widgets; the one at position ``grow`` takes the spare room."""
    return _box(QVBoxLayout(), widgets, grow)


class PathField(FileEdit):
    """A folder, or with a ``pattern`` a file, that may be left empty."""

    def __init__(self, label: str, hint: str = "", pattern: str | None = None) -> None:
        mode = FileDialogMode.EXISTING_FILE if pattern else FileDialogMode.EXISTING_DIRECTORY
        super().__init__(mode=mode, filter=pattern, label=label)
        self.choose_btn.text = "Choose…"
        self.line_edit.native.setPlaceholderText(hint)

    @property
    def path(self) -> Path | None:
        """What is chosen or typed."""
        text = self.line_edit.value.strip()
        return Path(text).expanduser() if text else None


class TextTable(QTableWidget):
    """A read-only table whose rows are selected whole."""

    def __init__(self, header: Sequence[str], stretch: int | None = 0) -> None:
        super().__init__(0, len(header))
        self.setHorizontalHeaderLabels(header)
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setMinimumHeight(120)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(1)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        if stretch is not None:
            self.horizontalHeader().setSectionResizeMode(stretch, QHeaderView.ResizeMode.Stretch)

    def fill(self, rows: Sequence[Sequence[str]]) -> None:
        """Show new text, keeping the selection."""
        self.setRowCount(len(rows))
        for index, cells in enumerate(rows):
            for position, text in enumerate(cells):
                if self.item(index, position) is None:
                    self.setItem(index, position, QTableWidgetItem())
                self.item(index, position).setText(text)

    @property
    def selected(self) -> int | None:
        """The selected row."""
        rows = self.selectionModel().selectedRows()
        return rows[0].row() if rows else None
