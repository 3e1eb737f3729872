"""The grading methods, end to end, against the model-labelled roots."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from napari_dental.evaluation.grade_scores import best_temperature, calibration_error
from napari_dental.evaluation.root_pairs import Pair, curve_scores, graded, held_out, pair_roots
from napari_dental.methods import Method
from napari_dental.metrics import Table, balanced_accuracy, bootstrap
from napari_dental.options import Options
from napari_dental.root_canal.apical_curve import APEX, GRADES, shortfall
from napari_dental.root_canal.grading import CLOSE_CALL, DISTANCE_ERROR_MM


def evaluate(data: Path, split: str, methods: list[Method], options: Options) -> Iterator[Table]:
    """Yield the tables for finding, outlining, grading and doubt. No spacing is given."""
    models = [model for method in methods for model in method.models]
    paired: dict[str, list[Pair]] = {method.name: [] for method in methods}
    refused = {}
    for case, image, own in held_out(data, split, models, options):
        for method in methods:
            grading = graded(method, image, own)
            refused[case.path] = grading is None
            paired[method.name] += pair_roots(case, grading.roots if grading else [])

    first = methods[0].name
    yield _finding_table(paired[first], len(refused), sum(refused.values()))
    yield Table(
        "Balanced accuracy, %; a missed or unknown root counts as wrong",
        ["method", "roots whose readings agreed", "all graded roots"],
        [[name, _accuracy(pairs, True), _accuracy(pairs, False)] for name, pairs in paired.items()],
    )
    yield _confusion_table(first, paired[first])
    yield _doubt_table(first, paired[first])


def _finding_table(pairs: list[Pair], images: int, refused: int) -> Table:
    def row(title: str, rows: list[tuple[Pair, float]], spec: str) -> list[object]:
        estimate = bootstrap([value for _, value in rows], [pair.case.group for pair, _ in rows])
        return [title, len(rows), f"{estimate:{spec}}"]

    tips, distances = [], []
    for pair in pairs:
        if (label := pair.label) and (found := pair.found):
            tips.append((pair, np.linalg.norm(label.tip - found.tip) * pair.case.mm_per_px))
            if label.landmarks is not None and found.grade != "unknown":
                true = shortfall(label.tip, label.landmarks[APEX], label.direction)
                distances.append((pair, abs(found.distance_px - true) * pair.case.mm_per_px))
    curves = [(pair.case.group, gaps) for pair in pairs if (gaps := pair.gaps()) is not None]
    asd, hd95 = curve_scores(curves)
    covered = [(pair, 100.0 * (error <= DISTANCE_ERROR_MM)) for pair, error in distances]
    false_finds = [pair.case.path.name[:2] for pair in pairs if pair.label is None]
    sources = sorted({"rc", "xs", *false_finds})
    return Table(
        f"Finding and outlining on {images} images, {refused} refused (model-labelled roots)",
        ["", "n", "score"],
        [
            row(
                "filled roots found, %", [(p, 100 * bool(p.found)) for p in pairs if p.label], ".1f"
            ),
            row(
                "finds that are real, %",
                [(p, 100 * bool(p.label)) for p in pairs if p.found],
                ".1f",
            ),
            *([f"false finds in {source}*", false_finds.count(source), ""] for source in sources),
            row("tip error, mm", tips, ".3f"),
            ["curve ASD, agreed roots, mm", len(curves), asd],
            ["curve HD95, agreed roots, mm", len(curves), hd95],
            row("error of the distance, mm", distances, ".3f"),
            row(f"distances within {DISTANCE_ERROR_MM} mm, %", covered, ".1f"),
        ],
    )


def _grades(pairs: list[Pair], agreed_only: bool) -> list[tuple[str, str, str]]:
    """Return the group, the label and the answer for each root whose label has a grade."""
    return [
        (pair.case.group, str(pair.label.grade), pair.found.grade if pair.found else "missed")
        for pair in pairs
        if pair.label and pair.label.grade in GRADES and (pair.label.agreed or not agreed_only)
    ]


def _accuracy(pairs: list[Pair], agreed_only: bool) -> str:
    grades = _grades(pairs, agreed_only)
    rows = [(GRADES.index(label), 100 * (label == answer)) for _, label, answer in grades]
    return f"{bootstrap(rows, [group for group, _, _ in grades], balanced_accuracy):.1f}"


def _confusion_table(name: str, pairs: list[Pair]) -> Table:
    answers, grades = (*GRADES, "unknown", "missed"), [row[1:] for row in _grades(pairs, False)]
    rows = [[label, *(grades.count((label, answer)) for answer in answers)] for label in GRADES]
    return Table(f"{name}: labels down, answers across", ["", *answers], rows)


def _doubt_table(name: str, pairs: list[Pair]) -> Table:
    """Tabulate accuracy when only the roots above some probability are answered."""
    matched = [(p.case.group, p.label.grade, p.found) for p in pairs if p.label and p.found]
    gradable = [row for row in matched if row[1] in GRADES]
    answered = [row for row in gradable if row[2].grade != "unknown"]
    groups = np.array([group for group, _, _ in answered])
    labels = np.array([GRADES.index(label) for _, label, _ in answered])
    chances = np.array([[root.probabilities[g] for g in GRADES] for _, _, root in answered])
    right = np.array([100 * (root.grade == label) for _, label, root in answered])
    rows = []
    for least in (0, CLOSE_CALL, 0.8, 0.9):
        kept = chances.max(1) >= least
        accuracy = bootstrap(right[kept], groups[kept].tolist())
        rows.append([f"{least:.0%}", f"{100 * kept.sum() / len(gradable):.1f}", f"{accuracy:.1f}"])
    return Table(
        f"{name}: doubt on {len(gradable)} found roots with a grade. Calibration error "
        f"{100 * calibration_error(labels, chances):.1f} %; the best further temperature would be "
        f"{best_temperature(labels, chances):.2f}",
        ["least probability", "answered, %", "right, %"],
        rows,
    )
