"""Measurements and norms as data, built in or from a user's file."""

import tomllib
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, ValidationError, model_validator

from napari_dental.cephalogram.anatomy import LANDMARKS
from napari_dental.errors import DentalError
from napari_dental.result import Frozen, first_problem

BUILT_IN = Path(__file__).with_name("analyses.toml")
DEFAULT_ANALYSIS = "Steiner"
# The bisected occlusal plane runs between these two midpoints.
MIDPOINTS = {"OP_back": ("U6", "L6"), "OP_front": ("U1", "L1")}
POINT_NAMES = {*LANDMARKS, *MIDPOINTS, "Cm"}
ARITY = {
    "angle": 4,
    "rotation": 4,
    "length": 2,
    "overjet": 2,
    "offset": 3,
    "projection": 4,
    "ratio": 4,
}


class Strict(Frozen):
    """Data that users type, where a misspelt key must not pass unnoticed."""

    model_config = ConfigDict(extra="forbid")


class Definition(Strict):
    """A formula of some ``kind`` on named points, or a ``sum`` of earlier measurements."""

    label: str = ""
    kind: Literal["angle", "rotation", "length", "overjet", "offset", "projection", "ratio", "sum"]
    points: list[str] = Field(default_factory=list)
    terms: dict[str, float] = Field(default_factory=dict)
    plus: float = 0.0

    @property
    def unit(self) -> str:
        """The unit of a formula on points, given a scale."""
        return {"angle": "deg", "rotation": "deg", "ratio": "%"}.get(self.kind, "mm")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if unknown := set(self.points) - POINT_NAMES:
            raise ValueError(f"unknown point '{min(unknown)}'")
        if len(self.points) != ARITY.get(self.kind, 0):
            raise ValueError(f"kind '{self.kind}' takes {ARITY.get(self.kind, 0)} points")
        if (self.kind == "sum") != bool(self.terms):
            raise ValueError("kind 'sum' takes terms, and no other kind does")
        return self


class Norm(Strict):
    """The usual value for one sex or age, or for all.

    ``spread`` is a standard deviation or half a customary range. ``per_year`` moves the mean
    from its value at the first of ``ages``.
    """

    mean: float
    spread: float | None = Field(None, gt=0)
    sex: Literal["female", "male"] | None = None
    ages: tuple[float, float] | None = None
    per_year: float = 0.0

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.per_year and not self.ages:
            raise ValueError("per_year needs ages")
        return self


class Analysis(Strict):
    """Measurements in order, each with its norms (none, one, or one per sex or age)."""

    population: str
    source: str
    norms: dict[str, list[Norm]]

    @model_validator(mode="before")
    @classmethod
    def _listed(cls, data: Any) -> Any:
        if isinstance(data, dict) and isinstance(norms := data.get("norms"), dict):
            return data | {
                "norms": {k: [v] if isinstance(v, dict) else v for k, v in norms.items()}
            }
        return data

    def norm(self, measurement: str, age: float | None, sex: str | None) -> Norm | str:
        """Return the patient's norm, or why there is none."""
        norms = self.norms[measurement]
        needs = ["age"] * (age is None and any(norm.ages for norm in norms))
        needs += ["sex"] * (sex is None and any(norm.sex for norm in norms))
        if needs:
            return f"needs {' and '.join(needs)}"
        for norm in norms:
            if norm.sex in (None, sex):
                if norm.ages is None or age is None:
                    return norm
                if norm.ages[0] <= age <= norm.ages[1]:
                    return norm.replace(mean=norm.mean + norm.per_year * (age - norm.ages[0]))
        return "none for this patient" if norms else "no norm"


class Analyses(Strict):
    """Every known measurement, and the analyses that group them."""

    measurements: dict[str, Definition]
    analyses: dict[str, Analysis]

    @model_validator(mode="after")
    def _check(self) -> Self:
        earlier: dict[str, str] = {}
        for name, definition in self.measurements.items():
            if unknown := definition.terms.keys() - earlier.keys():
                raise ValueError(f"'{name}' adds '{min(unknown)}', which is not defined before it")
            units = {earlier[term] for term in definition.terms} or {definition.unit}
            if len(units) > 1:
                raise ValueError(f"'{name}' adds measurements of different units")
            earlier[name] = units.pop()
        for name, analysis in self.analyses.items():
            if unknown := analysis.norms.keys() - earlier.keys():
                raise ValueError(f"'{name}' lists the unknown measurement '{min(unknown)}'")
        return self


@cache
def built_in_analyses() -> Analyses:
    """Return the analyses that ship with the package."""
    return Analyses(**tomllib.loads(BUILT_IN.read_text(encoding="utf-8")))


def load_analyses(path: str | PathLike[str]) -> Analyses:
    """Add a TOML file's measurements and analyses to the built-in ones; equal names replace."""
    path = Path(path)
    try:
        own = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        merged = built_in_analyses().model_dump()
        for key, value in own.items():
            merged[key] = (
                merged[key] | value if key in merged and isinstance(value, dict) else value
            )
        return Analyses.model_validate(merged)
    except OSError as error:
        raise DentalError(f"{path.name}: {error.strerror}") from error
    except ValidationError as error:
        raise DentalError(f"{path.name}: {first_problem(error)}") from error
    except ValueError as error:
        raise DentalError(f"{path.name}: not TOML saved as UTF-8: {error}") from error
