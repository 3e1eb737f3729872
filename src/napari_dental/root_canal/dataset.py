"""Labelled periapical radiographs on disk, for training and evaluation."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from napari_dental.errors import DentalError
from napari_dental.geometry import Array, smooth_curve
from napari_dental.root_canal.apical_curve import boundary_landmarks, canal_direction, root_axis

AXIS_REACH_MM = 5.0


@dataclass(frozen=True, eq=False)
class LabelledRoot:
    """A canal, filled unless ``grade`` is None, as a smooth path from the crown to its end.

    Unless the path is ``traced``, only its end is known, and no virtual filling is drawn on it.
    """

    path: Array
    direction: Array
    landmarks: Array | None
    grade: str | None = None
    tip_visible: bool = True
    agreed: bool = False
    traced: bool = True

    @property
    def tip(self) -> Array:
        """The far end of the filling."""
        return self.path[-1]


@dataclass(frozen=True, eq=False)
class Case:
    """One labelled image. ``mm_per_px`` is an estimate from tooth size."""

    path: Path
    group: str
    mm_per_px: float
    roots: list[LabelledRoot]
    untreated: list[LabelledRoot]
    fold: str = ""


def load_cases(data: Path, split: str) -> list[Case]:
    """Read the labels of ``all`` folds, or of those in a list such as ``1,2``."""
    folder = data / "periapicals"
    try:
        labels = json.loads((folder / "roots.json").read_bytes())
        folds = {str(entry["fold"]) for entry in labels.values()}
        wanted = folds if split == "all" else set(split.split(","))
        if not wanted <= folds:
            raise DentalError(f"unknown split '{split}'; use all, or folds of {sorted(folds)}")
        return [
            _case(folder / "images" / name, entry)
            for name, entry in labels.items()
            if str(entry["fold"]) in wanted
        ]
    except OSError as error:
        raise DentalError(f"{error.filename}: {error.strerror}") from error
    except (KeyError, ValueError) as error:
        raise DentalError(f"the labels in {folder} are incomplete or malformed: {error}") from error


def _case(path: Path, entry: dict[str, Any]) -> Case:
    def root(canal: list[Any], boundary: list[Any] | None, **labels: Any) -> LabelledRoot:
        line = smooth_curve(canal)
        direction = canal_direction(line, AXIS_REACH_MM / entry["mm_per_px"])
        if boundary is None:
            return LabelledRoot(line, direction, None, **labels)
        landmarks = boundary_landmarks(smooth_curve(boundary))
        return LabelledRoot(line, root_axis(landmarks, direction), landmarks, **labels)

    roots = [
        root(r["path"], r["boundary"], **{k: r[k] for k in ("grade", "tip_visible", "agreed")})
        for r in entry["roots"]
    ]
    untreated = [root(r["canal"], r["boundary"]) for r in entry.get("untreated", [])]
    return Case(path, entry["group"], entry["mm_per_px"], roots, untreated, str(entry["fold"]))
