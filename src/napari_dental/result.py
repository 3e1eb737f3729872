"""What tracings and gradings share: the image they describe, its scale, and saving."""

from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError

from napari_dental.errors import DentalError
from napari_dental.geometry import Array
from napari_dental.radiograph.image import Radiograph
from napari_dental.radiograph.scale import Scale, Source
from napari_dental.storage import write_text

FORMAT = 1
ZOOM_PX_MM = 0.1
# Other programs, and napari's float32 vertices, round by less than this; it is not an edit.
SAME_PX = 0.02
SUFFIX = ".dental.json"

Point = tuple[float, float]
Box = tuple[float, float, float, float]
Status = Literal["unreviewed", "edited", "accepted", "excluded"]
Sex = Literal["female", "male"]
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
    sha256: str = Field(default="", pattern=r"^\w*$")
    origin: str | None = None


class Result(Frozen):
    """Plain data in the image's own ``[x, y]`` pixels.

    Attributes
    ----------
    weights
        The start of the SHA-256 of each weights file that the method read.
    recipe
        A hash of a batch's method, weights, settings and given scale; another makes it stale.
    seconds, trained_on_image
        How long the method ran, and whether its weights had learned from this very image.
    anatomy_zoom
        How large the anatomy looks, against its usual size in 0.1 mm pixels. It sizes crops
        and exposes an impossible scale, but is too rough to measure with.
    reader, reviewed_at
        Who last changed or judged the result, and when.
    study
        The image's row of a study sheet, apart from age, sex and scale.
    blanked
        ``[left, top, right, bottom]`` of each region that exports leave black.
    """

    # How many times larger or smaller than usual the anatomy can really be.
    SIZE_TOLERANCE: ClassVar[float]

    format: Literal[1] = 1
    kind: str
    method: str
    weights: dict[str, str] = Field(default_factory=dict)
    recipe: str | None = None
    seconds: float | None = None
    trained_on_image: bool = False
    warnings: list[str] = Field(default_factory=list)
    image: ImageInfo
    spacing_mm: tuple[Positive, Positive] | None = None
    spacing_source: Source | None = None
    pixel_aspect: Positive = 1.0
    anatomy_zoom: Positive | None = None
    status: Status = "unreviewed"
    reader: str | None = None
    reviewed_at: AwareDatetime | None = None
    note: str = ""
    age: float | None = Field(default=None, ge=0, le=120)
    sex: Sex | None = None
    study: dict[str, str] = Field(default_factory=dict)
    blanked: list[Box] = Field(default_factory=list)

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
    def of(cls, image: Radiograph, usual_px_mm: float | None = None, **fields: Any) -> Self:
        """Make a result for an image, with the image's scale unless that is impossible.

        ``usual_px_mm`` is the pixel width at which the anatomy would have its usual size.
        """
        result = cls(
            image=ImageInfo(name=image.name, shape=image.shape, sha256=image.sha256),
            pixel_aspect=image.aspect,
            anatomy_zoom=round(ZOOM_PX_MM / usual_px_mm, 5) if usual_px_mm else None,
            **fields,
        )
        try:
            return result.with_scale(image.scale) if image.scale else result
        except DentalError as objection:
            return result.warned(str(objection))

    def reviewed(self, status: Status, reader: str | None) -> Self:
        """Return the result as judged by a person just now."""
        return self.replace(status=status, reader=reader, reviewed_at=datetime.now().astimezone())

    def succeeding(self, old: Result) -> Self:
        """Return a new run's result with what the old one said about the case itself."""
        kept = ("image", "note", "age", "sex", "study", "blanked")
        return self.replace(**{name: getattr(old, name) for name in kept})

    def warned(self, warning: str) -> Self:
        """Return the result with one more warning."""
        return self.replace(warnings=[*self.warnings, warning])

    def save(self, path: str | PathLike[str]) -> None:
        """Write a ``.dental.json`` file, whole or not at all."""
        write_text(Path(path), self.model_dump_json(indent=1))
