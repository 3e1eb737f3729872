"""Whole roots simulated by X-ray attenuation, so that their boundary is exact."""

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter

from napari_dental.geometry import Array, centred, transform, unit
from napari_dental.root_canal.apical_curve import boundary_landmarks, grade_by_distance, root_axis
from napari_dental.root_canal.dataset import LabelledRoot
from napari_dental.root_canal.virtual_fillings import line_coordinates

SHAPE = (300, 220)
PX_MM = 0.1
TO_MM = centred(SHAPE, PX_MM)
OUTLINED_MM = 2.8
# Linear attenuation per millimetre, near that of a 60-70 kV beam.
DENTINE, CORTEX, GUTTA_PERCHA = 0.07, 0.07, 0.6
CANCELLOUS = (0.035, 0.062)


def _chord(radius: Array, offset: Array) -> Array:
    return 2 * np.sqrt((radius**2 - offset**2).clip(0))


def _texture(grain_mm: float, rng: Generator) -> Array:
    noise = gaussian_filter(rng.standard_normal(SHAPE, np.float32), grain_mm / PX_MM)
    return noise / noise.std()


def simulate_root(shortfall_mm: float, rng: Generator) -> tuple[Array, LabelledRoot]:
    """Radiograph an upright root in its socket, filled to ``shortfall_mm`` before its apex.

    The apex is at the picture's centre. Grey is the share of the beam that was absorbed.
    """
    x, y = np.moveaxis(transform(TO_MM, np.indices(SHAPE)[::-1].transpose(1, 2, 0)), -1, 0)
    blunt, taper, bend = rng.uniform(0.5, 1.3), rng.uniform(0.07, 0.2), rng.normal(0, 0.5)

    def centre(height: Array) -> Array:
        return bend * (np.exp(-height.clip(0) / 2.5) - 1)

    def radius(height: Array, margin: float = 0.0) -> Array:
        above = (height + margin).clip(0)
        return (blunt + margin) * np.sqrt(1 - np.exp(-2 * above / blunt)) + taper * above

    space, depth = rng.uniform(0.08, 0.3), rng.uniform(1.0, 1.9)
    root, socket, lamina = (
        depth * _chord(radius(-y, margin), x - centre(-y)) for margin in (0, space, space + 0.2)
    )
    lesion = (rng.random() < 0.35) * _chord(
        np.array(rng.uniform(1, 3.5)), np.hypot(x - rng.normal(0, 0.6), y - rng.normal(0.3, 0.5))
    )
    bone = (rng.uniform(11, 15) - np.maximum(lamina, lesion)).clip(0)
    trabeculae = 0.05 * _texture(rng.uniform(0.15, 0.35), rng) + 0.05 * _texture(1.5, rng)
    canal = _chord(0.1 + 0.025 * (-y).clip(0), x - centre(-y)) * (y < 0)

    heights = np.linspace(14, shortfall_mm, 12)
    sideways = rng.normal(0, 0.25) * heights.clip(max=0)
    path = transform(np.linalg.inv(TO_MM), np.column_stack([centre(heights) + sideways, -heights]))
    from_path = line_coordinates(path, SHAPE)[0].numpy() * PX_MM
    filling = _chord(rng.uniform(0.15, 0.3) + 0.025 * (-y - shortfall_mm).clip(0), from_path)
    attenuation = (
        rng.uniform(*CANCELLOUS) * bone * (1 + rng.uniform(0.6, 2) * trabeculae)
        + DENTINE * (root - canal).clip(0)
        + CORTEX * rng.uniform(0.3, 1) * (lamina - socket) * np.exp(-lesion)
        + GUTTA_PERCHA * rng.uniform(0.4, 1.3) * filling
    )
    absorbed = gaussian_filter(1 - np.exp(-attenuation), rng.uniform(0.6, 1.8))
    pixels = absorbed + rng.normal(0, rng.uniform(0.002, 0.012), SHAPE)

    rise = OUTLINED_MM * np.linspace(-1, 1, 41) ** 2
    edge = np.column_stack([centre(rise) + np.sign(np.arange(20, -21, -1)) * radius(rise), -rise])
    landmarks = boundary_landmarks(transform(np.linalg.inv(TO_MM), edge))
    direction = root_axis(landmarks, unit(path[-1] - path[-5]))
    return pixels, LabelledRoot(path, direction, landmarks, grade_by_distance(shortfall_mm))
