"""The eight anatomical classes of the ISBI 2015 challenge: a benchmark, never a diagnosis."""

from napari_dental.cephalogram.analyses.definitions import built_in_analyses
from napari_dental.cephalogram.analyses.measuring import Site, measure
from napari_dental.cephalogram.anatomy import CLINICIAN_LANDMARKS
from napari_dental.geometry import Array, affine

# The limits of class 1, then the class below them and the class above.
LIMITS = {
    "ANB": (3.2, 5.7, 3, 2),
    "SNB": (74.6, 78.7, 2, 3),
    "SNA": (79.4, 83.2, 3, 2),
    "ODI": (68.4, 80.5, 3, 2),
    "APDI": (77.6, 85.2, 2, 3),
    "height_ratio": (65.0, 75.0, 3, 2),
    "SN_GoGn": (26.8, 31.4, 3, 2),
    "MW": (2.0, 4.5, 3, 4),
}


def isbi_values(landmarks: Array, mm_per_px: float) -> dict[str, float | None]:
    """Return the eight measurements of 19 landmarks, in the challenge's order, facing right."""
    pairs = zip(CLINICIAN_LANDMARKS, landmarks, strict=True)
    sites = {name: Site((x, y), None, False) for name, (x, y) in pairs}
    measured = measure(built_in_analyses().measurements, sites, affine(), mm_per_px)
    return {name: measured[name].value for name in LIMITS}


def isbi_class(name: str, value: float | None) -> int | None:
    """Return the challenge's class for a value."""
    if value is None:
        return None
    if name == "MW" and value == 0:
        return 2
    low, high, below, above = LIMITS[name]
    return below if value < low else above if value > high else 1
