"""Summaries of a comparison's rows. Intervals and tests take the patient as the unit."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy.stats import wilcoxon

from napari_dental.comparison.folders import Comparison, Row
from napari_dental.geometry import Array
from napari_dental.metrics import METRICS, Table, bootstrap
from napari_dental.root_canal.apical_curve import GRADES

KINDS = ("landmark", "contour", "structure", "root")
TESTED = ("radial_error", "asd", "dice", "same_grade")
ANSWERS = (*GRADES, "unknown", "missed")


def patient(row: Row) -> str:
    """Return a row's patient; without a study sheet, each image is one."""
    return row["patient"] or f"image {row['number']}"


def series(rows: list[Row], kind: str, metric: str) -> dict[str, list[Row]]:
    """Return the rows that have a metric, under its title: millimetres and pixels never mix."""
    titled = defaultdict(list)
    for row in rows:
        if row["kind"] == kind and metric in row:
            titled[METRICS[metric].format(row["unit"])].append(row)
    return titled


def of_source(comparison: Comparison, source: str) -> list[Row]:
    """Return the rows of one of the folders compared."""
    return [row for row in comparison.rows if row["source"] == source]


def icc(pairs: Array) -> float:
    """Return ICC(2,1) of Shrout and Fleiss: absolute agreement of single readings."""
    count, readers = pairs.shape
    centred = pairs - pairs.mean()
    between, by_reader = centred.mean(1, keepdims=True), centred.mean(0, keepdims=True)
    if count < 2:
        return np.nan
    subjects = readers * (between**2).sum() / (count - 1)
    judges = count * (by_reader**2).sum() / (readers - 1)
    error = ((centred - between - by_reader) ** 2).sum() / ((count - 1) * (readers - 1))
    total = subjects + (readers - 1) * error + readers * (judges - error) / count
    return float((subjects - error) / total) if total else np.nan


def kappa(pairs: Array) -> float:
    """Return Cohen's kappa of two columns of class numbers."""
    shares = [
        np.bincount(side.astype(int), minlength=len(ANSWERS)) / len(pairs) for side in pairs.T
    ]
    chance, agreed = shares[0] @ shares[1], np.mean(pairs[:, 0] == pairs[:, 1])
    return float((agreed - chance) / (1 - chance)) if chance < 1 else np.nan


def image_table(comparison: Comparison) -> Table:
    """Count what was compared, and what was not."""
    rows = []
    for side in comparison.others:
        images = [row for row in of_source(comparison, side.name) if row["kind"] == "image"]
        counts = Counter(row["outcome"] for row in images)
        seconds = [row["seconds"] for row in images if row.get("seconds") is not None]
        rows.append(
            [
                side.name,
                *(counts[outcome] for outcome in ("matched", "missing", "extra", "excluded")),
                len(side.failed),
                sum(row.get("trained_on_image", 0) for row in images),
                f"{np.median(seconds):.2f}" if seconds else "",
            ]
        )
    header = ["", "compared", "no result", "no reference", "excluded", "unreadable"]
    title = f"Images, against {comparison.reference.name}"
    return Table(title, [*header, "seen in training", "median seconds"], rows)


def mean_table(comparison: Comparison) -> Table:
    """Give each metric's mean, beside the counts of what it leaves out."""
    table = []
    for side in comparison.others:
        rows = of_source(comparison, side.name)
        counts = Counter((row["kind"], row["outcome"]) for row in rows)
        for kind, metric in ((kind, metric) for kind in KINDS for metric in METRICS):
            for title, scored in series(rows, kind, metric).items():
                factor, spec = (100, ".1f") if title.endswith("%") else (1, ".3f")
                mean = bootstrap([factor * row[metric] for row in scored], [*map(patient, scored)])
                left_out = (
                    counts[kind, "missing"],
                    counts[kind, "extra"],
                    counts["image", "missing"],
                )
                table.append(
                    [side.name, f"{kind} {title}", f"{mean:{spec}}", len(scored), *left_out]
                )
    header = ["", "metric", "mean (95 % interval)", "n", "missing", "extra", "images lacking"]
    return Table("Means", header, table)


def paired_table(comparison: Comparison) -> Table:
    """Test each two sources on the items that both have, by Wilcoxon's signed ranks."""
    table = []
    for first, second in combinations([side.name for side in comparison.others], 2):
        for kind, metric in ((kind, metric) for kind in KINDS for metric in TESTED):
            theirs = series(of_source(comparison, second), kind, metric)
            for title, rows in series(of_source(comparison, first), kind, metric).items():
                other = {(row["number"], row["item"]): row[metric] for row in theirs[title]}
                gaps = defaultdict(list)
                for row in rows:
                    if (key := (row["number"], row["item"])) in other:
                        gaps[patient(row)].append(
                            (row[metric] - other[key]) * (100 if title.endswith("%") else 1)
                        )
                if len(means := [np.mean(values) for values in gaps.values()]) > 1:
                    chance = wilcoxon(means).pvalue if any(means) else 1.0
                    estimate = f"{bootstrap(means, list(gaps)):+.3f}"
                    table.append(
                        [
                            f"{first} minus {second}",
                            f"{kind} {title}",
                            estimate,
                            len(means),
                            f"{chance:.2g}",
                        ]
                    )
    header = ["", "metric", "difference (95 % interval)", "patients", "p, unadjusted"]
    return Table("Paired differences", header, table)


def measurement_pairs(rows: list[Row]) -> Iterator[tuple[str, Array, list[str]]]:
    """Yield each measurement's title, its ``[reference, other]`` values, and their patients."""
    titled = defaultdict(list)
    for row in rows:
        if "difference" in row:
            titled[f"{row['item']}, {row['unit']}"].append(row)
    for title, own in titled.items():
        yield (
            title,
            np.array([[r["reference_value"], r["value"]] for r in own]),
            [*map(patient, own)],
        )


def agreement_table(source: str, rows: list[Row]) -> Table:
    """Give each measurement's bias, limits of agreement and ICC."""
    table = []
    for title, pairs, patients in measurement_pairs(rows):
        gaps = pairs[:, 1] - pairs[:, 0]
        low, high = limits_of_agreement(gaps)
        agreement = f"{bootstrap(pairs, patients, icc, resamplings=400):.2f}"
        table.append(
            [
                title,
                len(gaps),
                f"{bootstrap(gaps, patients):+.2f}",
                f"{low:+.2f} to {high:+.2f}",
                agreement,
            ]
        )
    return Table(
        f"{source}: measurements", ["", "n", "bias", "limits of agreement", "ICC(2,1)"], table
    )


def limits_of_agreement(gaps: Array) -> tuple[float, float]:
    """Return Bland and Altman's 95 % limits."""
    spread = 1.96 * gaps.std(ddof=1) if len(gaps) > 1 else np.nan
    return gaps.mean() - spread, gaps.mean() + spread


def confusion_table(source: str, rows: list[Row]) -> Table:
    """Count the grades, with kappa in the title; a missed root is a grade of its own."""
    graded = [row for row in rows if "same_grade" in row]
    pairs = [(row["reference_grade"], row["grade"]) for row in graded]
    numbers = [[ANSWERS.index(grade) for grade in pair] for pair in pairs]
    agreement = bootstrap(numbers, [*map(patient, graded)], kappa)
    counts = [[own, *(pairs.count((own, answer)) for answer in ANSWERS)] for own in GRADES]
    title = f"{source}: grades across, the reference's down; kappa {agreement:.2f}"
    return Table(title, ["", *ANSWERS], counts if graded else [])
