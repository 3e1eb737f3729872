"""Landmarks, contours and boxes of the tracing methods against the labels."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from tqdm import tqdm

from napari_dental.cephalogram import anatomy
from napari_dental.cephalogram.dataset import SPACING_MM, Case, head_frame, load_cases, mean_shape
from napari_dental.cephalogram.sketcher.method import mean_shape_at
from napari_dental.cephalogram.sketcher.rules import apply_rules
from napari_dental.cephalogram.tracing import REGION_95, Tracing
from napari_dental.errors import WrongImageError
from napari_dental.evaluation import tracing_scores as scores
from napari_dental.evaluation.isbi_classes import isbi_class, isbi_values
from napari_dental.evaluation.protocol import unseen
from napari_dental.geometry import Array, transform
from napari_dental.methods import Method, run
from napari_dental.metrics import RADII_MM, Table, bootstrap
from napari_dental.options import Options
from napari_dental.radiograph.reading import read

PAPER_STRUCTURES = 10
PAPER_LANDMARKS = ("S", "Or", "N", "Ba", "Co", "PNS", "UL", "LL", "Me", "Go")
CLINICIANS = len(anatomy.CLINICIAN_LANDMARKS)


@dataclass(frozen=True)
class Scores:
    """A method's errors, with one row per image."""

    landmarks: Array
    distances: Array
    areas: Array
    locations: Array
    same_classes: Array


def _classes(shape: Array) -> Array:
    values = isbi_values(shape[anatomy.CLINICIAN_ROWS], SPACING_MM)
    return np.array([isbi_class(name, value) for name, value in values.items()])


def _score(
    shapes: dict[Case, Array], centres: dict[Case, Array], cases: list[Case], template: Array
) -> Scores:
    """Score every case; all the points of one that was refused count as missing."""
    pairs, answered = (
        [(shape, case) for case, shape in shapes.items()],
        [c in shapes for c in cases],
    )

    def rows(values: ArrayLike, refused: float = np.nan) -> Array:
        table = np.full((len(cases), *np.shape(values)[1:]), refused)
        table[answered] = values
        return table

    paths = np.array([[scores.path_errors(*pair, p) for p in anatomy.PATHS] for pair in pairs])
    return Scores(
        rows([scores.landmark_errors(*pair) for pair in pairs]),
        rows(paths[..., 0]),
        rows(scores.structure_areas(paths[..., 1])),
        rows([scores.location_errors(centres[case], case, template) for case in shapes]),
        rows([_classes(shape) == _classes(case.shape) for shape, case in pairs], refused=0.0),
    )


def _mean_shape_in_boxes(tracing: Tracing, case: Case, template: Array) -> Array:
    """Centre the mean contours in a tracing's boxes, at the size and tilt of its landmarks."""
    frame = head_frame(
        template, np.where(np.isfinite(tracing.shape()), tracing.shape(), case.shape)
    )
    centres = transform(np.linalg.inv(frame), scores.box_centres(tracing))
    return transform(frame, apply_rules(mean_shape_at(template, centres), template))


def evaluate(data: Path, split: str, methods: list[Method], options: Options) -> Iterator[Table]:
    """Yield the landmark, contour, location and uncertainty tables."""
    models = [model for method in methods for model in method.models]
    cases = unseen(load_cases(data, split), models, options.weights)
    template = mean_shape(load_cases(data, "train"))
    traced: dict[str, dict[Case, Tracing]] = {method.name: {} for method in methods}
    for case in tqdm(cases, "tracing"):
        image = read(case.path, SPACING_MM)
        for method in methods:
            with suppress(WrongImageError):
                traced[method.name][case] = Tracing.model_validate(run(method, image, options))

    results = {}
    for name, tracings in traced.items():
        centres = {case: scores.box_centres(tracing) for case, tracing in tracings.items()}
        shapes = {case: tracing.shape() for case, tracing in tracings.items()}
        results[name] = _score(shapes, centres, cases, template)
        if name == "pictorial-dbm":
            shapes = {case: _mean_shape_in_boxes(t, case, template) for case, t in tracings.items()}
            results["mean shape in the DBM's boxes"] = _score(shapes, centres, cases, template)

    own = np.array([not case.is_copy for case in cases])
    groups = np.array([case.group for case in cases])
    yield _landmark_table(results, groups, np.ones_like(own), f"all {len(cases)} images")
    if not own.all():
        yield _landmark_table(results, groups, own, f"the {own.sum()} images that are not copies")
    yield from _contour_tables(results, groups, own)
    if tracings := traced.get("network", {}):
        errors = results["network"].landmarks[[case in tracings for case in cases]]
        yield from _uncertainty_tables(list(tracings.values()), list(tracings), errors)


def _landmark_table(results: dict[str, Scores], groups: Array, kept: Array, what: str) -> Table:
    rows = []
    for name, result in results.items():
        errors, names = result.landmarks[kept, :CLINICIANS], groups[kept].tolist()
        rows.append(
            [
                name,
                f"{bootstrap(errors, names):.3f}",
                f"{bootstrap(100 * (errors <= RADII_MM[0]), names):.1f}",
                *(f"{100 * (errors <= radius).mean():.1f}" for radius in RADII_MM[1:]),
                np.isnan(errors).sum(),
                f"{bootstrap(100 * result.same_classes[kept], names):.1f}",
            ]
        )
    header = ["method", "mean error, mm", *(f"% in {r:g} mm" for r in RADII_MM), "missing"]
    return Table(f"19 landmarks, {what}", [*header, "% same ISBI class"], rows)


def _contour_tables(results: dict[str, Scores], groups: Array, own: Array) -> Iterator[Table]:
    names = groups[own].tolist()

    def by_column(table: Array) -> float:
        return np.ma.masked_invalid(table).mean(0).mean()

    yield Table(
        "Contours and boxes (agreement with model-labelled contours)",
        ["method", "distance, mm", "enveloped area, mm2", "location error"],
        [
            [
                name,
                f"{bootstrap(r.distances[own], names):.3f}",
                f"{bootstrap(r.areas[own, :PAPER_STRUCTURES], names, by_column):.1f}",
                f"{bootstrap(r.locations[own, :PAPER_STRUCTURES], names, by_column):.3f}",
            ]
            for name, r in results.items()
        ],
    )
    marks = [list(anatomy.LANDMARKS).index(name) for name in PAPER_LANDMARKS]
    for title, items, columns, spec in (
        ("Table 1, enveloped area, mm2", anatomy.STRUCTURES, lambda r: r.areas, ".1f"),
        ("Table 1, landmark error, mm", PAPER_LANDMARKS, lambda r: r.landmarks[:, marks], ".2f"),
        ("Location error", anatomy.STRUCTURES, lambda r: r.locations, ".3f"),
    ):
        means = np.array([np.nanmean(columns(result)[own], axis=0) for result in results.values()])
        rows = [
            [item, *(f"{m:{spec}}" for m in row)] for item, row in zip(items, means.T, strict=True)
        ]
        yield Table(title, ["", *results], rows)


def _uncertainty_tables(
    tracings: list[Tracing], cases: list[Case], errors: Array
) -> Iterator[Table]:
    squared = np.array([scores.squared_mahalanobis(*p) for p in zip(tracings, cases, strict=True)])
    inside = np.where(np.isnan(squared), np.nan, 100.0 * (squared <= REGION_95))
    doubtful = np.array(
        [
            [name in t.landmarks and t.landmarks[name].doubtful for name in anatomy.LANDMARKS]
            for t in tracings
        ]
    )
    groups = [case.group for case in cases]
    yield Table(
        "network: error and uncertainty",
        ["landmark", "mean error, mm", "% inside the 95 % region", "% doubtful"],
        [
            [name, f"{np.nanmean(e):.2f}", f"{np.nanmean(i):.1f}", f"{100 * d.mean():.0f}"]
            for name, e, i, d in zip(anatomy.LANDMARKS, errors.T, inside.T, doubtful.T, strict=True)
        ]
        + [
            [
                title,
                f"{np.nanmean(errors[:, part]):.2f}",
                f"{bootstrap(inside[:, part], groups):.1f}",
                f"{100 * doubtful[:, part].mean():.0f}",
            ]
            for title, part in (("the 19", np.s_[:CLINICIANS]), ("the 9", np.s_[CLINICIANS:]))
        ]
        + [["doubtful ones", f"{np.nanmean(errors[doubtful]):.2f}", "", ""]],
    )
