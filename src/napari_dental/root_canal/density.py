"""A filling's course from its tip toward the crown, and its brightness along it."""

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates

from napari_dental.geometry import Array, affine, arc_lengths, resample

SHAPE, PX_MM = (150, 140), 0.08
TIP = np.array([69.5, 135.0])
# The view's pixels to millimetres from the tip of an upright root.
TO_ROOT = affine(scale=PX_MM, shift=-TIP * PX_MM)
FOLLOWED_MM = 9.0
STEP_MM = 0.5
CORE_MM, DENTINE_MM = (-0.08, 0.0, 0.08), (-0.9, 0.9)


def follow_filling(grey: Array, tip: Array, px_mm: float) -> Array:
    """Follow the bright ridge of an upright filling from its tip; return it crown first."""
    smooth, step = gaussian_filter(grey, (0.24 / px_mm, 0.12 / px_mm)), round(STEP_MM / px_mm)
    path = [tip]
    while path[-1][1] - step > max(0, tip[1] - FOLLOWED_MM / px_mm):
        x, y = np.rint(path[-1] - [0, step]).astype(int).clip(0, np.array(grey.shape[::-1]) - 1)
        near = np.arange(x - step // 2, x + step // 2 + 1).clip(0, grey.shape[1] - 1)
        path.append(np.array([near[smooth[y, near].argmax()], y]))
    return np.array(path[::-1], float)


def density_profile(view: Array) -> tuple[Array, Array, Array]:
    """Return millimetres from the tip, and there the grey of the filling and of the root beside it.

    A void is a dip of the first toward the second. Both are NaN outside the picture.
    """
    grey, inside = view
    course = resample(follow_filling(grey, TIP, PX_MM)[::-1], 100)

    def beside(offsets_mm: tuple[float, ...]) -> Array:
        lines = [(course + np.array([offset / PX_MM, 0])).T[::-1] for offset in offsets_mm]
        values = np.mean([map_coordinates(grey, at, order=1, mode="nearest") for at in lines], 0)
        return np.where(map_coordinates(inside, course.T[::-1], order=0) > 0, values, np.nan)

    return arc_lengths(course) * PX_MM, beside(CORE_MM), beside(DENTINE_MM)
