"""Labelled cephalograms on disk, for training and evaluation."""

import csv
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_dental.cephalogram import anatomy
from napari_dental.errors import DentalError
from napari_dental.geometry import Array, affine, fit_similarity, transform

SPACING_MM = 0.1
SPLITS = ("fit", "validation", "train", "test1", "all")
VALIDATION_EVERY = 6


@dataclass(frozen=True, eq=False)
class Case:
    """One labelled image.

    Attributes
    ----------
    shape
        In pixels; the clinicians' landmarks are their mean.
    readings
        ``(2, 19, 2)``: the junior's landmarks, then the senior's.
    unreliable
        Paths and points that are only a guess. A copy has no contours of its own, so all are.
    prepared
        Returns the pixels that ``shape`` lies on, if they are not simply the file's.
    """

    path: Path
    group: str
    is_copy: bool
    shape: Array
    readings: Array
    unreliable: frozenset[str]
    prepared: Callable[[], Array] | None = None

    @property
    def reliable(self) -> Array:
        """One for each row of ``shape`` that can be trusted, else zero."""
        trusted = np.ones(anatomy.POINT_COUNT)
        for name in self.unreliable:
            trusted[
                (anatomy.PATH_ROWS if name in anatomy.PATHS else anatomy.LANDMARK_ROWS)[name]
            ] = 0
        trusted[anatomy.CLINICIAN_ROWS] = 1
        return trusted


def load_cases(data: Path, split: str) -> list[Case]:
    """Read the labels of one of ``SPLITS``; ``fit`` and ``validation`` divide ``train``."""
    if split not in SPLITS:
        raise DentalError(f"unknown split '{split}'; use {', '.join(SPLITS)}")
    folder = data / "cephalograms"
    try:
        rows = _table(folder / "splits.csv")
        readers = [_table(folder / f"landmarks_{reader}.csv") for reader in ("junior", "senior")]
        contours = json.loads((folder / "contours.json").read_bytes())
        training = sorted({row["group"] for row in rows.values() if row["split"] == "train"})
        held_out = set(training[VALIDATION_EVERY - 1 :: VALIDATION_EVERY])
        cases = []
        for name, row in rows.items():
            part = "validation" if row["group"] in held_out else "fit"
            if split in ("all", row["split"], part if row["split"] == "train" else None):
                readings = np.array([_landmarks(reader[name]) for reader in readers])
                cases.append(_case(folder, row, readings, contours[row["copy_of"] or name]))
    except OSError as error:
        raise DentalError(f"{error.filename}: {error.strerror}") from error
    except (KeyError, ValueError) as error:
        raise DentalError(f"the labels in {folder} are incomplete or malformed: {error}") from error
    if not cases:
        raise DentalError(f"{folder} has no images in the split '{split}'")
    return cases


def _table(path: Path) -> dict[str, dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {row["image"]: row for row in csv.DictReader(file) if row["image"]}


def _landmarks(row: dict[str, str]) -> list[list[float]]:
    return [[float(row[f"{name}_{axis}"]) for axis in "xy"] for name in anatomy.CLINICIAN_LANDMARKS]


def _case(folder: Path, row: dict[str, str], readings: Array, contours: dict) -> Case:
    shape = np.zeros((anatomy.POINT_COUNT, 2))
    for name, rows in anatomy.PATH_ROWS.items():
        shape[rows] = contours["paths"][name]
    for name, point in zip(anatomy.CLINICIAN_LANDMARKS, readings.mean(0), strict=True):
        shape[anatomy.LANDMARK_ROWS[name]] = point
    is_copy = bool(row["copy_of"])
    unreliable = frozenset(anatomy.PATHS if is_copy else contours["unreliable"])
    return Case(
        folder / "images" / row["image"], row["group"], is_copy, shape, readings, unreliable
    )


def head_frame(template: Array, shape: Array) -> Array:
    """Return the similarity that lays a template on a shape, by the clinicians' landmarks."""
    return fit_similarity(template[anatomy.CLINICIAN_ROWS], shape[anatomy.CLINICIAN_ROWS])


def align(template: Array, shape: Array) -> Array:
    """Return a shape in the template's frame."""
    return transform(np.linalg.inv(head_frame(template, shape)), shape)


def mean_shape(cases: list[Case]) -> Array:
    """Return the Procrustes mean in millimetres, with the centre of its bounds at the origin."""
    rough = transform(affine(scale=SPACING_MM), np.mean([case.shape for case in cases], axis=0))
    mean = np.mean([align(rough, case.shape) for case in cases], axis=0)
    return mean - (mean.min(0) + mean.max(0)) / 2
