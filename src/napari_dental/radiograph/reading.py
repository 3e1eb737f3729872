"""Files to radiographs."""

import hashlib
import warnings
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from pydicom.misc import is_dicom

from napari_dental.errors import DentalError
from napari_dental.radiograph.dicom import read_dicom
from napari_dental.radiograph.image import Radiograph, check_size

SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".dcm", ".dicom")


def read(
    path: str | PathLike[str], spacing: float | tuple[float, float] | None = None
) -> Radiograph:
    """Read a PNG, JPEG, BMP, TIFF or DICOM radiograph.

    Parameters
    ----------
    path
        The file. Its content, not its suffix, tells the format.
    spacing
        Millimetres per pixel, or ``(between rows, between columns)``. Overrides the file's.

    Raises
    ------
    DentalError
        With the file's name and the cause, if it cannot be read.
    """
    path = Path(path)
    try:
        image = _decode(path)
    except Exception as error:  # decoders raise all sorts on damaged files
        raise DentalError(f"{path.name}: {_cause(error)}") from error
    return image if spacing is None else image.with_spacing(spacing)


def file_sha256(path: Path) -> str:
    """Return the hash by which results and weights name an image file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _decode(path: Path) -> Radiograph:
    if path.stat().st_size == 0:
        raise DentalError("the file is empty")
    sha256 = file_sha256(path)
    if is_dicom(path):
        return read_dicom(path, sha256)
    with warnings.catch_warnings(action="ignore"):  # Pillow's remarks on metadata and size
        try:
            pixels = _decode_with_pillow(path)
        except UnidentifiedImageError:
            pixels = _decode_scientific_tiff(path)
    return Radiograph.from_array(pixels, path.name, sha256)


def _decode_with_pillow(path: Path) -> NDArray[Any]:
    with Image.open(path) as picture:
        check_size(picture.height, picture.width)
        if picture.format == "TIFF" and (pages := getattr(picture, "n_frames", 1)) > 1:
            raise DentalError(f"it is a stack of {pages} pages, not one radiograph")
        ImageOps.exif_transpose(picture, in_place=True)
        if not picture.mode.startswith(("I", "F")):
            return np.array(picture.convert("L"))
        pixels = np.array(picture)
        # Pillow applies this tag to 8-bit files only.
        white_is_zero = picture.getexif().get(ExifTags.Base.PhotometricInterpretation) == 0
        return pixels.max() - pixels if white_is_zero else pixels


def _decode_scientific_tiff(path: Path) -> NDArray[Any]:
    """Read the sample types that Pillow lacks, such as float64."""
    with tifffile.TiffFile(path) as tiff:
        if len(tiff.pages) > 1:
            raise DentalError(f"it is a stack of {len(tiff.pages)} pages, not one radiograph")
        check_size(tiff.pages.first.imagelength, tiff.pages.first.imagewidth)
        return tiff.asarray()


def _cause(error: Exception) -> str:
    match error:
        case DentalError():
            return str(error)
        case tifffile.TiffFileError():
            return "not a readable PNG, JPEG, BMP, TIFF or DICOM image"
        case Image.DecompressionBombError():
            return "the image is past the limit of 100 megapixels"
        case OSError(strerror=str(reason)):
            return reason.lower()
    return f"the image cannot be decoded ({' '.join(str(error).split())})"
