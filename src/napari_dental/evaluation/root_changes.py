"""Whether a root keeps its grade when the radiograph is turned, mirrored, resized or stretched."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image

from napari_dental.evaluation.picture_changes import Changed, mirrored, resized, turned
from napari_dental.evaluation.root_pairs import graded, held_out, pair_roots
from napari_dental.geometry import transform
from napari_dental.methods import Method
from napari_dental.metrics import MATCH_MM, Table, bootstrap, match_points
from napari_dental.options import Options
from napari_dental.radiograph.image import Radiograph

CHANGES: dict[str, Callable[[Image.Image, Generator], Changed]] = {
    "turned by any angle": lambda picture, rng: turned(rng.uniform(0, 360), picture),
    "mirrored": mirrored,
    "resized 0.5x": partial(resized, 0.5),
    "resized 3x": partial(resized, 3),
    "a third wider": partial(resized, [4 / 3, 1]),
    "a third taller": partial(resized, [1, 4 / 3]),
}


def evaluate(data: Path, split: str, methods: list[Method], options: Options) -> Iterator[Table]:
    """Yield, per method, how many of the real roots that it found keep their grade."""
    for method in methods:
        groups: list[str] = []
        outcomes: dict[str, list[tuple[bool, bool]]] = {name: [] for name in CHANGES}
        for index, (case, image, own) in enumerate(held_out(data, split, method.models, options)):
            if not case.roots or (grading := graded(method, image, own)) is None:
                continue
            before = [p.found for p in pair_roots(case, grading.roots) if p.found and p.label]
            groups += [case.group] * len(before)
            for name, change in CHANGES.items():
                picture, matrix = change(
                    Image.fromarray(image.pixels), np.random.default_rng(index)
                )
                again = graded(
                    method, Radiograph.from_array(np.asarray(picture), sha256="simulated"), own
                )
                after = again.roots if again else []
                tips = np.reshape([root.tip for root in after], (-1, 2))
                matches = match_points(
                    np.array([root.tip for root in before]),
                    transform(np.linalg.inv(matrix), tips),
                    MATCH_MM / case.mm_per_px,
                )
                outcomes[name] += [
                    (i in matches, i in matches and after[matches[i]].grade == root.grade)
                    for i, root in enumerate(before)
                ]
        columns = {name: 100.0 * np.reshape(rows, (-1, 2)).T for name, rows in outcomes.items()}
        yield Table(
            f"{method.name} on {len(groups)} real roots; one not found again has changed its grade",
            ["change", "found again, %", "same grade, %"],
            [
                [name, f"{found.mean():.1f}", f"{bootstrap(same, groups):.1f}"]
                for name, (found, same) in columns.items()
            ],
        )
