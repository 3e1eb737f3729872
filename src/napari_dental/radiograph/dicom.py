"""Grey values and scale from DICOM. No patient attribute is read."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pydicom
from pydicom.pixels import apply_color_lut, apply_modality_lut, apply_voi_lut

from napari_dental.errors import DentalError
from napari_dental.radiograph.image import Radiograph, check_size
from napari_dental.radiograph.scale import Scale


def read_dicom(path: Path, sha256: str) -> Radiograph:
    """Decode a single-frame DICOM file as a viewer would show it."""
    dataset = pydicom.dcmread(path, defer_size="64 KB")
    if "Rows" not in dataset:
        raise DentalError("the DICOM file holds no image")
    if int(dataset.get("NumberOfFrames") or 1) > 1:
        raise DentalError(f"it is a volume of {dataset.NumberOfFrames} frames, not one radiograph")
    check_size(dataset.Rows, dataset.Columns)

    pixels = dataset.pixel_array
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        pixels = apply_color_lut(pixels, dataset)
    elif pixels.ndim == 2:
        pixels = apply_voi_lut(apply_modality_lut(pixels, dataset), dataset).astype(np.float32)
        if dataset.PhotometricInterpretation == "MONOCHROME1":
            pixels = pixels.max() - pixels

    image = Radiograph.from_array(pixels, path.name, sha256)
    if scale := _scale(dataset):
        return image.with_scale(scale)
    height, width = _pair(dataset, "PixelAspectRatio") or (1.0, 1.0)
    return replace(image, aspect=height / width)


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
