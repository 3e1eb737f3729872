"""The result of tracing a cephalogram."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, computed_field, model_validator

from napari_dental.cephalogram import anatomy
from napari_dental.cephalogram.analyses.definitions import Analyses, built_in_analyses
from napari_dental.cephalogram.analyses.measuring import Measurement, Site, measure
from napari_dental.geometry import Array, affine, smooth_curve
from napari_dental.result import ZOOM_PX_MM, Box, Frozen, Point, Result

OUTSIDE = "outside the picture"
NOT_LOCATABLE = "not locatable"
# Squared Mahalanobis radius that holds 95 % of a Gaussian in the plane.
REGION_95 = 5.991
MISSING_DOUBT_MM = 3.0


class Landmark(Frozen):
    """A named point. One that a person placed keeps none of the model's uncertainty.

    ``covariance_px`` is ``[xx, xy, yy]``, and ``sigma_px`` its mean deviation per axis.
    """

    x: float
    y: float
    sigma_px: float | None = None
    covariance_px: tuple[float, float, float] | None = None
    doubtful: bool = False
    placed: bool = False

    @property
    def point(self) -> Point:
        """``[x, y]``."""
        return self.x, self.y

    @property
    def covariance(self) -> Array | None:
        """The 2x2 covariance in square pixels, where the method gives one."""
        if self.covariance_px is None:
            return None if self.sigma_px is None else np.eye(2) * self.sigma_px**2
        xx, xy, yy = self.covariance_px
        return np.array([[xx, xy], [xy, yy]])


class Structure(Frozen):
    """A structure's box ``[left, top, right, bottom]`` and its paths.

    Attributes
    ----------
    vertex_ids
        For a path that gained or lost vertices: the number of each in the full path, or None
        for one that a person added.
    placed
        For each path, the positions in it of the vertices that a person placed.
    """

    box: Box
    paths: dict[str, list[Point]]
    vertex_ids: dict[str, list[int | None]] = Field(default_factory=dict)
    placed: dict[str, list[int]] = Field(default_factory=dict)

    def ids(self, path: str) -> list[int | None]:
        """Return the anatomy's number for each vertex of a path."""
        if path in self.vertex_ids:
            return self.vertex_ids[path]
        count = len(self.paths[path])
        return list(range(count)) if count == anatomy.PATHS[path].count else [None] * count


class Tracing(Result):
    """Landmarks and contours of one cephalogram.

    ``missing`` gives the reason for each landmark that has no position.
    """

    # A small child's head, unenlarged, is about 0.7 of the mean in the training films.
    SIZE_TOLERANCE = 1.7

    kind: Literal["cephalogram"] = "cephalogram"
    facing: Literal["right", "left"] = "right"
    landmarks: dict[str, Landmark]
    missing: dict[str, str] = Field(default_factory=dict)
    structures: dict[str, Structure]

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if unknown := self.landmarks.keys() - anatomy.LANDMARKS.keys():
            raise ValueError(f"unknown landmark {min(unknown)}")
        for name, structure in self.structures.items():
            for path, vertices in structure.paths.items():
                if path not in anatomy.PATHS or anatomy.PATHS[path].structure != name:
                    raise ValueError(f"unknown path {path} in {name}")
                ids, count = structure.ids(path), anatomy.PATHS[path].count
                if len(vertices) < 2 or len(ids) != len(vertices):
                    raise ValueError(f"path {path} has too few vertices")
                if not all(i is None or 0 <= i < count for i in ids):
                    raise ValueError(f"path {path} has a vertex id out of range")
        return self

    @property
    def paths(self) -> dict[str, list[Point]]:
        """The vertices of every path, by name."""
        return {name: path for s in self.structures.values() for name, path in s.paths.items()}

    def doubts(self) -> list[tuple[float, Point]]:
        """Return the landmarks that no person placed, each with its deviation in the mean head."""
        per_px = ZOOM_PX_MM / (self.anatomy_zoom or 1)
        marks = [mark for mark in self.landmarks.values() if not mark.placed]
        return [((mark.sigma_px or 0) * per_px, mark.point) for mark in marks]

    @property
    def doubt(self) -> float:
        """How much the tracing needs a look: the root mean square of its doubts."""
        sizes = [size for size, _ in self.doubts()] + [MISSING_DOUBT_MM] * len(self.missing)
        return float(np.sqrt(np.square(sizes).sum() / len(anatomy.LANDMARKS)))

    def curve(self, path: str) -> Array:
        """Return a path as a smooth, densely sampled line."""
        definition = anatomy.PATHS[path]
        vertices = self.structures[definition.structure].paths[path]
        return smooth_curve(vertices, closed=definition.closed)

    @property
    def to_standard(self) -> Array:
        """The matrix to square pixels, mirrored if need be so that the face looks right."""
        return affine(scale=self.to_square, mirror=self.facing == "left")

    def shape(self) -> Array:
        """Return the anatomy's points as one array, with NaN for those that are absent."""
        shape = np.full((anatomy.POINT_COUNT, 2), np.nan)
        for structure in self.structures.values():
            for path, vertices in structure.paths.items():
                for vertex_id, vertex in zip(structure.ids(path), vertices, strict=True):
                    if vertex_id is not None:
                        shape[anatomy.PATH_ROWS[path][vertex_id]] = vertex
        for name, landmark in self.landmarks.items():
            shape[anatomy.LANDMARK_ROWS[name]] = landmark.point
        return shape

    def sites(self) -> dict[str, Site]:
        """Return the points that measurements rest on: the landmarks, and the columella."""
        sites = {
            name: Site(
                landmark.point,
                landmark.covariance,
                name in anatomy.MODEL_LABELLED_LANDMARKS and not landmark.placed,
            )
            for name, landmark in self.landmarks.items()
        }
        path, vertex_id = anatomy.COLUMELLA_VERTEX
        profile = self.structures.get("profile")
        if profile and path in profile.paths and vertex_id in profile.ids(path):
            index = profile.ids(path).index(vertex_id)
            placed = index in profile.placed.get(path, [])
            # The columella lies between Pn and Sn, and is about as certain as they are.
            spread = None if placed or "Sn" not in sites else sites["Sn"].covariance
            sites["Cm"] = Site(profile.paths[path][index], spread, not placed)
        return sites

    def measure(self, analyses: Analyses | None = None) -> dict[str, Measurement]:
        """Compute every measurement of the built-in analyses, or of the given ones."""
        mm_per_px = self.spacing_mm[1] if self.spacing_mm else None
        definitions = (analyses or built_in_analyses()).measurements
        return measure(definitions, self.sites(), self.to_standard, mm_per_px)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def measurements(self) -> dict[str, Measurement]:
        """The built-in measurements, always computed from the points."""
        return self.measure()
