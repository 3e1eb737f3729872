"""The three-layer pictorial model (the paper's eq. 1-2) and its search (Algorithm 1)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from napari_dental.cephalogram.anatomy import STRUCTURES
from napari_dental.geometry import Array

PARTS = ("head", *STRUCTURES)
_LARGE = ("mandible", "sella_basion", "upper_incisor", "lower_incisor", "profile")
_BETWEEN_LAYERS = [
    *(("head", name) for name in _LARGE),
    ("profile", "nasion"),
    ("sella_basion", "orbitale"),
    ("upper_incisor", "orbitale"),
    ("upper_incisor", "upper_molar"),
    ("upper_incisor", "pterygoid"),
    ("sella_basion", "pterygoid"),
    ("sella_basion", "porion"),
    ("mandible", "porion"),
    ("lower_incisor", "lower_molar"),
]
_WITHIN_LAYERS = [
    ("mandible", "sella_basion"),
    ("mandible", "lower_incisor"),
    ("upper_incisor", "lower_incisor"),
    ("upper_incisor", "profile"),
    ("nasion", "orbitale"),
    ("upper_molar", "lower_molar"),
]
EDGES = [(PARTS.index(a), PARTS.index(b)) for a, b in _BETWEEN_LAYERS + _WITHIN_LAYERS]
# Candidates must lie within three deviations of every neighbour's expectation.
GATE = -0.5 * 3.0**2 * 2


def _polar(offsets: Array, around: float) -> Array:
    """Return distance and angle, the angle unwrapped to within half a turn of ``around``."""
    turned = (offsets @ [1, 1j]) * np.exp(-1j * around)
    return np.stack([abs(turned), around + np.angle(turned)], axis=-1)


@dataclass(frozen=True, eq=False)
class Relation:
    """A Gaussian over the distance and angle from one part to another."""

    first: int
    second: int
    mean: Array
    precision: Array

    @classmethod
    def fit(cls, first: int, second: int, centres: Array) -> Relation:
        """Estimate the relation from ``(images, parts, 2)`` centres."""
        offsets = centres[:, second] - centres[:, first]
        polar = _polar(offsets, float(np.angle(offsets.mean(0) @ [1, 1j])))
        return cls(first, second, polar.mean(0), np.linalg.inv(np.cov(polar.T)))

    def log_potential(self, first: Array, second: Array) -> Array:
        """Return eq. 2 without its constant, for centres that broadcast together."""
        gap = _polar(second - first, self.mean[1]) - self.mean
        return -0.5 * ((gap @ self.precision) * gap).sum(-1)


@dataclass(frozen=True, eq=False)
class Places:
    """The ``(n, 2)`` centres at which a part can lie, and its log potential at each."""

    centres: Array
    log_potentials: Array


def log_likelihood(
    places: Sequence[Places], relations: Sequence[Relation], choice: Sequence[int]
) -> float:
    """Return eq. 1 for one place per part."""
    at = [part.centres[index] for part, index in zip(places, choice, strict=True)]
    local = sum(part.log_potentials[index] for part, index in zip(places, choice, strict=True))
    return float(local + sum(r.log_potential(at[r.first], at[r.second]) for r in relations))


def search(
    places: Sequence[Places],
    relations: Sequence[Relation],
    start: Array,
    *,
    rounds: int,
    candidates: int,
    sketch_score: Callable[[int, int], float] | None = None,
) -> list[int]:
    """Move one part at a time to its best place, until none gains; return each part's place.

    ``sketch_score(part, place)`` is added for the ``candidates`` that detect best.
    """
    choice = [
        int(np.linalg.norm(part.centres - centre, axis=1).argmin())
        for part, centre in zip(places, start, strict=True)
    ]
    for _ in range(rounds):
        before = list(choice)
        for index, part in enumerate(places):
            at = [p.centres[chosen] for p, chosen in zip(places, choice, strict=True)]
            at[index] = part.centres
            scores, allowed = part.log_potentials.copy(), np.ones(len(part.centres), bool)
            for relation in relations:
                if index in (relation.first, relation.second):
                    pairwise = relation.log_potential(at[relation.first], at[relation.second])
                    scores += pairwise
                    allowed &= pairwise > GATE
            pool = np.flatnonzero(allowed) if allowed.any() else np.arange(len(scores))
            best = pool[np.argsort(-scores[pool])[:candidates]].tolist()
            combined = {
                place: scores[place] + (sketch_score(index, place) if sketch_score else 0)
                for place in (choice[index], *best)
            }
            choice[index] = max(combined, key=combined.__getitem__)
        if choice == before:
            break
    return choice
