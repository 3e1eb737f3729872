"""The list of landmarks, with how far each can be trusted."""

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_dental.cephalogram import anatomy
from napari_dental.cephalogram.tracing import Tracing
from napari_dental.viewer.controls import TextTable, button, note, row

NAMES = list(anatomy.LANDMARKS)


def _describe(tracing: Tracing, name: str) -> list[str]:
    mark = tracing.landmarks.get(name)
    if mark is None:
        return [name, "", tracing.missing.get(name, "missing")]
    if mark.placed:
        return [name, "", "placed or confirmed by a person"]
    spread = ""
    if mark.sigma_px and tracing.spacing_mm:
        spread = f"± {mark.sigma_px * tracing.spacing_mm[1]:.1f} mm"
    elif mark.sigma_px:
        spread = f"± {mark.sigma_px:.0f} px"
    states = ["doubtful"] * mark.doubtful
    states += ["model-labelled"] * (name in anatomy.MODEL_LABELLED_LANDMARKS)
    return [name, spread, ", ".join(states)]


class LandmarkTab(QWidget):
    """Lists the landmarks; the chosen one can be confirmed, placed afresh or withdrawn."""

    view_changed = Signal()
    confirmed = Signal(str)
    withdrawn = Signal(str)
    placing = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.table = TextTable(["Point", "SD", "State"], stretch=2)
        self.definition = note()
        self.confirm = button("Confirm", lambda: self.confirmed.emit(self.selected))
        self.place = button("Place", self.placing.emit, "Then click where it belongs")
        self.withdraw = button("Not locatable", lambda: self.withdrawn.emit(self.selected))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(2, 4, 2, 2)
        layout.addWidget(self.table, 1)
        layout.addWidget(self.definition)
        layout.addWidget(row(self.confirm, self.place, self.withdraw))
        layout.addWidget(note(anatomy.CONVENTIONS))
        self.table.itemSelectionChanged.connect(self.view_changed)

    @property
    def selected(self) -> str | None:
        """The chosen landmark."""
        return None if self.table.selected is None else NAMES[self.table.selected]

    def show_tracing(self, tracing: Tracing) -> None:
        """Fill the list."""
        self.table.fill([_describe(tracing, name) for name in NAMES])
        name = self.selected
        self.definition.setText(f"{name} is {anatomy.LANDMARKS[name]}." if name else "")
        self.definition.setVisible(name is not None)
        self.place.setEnabled(name is not None)
        self.confirm.setEnabled(name in tracing.landmarks)
        self.withdraw.setEnabled(name in tracing.landmarks)
