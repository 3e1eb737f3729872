"""Distances between curves, intervals for any score, and tables of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import linear_sum_assignment

from napari_dental.geometry import Array, distances_to_line, resample

SAMPLES = 60
RESAMPLINGS = 2000
RADII_MM = (2.0, 2.5, 3.0, 4.0)
MATCH_MM = 2.0
# Each metric's title; {} stands for the unit of length.
METRICS = {
    "radial_error": "radial error, {}",
    **{f"within_{radius:g}mm": f"within {radius:g} mm, %" for radius in RADII_MM},
    "apex_error": "apex error, {}",
    "asd": "ASD, {}",
    "hd95": "HD95, {}",
    "enveloped_area": "enveloped area, {}²",
    "dice": "Dice",
    "location_error": "location error",
    "same_grade": "same grade, %",
}


def surface_distances(first: Array, second: Array) -> Array:
    """Return the distances from evenly spaced points of each polyline to the other."""
    return np.concatenate(
        [distances_to_line(resample(a, SAMPLES), b) for a, b in ((first, second), (second, first))]
    )


def enveloped_area(first: Array, second: Array, lines: int = 500) -> float:
    """Return the unsigned area between two polylines with their ends joined."""
    starts = np.concatenate([first, second[::-1]])
    ends = np.roll(starts, -1, axis=0)
    low, height = starts[:, 1].min(), np.ptp(starts[:, 1])
    y = (low + (np.arange(lines) + 0.5) * height / lines)[:, None]
    rise = ends[:, 1] - starts[:, 1]
    x = starts[:, 0] + (y - starts[:, 1]) * (ends[:, 0] - starts[:, 0]) / np.where(rise, rise, 1)
    # Along each scan line, the inside runs from every odd crossing to the next.
    crossings = np.sort(np.where((starts[:, 1] < y) != (ends[:, 1] < y), x, np.nan), axis=1)
    return float(np.nansum(np.diff(crossings, axis=1)[:, ::2]) * height / lines)


def match_points(first: Array, second: Array, limit: float) -> dict[int, int]:
    """Pair as many points as possible one to one, none further apart than ``limit``."""
    gaps = np.linalg.norm(first.reshape(-1, 1, 2) - second.reshape(1, -1, 2), axis=-1)
    pairs = zip(*linear_sum_assignment(np.where(gaps <= limit, gaps, 1e9)), strict=True)
    return {int(i): int(j) for i, j in pairs if gaps[i, j] <= limit}


def balanced_accuracy(rows: Array) -> float:
    """Return the mean recall of ``[true class, was right]`` rows."""
    return float(np.mean([rows[rows[:, 0] == label, 1].mean() for label in np.unique(rows[:, 0])]))


@dataclass(frozen=True)
class Table:
    """A titled table, printed as Markdown."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]

    def __str__(self) -> str:
        cells = [[str(cell) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(len(cell) for cell in column) for column in zip(*cells, strict=True)]
        cells.insert(1, ["-" * width for width in widths])
        lines = [" | ".join(map(str.ljust, row, widths, strict=True)) for row in cells]
        return f"{self.title}\n\n" + "".join(f"| {line} |\n" for line in lines)


class Estimate(NamedTuple):
    """A score with its 95 % interval; formats like a number."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        if np.isnan(self.low):
            return "none" if np.isnan(self.value) else f"{self.value:{spec}}"
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"


def bootstrap(
    values: ArrayLike,
    groups: Sequence[str],
    score: Callable[[NDArray[Any]], Any] | None = None,
    resamplings: int = RESAMPLINGS,
) -> Estimate:
    """Score rows of ``values``, or take their mean, with an interval from resampling groups."""
    table = np.asarray(values, float)
    if len(table) == 0:
        return Estimate(np.nan, np.nan, np.nan)
    names, owners = np.unique(np.asarray(groups), return_inverse=True)
    draws = np.random.default_rng(0).integers(len(names), size=(resamplings, len(names)))
    if score is None:
        rows = table.reshape(len(table), -1)
        sums, counts = (np.bincount(owners, np.nansum(v, 1)) for v in (rows, np.isfinite(rows)))
        with np.errstate(invalid="ignore"):
            value, scores = sums.sum() / counts.sum(), sums[draws].sum(1) / counts[draws].sum(1)
    else:
        members = [np.flatnonzero(owners == owner) for owner in range(len(names))]
        value = score(table)
        scores = np.array([score(table[np.concatenate([members[i] for i in d])]) for d in draws])
    if len(names) < 2 or not np.isfinite(scores).any():
        return Estimate(float(value), np.nan, np.nan)
    return Estimate(float(value), *np.nanpercentile(scores, [2.5, 97.5]).tolist())
