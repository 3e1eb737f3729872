"""A radiograph in memory."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_dental.errors import DentalError
from napari_dental.radiograph.scale import Scale, Source

MAX_PIXELS = 100_000_000
MIN_SIDE = 32
LUMA = np.array([0.299, 0.587, 0.114], np.float32)


@dataclass(frozen=True, eq=False)
class Radiograph:
    """Grey pixels, bone bright, with the scale if one is known.

    Attributes
    ----------
    pixels
        ``(rows, columns)`` values of any numeric type.
    name
        The file's name, without its folder.
    sha256
        Of the file, or of the pixels where there is no file.
    aspect
        A pixel's height over its width, which can be known without a scale.
    path
        The file, if there is one. It is never written into a result or an export.
    """

    pixels: NDArray[Any]
    name: str
    sha256: str
    scale: Scale | None = None
    aspect: float = 1.0
    path: Path | None = None

    @classmethod
    def from_array(cls, array: ArrayLike, name: str = "array", sha256: str | None = None) -> Self:
        """Make a radiograph from a grey, RGB or RGBA array."""
        shape = np.shape(array)
        if len(shape) != 2 and (len(shape) != 3 or shape[2] not in (3, 4)):
            raise DentalError(f"expected one 2D radiograph, not an array of shape {shape}")
        check_size(*shape[:2])  # before a lazy array is loaded
        pixels = np.asarray(array)
        if pixels.dtype.kind not in "buif":
            raise DentalError(f"pixels of type {pixels.dtype} are not grey values")
        if pixels.ndim == 3:
            pixels = pixels[..., :3] @ LUMA
        if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
            raise DentalError("some pixels are NaN or infinite")
        pixels = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("="))
        return cls(pixels, name, sha256 or hashlib.sha256(pixels.data).hexdigest())

    @property
    def shape(self) -> tuple[int, int]:
        """``(rows, columns)``."""
        return self.pixels.shape[0], self.pixels.shape[1]

    def eight_bit(self) -> NDArray[np.uint8]:
        """Return the pixels alone, stretched from darkest to brightest over 0 to 255."""
        grey = self.pixels.astype(np.float32)
        grey -= grey.min()
        return np.rint(grey * (255 / (grey.max() or 1))).astype(np.uint8)

    def with_scale(self, scale: Scale) -> Self:
        """Return the same pixels with another scale."""
        return replace(self, scale=scale, aspect=scale.spacing_mm[0] / scale.spacing_mm[1])

    def with_spacing(self, spacing: float | tuple[float, float], source: Source = "user") -> Self:
        """Take the user's pixel size; one number is the width, and pixels keep their shape."""
        rows, columns = np.asarray(spacing) * ([self.aspect, 1] if np.ndim(spacing) == 0 else 1)
        return self.with_scale(Scale((float(rows), float(columns)), source))


def check_size(rows: int, columns: int) -> None:
    """Refuse an image too large to hold or too small to read."""
    if rows * columns > MAX_PIXELS:
        raise DentalError(f"{columns} x {rows} pixels is past the limit of 100 megapixels")
    if min(rows, columns) < MIN_SIDE:
        raise DentalError(f"{columns} x {rows} pixels is too small to be a radiograph")
