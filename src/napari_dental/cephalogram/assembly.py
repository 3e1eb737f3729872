"""From a shape in the head's frame to a tracing in the image's pixels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from napari_dental.cephalogram import anatomy
from napari_dental.cephalogram.tracing import OUTSIDE, Landmark, Structure, Tracing
from napari_dental.geometry import Array, affine, magnification, transform, within
from napari_dental.radiograph.image import Radiograph
from napari_dental.result import Point, as_point

BOX_MARGIN = 1.2
DOUBTFUL_RMS_MM = 2.0


@dataclass(frozen=True, eq=False)
class Head:
    """A traced head.

    Attributes
    ----------
    frame
        Maps the head's frame (millimetres of the mean head, facing right) to the image's pixels.
    shape, template
        This head's points, and the mean head's, in that frame.
    covariances
        ``(points, 2, 2)`` in that frame, where the method knows them.
    """

    frame: Array
    shape: Array
    template: Array
    covariances: Array | None = None


def bounds_centre(points: Array) -> Array:
    """Return the middle of the points' bounding box."""
    return (points.min(0) + points.max(0)) / 2


def assemble(image: Radiograph, method: str, head: Head) -> Tracing:
    """Build the tracing, leaving out whatever lies beyond the picture."""
    points = transform(head.frame, head.shape)
    visible = within(points, image.shape)
    first_rows = {name: rows[0] for name, rows in anatomy.LANDMARK_ROWS.items()}
    for rows in anatomy.LANDMARK_ROWS.values():
        points[rows], visible[rows] = points[rows[0]], visible[rows[0]]
    landmarks = {
        name: _landmark(points[row], head, row) for name, row in first_rows.items() if visible[row]
    }
    missing = dict.fromkeys((name for name in first_rows if name not in landmarks), OUTSIDE)
    structures = {
        name: structure
        for name in anatomy.STRUCTURES
        if (structure := _structure(name, points, visible, head)).paths
    }
    return Tracing.of(
        image,
        1 / magnification(affine(scale=[1, image.aspect]) @ head.frame),
        method=method,
        warnings=[f"Outside the picture: {', '.join(missing)}."] if missing else [],
        facing="left" if np.linalg.det(head.frame) < 0 else "right",
        landmarks=landmarks,
        missing=missing,
        structures=structures,
    )


def _landmark(point: Array, head: Head, row: int) -> Landmark:
    x, y = as_point(point)
    if head.covariances is None:
        return Landmark(x=x, y=y)
    linear = head.frame[:2, :2]
    (xx, xy), (_, yy) = (linear @ head.covariances[row] @ linear.T).round(3)
    return Landmark(
        x=x,
        y=y,
        sigma_px=round(np.sqrt((xx + yy) / 2), 3),
        covariance_px=(xx, xy, yy),
        doubtful=bool(np.trace(head.covariances[row]) > DOUBTFUL_RMS_MM**2),
    )


def _structure(name: str, points: Array, visible: NDArray[np.bool_], head: Head) -> Structure:
    paths: dict[str, list[Point]] = {}
    vertex_ids: dict[str, list[int | None]] = {}
    for path, definition in anatomy.PATHS.items():
        rows = anatomy.PATH_ROWS[path]
        if definition.structure == name and visible[rows].sum() >= 3:
            paths[path] = [as_point(point) for point in points[rows][visible[rows]]]
            if not visible[rows].all():
                vertex_ids[path] = [i for i, seen in enumerate(visible[rows]) if seen]
    rows = anatomy.STRUCTURE_ROWS[name]
    centre = bounds_centre(points[rows])
    half = BOX_MARGIN * np.ptp(transform(head.frame, head.template[rows]), axis=0) / 2
    box = (*as_point(centre - half), *as_point(centre + half))
    return Structure(box=box, paths=paths, vertex_ids=vertex_ids)
