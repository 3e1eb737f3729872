"""Files to radiographs."""

import hashlib
import warnings
from dataclasses import replace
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
from napari_dental.radiograph.image import LUMA, Radiograph, check_size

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


def read_mask(path: Path) -> NDArray[Any]:
    """Read an image of labels: its values, its palette's indices, or its colours as 0xRRGGBB."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as picture:
            check_size(picture.height, picture.width)
            ImageOps.exif_transpose(picture, in_place=True)
            if len(picture.getbands()) == 1:
                return np.array(picture).astype(np.int32)
            colours = np.array(picture.convert("RGB")).astype(np.int32)
    except Exception as error:  # decoders raise all sorts on damaged files
        raise DentalError(f"{path.name}: {_cause(error)}") from error
    grey = (colours == colours[..., :1]).all()
    return colours[..., 0] if grey else colours @ np.array([1 << 16, 1 << 8, 1], np.int32)


def file_sha256(path: Path) -> str:
    """Return the hash by which results and weights name an image file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_image(path: Path) -> bool:
    """Tell whether a file in a folder is meant as an image, by its suffix or else its content."""
    if path.suffix.lower() in SUFFIXES:
        return True
    try:
        with warnings.catch_warnings(action="ignore"):
            if not is_dicom(path):
                Image.open(path, formats=("PNG", "JPEG", "BMP", "TIFF")).close()
    except UnidentifiedImageError:
        return False
    except Exception:  # reading it will name the cause
        return True
    return True


def _decode(path: Path) -> Radiograph:
    if path.stat().st_size == 0:
        raise DentalError("the file is empty")
    with warnings.catch_warnings(action="ignore"):  # the libraries' remarks on metadata
        if is_dicom(path):
            pixels, scale, aspect = read_dicom(path)
        else:
            pixels, scale, aspect = _decode_picture(path), None, 1.0
    # Hashed last, so that a file past the limit is refused from its header alone.
    image = Radiograph.from_array(pixels, _printable(path.name), file_sha256(path))
    return replace(image, scale=scale, aspect=aspect, path=path.resolve())


def _printable(name: str) -> str:
    """Replace the bytes that an old archive left undecodable, which JSON cannot hold."""
    return name.encode(errors="replace").decode()


def _decode_picture(path: Path) -> NDArray[Any]:
    try:
        return _decode_with_pillow(path)
    except UnidentifiedImageError:
        return _decode_scientific_tiff(path)


def _decode_with_pillow(path: Path) -> NDArray[Any]:
    with Image.open(path) as picture:
        check_size(picture.height, picture.width)
        if picture.format == "TIFF":
            with tifffile.TiffFile(path) as tiff:
                _refuse_stack(tiff)
        if picture.mode.startswith("RGB") and ";16" in str(picture.tile):
            return _decode_deep_colour(path, picture)
        ImageOps.exif_transpose(picture, in_place=True)
        if not picture.mode.startswith(("I", "F")):
            return np.array(picture.convert("L"))
        pixels = np.array(picture)
        # Pillow applies this tag to 8-bit files only.
        white_is_zero = picture.getexif().get(ExifTags.Base.PhotometricInterpretation) == 0
        return pixels.max() - pixels if white_is_zero else pixels


def _decode_deep_colour(path: Path, picture: Image.Image) -> NDArray[Any]:
    """Read 16-bit colour, of which Pillow keeps only the high byte."""
    import imagecodecs

    decode = imagecodecs.png_decode if picture.format == "PNG" else imagecodecs.tiff_decode
    samples = decode(path.read_bytes())
    grey = Image.fromarray(samples[..., :3] @ LUMA if samples.shape[2] > 2 else samples[..., 0])
    grey.getexif()[ExifTags.Base.Orientation] = picture.getexif().get(ExifTags.Base.Orientation, 1)
    return np.array(ImageOps.exif_transpose(grey))


def _refuse_stack(tiff: tifffile.TiffFile) -> None:
    """Refuse several pages of one size; a smaller second page is a scanner's thumbnail."""
    if len(tiff.pages) > 1 and tiff.pages[1].shape == tiff.pages[0].shape:
        raise DentalError(f"it is a stack of {len(tiff.pages)} pages, not one radiograph")


def _decode_scientific_tiff(path: Path) -> NDArray[Any]:
    """Read the sample types that Pillow lacks, such as float64."""
    with tifffile.TiffFile(path) as tiff:
        _refuse_stack(tiff)
        check_size(tiff.pages.first.imagelength, tiff.pages.first.imagewidth)
        return tiff.asarray()


def _cause(error: Exception) -> str:
    match error:
        case DentalError():
            return str(error)
        case tifffile.TiffFileError() | UnidentifiedImageError():
            return "not a readable PNG, JPEG, BMP, TIFF or DICOM image"
        case Image.DecompressionBombError():
            return "the image is past the limit of 100 megapixels"
        case OSError(strerror=str(reason)):
            return reason.lower()
    return f"the image cannot be decoded ({' '.join(str(error).split())})"
