"""Writing files safely, and the user's own folder."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from napari_dental.errors import DentalError


def user_folder(*parts: str) -> Path:
    """Return a place in the user's private data folder, which no export is written to."""
    folder = platformdirs.user_data_path("napari-dental", appauthor=False)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.joinpath(*parts).mkdir(exist_ok=True)
    return folder.joinpath(*parts)


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yield a file to write, which replaces ``path`` only once it is whole."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        raise DentalError(f"cannot write {path}: {error.strerror}") from error
    finally:
        if partial.exists():
            partial.unlink()


def write_text(path: Path, text: str) -> None:
    """Replace a file with UTF-8 text, whole or not at all."""
    with atomically(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")
