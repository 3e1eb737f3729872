import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image
from pydicom.uid import RLELossless, SecondaryCaptureImageStorage

import napari_dental as nd
from napari_dental.radiograph.scale import parse_millimetres, scale_from_ruler

GREY = (np.add.outer(np.arange(60), 3 * np.arange(48))).astype(np.uint8)
DEEP = GREY.astype(np.uint16) * 16


def dicom(path, pixels=DEEP, photometric="MONOCHROME2", compression=None, **attributes):
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = SecondaryCaptureImageStorage
    dataset.set_pixel_data(pixels, photometric, 16)
    dataset.update(attributes)
    if compression:
        dataset.compress(compression)
    dataset.save_as(path, enforce_file_format=True)


def turned_by_exif(path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(GREY)).save(path, "JPEG", quality=98, exif=exif)


WRITERS = {
    "png": lambda path: Image.fromarray(GREY).save(path, "PNG", dpi=(300, 300)),
    "png16": lambda path: Image.fromarray(DEEP).save(path, "PNG"),
    "rgba": lambda path: Image.fromarray(GREY).convert("RGBA").save(path, "PNG"),
    "palette": lambda path: Image.fromarray(GREY).convert("P").save(path, "PNG"),
    "bmp": lambda path: Image.fromarray(GREY).save(path, "BMP"),
    "exif": turned_by_exif,
    "tiff8": lambda path: tifffile.imwrite(path, GREY),
    "tiff16": lambda path: tifffile.imwrite(path, DEEP, byteorder=">"),
    "tiff white is zero": lambda path: tifffile.imwrite(path, ~DEEP, photometric="miniswhite"),
    "tiff64": lambda path: tifffile.imwrite(path, GREY / 255),
    "dicom": dicom,
    "monochrome1": lambda path: dicom(path, 4095 - DEEP, "MONOCHROME1"),
    "signed": lambda path: dicom(
        path, DEEP.astype("i2") - 2000, RescaleSlope=2, RescaleIntercept=9
    ),
    "rle": lambda path: dicom(path, compression=RLELossless),
}


@pytest.mark.parametrize("form", WRITERS)
def test_every_form_gives_the_same_picture_and_no_scale(tmp_path, form):
    WRITERS[form](path := tmp_path / "снимок 1.XYZ")
    image = nd.read(path)
    assert np.corrcoef(image.pixels.ravel(), GREY.ravel())[0, 1] > 0.999
    assert (image.name, image.scale) == (path.name, None)


@pytest.mark.parametrize(
    ("attributes", "spacing", "source"),
    [
        ({"PixelSpacing": [0.1, 0.2]}, (0.1, 0.2), "dicom"),
        (
            {"ImagerPixelSpacing": [0.1, 0.1], "PixelSpacing": [0.1, 0.1]},
            (0.1, 0.1),
            "dicom-detector",
        ),
        (
            {"ImagerPixelSpacing": [0.1, 0.1], "PixelSpacing": [0.09, 0.09]},
            (0.09, 0.09),
            "dicom-calibrated",
        ),
        (
            {"ImagerPixelSpacing": [0.11, 0.11], "EstimatedRadiographicMagnificationFactor": 1.1},
            (0.1, 0.1),
            "dicom-magnification",
        ),
    ],
)
def test_dicom_scale(tmp_path, attributes, spacing, source):
    dicom(path := tmp_path / "a.dcm", **attributes)
    assert nd.read(path).scale.spacing_mm == pytest.approx(spacing)
    assert nd.read(path).scale.source == source
    assert nd.read(path, spacing=0.3).scale.spacing_mm[1] == 0.3


def truncated(path):
    Image.fromarray(np.random.default_rng(0).integers(255, size=(99, 99), dtype="u1")).save(path)
    path.write_bytes(path.read_bytes()[:3000])


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: None, "no such file"),
        (lambda path: path.touch(), "empty"),
        (lambda path: path.write_text("hello, world"), "not a readable"),
        (truncated, "truncated"),
        (lambda path: tifffile.imwrite(path, np.stack([GREY] * 5)), "5 pages"),
        (lambda path: dicom(path, np.stack([DEEP] * 5)), "5 frames"),
        (lambda path: tifffile.imwrite(path, np.full((40, 40), np.nan, "f4")), "NaN"),
        (lambda path: Image.new("1", (11000, 10000)).save(path), "100 megapixels"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, write, cause):
    write(path := tmp_path / "bad.png")
    with pytest.raises(nd.DentalError, match=f"^bad.png: .*{cause}"):
        nd.read(path)


def test_typed_and_measured_scales():
    assert parse_millimetres(" 0,1 ") == 0.1
    assert scale_from_ruler((0, 0), (300, 400), 50).spacing_mm == (0.1, 0.1)
    for text in ("0", "-1", "nan", "ten"):
        with pytest.raises(nd.DentalError, match="not a length"):
            parse_millimetres(text)
