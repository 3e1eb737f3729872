"""How far fine-tuning on 20 images takes a method toward one clinician's conventions."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from tqdm import tqdm

from napari_dental.cephalogram.anatomy import CLINICIAN_LANDMARKS, CLINICIAN_ROWS
from napari_dental.cephalogram.dataset import SPACING_MM, Case, load_cases
from napari_dental.cephalogram.tracing import Tracing
from napari_dental.comparison.importing import to_result
from napari_dental.comparison.marks import Marks
from napari_dental.evaluation.protocol import unseen
from napari_dental.geometry import Array
from napari_dental.methods import Method, run
from napari_dental.metrics import Table, bootstrap
from napari_dental.options import Options
from napari_dental.radiograph.reading import read
from napari_dental.result import SUFFIX, as_point
from napari_dental.tuning.tuner import Tuning

IMAGES = 20
JUNIOR = 0


def _errors(method: Method, cases: list[Case], options: Options) -> Array:
    """Return each landmark's displacement from the junior clinician's, in millimetres."""
    results = (run(method, read(case.path), options) for case in tqdm(cases, "tracing"))
    found = np.array([Tracing.model_validate(result).shape()[CLINICIAN_ROWS] for result in results])
    return (found - [case.readings[JUNIOR] for case in cases]) * SPACING_MM


def _offset(errors: Array) -> float:
    return float(np.linalg.norm(np.nanmean(errors, axis=0), axis=-1).mean())


def evaluate(data: Path, split: str, methods: list[Method], options: Options) -> Iterator[Table]:
    """Fine-tune the default method as a user would, and yield its offset before and after."""
    method, own = methods[0], [case for case in load_cases(data, split) if not case.is_copy]
    # Like a clinic's images, they are new to the model. They are evenly spaced, since the
    # clinician's habits drift in the course of the series.
    pool = unseen(own, method.models, options.weights)
    given = [pool[index] for index in np.linspace(0, len(pool) - 1, IMAGES).astype(int)]
    cases = [case for case in pool if case.group not in {each.group for each in given}]
    with TemporaryDirectory() as name:
        results, weights = Path(name), Path(name, "weights")
        for case in given:
            points = dict(
                zip(CLINICIAN_LANDMARKS, map(as_point, case.readings[JUNIOR]), strict=True)
            )
            result = to_result(Marks(case.path.name, points), read(case.path, SPACING_MM), "junior")
            result.replace(study={"patient": case.group}).save(
                results / f"{case.path.stem}{SUFFIX}"
            )
        started = time.monotonic()
        Tuning("adaptation", options, folder=weights).run(results)
        minutes = (time.monotonic() - started) / 60
        before, after = (
            _errors(m, cases, options) for m in (method, replace(method, weights=weights))
        )

    groups = [case.group for case in cases]
    removed = bootstrap(
        np.stack([before, after], 1),
        groups,
        lambda e: 100 - 100 * _offset(e[:, 1]) / _offset(e[:, 0]),
    )
    yield Table(
        f"Against the junior clinician on {len(cases)} other images; tuned in {minutes:.1f} min",
        ["", "before", "after"],
        [
            [
                "systematic offset, mm",
                *(f"{bootstrap(e, groups, _offset):.2f}" for e in (before, after)),
            ],
            [
                "mean error, mm",
                *(f"{bootstrap(np.linalg.norm(e, axis=-1), groups):.2f}" for e in (before, after)),
            ],
            ["offset removed, %", "", f"{removed:.0f}"],
        ],
    )
