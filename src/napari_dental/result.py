"""What tracings and gradings share: the image they describe, its scale, and saving."""

from os import PathLike
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from napari_dental.errors import DentalError
from napari_dental.geometry import Array
from napari_dental.radiograph.image import Radiograph
from napari_dental.radiograph.scale import Scale, Source

FORMAT = 1
ZOOM_PX_MM = 0.1
SUFFIX = ".dental.json"

Point = tuple[float, float]
Positive = Annotated[float, Field(gt=0)]


def as_point(values: Any) -> Point:
    """Return ``[x, y]`` as plain numbers, to a thousandth of a pixel."""
    return round(float(values[0]), 3), round(float(values[1]), 3)


class Frozen(BaseModel):
    """Validated data that an edit replaces and never changes."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some fields changed."""
        return self.model_copy(update=changes)


def first_problem(error: ValidationError) -> str:
    """Say in one line where some data is wrong, and how."""
    problem = error.errors()[0]
    place = ".".join(str(part) for part in problem["loc"])
    return f"{place}{': ' if place else ''}{problem['msg'].removeprefix('Value error, ')}"


class ImageInfo(Frozen):
    """The image that a result belongs to. ``origin`` is a hash of where a batch found it."""

    name: str
    shape: tuple[int, int]
    sha256: str
    origin: str | None = None


class Result(Frozen):
    """Plain data in the image's own ``[x, y]`` pixels.

    ``anatomy_zoom`` is how large the anatomy looks, against its usual size in 0.1 mm pixels.
    It sizes crops and exposes an impossible scale, but is too rough to measure with.
    """

    # How many times larger or smaller than usual the anatomy can really be.
    SIZE_TOLERANCE: ClassVar[float]

    format: Literal[1] = 1
    kind: str
    method: str
    warnings: list[str] = Field(default_factory=list)
    image: ImageInfo
    spacing_mm: tuple[Positive, Positive] | None = None
    spacing_source: Source | None = None
    pixel_aspect: Positive = 1.0
    anatomy_zoom: Positive | None = None
    status: Literal["unreviewed", "edited", "accepted"] = "unreviewed"

    @property
    def scale(self) -> Scale | None:
        """The pixel size, if it is known."""
        return Scale(self.spacing_mm, self.spacing_source or "user") if self.spacing_mm else None

    @property
    def to_square(self) -> Array:
        """Factors that turn ``[x, y]`` into units of one pixel's width."""
        aspect = self.spacing_mm[0] / self.spacing_mm[1] if self.spacing_mm else self.pixel_aspect
        return np.array([1.0, aspect])

    def with_scale(self, scale: Scale) -> Self:
        """Return the result with another pixel size, which must be a possible one."""
        rows, columns = scale.spacing_mm
        size = columns * self.anatomy_zoom / ZOOM_PX_MM if self.anatomy_zoom else 1.0
        if not 1 / self.SIZE_TOLERANCE < size < self.SIZE_TOLERANCE:
            raise DentalError(
                f"A pixel size of {columns:.4g} mm would make the anatomy {size:.2g} times its "
                "usual size, so it is not used."
            )
        return self.replace(
            spacing_mm=scale.spacing_mm, spacing_source=scale.source, pixel_aspect=rows / columns
        )

    @classmethod
    def of(cls, image: Radiograph, usual_px_mm: float, **fields: Any) -> Self:
        """Make a result for an image, with the image's scale unless that is impossible.

        ``usual_px_mm`` is the pixel width at which the anatomy would have its usual size.
        """
        result = cls(
            image=ImageInfo(name=image.name, shape=image.shape, sha256=image.sha256),
            pixel_aspect=image.aspect,
            anatomy_zoom=round(ZOOM_PX_MM / usual_px_mm, 5),
            **fields,
        )
        try:
            return result.with_scale(image.scale) if image.scale else result
        except DentalError as objection:
            return result.warned(str(objection))

    def warned(self, warning: str) -> Self:
        """Return the result with one more warning."""
        return self.replace(warnings=[*self.warnings, warning])

    def save(self, path: str | PathLike[str]) -> None:
        """Write a ``.dental.json`` file, whole or not at all."""
        write_atomically(Path(path), self.model_dump_json(indent=1))


def write_atomically(path: Path, text: str, encoding: str = "utf-8") -> None:
    """Replace a file with text, leaving it untouched on failure."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_text(text, encoding=encoding, newline="")
        partial.replace(path)
    except OSError as error:
        raise DentalError(f"cannot write {path}: {error.strerror}") from error
