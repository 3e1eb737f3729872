"""Where weights are, and which they are. This needs no torch."""

from functools import lru_cache
from pathlib import Path

from napari_dental.errors import DentalError
from napari_dental.radiograph.reading import file_sha256

SHIPPED = Path(__file__).parent.parent / "weights"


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


def fingerprints(models: tuple[str, ...], folder: Path | None = None) -> dict[str, str]:
    """Return the start of each model's SHA-256."""
    paths = {model: weights_file(model, folder) for model in models}
    return {model: _fingerprint(path, path.stat().st_mtime_ns) for model, path in paths.items()}


@lru_cache(maxsize=64)
def _fingerprint(path: Path, modified: int) -> str:
    return file_sha256(path)[:16]
