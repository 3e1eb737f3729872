"""The Cephalogram widget."""

from pathlib import Path
from typing import Any

from magicgui.widgets import SpinBox
from napari.layers import Layer, Points
from napari.viewer import Viewer
from qtpy.QtWidgets import QComboBox, QTabWidget

from napari_dental.cephalogram import editing
from napari_dental.cephalogram.analyses.definitions import built_in_analyses, load_analyses
from napari_dental.cephalogram.analyses.measuring import construction_lines
from napari_dental.cephalogram.analyses.superimposition import Superimposition, superimpose
from napari_dental.cephalogram.tracing import Tracing
from napari_dental.geometry import transform
from napari_dental.options import Options
from napari_dental.radiograph.image import Radiograph
from napari_dental.viewer.cephalogram import layers
from napari_dental.viewer.cephalogram.analysis_tab import AnalysisTab
from napari_dental.viewer.cephalogram.change_tab import ChangeTab
from napari_dental.viewer.cephalogram.landmark_tab import LandmarkTab
from napari_dental.viewer.controls import button, column, row
from napari_dental.viewer.document import Document, open_documents
from napari_dental.viewer.panel import Panel

FOLLOWERS = {"Follow: shape model": "gaussian", "Follow: DBM": "dbm", "Do not follow": None}
LATER, LATER_COLOUR = "later visit", "#ff5577"


class CephalogramPanel(Panel[Tracing]):
    """Traces a lateral cephalogram, and measures it while a person corrects it."""

    KIND = "cephalogram"
    VERB = "Trace"
    EDITED_FIRST = layers.LANDMARKS
    CLOSE_UP_MM = 70.0

    def __init__(self, napari_viewer: Viewer) -> None:
        self.analysis = AnalysisTab()
        self.landmarks = LandmarkTab()
        self.change = ChangeTab(self._other_documents)
        self.tabs = QTabWidget()
        self.tabs.addTab(self.analysis, "Analysis")
        self.tabs.addTab(self.landmarks, "Landmarks")
        self.tabs.addTab(self.change, "Change")
        self.following = QComboBox(toolTip="How a contour follows the point that you drag")
        self.following.addItems(list(FOLLOWERS))
        modes = row(
            button("Edit points", lambda: self.overlay.activate(layers.LANDMARKS, "select")),
            button("Edit contours", lambda: self.overlay.activate(layers.CONTOURS, "direct")),
            self.following,
        )
        rounds = SpinBox(name="rounds", label="search rounds", value=Options.rounds, min=1, max=100)
        candidates = SpinBox(name="candidates", value=Options.candidates, min=1, max=64)
        rounds.tooltip = "The most rounds of the pictorial model's search"
        candidates.tooltip = "How many places the DBM sketches for each structure in a round"
        super().__init__(napari_viewer, column(modes, self.tabs, grow=1), [rounds, candidates])

        self.analysis.view_changed.connect(self._refresh_view)
        self.analysis.patient_changed.connect(self._on_patient)
        self.analysis.norms_chosen.connect(self.load_norms)
        self.landmarks.view_changed.connect(self._refresh_view)
        self.landmarks.confirmed.connect(lambda name: self._edit(editing.confirm_landmark, name))
        self.landmarks.withdrawn.connect(lambda name: self._edit(editing.mark_not_locatable, name))
        self.landmarks.placing.connect(lambda: self.overlay.activate(layers.LANDMARKS, "add"))
        self.change.requested.connect(self._superimpose)

    def prepare(self, image: Radiograph, options: Options) -> Any:
        """Load the followers."""
        from napari_dental.cephalogram.following import make_follower  # imports torch

        return {name: make_follower(name, image) for name in FOLLOWERS.values() if name}

    def draw(self, result: Tracing, final: bool) -> None:
        """Show the tracing in the layers and the tables."""
        if final:
            layers.draw_boxes(self.overlay, result)
        layers.draw_curves(self.overlay, result)
        self._show_measurements(result)
        if final:
            layers.draw_handles(self.overlay, result)
            self.landmarks.show_tracing(result)
            self.change.reset()
            if LATER in self.overlay.layers:
                self.overlay.lines(LATER, [], LATER_COLOUR, 1)

    def blank(self) -> None:
        """Empty the tables."""
        for tab in (self.analysis, self.landmarks, self.change):
            tab.table.fill([])

    def _show_measurements(self, tracing: Tracing) -> None:
        self.analysis.show_tracing(tracing)
        lines = []
        if name := self.analysis.selected:
            definitions = self.analysis.analyses.measurements
            lines = construction_lines(name, definitions, tracing.sites(), tracing.to_square)
        layers.draw_guides(self.overlay, tracing, lines, self.landmarks.selected)

    def _refresh_view(self) -> None:
        if self.result:
            self._show_measurements(self.result)
            self.landmarks.show_tracing(self.result)

    def read_edit(self, layer: Layer, result: Tracing, final: bool) -> Tracing:
        """Read a change to the landmarks or the contours."""
        tools = self.document.tools if self.document else {}
        follower = tools.get(FOLLOWERS[self.following.currentText()])
        if isinstance(layer, Points):
            return layers.read_landmarks(layer, result, follower, final, self.landmarks.selected)
        return layers.read_contours(layer, result, follower, final)

    def _edit(self, change: Any, name: str) -> None:
        if self.result:
            self.commit(change(self.result, name))

    def _on_patient(self, age: float | None, sex: str | None) -> None:
        if self.result:
            self.commit(self.result.replace(age=age, sex=sex))

    def load_norms(self, path: Path) -> None:
        """Add a user's analyses, and show the first that is new or changed."""
        with self.reporting():
            self.analyses = load_analyses(path)
            built_in = built_in_analyses().analyses
            own = [name for name, a in self.analyses.analyses.items() if a != built_in.get(name)]
            self.analysis.set_analyses(self.analyses, [*own, self.analysis.choice.currentText()][0])
            self.tell(f"Loaded {path.name}.")
            self.redraw()

    def _other_documents(self) -> list[Document[Tracing]]:
        documents = open_documents(self.viewer, self.KIND)
        return [other for other in documents if other.result and other is not self.document]

    def _superimpose(self, other: Document[Tracing], on_cranial_base: bool) -> None:
        document, earlier, later = self.document, self.result, other.result
        if document is None or earlier is None or later is None:
            return
        images = (document.image, other.image) if on_cranial_base else None
        analyses = self.analysis.analyses

        def show(laid: Superimposition) -> None:
            if self.result is earlier:
                curves = [transform(laid.matrix, later.curve(path)) for path in later.paths]
                self.overlay.lines(LATER, curves, LATER_COLOUR, 4 * (earlier.anatomy_zoom or 1))
                self.change.show_changes(laid, analyses, self.analysis.choice.currentText())

        self.tell("")
        self.jobs.start(
            "Superimposing", lambda _: superimpose(earlier, later, images, analyses), show
        )
