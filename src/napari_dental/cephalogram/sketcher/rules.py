"""Landmarks by rules on the contours, for the methods that find contours alone."""

import numpy as np

from napari_dental.cephalogram import anatomy
from napari_dental.geometry import Array, smooth_curve

FORWARD, BACK, DOWN, UP = (1, 0), (-1, 0), (0, 1), (0, -1)
# Landmarks defined as a contour's furthest point in some direction. The rest are corners,
# ends or crossings, which a contour's own vertex marks.
EXTREMES = {
    "N": BACK,
    "Or": DOWN,
    "Po": UP,
    "A": BACK,
    "B": BACK,
    "Pog": FORWARD,
    "Me": DOWN,
    "UL": FORWARD,
    "LL": FORWARD,
    "N_soft": BACK,
    "Pn": FORWARD,
}
# Landmarks off the contours keep their mean offset from these vertices.
SUPPORTS = {"S": anatomy.SELLA_ROWS, "Pog_soft": anatomy.PATH_ROWS["lower_profile"][11:15]}
SAMPLES, REACH = 8, 1


def apply_rules(shape: Array, template: Array) -> Array:
    """Return the shape with each landmark's row set from the contours around it."""
    ruled = shape.copy()
    for path, definition in anatomy.PATHS.items():
        curve = smooth_curve(
            shape[anatomy.PATH_ROWS[path]], closed=definition.closed, per_segment=SAMPLES
        )
        for name, vertex in definition.landmarks.items():
            rows = anatomy.LANDMARK_ROWS[name]
            if name in EXTREMES and rows[0] == anatomy.PATH_ROWS[path][vertex]:
                # Only nearby: on a nearly straight edge the extreme could be anywhere.
                near = curve[(vertex * SAMPLES + np.arange(-REACH, REACH + 1)) % len(curve)]
                ruled[rows] = near[(near @ EXTREMES[name]).argmax()]
    for name, support in SUPPORTS.items():
        rows = anatomy.LANDMARK_ROWS[name]
        ruled[rows] = template[rows] + (shape[support] - template[support]).mean(0)
    return ruled
