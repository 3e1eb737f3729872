"""Changes to a picture's geometry, each with the matrix that tells where its pixels went."""

import numpy as np
from PIL import Image, ImageOps

from napari_dental.geometry import Array, affine, centred

Changed = tuple[Image.Image, Array]


def resized(factors: float | list[float], picture: Image.Image, *_: object) -> Changed:
    """Resize by one factor, or by ``[across, down]``."""
    size = np.rint(np.array(picture.size) * factors).astype(int)
    exact = size / picture.size
    changed = picture.resize(tuple(size), Image.Resampling.BILINEAR)
    return changed, affine(scale=exact, shift=(exact - 1) / 2)


def mirrored(picture: Image.Image, *_: object) -> Changed:
    """Swap left and right."""
    return ImageOps.mirror(picture), affine(mirror=True, shift=[picture.width - 1, 0])


def turned(degrees: float, picture: Image.Image, *_: object) -> Changed:
    """Turn clockwise, with black corners."""
    changed = picture.rotate(-degrees, Image.Resampling.BILINEAR, expand=True)
    from_centre = np.linalg.inv(centred(changed.size[::-1]))
    return changed, from_centre @ affine(degrees=degrees) @ centred(picture.size[::-1])
