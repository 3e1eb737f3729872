"""The table of one analysis against its norms."""

from pathlib import Path

from qtpy.QtCore import QModelIndex, QPointF, QRectF, Qt, Signal
from qtpy.QtGui import QColor, QPainter
from qtpy.QtWidgets import (
    QComboBox,
    QDoubleSpinBox,
    QFileDialog,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QVBoxLayout,
    QWidget,
)

from napari_dental.cephalogram.analyses.definitions import (
    DEFAULT_ANALYSIS,
    Analyses,
    built_in_analyses,
)
from napari_dental.cephalogram.analyses.readings import MODEL_LABELLED_NOTE, readings
from napari_dental.cephalogram.tracing import Tracing
from napari_dental.viewer.controls import TextTable, button, note, row

DEVIATION = Qt.ItemDataRole.UserRole
GAUGE_COLUMN = 3
GAUGE_RANGE = 3.0
SEXES = (None, "female", "male")


class Gauge(QStyledItemDelegate):
    """Draws a deviation as a dot on a band that spans the norm's ±."""

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex) -> None:
        """Paint the gauge, or the plain difference where the norm has no spread."""
        deviation = index.data(DEVIATION)
        if deviation is None:
            super().paint(painter, option, index)
            return
        area = QRectF(option.rect).adjusted(6, 0, -6, 0)
        middle, unit = area.center(), area.width() / (2 * GAUGE_RANGE)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.fillRect(QRectF(area.left(), middle.y() - 0.5, area.width(), 1), QColor("gray"))
        painter.fillRect(
            QRectF(middle.x() - unit, middle.y() - 4, 2 * unit, 8), QColor(128, 128, 128, 130)
        )
        size = abs(deviation)
        painter.setBrush(QColor("#00b383" if size <= 1 else "#e6b400" if size <= 2 else "#f0582d"))
        offset = max(-GAUGE_RANGE, min(GAUGE_RANGE, deviation)) * unit
        painter.drawEllipse(QPointF(middle.x() + offset, middle.y()), 4.5, 4.5)
        painter.restore()


class AnalysisTab(QWidget):
    """Chooses the analysis and the patient's age and sex, and lists the measurements."""

    view_changed = Signal()
    patient_changed = Signal(object, object)
    norms_chosen = Signal(Path)

    def __init__(self) -> None:
        super().__init__()
        self.choice = QComboBox()
        self.age = QDoubleSpinBox(specialValueText="age?", suffix=" y", decimals=1, maximum=120)
        self.age.setKeyboardTracking(False)
        self.age.setMinimumWidth(105)
        self.sex = QComboBox()
        self.sex.addItems([sex or "sex?" for sex in SEXES])
        self.table = TextTable(["", "Value", "Norm", "Deviation"])
        self.table.setItemDelegateForColumn(GAUGE_COLUMN, Gauge(self.table))
        self.population = note()
        self._names: list[str] = []
        self.set_analyses(built_in_analyses(), DEFAULT_ANALYSIS)

        norms = button("Norms…", self._ask_norms, "Load your own norms and measurements")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(2, 4, 2, 2)
        layout.addWidget(row(self.choice, self.age, self.sex, norms, grow=0))
        layout.addWidget(self.table, 1)
        layout.addWidget(self.population)
        self.choice.currentIndexChanged.connect(lambda: self.view_changed.emit())
        self.table.itemSelectionChanged.connect(self.view_changed)
        self.age.valueChanged.connect(self._on_patient)
        self.sex.currentIndexChanged.connect(self._on_patient)

    @property
    def selected(self) -> str | None:
        """The name of the selected measurement."""
        index = self.table.selected
        return None if index is None or index >= len(self._names) else self._names[index]

    def set_analyses(self, analyses: Analyses, chosen: str) -> None:
        """Offer another set of analyses."""
        self.analyses = analyses
        self.choice.blockSignals(True)
        self.choice.clear()
        self.choice.addItems(list(analyses.analyses))
        self.choice.setCurrentText(chosen)
        self.choice.blockSignals(False)

    def show_tracing(self, tracing: Tracing) -> None:
        """Fill the table."""
        title = self.choice.currentText()
        rows, analysis = readings(tracing, self.analyses)[title], self.analyses.analyses[title]
        self._names = [reading.name for reading in rows]
        self.blockSignals(True)
        self.age.setValue(tracing.age or 0)
        self.sex.setCurrentIndex(SEXES.index(tracing.sex))
        self.table.fill([reading.cells() for reading in rows])
        self.blockSignals(False)
        for index, reading in enumerate(rows):
            gauge = self.table.item(index, GAUGE_COLUMN)
            gauge.setData(DEVIATION, reading.deviation)
            gauge.setToolTip(gauge.text() and f"{gauge.text()} from the norm")
            points = ", ".join(reading.measurement.model_labelled)
            self.table.item(index, 0).setToolTip(points and f"Confirm {points} under Landmarks")
        marked = any(reading.measurement.model_labelled for reading in rows)
        self.population.setText(f"{analysis.population}. {MODEL_LABELLED_NOTE * marked}")
        self.population.setToolTip(f"Source: {analysis.source}")

    def _on_patient(self) -> None:
        self.patient_changed.emit(self.age.value() or None, SEXES[self.sex.currentIndex()])

    def _ask_norms(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Norms", "", "Analyses (*.toml)")[0]:
            self.norms_chosen.emit(Path(name))
