"""A result to look at: a self-contained HTML report, or a drawing at true size."""

import base64
import io
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from PIL import Image

from napari_dental.cephalogram.analyses.definitions import Analyses, built_in_analyses
from napari_dental.cephalogram.analyses.readings import MODEL_LABELLED_NOTE, readings
from napari_dental.cephalogram.anatomy import CONVENTIONS, label_side
from napari_dental.cephalogram.tracing import Tracing
from napari_dental.radiograph.image import Radiograph
from napari_dental.root_canal.grading import GRADE_COLOURS, Grading
from napari_dental.storage import write_text

PICTURE_SIDE = 1400


@cache
def templates() -> jinja2.Environment:
    """Return the pages' templates, in which every value is escaped."""
    loader = jinja2.PackageLoader(__package__)
    return jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)


def _render(template: str, result: Tracing | Grading, **values: Any) -> str:
    """Fill a template, whose coordinates are square pixels."""

    def points(line: Any) -> str:
        return " ".join(f"{x:.1f},{y:.1f}" for x, y in np.asarray(line) * result.to_square)

    return (
        templates()
        .get_template(template)
        .render(
            result=result,
            size=np.array(result.image.shape[::-1]) * result.to_square,
            aspect=result.to_square[1],
            points=points,
            label_side=label_side,
            colours=GRADE_COLOURS,
            **values,
        )
    )


def _picture(image: Radiograph) -> str:
    """Encode the pixels alone, so that no metadata can travel with them."""
    picture = Image.fromarray(image.eight_bit())
    picture.thumbnail((PICTURE_SIDE, PICTURE_SIDE))
    picture.save(buffer := io.BytesIO(), "JPEG", quality=88)
    return base64.b64encode(buffer.getvalue()).decode()


def write_report(
    path: Path, result: Tracing | Grading, image: Radiograph, analyses: Analyses | None = None
) -> None:
    """Write the result over its image, with its tables, method, scale and warnings."""
    analyses = analyses or built_in_analyses()
    page = _render(
        "report.html",
        result,
        picture=_picture(image),
        analyses=analyses.analyses,
        readings=readings(result, analyses) if isinstance(result, Tracing) else {},
        notes=[MODEL_LABELLED_NOTE, CONVENTIONS],
    )
    write_text(path, page)


def write_svg(path: Path, result: Tracing | Grading) -> None:
    """Write the lines and points alone: in millimetres with a scale, and else in pixels."""
    write_text(path, _render("drawing.svg", result))
