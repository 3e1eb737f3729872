"""Where weights are, and which they are. This needs no torch."""

import json
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from napari_dental.errors import DentalError
from napari_dental.radiograph.reading import file_sha256

SHIPPED = Path(__file__).parent.parent / "weights"


@dataclass
class Record:
    """The SHA-256 of every image that a model learned from, and its training runs."""

    images: list[str] = field(default_factory=list)
    runs: list[dict[str, Any]] = field(default_factory=list)


def weights_file(model: str, folder: Path | None = None) -> Path:
    """Return the model's file in a user's folder, or the shipped one if the folder lacks it."""
    if folder is not None and not Path(folder).is_dir():
        raise DentalError(f"the weights folder '{folder}' does not exist")
    name = f"{model}.safetensors"
    if folder is not None and Path(folder, name).exists():
        return Path(folder, name)
    if not (SHIPPED / name).exists():
        raise DentalError(f"{name} is missing; install napari-dental again")
    return SHIPPED / name


def read_record(model: str, folder: Path | None = None) -> Record:
    """Read how a stored model was trained."""
    path = weights_file(model, folder)
    try:
        with safe_open(path, "numpy") as file:
            return Record(**json.loads(file.metadata()["record"]))
    except (OSError, SafetensorError, KeyError, TypeError) as error:
        raise DentalError(f"{path.name} is not a weights file: {error}") from error


def training_images(models: tuple[str, ...], folder: Path | None = None) -> set[str]:
    """Return the hashes of the images that any of the models learned from."""
    return {sha256 for model in models for sha256 in read_record(model, folder).images}


def fingerprints(models: tuple[str, ...], folder: Path | None = None) -> dict[str, str]:
    """Return the start of each model's SHA-256."""
    paths = {model: weights_file(model, folder) for model in models}
    return {model: _fingerprint(path, path.stat().st_mtime_ns) for model, path in paths.items()}


@lru_cache(maxsize=64)
def _fingerprint(path: Path, modified: int) -> str:
    return file_sha256(path)[:16]
