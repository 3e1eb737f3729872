"""Radiographs as napari image layers, and back; the reader and the samples."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Layer

from napari_dental.errors import DentalError
from napari_dental.radiograph.image import Radiograph
from napari_dental.radiograph.reading import read
from napari_dental.radiograph.scale import Scale
from napari_dental.samples import SAMPLES

RADIOGRAPH = "radiograph"

LayerData = tuple[Any, dict[str, Any], str]


def calibration(scale: Scale | None, aspect: float) -> dict[str, Any]:
    """Return a layer's ``scale`` and ``units``: millimetres only if they are known."""
    if scale is None:
        return {"scale": (aspect, 1.0), "units": ("pixel", "pixel")}
    return {"scale": scale.spacing_mm, "units": ("mm", "mm")}


def calibrate(layer: Image, scale: Scale | None, aspect: float) -> None:
    """Set the scale and units of a layer's last two axes."""
    for name, value in calibration(scale, aspect).items():
        setattr(layer, name, (*getattr(layer, name)[:-2], *value))


def layer_data(image: Radiograph) -> LayerData:
    """Return the image layer that shows a radiograph."""
    settings = {"name": image.name, "metadata": {RADIOGRAPH: image}, "interpolation2d": "linear"}
    return image.pixels, settings | calibration(image.scale, image.aspect), "image"


def slice_in_view(viewer: ViewerModel, layer: Layer) -> tuple[int, ...]:
    """Return the index of the plane that a stack shows; empty for a 2D image."""
    last_two = (viewer.dims.ndim - 2, viewer.dims.ndim - 1)
    if layer.ndim > 2 and sorted(viewer.dims.displayed) != list(last_two):
        raise DentalError(f"{layer.name}: view the stack in 2D, along its last two axes")
    position = np.rint(layer.world_to_data(viewer.dims.point)).astype(int)
    if sizes := [
        *getattr(layer, "level_shapes", [])
    ]:  # points and shapes have no extent to keep to
        position = position.clip(0, np.array(sizes[0]) - 1)
    return tuple(position[:-2].tolist())


def radiograph_in_view(viewer: ViewerModel, layer: Image) -> Radiograph:
    """Return a layer's radiograph. A layer's scale counts only if its units are lengths."""
    plane = slice_in_view(viewer, layer)
    image = layer.metadata.get(RADIOGRAPH)
    if image is None or image.pixels is not layer.data:
        data = layer.data[0] if layer.multiscale else layer.data
        try:
            image = Radiograph.from_array(data[plane] if plane else data, layer.name)
        except DentalError as error:
            raise DentalError(f"{layer.name}: {error}") from error
        image = image if plane else _as_its_file(image, layer.source.path)
    steps = list(zip(np.abs(layer.scale[-2:]).tolist(), layer.units[-2:], strict=True))
    if not all(unit.is_compatible_with("mm") for _, unit in steps):
        return replace(image, scale=None, aspect=steps[0][0] / steps[1][0])
    rows, columns = ((step * unit).to("mm").magnitude for step, unit in steps)
    if image.scale and np.allclose(image.scale.spacing_mm, (rows, columns)):
        return image
    return image.with_scale(Scale((rows, columns), "layer"))


def _as_its_file(image: Radiograph, path: str | None) -> Radiograph:
    """Name an image by the file that another reader opened, so that its result finds it again."""
    with suppress(DentalError):
        if path and (own := read(path)).shape == image.shape:
            difference = own.pixels[::7, ::7].astype(float) - image.pixels[::7, ::7]
            return own if abs(difference).max() <= 1.5 else image
    return image


def _read_layers(paths: str | Path | list[str]) -> list[LayerData]:
    return [layer_data(read(path)) for path in (paths if isinstance(paths, list) else [paths])]


def get_reader(path: str | list[str]) -> Callable[..., list[LayerData]]:
    """Return napari's reader function for radiographs."""
    return _read_layers


sample_cephalogram = partial(_read_layers, SAMPLES["cephalogram"])
sample_under = partial(_read_layers, SAMPLES["under"])
sample_correct = partial(_read_layers, SAMPLES["correct"])
sample_over = partial(_read_layers, SAMPLES["over"])
