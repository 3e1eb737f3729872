"""3D Slicer markups, and a one-slice NRRD on which they land."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import nrrd
import numpy as np

from napari_dental.cephalogram import anatomy
from napari_dental.cephalogram.tracing import Tracing
from napari_dental.radiograph.image import Radiograph
from napari_dental.result import write_atomically
from napari_dental.root_canal.grading import Grading

SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/"
    "Resources/Schema/markups-schema-v1.0.3.json#"
)


def write_slicer(stem: Path, result: Tracing | Grading, image: Radiograph) -> None:
    """Write ``<stem>.mrk.json`` and ``<stem>.nrrd``.

    Slicer calls every length millimetres. With no scale one unit is a pixel's width, so the
    markups are named for that.
    """
    steps = result.to_square * (result.spacing_mm[1] if result.spacing_mm else 1.0)

    def markup(kind: str, name: str, points: Iterable[tuple[str, Any]]) -> dict[str, Any]:
        return {
            "type": kind,
            "name": name if result.spacing_mm else f"{name} (no scale: lengths are pixels)",
            "coordinateSystem": "LPS",
            "controlPoints": [
                {"label": label, "positionStatus": "undefined"}
                if point is None
                else {"label": label, "position": [*(steps * point).tolist(), 0.0]}
                for label, point in points
            ],
        }

    if isinstance(result, Tracing):
        marks = [(name, mark.point) for name, mark in result.landmarks.items()]
        markups = [
            markup("Fiducial", "landmarks", [*marks, *dict.fromkeys(result.missing).items()])
        ]
        for path in result.paths:
            closed, curve = anatomy.PATHS[path].closed, result.curve(path)[::3]
            points = [("", point) for point in (curve[:-1] if closed else curve)]
            markups.append(markup("ClosedCurve" if closed else "Curve", path, points))
    else:
        markups = []
        for number, root in enumerate(result.roots, start=1):
            name = f"root {number}"
            markups.append(markup("Fiducial", name, [("tip", root.tip), ("apex", root.apex)]))
            markups.append(markup("Curve", f"{name} curve", [("", p) for p in root.curve[::2]]))
    text = json.dumps({"@schema": SCHEMA, "markups": markups}, indent=1)
    write_atomically(Path(f"{stem}.mrk.json"), text)
    header = {
        "space": "left-posterior-superior",
        "space directions": np.diag([*steps, 1.0]),
        "space origin": np.zeros(3),
    }
    pixels = image.pixels[None].astype(image.pixels.dtype if image.pixels.dtype != bool else "u1")
    nrrd.write(f"{stem}.nrrd", pixels, header, index_order="C", compression_level=1)
