"""Simulated images from other machines: what each change costs a tracing method."""

import io
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFilter, ImageOps
from tqdm import tqdm

from napari_dental.cephalogram import anatomy
from napari_dental.cephalogram.dataset import SPACING_MM, load_cases
from napari_dental.cephalogram.tracing import Tracing
from napari_dental.errors import WrongImageError
from napari_dental.evaluation.picture_changes import Changed, mirrored, resized, turned
from napari_dental.evaluation.protocol import unseen
from napari_dental.evaluation.tracing_scores import landmark_errors
from napari_dental.geometry import Array, affine, transform
from napari_dental.methods import Method, run
from napari_dental.metrics import Table, bootstrap
from napari_dental.options import Options
from napari_dental.radiograph.image import Radiograph
from napari_dental.radiograph.reading import read

# A change takes the picture and its labelled shape.
Change = Callable[[Image.Image, Array, Generator], Changed]


def _face_alone(picture: Image.Image, shape: Array, _: Generator) -> Changed:
    """Crop to 10 mm round the landmarks."""
    marks = shape[[rows[0] for rows in anatomy.LANDMARK_ROWS.values()]]
    low = np.maximum(marks.min(0) - 10 / SPACING_MM, 0).astype(int)
    high = np.minimum(marks.max(0) + 10 / SPACING_MM, picture.size).astype(int)
    return picture.crop((*low.tolist(), *high.tolist())), affine(shift=-low)


def _bordered(fill: int, picture: Image.Image, _: Array, rng: Generator) -> Changed:
    borders = rng.integers(300, 800, 4)
    return ImageOps.expand(picture, tuple(borders.tolist()), fill), affine(shift=borders[:2])


def _curved(curve: Callable[[Array], Array], picture: Image.Image, *_: object) -> Changed:
    return picture.point(np.rint(255 * curve(np.arange(256) / 255)).astype(int).tolist()), affine()


def _sharpened(picture: Image.Image, *_: object) -> Changed:
    return picture.filter(ImageFilter.UnsharpMask(radius=8, percent=200, threshold=0)), affine()


def _noisy(picture: Image.Image, _: Array, rng: Generator) -> Changed:
    noise = 12 * rng.standard_normal(picture.size[::-1], np.float32)
    return Image.fromarray((np.asarray(picture) + noise).clip(0, 255).astype(np.uint8)), affine()


def _compressed(picture: Image.Image, *_: object) -> Changed:
    picture.save(buffer := io.BytesIO(), "JPEG", quality=15)
    return Image.open(buffer), affine()


def _with_hardware(picture: Image.Image, shape: Array, rng: Generator) -> Changed:
    """Add a ruler at the right edge, labels in two corners and a holder down to the ear."""
    layer = Image.new("L", picture.size)
    pen = ImageDraw.Draw(layer)
    ear_x, ear_y = shape[anatomy.LANDMARK_ROWS["Po"][0]]
    pen.rectangle([ear_x - 110, 0, ear_x + 60, ear_y + 160], fill=70)
    top = int(rng.integers(900, 1400))
    for y in range(top, top + 800, 20):
        pen.rectangle([picture.width - 110, y, picture.width - 20, y + 8], fill=255)
    for corner in ((60, 2200), (1100, 120)):
        pen.text(corner, "R  LAT CEPH  70 kV", fill=255, font_size=80)
    return Image.composite(Image.new("L", picture.size, 255), picture, layer), affine()


CHANGES: dict[str, Change] = {
    "unchanged": lambda picture, *_: (picture, affine()),
    "0.07 mm pixels": partial(resized, SPACING_MM / 0.07),
    "0.35 mm pixels": partial(resized, SPACING_MM / 0.35),
    "the face alone": _face_alone,
    "wide black borders": partial(_bordered, 0),
    "wide white borders": partial(_bordered, 255),
    "facing left": mirrored,
    "inverted grey": partial(_curved, lambda grey: 1 - grey),
    "tilted 15 degrees down": partial(turned, 15),
    "tilted 15 degrees up": partial(turned, -15),
    "gamma 0.5": partial(_curved, lambda grey: grey**0.5),
    "gamma 2": partial(_curved, lambda grey: grey**2),
    "S-shaped contrast": partial(_curved, lambda grey: grey**2 * (3 - 2 * grey)),
    "edge enhancement": _sharpened,
    "noise, 12 grey levels": _noisy,
    "JPEG quality 15": _compressed,
    "ruler, labels, head holder": _with_hardware,
}


def evaluate(data: Path, split: str, methods: list[Method], options: Options) -> Iterator[Table]:
    """Yield, per method, the landmark error after each change. No spacing is given."""
    for method in methods:
        cases = unseen(load_cases(data, split), method.models, options.weights)
        errors = np.full((len(CHANGES), len(cases), len(anatomy.CLINICIAN_ROWS)), np.nan)
        for index, case in enumerate(tqdm(cases, method.name)):
            picture = Image.fromarray(read(case.path).pixels)
            for row, change in enumerate(CHANGES.values()):
                changed, matrix = change(picture, case.shape, np.random.default_rng(index))
                try:
                    result = run(
                        method,
                        Radiograph.from_array(np.asarray(changed), sha256="simulated"),
                        options,
                    )
                except WrongImageError:
                    continue
                shape = transform(np.linalg.inv(matrix), Tracing.model_validate(result).shape())
                errors[row, index] = landmark_errors(shape, case)[: errors.shape[2]]
        groups = [case.group for case in cases]
        yield Table(
            f"{method.name} on {len(cases)} images, simulated changes",
            ["change", "mean error, mm", "cost, mm", "landmarks missing"],
            [
                [
                    name,
                    f"{np.nanmean(e):.3f}",
                    f"{bootstrap(e - errors[0], groups):+.3f}",
                    np.isnan(e).sum(),
                ]
                for name, e in zip(CHANGES, errors, strict=True)
            ],
        )
