"""The size of a pixel, and how it came to be known."""

import math
from dataclasses import dataclass
from typing import Literal

from napari_dental.errors import DentalError

Source = Literal[
    "user",
    "sheet",
    "ruler",
    "layer",
    "dicom-calibrated",
    "dicom-magnification",
    "dicom-detector",
    "dicom",
]

SOURCE_DESCRIPTIONS: dict[Source, str] = {
    "user": "typed by the user; enlargement unknown",
    "sheet": "from the study sheet; enlargement unknown",
    "ruler": "measured on the ruler; at the patient if the ruler was in the midline",
    "layer": "from the image layer; enlargement unknown",
    "dicom-calibrated": "from DICOM, calibrated; at the patient",
    "dicom-magnification": "from DICOM, divided by the magnification; at the patient",
    "dicom-detector": "from DICOM; at the detector, so lengths are enlarged",
    "dicom": "from DICOM; enlargement not stated",
}


@dataclass(frozen=True)
class Scale:
    """Millimetres ``(between rows, between columns)``, and their source."""

    spacing_mm: tuple[float, float]
    source: Source

    def __post_init__(self) -> None:
        if not all(math.isfinite(value) and value > 0 for value in self.spacing_mm):
            raise DentalError(f"the pixel size must be above zero, not {self.spacing_mm[0]:g} mm")

    def __str__(self) -> str:
        sizes = " x ".join(dict.fromkeys(f"{value:.4g}" for value in self.spacing_mm))
        return f"{sizes} mm per pixel ({SOURCE_DESCRIPTIONS[self.source]})"


def parse_millimetres(text: str) -> float:
    """Read a typed length, with a decimal point or comma."""
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise DentalError(f"'{text}' is not a length in millimetres above zero, such as 0.1")
    return value


def scale_from_ruler(
    start: tuple[float, float], end: tuple[float, float], length_mm: float, aspect: float = 1.0
) -> Scale:
    """Return the scale given by two ``[x, y]`` points a known length apart."""
    pixels = math.hypot(end[0] - start[0], (end[1] - start[1]) * aspect)
    if pixels < 10:
        raise DentalError("the two points are under 10 pixels apart; choose marks further apart")
    return Scale((aspect * length_mm / pixels, length_mm / pixels), "ruler")
