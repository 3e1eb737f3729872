"""Measurements from points, each with the error that its points' uncertainty gives it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from napari_dental.cephalogram.analyses.definitions import MIDPOINTS, Definition
from napari_dental.geometry import Array
from napari_dental.result import Frozen, Point

Positions = NDArray[np.complex128]
# Errors come from nudging each point by this share of its deviation.
NUDGE = 0.01


class Site(NamedTuple):
    """A point that measurements can use."""

    point: Point
    covariance: Array | None
    model_labelled: bool


class Measurement(Frozen):
    """A value, or None with the points that are ``missing`` for it.

    Attributes
    ----------
    error
        One standard deviation, from the points that a model placed.
    model_labelled
        The points it rests on that no clinician labelled in training, and no person confirmed.
    """

    value: float | None
    unit: str
    error: float | None = None
    model_labelled: list[str] = Field(default_factory=list)
    missing: list[str] = Field(default_factory=list)


@dataclass(frozen=True)
class _Outcome:
    values: Any
    unit: str
    needs: list[str]


def _formula(kind: str, at: list[Positions]) -> Array:
    """Evaluate a formula on points ``x + iy`` of a face that looks right, y down."""
    first = at[1] - at[0]
    match kind:
        case "length":
            return abs(first)
        case "overjet":
            return np.copysign(abs(first), first.real)
        case "offset":  # of the first point from a line that runs downward; positive in front
            line = at[2] - at[1]
            return (first * line.conj()).imag / abs(line)
    second = at[3] - at[2]
    match kind:
        case "projection":
            return (first * second.conj()).real / abs(second)
        case "ratio":
            return 100 * abs(first) / abs(second)
    turn = np.angle(second * first.conj(), deg=True)
    return abs(turn) if kind == "angle" else turn


def _nudged(sites: dict[str, Site], to_standard: Array) -> dict[str, Positions]:
    """Give each point a row: its position, then one column per axis of each point's ellipse."""
    to_complex = np.array([1, 1j]) @ to_standard[:2, :2]
    points = np.array([site.point for site in sites.values()]).reshape(-1, 2)
    covariances = [
        np.zeros((2, 2)) if s.covariance is None else s.covariance for s in sites.values()
    ]
    variances, axes = np.linalg.eigh(np.reshape(covariances, (-1, 2, 2)))
    table = np.repeat((points @ to_complex)[:, None], 1 + 2 * len(sites), axis=1)
    rows = np.arange(len(sites))[:, None]
    table[rows, 1 + 2 * rows + np.arange(2)] += (
        NUDGE * np.sqrt(abs(variances)) * (to_complex @ axes)
    )
    positions = dict(zip(sites, table, strict=True))
    return positions | {
        name: (positions[a] + positions[b]) / 2
        for name, (a, b) in MIDPOINTS.items()
        if a in positions and b in positions
    }


def measure(
    definitions: dict[str, Definition],
    sites: dict[str, Site],
    to_standard: Array,
    mm_per_px: float | None,
) -> dict[str, Measurement]:
    """Compute the measurements; lengths are in pixel widths unless there is a scale."""
    positions = _nudged(sites, to_standard * (mm_per_px or 1.0))
    outcomes: dict[str, _Outcome] = {}
    for name, definition in definitions.items():
        if definition.kind == "sum":
            terms = [(outcomes[term], factor) for term, factor in definition.terms.items()]
            values = sum(term.values * factor for term, factor in terms)
            unit, needs = terms[0][0].unit, [point for term, _ in terms for point in term.needs]
        else:
            needs = [part for point in definition.points for part in MIDPOINTS.get(point, [point])]
            unit = "px" if definition.unit == "mm" and not mm_per_px else definition.unit
            values = np.full(1, np.nan)
            if all(point in sites for point in needs):
                with np.errstate(all="ignore"):  # coinciding points give no value
                    values = _formula(definition.kind, [positions[p] for p in definition.points])
        # A constant in millimetres means nothing among pixels.
        plus = np.nan if definition.plus and unit == "px" else definition.plus
        outcomes[name] = _Outcome(values + plus, unit, list(dict.fromkeys(needs)))
    return {name: _summarise(outcome, sites) for name, outcome in outcomes.items()}


def _summarise(outcome: _Outcome, sites: dict[str, Site]) -> Measurement:
    value = float(outcome.values[0])
    error = float(np.linalg.norm(outcome.values[1:] - value)) / NUDGE
    return Measurement(
        value=round(value, 3) if np.isfinite(value) else None,
        unit=outcome.unit,
        error=round(error, 3) if 0 < error < np.inf else None,
        model_labelled=[p for p in outcome.needs if p in sites and sites[p].model_labelled],
        missing=[p for p in outcome.needs if p not in sites],
    )


def construction_lines(
    name: str, definitions: dict[str, Definition], sites: dict[str, Site], to_square: Array
) -> list[Array]:
    """Return the ``(2, 2)`` segments, in the image's pixels, that show how a value is measured."""
    definition = definitions[name]
    if definition.kind == "sum":
        return [
            line
            for term in definition.terms
            for line in construction_lines(term, definitions, sites, to_square)
        ]
    parts = [MIDPOINTS.get(point, [point]) for point in definition.points]
    if not all(part in sites for group in parts for part in group):
        return []
    at = np.array([np.mean([sites[p].point for p in group], axis=0) for group in parts]) * to_square
    if definition.kind in ("offset", "projection"):
        start, along = at[-2], at[-1] - at[-2]
        feet = start + np.outer((at[:-2] - start) @ along / (along @ along + 1e-9), along)
        lines = [at[-2:], *np.stack([at[:-2], feet], 1), *(np.array([start, f]) for f in feet)]
    else:
        lines = list(at.reshape(-1, 2, 2))
    return [line / to_square for line in lines]
