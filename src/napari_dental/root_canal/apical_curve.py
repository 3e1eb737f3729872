"""The root's end as a least-squares polynomial, and the filling's distance from it."""

from typing import Literal

import numpy as np
from numpy.polynomial import Polynomial
from skimage.measure import points_in_poly

from napari_dental.errors import DentalError
from napari_dental.geometry import (
    Array,
    affine,
    distances_to_line,
    points_along,
    resample,
    transform,
    unit,
)

LANDMARK_COUNT = 19
APEX = LANDMARK_COUNT // 2
DEGREES = range(2, 6)
FLUSH_MM = 0.2
# A filling is correct if it ends between these distances short of the apex.
USUAL_LIMITS = (0.0, 2.0)
MAX_LIMIT_MM = 10.0

Limits = tuple[float, float]
Grade = Literal["under", "correct", "over"]
GRADES: tuple[Grade, ...] = ("under", "correct", "over")


def upright_frame(origin: Array, direction: Array) -> Array:
    """Return the rigid motion from a root's frame, where the apex is toward +y, to the image."""
    return affine(degrees=np.degrees(np.arctan2(-direction[0], direction[1])), shift=origin)


def check_degree(degree: int) -> None:
    """Refuse a degree that the paper does not study."""
    if degree not in DEGREES:
        raise DentalError(f"the curve's degree must be from 2 to 5, not {degree}")


def fit_curve(landmarks: Array, direction: Array, degree: int = 2, count: int = 41) -> Array:
    """Turn the root upright, fit ``y = p(x)`` (the paper's eq. 1-2), and sample the curve."""
    frame = upright_frame(landmarks.mean(0), direction)
    x, y = transform(np.linalg.inv(frame), landmarks).T
    polynomial, _ = Polynomial.fit(x, y, degree, full=True)
    dense = np.linspace(x.min(), x.max(), 200)
    return transform(frame, resample(np.column_stack([dense, polynomial(dense)]), count))


def boundary_landmarks(boundary: Array) -> Array:
    """Resample an outline whose middle vertex is the apex to 19 points, the apex still central."""
    middle = len(boundary) // 2
    sides = [resample(side, APEX + 1) for side in (boundary[: middle + 1], boundary[middle:])]
    return np.concatenate([sides[0], sides[1][1:]])


def canal_direction(path: Array, reach: float) -> Array:
    """Return the direction of the last ``reach`` of a polyline."""
    return unit(path[-1] - points_along(path[::-1], reach))


def shortfall(tip: Array, apex: Array, direction: Array) -> float:
    """Return how far the tip stops short of the apex along the root; negative past it."""
    return float((apex - tip) @ direction)


def ruling_distance(tip: Array, landmarks: Array, direction: Array) -> float:
    """Return the distance that sets the grade, for points in millimetres.

    It is the shortfall, unless the tip has left through the side of the root.
    """
    along = shortfall(tip, landmarks[APEX], direction)
    beside = tip @ direction > (landmarks[[0, -1]] @ direction).max()
    if not beside or points_in_poly([tip], landmarks)[0]:
        return along
    outside = float(distances_to_line(tip[None], landmarks)[0])
    return -outside if outside > FLUSH_MM else along


def check_limits(limits: Limits) -> Limits:
    """Refuse limits that are no range of distances."""
    if not 0 <= limits[0] < limits[1] <= MAX_LIMIT_MM:
        raise DentalError(
            f"the limits must rise, from 0 to at most {MAX_LIMIT_MM:g} mm short of the apex; "
            f"{limits[0]:g} to {limits[1]:g} do not"
        )
    return float(limits[0]), float(limits[1])


def correct_range(limits: Limits) -> Limits:
    """Return the distances that count as correct: a limit at the apex includes flush."""
    return limits[0] or -FLUSH_MM, limits[1]


def grade_by_distance(distance_mm: float, limits: Limits = USUAL_LIMITS) -> Grade:
    """Apply the rule; by default, correct from flush with the apex to 2 mm short of it."""
    near, far = correct_range(limits)
    if distance_mm > far:
        return "under"
    return "over" if distance_mm < near else "correct"


def root_axis(landmarks: Array, canal: Array) -> Array:
    """Return the mean of the canal's direction and that of the root's own end.

    The canal alone misleads where extruded material leaves sideways.
    """
    return unit(canal + unit(landmarks[APEX] - (landmarks[0] + landmarks[-1]) / 2))
