"""The AGMB paper's experiments, on the roots that the finder found."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from napari_dental.evaluation.grade_scores import PAPER_SCORES, confusion, paper_scores
from napari_dental.evaluation.root_pairs import Pair, curve_scores, graded, held_out, pair_roots
from napari_dental.geometry import Array
from napari_dental.learning.views import CPU, Pyramid
from napari_dental.learning.weights import load_model
from napari_dental.methods import Method, find_method
from napari_dental.metrics import Table, bootstrap
from napari_dental.options import Options
from napari_dental.root_canal.agmb import HEADS, GroupAttention
from napari_dental.root_canal.apical_curve import DEGREES, GRADES, fit_curve, grade_by_distance
from napari_dental.root_canal.classifier import KINDS
from napari_dental.root_canal.grader import Grader

MODELS = ("root-finder", "root-landmarks", "root-unet", *KINDS)
THRESHOLD = "fixed threshold"
ATTENTION_CHANNELS, ATTENTION_WINDOW, ATTENTION_SIDES = 16, 8, (40, 72, 104, 144)

# A label, an answer, and the three probabilities.
Answer = list[float]


def evaluate(data: Path, split: str, _: list[Method], options: Options) -> Iterator[Table]:
    """Yield the paper's Tables II, III, IV, VI and VIII, and its study of the degree."""
    gaps: dict[str, list[tuple[str, Array]]] = defaultdict(list)
    answers: dict[str, list[tuple[str, Answer]]] = defaultdict(list)
    for case, image, own in held_out(data, split, MODELS, options):
        grading, segmented = (
            graded(find_method("periapical", name), image, own) for name in ("threshold", "unet")
        )
        if grading is None or segmented is None:
            continue
        grader = Grader(Pyramid(image.pixels), grading, own.weights)
        for pair in pair_roots(case, segmented.roots):
            if (apart := pair.gaps()) is not None:
                gaps["U-Net"].append((case.group, apart))
        for pair in pair_roots(case, grading.roots):
            for name, apart in _fits(pair):
                gaps[name].append((case.group, apart))
            for name, answer in _answers(pair, grader):
                answers[name].append((case.group, answer))

    yield Table(
        "Table II and the degree: the boundary of agreed roots",
        ["", "n", "ASD, mm", "HD95, mm"],
        [[name, len(rows), *curve_scores(rows)] for name, rows in sorted(gaps.items())],
    )
    yield Table(
        f"Tables III, IV and VI: {len(answers[THRESHOLD])} agreed roots, %; "
        "confusion by label, answers in the order under, correct, over",
        ["", *PAPER_SCORES, "confusion"],
        [[name, *_scores(rows)] for name, rows in answers.items()],
    )
    yield attention_cost()


def _fits(pair: Pair) -> Iterator[tuple[str, Array]]:
    if pair.found:
        points = np.array(pair.found.landmarks), np.array(pair.found.direction)
        for degree in DEGREES:
            if (gaps := pair.gaps(fit_curve(*points, degree))) is not None:
                yield f"fitted, degree {degree}", gaps


@torch.inference_mode()
def _answers(pair: Pair, grader: Grader) -> Iterator[tuple[str, Answer]]:
    """Yield every classifier's answer, even for a root whose apex was in doubt."""
    if not (pair.found and pair.label and pair.label.agreed and pair.label.grade in GRADES):
        return
    root, label = pair.found, GRADES.index(pair.label.grade)
    ruled = GRADES.index(grade_by_distance(grader.distance(root)))
    yield THRESHOLD, [label, ruled, *root.probabilities.values()]
    for kind in KINDS.values():
        model = load_model(kind, CPU, grader.weights)
        chances = grader.classify(model, root, np.array(root.curve))
        yield kind.name.removeprefix("root-"), [label, int(chances.argmax()), *chances]


def _scores(rows: list[tuple[str, Answer]]) -> list[str]:
    groups, table = [group for group, _ in rows], np.array([answer for _, answer in rows])
    labels, given = table[:, :2].astype(int).T
    _, *others = paper_scores(labels, given, table[:, 2:])
    counts = "; ".join(" ".join(map(str, row)) for row in confusion(labels, given))
    accuracy = bootstrap(100 * (labels == given), groups)
    return [f"{accuracy:.1f}", *(f"{score:.1f}" for score in others), counts]


def attention_cost() -> Table:
    """Count the work and the attention matrices of GMHSA, and of one window over the whole map."""

    def cost(side: int, window: int) -> list[str]:
        with torch.device("meta"), FlopCounterMode(display=False) as counter:
            layer = GroupAttention(ATTENTION_CHANNELS, window)
            layer(torch.empty(1, ATTENTION_CHANNELS, side, side))
        megabytes = 4 * HEADS * side**2 * window**2 / 1e6
        return [f"{counter.get_total_flops() / 1e9:.3f}", f"{megabytes:.0f}"]

    return Table(
        f"Table VIII: attention on {ATTENTION_CHANNELS} channels, windows of {ATTENTION_WINDOW}",
        ["map", "plain, GFLOP", "its matrices, MB", "GMHSA, GFLOP", "its matrices, MB"],
        [[f"{s}x{s}", *cost(s, s), *cost(s, ATTENTION_WINDOW)] for s in ATTENTION_SIDES],
    )
