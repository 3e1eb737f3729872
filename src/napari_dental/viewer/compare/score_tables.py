"""A comparison on one image, as a summary and a row per item."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
from qtpy.QtCore import Qt, Signal
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QSplitter

from napari_dental.comparison.marks import Marks
from napari_dental.comparison.scoring import Score
from napari_dental.metrics import METRICS
from napari_dental.viewer.controls import TextTable

COLUMNS = {
    "radial_error": "Error",
    "asd": "ASD",
    "hd95": "HD95",
    "enveloped_area": "Area",
    "dice": "Dice",
    "location_error": "Location",
    "difference": "Difference",
    "same_grade": "Grade",
}
UNITLESS = ("dice", "location_error")


def _cell(score: Score, metric: str) -> str:
    if metric not in score.values:
        return score.outcome if metric == "radial_error" and score.outcome != "matched" else ""
    value = score.values[metric]
    if metric == "same_grade":
        return score.values["grade"] + ("" if value else f", not {score.values['reference_grade']}")
    unit = "" if metric in UNITLESS else f" {score.unit}" + "²" * (metric == "enveloped_area")
    return f"{value:.2f}{unit}"


def _summary(scores: list[Score], marks: Marks) -> dict[str, str]:
    values: dict[str, list[float]] = {}
    for score in scores:
        for metric in filter(score.values.__contains__, METRICS):
            title = f"{score.kind} {METRICS[metric].format(score.unit)}"
            values.setdefault(title, []).append(score.values[metric] * (100 if "%" in title else 1))
    summary = {t: f"{np.mean(v):.{0 if '%' in t else 2}f}" for t, v in values.items()}
    counts = Counter(score.outcome for score in scores if score.kind != "measurement")
    summary["matched, missing, extra"] = (
        f"{counts['matched']}, {counts['missing']}, {counts['extra']}"
    )
    if marks.result and marks.result.seconds is not None:
        summary["run time, s"] = f"{marks.result.seconds:.2f}"
    if marks.result and marks.result.trained_on_image:
        summary["trained on this image"] = "yes"
    return summary


class ScoreTables(QSplitter):
    """Emits the chosen item's score."""

    chosen = Signal()

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Vertical)
        self.summary, self.items = (
            TextTable(["Mean"], None),
            TextTable(["", "", *COLUMNS.values()], None),
        )
        self.addWidget(self.summary)
        self.addWidget(self.items)
        self.scores: list[Score] = []
        self.items.itemSelectionChanged.connect(self.chosen)

    @property
    def selected(self) -> Score | None:
        """The score in the selected row."""
        return None if self.items.selected is None else self.scores[self.items.selected]

    def fill(
        self,
        scores: Mapping[str, list[Score]],
        marks: Mapping[str, Marks],
        colours: Mapping[str, str],
    ) -> None:
        """Show each source's scores, with the rows of one item together."""
        summaries = [_summary(own, marks[name]) for name, own in scores.items()]
        titles = dict.fromkeys(title for summary in summaries for title in summary)
        self.summary.setColumnCount(1 + len(scores))
        self.summary.setHorizontalHeaderLabels(["Mean", *scores])
        self.summary.fill([[t, *(summary.get(t, "") for summary in summaries)] for t in titles])

        rows = [(name, score) for name, own in scores.items() for score in own]
        order = {key: i for i, key in enumerate(dict.fromkeys((s.kind, s.item) for _, s in rows))}
        rows.sort(
            key=lambda pair: (pair[1].kind == "measurement", order[pair[1].kind, pair[1].item])
        )
        self.scores = [score for _, score in rows]
        cells = [
            [s.item + " box" * (s.kind == "structure"), "■", *(_cell(s, m) for m in COLUMNS)]
            for _, s in rows
        ]
        self.items.blockSignals(True)
        self.items.fill(cells)
        self.items.blockSignals(False)
        for index, (name, _) in enumerate(rows):
            self.items.item(index, 1).setForeground(QColor(colours[name]))
        for column in range(self.items.columnCount()):
            self.items.setColumnHidden(column, not any(row[column] for row in cells))
