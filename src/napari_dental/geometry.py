"""Plane geometry on ``(n, 2)`` arrays of ``[x, y]`` points and 3x3 affine matrices."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


def affine(
    *, scale: ArrayLike = 1.0, degrees: float = 0.0, shift: ArrayLike = 0.0, mirror: bool = False
) -> Array:
    """Return the matrix that mirrors x, scales, turns (clockwise on screen), then shifts."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    factors = np.asarray(scale, float) * [-1.0 if mirror else 1.0, 1.0]
    matrix = np.eye(3)
    matrix[:2, :2] = np.array([[cos, -sin], [sin, cos]]) * factors
    matrix[:2, 2] = shift
    return matrix


def centred(shape: tuple[int, ...], step: ArrayLike = 1.0) -> Array:
    """Map the pixels of a ``(rows, columns)`` grid to offsets from its centre, ``step`` apart."""
    return affine(scale=step) @ affine(shift=(1 - np.array(shape[::-1])) / 2)


def transform(matrix: Array, points: ArrayLike) -> Array:
    """Apply an affine matrix to points."""
    return np.asarray(points, float) @ matrix[:2, :2].T + matrix[:2, 2]


def magnification(matrix: Array) -> float:
    """Return the mean factor by which a matrix scales lengths."""
    return float(np.sqrt(abs(np.linalg.det(matrix[:2, :2]))))


def fit_similarity(
    source: Array, target: Array, weights: Array | None = None, *, rigid: bool = False
) -> Array:
    """Fit the rotation, shift and (unless ``rigid``) scale that take source to target.

    Unlike scikit-image's estimator, this one weighs the points.
    """
    start, end = source @ [1, 1j], target @ [1, 1j]
    start_centre, end_centre = np.average(start, weights=weights), np.average(end, weights=weights)
    start, end = start - start_centre, end - end_centre
    factor = np.average(start.conj() * end, weights=weights)
    factor /= abs(factor) if rigid else np.average(abs(start) ** 2, weights=weights)
    shift = end_centre - factor * start_centre
    return affine(
        scale=abs(factor), degrees=np.angle(factor, deg=True), shift=[shift.real, shift.imag]
    )


def unit(vector: ArrayLike) -> Array:
    """Return the vector scaled to length one; a zero vector stays zero."""
    values = np.asarray(vector, float)
    return values / max(float(np.linalg.norm(values)), 1e-12)


def arc_lengths(line: Array) -> Array:
    """Return the distance along a polyline at each of its vertices."""
    return np.concatenate([[0.0], np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum()])


def points_along(line: Array, distances: ArrayLike) -> Array:
    """Return the points at the given distances along a polyline, held within its ends."""
    lengths = arc_lengths(line)
    return np.stack([np.interp(np.asarray(distances), lengths, axis) for axis in line.T], axis=-1)


def resample(line: Array, count: int) -> Array:
    """Return ``count`` points evenly spaced along a polyline."""
    return points_along(line, np.linspace(0, arc_lengths(line)[-1], count))


def smooth_curve(vertices: ArrayLike, *, closed: bool = False, per_segment: int = 6) -> Array:
    """Join vertices with an Akima spline; vertex ``i`` is sample ``i * per_segment``."""
    from scipy.interpolate import Akima1DInterpolator  # slow to import

    points = np.asarray(vertices, float)
    lead, segments = (3, len(points)) if closed else (0, len(points) - 1)
    if closed:
        points = points[np.arange(-lead, len(points) + lead + 1) % len(points)]
    index = np.arange(len(points))
    knots = arc_lengths(points) + 1e-6 * index  # strictly rising, even where vertices coincide
    samples = np.interp(lead + np.arange(segments * per_segment + 1) / per_segment, index, knots)
    return Akima1DInterpolator(knots, points)(samples)


def distances_to_line(points: Array, line: Array) -> Array:
    """Return each point's distance to the nearest place on a polyline."""
    edges = np.diff(line, axis=0)
    offsets = points[:, None] - line[:-1]
    along = (offsets * edges).sum(-1) / np.maximum((edges**2).sum(-1), 1e-12)
    gaps = offsets - along.clip(0, 1)[..., None] * edges
    return np.sqrt((gaps**2).sum(-1).min(axis=1))


def within(points: ArrayLike, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """Tell which points lie on an image of ``(rows, columns)`` pixels."""
    values = np.asarray(points)
    return ((values >= -0.5) & (values <= np.array(shape[::-1]) - 0.5)).all(axis=-1)
