"""The grading methods, end to end, against the model-labelled roots."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from napari_dental.errors import WrongImageError
from napari_dental.evaluation.metrics import (
    MATCH_MM,
    Table,
    balanced_accuracy,
    bootstrap,
    match_points,
    surface_distances,
)
from napari_dental.evaluation.protocol import unseen
from napari_dental.methods import Method, run
from napari_dental.options import Options
from napari_dental.radiograph.reading import read
from napari_dental.root_canal.apical_curve import GRADES
from napari_dental.root_canal.dataset import Case, LabelledRoot, load_cases
from napari_dental.root_canal.grading import GradedRoot, Grading


@dataclass(frozen=True)
class Pair:
    """A labelled root and its find; either may be absent."""

    case: Case
    label: LabelledRoot | None
    found: GradedRoot | None


def pair_roots(case: Case, roots: list[GradedRoot]) -> list[Pair]:
    """Match finds to labels one to one, by their tips."""
    tips = np.array([label.tip for label in case.roots]), np.array([root.tip for root in roots])
    matches = match_points(*tips, MATCH_MM / case.mm_per_px)
    pairs = [
        Pair(case, label, roots[matches[index]] if index in matches else None)
        for index, label in enumerate(case.roots)
    ]
    return pairs + [Pair(case, None, r) for i, r in enumerate(roots) if i not in matches.values()]


def evaluate(data: Path, split: str, methods: list[Method], options: Options) -> Iterator[Table]:
    """Yield the tables for finding, outlining and grading. No spacing is given."""
    models = [model for method in methods for model in method.models]
    cases = unseen(load_cases(data, split), models, options.weights)
    paired: dict[str, list[Pair]] = {method.name: [] for method in methods}
    refused = set()
    for case in tqdm(cases, "grading"):
        image = read(case.path)
        for method in methods:
            try:
                roots = Grading.model_validate(run(method, image, options)).roots
            except WrongImageError:
                roots = []
                refused.add(case.path.name)
            paired[method.name] += pair_roots(case, roots)

    # Every method shares the finder and the landmarks.
    yield _finding_table(paired[methods[0].name], len(cases), len(refused))
    yield Table(
        "Balanced accuracy, %; a missed or unknown root counts as wrong",
        ["method", "roots whose readings agreed", "all graded roots"],
        [[name, _accuracy(pairs, True), _accuracy(pairs, False)] for name, pairs in paired.items()],
    )
    yield _confusion_table(methods[0].name, paired[methods[0].name])


def _finding_table(pairs: list[Pair], images: int, refused: int) -> Table:
    def row(title: str, rows: list[tuple[Pair, float]], spec: str) -> list[object]:
        estimate = bootstrap([value for _, value in rows], [pair.case.group for pair, _ in rows])
        return [title, len(rows), f"{estimate:{spec}}"]

    tips, curves = [], []
    for pair in pairs:
        if pair.label and pair.found:
            tips.append(
                (pair, np.linalg.norm(pair.label.tip - pair.found.tip) * pair.case.mm_per_px)
            )
            if pair.label.agreed and pair.label.landmarks is not None:
                gaps = surface_distances(pair.label.landmarks, np.array(pair.found.curve))
                curves.append((pair, gaps * pair.case.mm_per_px))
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
            row("curve ASD, agreed roots, mm", [(p, gaps.mean()) for p, gaps in curves], ".3f"),
            row(
                "curve HD95, agreed roots, mm",
                [(p, np.percentile(g, 95)) for p, g in curves],
                ".3f",
            ),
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
