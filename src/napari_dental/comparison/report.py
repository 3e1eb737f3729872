"""A comparison as one self-contained page of tables and plots."""

import base64
import io
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from napari_dental.comparison import COLOURS, statistics
from napari_dental.comparison.folders import Comparison
from napari_dental.formats.pages import templates
from napari_dental.storage import write_text

BOXED = (
    ("landmark", "radial_error"),
    ("contour", "asd"),
    ("contour", "dice"),
    ("root", "radial_error"),
    ("root", "asd"),
)
MOST_BOXES, MOST_MEASUREMENTS = 40, 12
WIDTH_INCHES = 9.0


def _text(name: str) -> str:
    """Keep matplotlib from reading a user's name as mathematics, or as hidden."""
    return " " + name.replace("$", r"\$")


def _picture(figure: Figure) -> str:
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=130)
    return base64.b64encode(buffer.getvalue()).decode()


def _by_source(comparison: Comparison, kind: str, metric: str) -> dict[str, dict[int, list]]:
    """Return, under each title, the rows of each source by its position."""
    found: dict[str, dict[int, list]] = defaultdict(dict)
    for index, side in enumerate(comparison.others):
        rows = statistics.of_source(comparison, side.name)
        for title, scored in statistics.series(rows, kind, metric).items():
            found[f"{kind} {title}"][index] = scored
    return found


def _box_plots(comparison: Comparison) -> Iterator[tuple[str, Figure]]:
    for kind, metric in BOXED:
        for title, sources in _by_source(comparison, kind, metric).items():
            figure = Figure((WIDTH_INCHES, 3.6), layout="constrained")
            axes, step = figure.subplots(), 0.8 / len(comparison.others)
            values: dict[int, dict[str, list[float]]] = {
                index: defaultdict(list) for index in sources
            }
            for index, rows in sources.items():
                for row in rows:
                    values[index][
                        "all roots" if kind == "root" else row["item"].split(" (")[0]
                    ].append(row[metric])
            items = list(dict.fromkeys(item for own in values.values() for item in own))[
                :MOST_BOXES
            ]
            for index, own in values.items():
                axes.boxplot(
                    [own[item] for item in items],
                    positions=np.arange(len(items)) - 0.4 + step * (index + 0.5),
                    widths=0.85 * step,
                    patch_artist=True,
                    boxprops={"facecolor": COLOURS[index % len(COLOURS)]},
                    medianprops={"color": "black"},
                    flierprops={"markersize": 2},
                    label=_text(comparison.others[index].name),
                )
            axes.set_xticks(range(len(items)), map(_text, items), rotation=45, ha="right")
            axes.set_ylabel(title)
            axes.legend()
            yield f"Box plots of {title}", figure


def _success_curves(comparison: Comparison) -> Iterator[tuple[str, Figure]]:
    for kind in ("landmark", "root"):
        for title, sources in _by_source(comparison, kind, "radial_error").items():
            figure = Figure((WIDTH_INCHES, 3.2), layout="constrained")
            axes = figure.subplots()
            for index, rows in sources.items():
                errors = np.sort([row["radial_error"] for row in rows])
                shares = 100 * np.arange(len(errors) + 1) / len(errors)
                name, colour = comparison.others[index].name, COLOURS[index % len(COLOURS)]
                axes.step([0, *errors], shares, where="post", color=colour, label=_text(name))
            everything = [row["radial_error"] for rows in sources.values() for row in rows]
            reach = max(1.2 * np.percentile(everything, 97), 1)
            axes.set(xlabel=title, ylabel="% within it", xlim=(0, reach), ylim=(0, 101))
            axes.grid(alpha=0.3)
            axes.legend()
            yield f"Success rate by {title}", figure


def _bland_altman(comparison: Comparison) -> Iterator[tuple[str, Figure]]:
    for index, side in enumerate(comparison.others):
        rows = statistics.of_source(comparison, side.name)
        if measured := list(statistics.measurement_pairs(rows))[:MOST_MEASUREMENTS]:
            lines = -(-len(measured) // 4)
            figure = Figure((WIDTH_INCHES, 1.9 * lines + 0.4), layout="constrained")
            for place, (title, pairs, _) in enumerate(measured, start=1):
                axes, gaps = figure.add_subplot(lines, 4, place), pairs[:, 1] - pairs[:, 0]
                axes.scatter(pairs.mean(1), gaps, 8, COLOURS[index % len(COLOURS)])
                axes.axhline(gaps.mean(), color="black", linewidth=0.8)
                for limit in statistics.limits_of_agreement(gaps):
                    axes.axhline(limit, color="black", linewidth=0.8, linestyle="--")
                axes.set_title(title, fontsize=9)
            figure.supxlabel("mean of the two", fontsize=10)
            figure.supylabel("difference from the reference", fontsize=10)
            yield f"Bland-Altman plots of {side.name}", figure


def write_report(path: Path, comparison: Comparison) -> None:
    """Write the counts, means, tests, agreement tables and plots."""
    tables = [
        f(comparison)
        for f in (statistics.image_table, statistics.mean_table, statistics.paired_table)
    ]
    details = [
        table(side.name, statistics.of_source(comparison, side.name))
        for table in (statistics.confusion_table, statistics.agreement_table)
        for side in comparison.others
    ]
    plots = (
        plot for kind in (_box_plots, _success_curves, _bland_altman) for plot in kind(comparison)
    )
    page = (
        templates()
        .get_template("comparison.html")
        .render(
            comparison=comparison,
            tables=tables,
            details=details,
            plots=[(title, _picture(figure)) for title, figure in plots],
        )
    )
    write_text(path, page)
