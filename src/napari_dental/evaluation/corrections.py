"""What correcting one point does for the other points of its contour."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tqdm import tqdm

from napari_dental.cephalogram import anatomy
from napari_dental.cephalogram.dataset import SPACING_MM, Case, load_cases
from napari_dental.cephalogram.editing import Follower, move_vertex
from napari_dental.cephalogram.following import make_follower
from napari_dental.cephalogram.tracing import Tracing
from napari_dental.evaluation.protocol import unseen
from napari_dental.geometry import Array
from napari_dental.methods import Method, run
from napari_dental.metrics import Table, bootstrap
from napari_dental.options import Options
from napari_dental.radiograph.reading import read

FOLLOWERS = ("gaussian", "dbm")
FOLLOWER_MODELS = ("cephalogram-shapes", "cephalogram-detector", "cephalogram-dbm")


def errors_after_correction(tracing: Tracing, case: Case, follower: Follower | None) -> Array:
    """For each path, put its worst vertex right; return the mean error of its other vertices."""
    errors = np.full(len(anatomy.PATHS), np.nan)
    before = np.linalg.norm(tracing.shape() - case.shape, axis=1)
    for index, (path, rows) in enumerate(anatomy.PATH_ROWS.items()):
        if path not in case.unreliable and np.isfinite(before[rows]).all():
            worst = int((before * case.reliable)[rows].argmax())
            after = move_vertex(tracing, path, worst, case.shape[rows[worst]], follower).shape()
            others = np.delete(rows, worst)
            gaps = np.linalg.norm(after - case.shape, axis=1)[others] * SPACING_MM
            errors[index] = np.average(gaps, weights=case.reliable[others])
    return errors


def evaluate(data: Path, split: str, methods: list[Method], options: Options) -> Iterator[Table]:
    """Yield, per method, the other vertices' error without following and with each follower."""
    for method in methods:
        cases = [case for case in load_cases(data, split) if not case.is_copy]
        cases = unseen(cases, method.models + FOLLOWER_MODELS, options.weights)
        table = []
        for case in tqdm(cases, method.name):
            image = read(case.path)
            tracing = Tracing.model_validate(run(method, image, options))
            followers = [None, *(make_follower(name, image, options.weights) for name in FOLLOWERS)]
            table.append([errors_after_correction(tracing, case, f) for f in followers])
        errors: Array = np.array(table).swapaxes(0, 1)
        groups = [case.group for case in cases]
        yield Table(
            f"{method.name} on {len(cases)} images: a path's other vertices, its worst corrected",
            ["following", "mean error, mm", "change, mm"],
            [
                [name, f"{np.nanmean(e):.3f}", f"{bootstrap(e - errors[0], groups):+.3f}"]
                for name, e in zip(("off", *FOLLOWERS), errors, strict=True)
            ],
        )
