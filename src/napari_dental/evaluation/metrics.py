"""Distances between curves, and intervals for any score."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import linear_sum_assignment

from napari_dental.geometry import Array, distances_to_line, resample

SAMPLES = 60
RESAMPLINGS = 2000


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


class Estimate(NamedTuple):
    """A score with its 95 % interval; formats like a number."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"


def bootstrap(
    values: ArrayLike, groups: Sequence[str], score: Callable[[NDArray[Any]], Any] = np.nanmean
) -> Estimate:
    """Score rows of ``values``, with an interval from resampling whole groups."""
    table, names = np.asarray(values, float), np.asarray(groups)
    if len(table) == 0:
        return Estimate(np.nan, np.nan, np.nan)
    members = [np.flatnonzero(names == name) for name in np.unique(names)]
    draws = np.random.default_rng(0).integers(len(members), size=(RESAMPLINGS, len(members)))
    scores = [score(table[np.concatenate([members[i] for i in draw])]) for draw in draws]
    return Estimate(float(score(table)), *np.nanpercentile(scores, [2.5, 97.5]).tolist())
