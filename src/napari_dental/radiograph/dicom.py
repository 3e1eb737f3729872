"""Grey values and scale from DICOM. No patient attribute is read."""

from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom.encaps import get_frame
from pydicom.pixels import apply_color_lut, apply_modality_lut, apply_voi_lut
from pydicom.uid import JPEGExtended12Bit

from napari_dental.errors import DentalError
from napari_dental.radiograph.image import check_size
from napari_dental.radiograph.scale import Scale


def read_dicom(path: Path) -> tuple[NDArray[Any], Scale | None, float]:
    """Return a single-frame file's pixels, its scale, and a pixel's height over its width."""
    dataset = pydicom.dcmread(path, defer_size="64 KB")
    if "Rows" not in dataset:
        raise DentalError("the DICOM file holds no image, or is cut short")
    if int(dataset.get("NumberOfFrames") or 1) > 1:
        raise DentalError(f"it is a volume of {dataset.NumberOfFrames} frames, not one radiograph")
    check_size(dataset.Rows, dataset.Columns)

    pixels = _stored_values(dataset)
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        pixels = apply_color_lut(pixels, dataset)
    elif pixels.ndim == 2:
        pixels = _grey_values(pixels, dataset)
    scale = _scale(dataset)
    height, width = scale.spacing_mm if scale else _pair(dataset, "PixelAspectRatio") or (1.0, 1.0)
    return pixels, scale, height / width


def _stored_values(dataset: pydicom.Dataset) -> NDArray[Any]:
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax == JPEGExtended12Bit:  # pydicom's only decoder of this is under the GPL
        import imagecodecs

        return imagecodecs.jpeg8_decode(get_frame(dataset.PixelData, 0, number_of_frames=1))
    try:
        return dataset.pixel_array
    except (RuntimeError, ValueError) as error:
        raise DentalError(f"its pixels ({syntax.name}) are truncated or damaged") from error


def _grey_values(stored: NDArray[Any], dataset: pydicom.Dataset) -> NDArray[Any]:
    """Apply the rescale, the presentation's curve and the polarity."""
    pixels = apply_modality_lut(stored, dataset)
    if dataset.get("VOILUTSequence"):
        pixels = apply_voi_lut(np.rint(pixels).astype(np.int32), dataset)
    elif dataset.get("WindowWidth") and dataset.get("WindowCenter") is not None:
        if dataset.get("VOILUTFunction") == "SIGMOID":
            pixels = apply_voi_lut(pixels, dataset)
        else:
            # A window set for bone would clip the profile, so only values far outside it are cut.
            centre, width = np.ravel(dataset.WindowCenter)[0], np.ravel(dataset.WindowWidth)[0]
            pixels = np.clip(pixels.astype(np.float32), centre - 2 * width, centre + 2 * width)
    pixels = pixels.astype(pixels.dtype if pixels.dtype.kind == "u" else np.float32)
    if dataset.PhotometricInterpretation == "MONOCHROME1":
        pixels = pixels.max() - pixels
    if isinstance(padding := dataset.get("PixelPaddingValue"), int):
        padded = stored == padding
        if padded.any() and not padded.all():
            pixels[padded] = pixels[~padded].min()
    return pixels


def _pair(dataset: pydicom.Dataset, keyword: str) -> tuple[float, float] | None:
    if keyword not in dataset or dataset[keyword].VM != 2:
        return None
    rows, columns = (float(value or 0) for value in dataset[keyword].value)
    return (rows, columns) if rows > 0 and columns > 0 else None


def _magnification(dataset: pydicom.Dataset) -> float:
    if factor := dataset.get("EstimatedRadiographicMagnificationFactor"):
        return float(factor)
    to_detector = dataset.get("DistanceSourceToDetector")
    to_patient = dataset.get("DistanceSourceToPatient")
    return float(to_detector) / float(to_patient) if to_detector and to_patient else 1.0


def _scale(dataset: pydicom.Dataset) -> Scale | None:
    """Choose among the spacing attributes of DICOM PS3.3, section 10.7."""
    stated = _pair(dataset, "PixelSpacing")
    detector = _pair(dataset, "ImagerPixelSpacing") or _pair(dataset, "NominalScannedPixelSpacing")
    corrected = stated and detector and not np.allclose(stated, detector, rtol=1e-3)
    if stated and (corrected or dataset.get("PixelSpacingCalibrationType")):
        return Scale(stated, "dicom-calibrated")
    if detector:
        if (factor := _magnification(dataset)) > 1:
            return Scale((detector[0] / factor, detector[1] / factor), "dicom-magnification")
        return Scale(detector, "dicom-detector")
    return Scale(stated, "dicom") if stated else None
