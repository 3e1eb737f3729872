"""3D Slicer markups, and a one-slice NRRD on which they land."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nrrd
import numpy as np

from napari_dental.cephalogram import anatomy
from napari_dental.cephalogram.tracing import Tracing
from napari_dental.formats import EXPORT_SUFFIXES
from napari_dental.geometry import Array
from napari_dental.radiograph.image import Radiograph
from napari_dental.root_canal.grading import Grading
from napari_dental.storage import atomically, write_text

SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/"
    "Resources/Schema/markups-schema-v1.0.3.json#"
)
# Slicer keeps a point's description, so markups can be read back after the scale has changed.
STEPS_NOTE = "units per pixel:"
NO_SCALE = " (no scale - lengths are pixels)"


def slicer_steps(result: Tracing | Grading) -> Array:
    """Return a pixel's width and height: in millimetres, or without a scale in pixel widths."""
    return result.to_square * (result.spacing_mm[1] if result.spacing_mm else 1.0)


def write_slicer(path: Path, result: Tracing | Grading, image: Radiograph) -> None:
    """Write ``<stem>.mrk.json`` and ``<stem>.nrrd``.

    Slicer calls every length millimetres, so with no scale the markups are named for that.
    """
    steps = slicer_steps(result)

    def control_point(label: str, point: Any) -> dict[str, Any]:
        entry = {"label": label, "description": f"{STEPS_NOTE} {steps[0]} {steps[1]}"}
        if point is None:
            return entry | {"positionStatus": "undefined"}
        return entry | {"position": [*(steps * point).tolist(), 0.0]}

    markups = [
        {
            "type": kind,
            "name": name if result.spacing_mm else name + NO_SCALE,
            "coordinateSystem": "LPS",
            "controlPoints": [control_point(*pair) for pair in points],
            "display": {"glyphScale": 1.5 if kind == "Fiducial" else 0.8, "textScale": 2.0},
        }
        for kind, name, points in _markups(result)
    ]
    header = {
        "space": "left-posterior-superior",
        "space directions": np.diag([*steps, 1.0]),
        "space origin": np.zeros(3),
    }
    pixels = image.pixels[None]
    pixels = pixels.astype("f4") if pixels.dtype in (bool, np.float16) else pixels
    volume = path.with_name(path.name[: -len(EXPORT_SUFFIXES["slicer"])] + ".nrrd")
    with atomically(volume) as partial, partial.open("wb") as file:
        nrrd.write(file, pixels, header, index_order="C", compression_level=1)
    write_text(path, json.dumps({"@schema": SCHEMA, "markups": markups}, indent=1))


def _markups(result: Tracing | Grading) -> Iterator[tuple[str, str, list[tuple[str, Any]]]]:
    """Yield each markup's type, name and labelled points. Slicer draws splines through them."""
    if isinstance(result, Tracing):
        marks = {name: mark.point for name, mark in result.landmarks.items()}
        yield "Fiducial", "landmarks", list((marks | dict.fromkeys(result.missing)).items())
        for path, vertices in result.paths.items():
            kind = "ClosedCurve" if anatomy.PATHS[path].closed else "Curve"
            yield kind, path, [("", vertex) for vertex in vertices]
    else:
        for number, root in enumerate(result.roots, start=1):
            yield "Fiducial", f"root {number}", [("tip", root.tip), ("apex", root.apex)]
            yield "Curve", f"root {number} outline", [("", point) for point in root.landmarks]
