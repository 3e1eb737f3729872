"""A self-contained HTML report of one result."""

import base64
import io
from pathlib import Path

import jinja2
import numpy as np
from PIL import Image
from skimage.exposure import rescale_intensity

from napari_dental.cephalogram.analyses.definitions import Analyses, built_in_analyses
from napari_dental.cephalogram.analyses.readings import MODEL_LABELLED_NOTE, readings
from napari_dental.cephalogram.anatomy import CONVENTIONS
from napari_dental.cephalogram.tracing import Tracing
from napari_dental.radiograph.image import Radiograph
from napari_dental.result import write_atomically
from napari_dental.root_canal.grading import GRADE_COLOURS, Grading

PICTURE_SIDE = 1400


def _picture(image: Radiograph) -> str:
    """Encode the pixels alone, so that no metadata can travel with them."""
    picture = Image.fromarray(
        rescale_intensity(image.pixels.astype(np.float32), out_range=np.uint8)
    )
    picture.thumbnail((PICTURE_SIDE, PICTURE_SIDE))
    picture.save(buffer := io.BytesIO(), "JPEG", quality=88)
    return base64.b64encode(buffer.getvalue()).decode()


def write_report(
    path: Path, result: Tracing | Grading, image: Radiograph, analyses: Analyses | None = None
) -> None:
    """Write the result over its image, with its tables, method, scale and warnings."""
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    pages.filters["points"] = lambda line: " ".join(
        f"{x:.1f},{y:.1f}" for x, y in np.asarray(line) * result.to_square
    )
    analyses = analyses or built_in_analyses()
    page = pages.get_template("report.html").render(
        result=result,
        size=np.array(image.shape[::-1]) * result.to_square,
        aspect=result.to_square[1],
        picture=_picture(image),
        analyses=analyses.analyses,
        readings=readings(result, analyses) if isinstance(result, Tracing) else {},
        notes=[MODEL_LABELLED_NOTE, CONVENTIONS],
        colours=GRADE_COLOURS,
    )
    write_atomically(path, page)
