import math
import struct

import imagecodecs
import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image
from pydicom import uid
from pydicom.data import get_testdata_file
from pydicom.encaps import encapsulate

import napari_dental as nd
from napari_dental.radiograph.scale import parse_millimetres, scale_from_ruler

GREY = (np.add.outer(np.arange(60), 3 * np.arange(48))).astype(np.uint8)
DEEP = GREY.astype(np.uint16) * 16


ENCODERS = {
    uid.JPEGLosslessSV1: lambda p: imagecodecs.jpeg8_encode(p, lossless=True, bitspersample=16),
    uid.JPEGExtended12Bit: lambda p: imagecodecs.jpeg8_encode(p, level=99, bitspersample=12),
    uid.JPEGLSLossless: imagecodecs.jpegls_encode,
    uid.JPEG2000Lossless: lambda p: imagecodecs.jpeg2k_encode(p, codecformat="j2k"),
}


def dicom(path, pixels=DEEP, photometric="MONOCHROME2", compression=None, **attributes):
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = uid.SecondaryCaptureImageStorage
    dataset.set_pixel_data(pixels, photometric, 16)
    dataset.update(attributes)
    if compression == uid.RLELossless:
        dataset.compress(compression)
    elif compression:
        dataset.file_meta.TransferSyntaxUID = compression
        dataset.PixelData = encapsulate([ENCODERS[compression](pixels)])
    dataset.save_as(path, enforce_file_format=True)


def turned_by_exif(path, grey):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(grey)).save(path, "JPEG", quality=98, exif=exif)


def with_thumbnail(path, grey):
    tifffile.imwrite(path, grey)
    tifffile.imwrite(path, grey[::2, ::2], append=True, subfiletype=1)


def through_a_table(path, grey):
    """Store the values shuffled, with the VOI LUT that puts them back."""
    order, table = np.random.default_rng(0).permutation(256), pydicom.Dataset()
    table.add_new("LUTDescriptor", "US", [256, 0, 16])
    table.add_new("LUTData", "US", (np.argsort(order) * 256).tolist())
    dicom(path, order[grey].astype("u2"), VOILUTSequence=[table])


def deep(grey):
    return grey.astype(np.uint16) * 16


def pillow(mode, form, **options):
    return lambda path, grey: Image.fromarray(grey).convert(mode).save(path, form, **options)


def compressed(syntax):
    return lambda path, grey: dicom(path, deep(grey), compression=syntax)


WRITERS = {
    "png": pillow("L", "PNG", dpi=(300, 300)),
    "png16": lambda path, grey: Image.fromarray(deep(grey)).save(path, "PNG"),
    "png rgb16": lambda path, grey: path.write_bytes(
        imagecodecs.png_encode(np.dstack([deep(grey)] * 3))
    ),
    "rgba": pillow("RGBA", "PNG"),
    "palette": pillow("P", "PNG"),
    "bmp": pillow("RGB", "BMP"),
    "exif": turned_by_exif,
    "tiff8": with_thumbnail,
    "tiff16": lambda path, grey: tifffile.imwrite(path, deep(grey), byteorder=">"),
    "tiff rgb16": lambda path, grey: tifffile.imwrite(path, np.dstack([deep(grey)] * 3)),
    "tiff white is zero": lambda path, grey: tifffile.imwrite(
        path, ~deep(grey), photometric="miniswhite"
    ),
    "tiff32": lambda path, grey: tifffile.imwrite(path, grey.astype("f4") / 255),
    "tiff64": lambda path, grey: tifffile.imwrite(path, grey / 255, compression="lzw"),
    "dicom": lambda path, grey: dicom(path, deep(grey)),
    "monochrome1": lambda path, grey: dicom(path, 4095 - deep(grey), "MONOCHROME1"),
    "signed": lambda path, grey: dicom(
        path, deep(grey).astype("i2") - 2000, RescaleSlope=2, RescaleIntercept=9
    ),
    "window": lambda path, grey: dicom(
        path, deep(grey), WindowCenter=[2400, 100], WindowWidth=[1500, 20]
    ),
    "voi lut": through_a_table,
    "rle": compressed(uid.RLELossless),
    "jpeg lossless": compressed(uid.JPEGLosslessSV1),
    "jpeg 12-bit": compressed(uid.JPEGExtended12Bit),
    "jpeg-ls": compressed(uid.JPEGLSLossless),
    "jpeg 2000": compressed(uid.JPEG2000Lossless),
}


@pytest.mark.parametrize("form", WRITERS)
def test_every_form_gives_the_same_picture_and_no_scale(tmp_path, form):
    WRITERS[form](path := tmp_path / "снимок 1.XYZ", GREY)
    image = nd.read(path)
    assert np.corrcoef(image.pixels.ravel(), GREY.ravel())[0, 1] > 0.9998
    assert (image.name, image.scale) == (path.name, None)


@pytest.fixture(scope="module")
def real_pair(data):
    """A clinic's cephalogram and periapical, with their results as they are stored."""
    head = nd.read(data / "cephalograms/images/160.jpg")
    tooth = nd.read(sorted((data / "periapicals/images").glob("rc*"))[0])
    return head, nd.trace(head), tooth, nd.grade(tooth)


@pytest.mark.parametrize("form", WRITERS)
def test_every_form_gives_the_same_result(tmp_path, real_pair, form):
    head, tracing, tooth, grading = real_pair
    WRITERS[form](tmp_path / "head", head.pixels)
    WRITERS[form](tmp_path / "tooth", tooth.pixels)
    again = nd.trace(nd.read(tmp_path / "head")).landmarks
    assert max(math.dist(again[n].point, m.point) for n, m in tracing.landmarks.items()) < 2
    grades = [root.grade for root in nd.grade(nd.read(tmp_path / "tooth")).roots]
    assert grades == [root.grade for root in grading.roots] != []


def test_pixels_that_are_not_square_give_the_same_measurements(tmp_path, real_pair):
    head, tracing = real_pair[:2]
    rows, columns = head.shape
    squeezed = Image.fromarray(head.pixels).resize((columns, rows * 2 // 3), Image.LANCZOS)
    dicom(tmp_path / "a", deep(np.array(squeezed)), PixelSpacing=[0.15, 0.1])
    again = nd.trace(nd.read(tmp_path / "a"))
    for name in ("S", "N", "Me", "U1"):
        point = (np.add(again.landmarks[name].point, 0.5)) * [1, 1.5] - 0.5
        assert math.dist(point, tracing.landmarks[name].point) < 2
    assert again.measurements["SNB"].value == pytest.approx(
        tracing.measurements["SNB"].value, abs=0.2
    )


@pytest.mark.parametrize(
    "name",
    [
        "MR_small_RLE.dcm",
        "MR_small_bigendian.dcm",
        "MR_small_implicit.dcm",
        "MR_small_jp2klossless.dcm",
        "MR_small_jpeg_ls_lossless.dcm",
        "MR_small_padded.dcm",
    ],
)
def test_pydicoms_own_encodings_of_one_image_agree(name):
    plain, other = (nd.read(get_testdata_file(n, download=False)) for n in ("MR_small.dcm", name))
    assert np.array_equal(plain.pixels, other.pixels)
    assert other.scale.spacing_mm == (0.3125, 0.3125)


def test_padding_is_as_dark_as_the_picture_and_no_darker(tmp_path):
    pixels = DEEP.astype("i2") + 100
    pixels[:, :5] = -32000
    dicom(tmp_path / "a", pixels, PixelPaddingValue=-32000)
    assert nd.read(tmp_path / "a").pixels.min() == pixels[:, 5:].min()


def test_the_size_is_refused_from_the_header(tmp_path):
    """Neither file holds the pixels that it announces, so decoding would fail otherwise."""
    dicom(tmp_path / "a", Rows=20000, Columns=20000)
    Image.fromarray(GREY).save(tmp_path / "b", "BMP")
    content = (tmp_path / "b").read_bytes()
    (tmp_path / "b").write_bytes(content[:18] + struct.pack("<ii", 11000, 10000) + content[26:])
    for name in "ab":
        with pytest.raises(nd.DentalError, match="100 megapixels"):
            nd.read(tmp_path / name)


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
