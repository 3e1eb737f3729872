"""One traced shape against its labels, in millimetres. What cannot be scored is NaN."""

from itertools import groupby

import numpy as np

from napari_dental.cephalogram import anatomy
from napari_dental.cephalogram.assembly import BOX_MARGIN, bounds_centre
from napari_dental.cephalogram.dataset import SPACING_MM, Case
from napari_dental.cephalogram.tracing import Tracing
from napari_dental.geometry import Array, distances_to_line, resample, smooth_curve
from napari_dental.metrics import SAMPLES, enveloped_area

PER_SEGMENT = 4
FIRST_ROWS = [rows[0] for rows in anatomy.LANDMARK_ROWS.values()]


def landmark_errors(shape: Array, case: Case) -> Array:
    """Return the radial error of all 28 landmarks, the clinicians' 19 first."""
    errors = np.linalg.norm(shape - case.shape, axis=1) * SPACING_MM
    return np.where(case.reliable, errors, np.nan)[FIRST_ROWS]


def squared_mahalanobis(tracing: Tracing, case: Case) -> Array:
    """Return how far off each landmark is, in units of its own stated uncertainty."""
    distances = np.full(len(FIRST_ROWS), np.nan)
    for index, (name, row) in enumerate(zip(anatomy.LANDMARKS, FIRST_ROWS, strict=True)):
        landmark = tracing.landmarks.get(name)
        if landmark and landmark.covariance is not None and case.reliable[row]:
            gap = landmark.point - case.shape[row]
            distances[index] = gap @ np.linalg.solve(landmark.covariance, gap)
    return distances


def path_errors(shape: Array, case: Case, path: str) -> tuple[float, float]:
    """Return a path's symmetric mean distance and its enveloped area."""
    definition, rows = anatomy.PATHS[path], anatomy.PATH_ROWS[path]
    rows = rows[np.isfinite(shape[rows]).all(1)]
    if path in case.unreliable or len(rows) < 3:
        return np.nan, np.nan
    curves = [
        smooth_curve(points[rows] * SPACING_MM, closed=definition.closed, per_segment=PER_SEGMENT)
        for points in (shape, case.shape)
    ]
    # A flagged point takes its two segments with it, which cuts the path into runs.
    trusted = case.reliable[np.append(rows, rows[0]) if definition.closed else rows]
    kept = trusted[:-1] * trusted[1:]
    runs = [list(run) for keep, run in groupby(range(len(kept)), kept.__getitem__) if keep]
    distances, area = [], 0.0
    for run in runs:
        pieces = [curve[run[0] * PER_SEGMENT : (run[-1] + 1) * PER_SEGMENT + 1] for curve in curves]
        count = max(2, SAMPLES * len(run) // len(kept))
        for piece, other in zip(pieces, curves[::-1], strict=True):
            distances.append(distances_to_line(resample(piece, count), other))
        area += enveloped_area(pieces[0], pieces[1])
    return float(np.concatenate(distances).mean()), area


def structure_areas(path_areas: Array) -> Array:
    """Add up each structure's paths, along the last axis."""
    owners = np.array([path.structure for path in anatomy.PATHS.values()])
    return np.stack([path_areas[..., owners == name].sum(-1) for name in anatomy.STRUCTURES], -1)


def box_centres(tracing: Tracing) -> Array:
    """Return the centre of each structure's box."""
    boxes = [
        s.box if (s := tracing.structures.get(n)) else [np.nan] * 4 for n in anatomy.STRUCTURES
    ]
    return np.reshape(boxes, (-1, 2, 2)).mean(1)


def location_errors(centres: Array, case: Case, template: Array) -> Array:
    """Return each box's displacement over the root of its area, as the paper defines it."""
    errors = []
    for centre, rows in zip(centres, anatomy.STRUCTURE_ROWS.values(), strict=True):
        gap = np.linalg.norm(centre - bounds_centre(case.shape[rows])) * SPACING_MM
        size = BOX_MARGIN * np.sqrt(np.ptp(template[rows], axis=0).prod())
        errors.append(gap / size if case.reliable[rows].mean() > 0.9 else np.nan)
    return np.array(errors)
