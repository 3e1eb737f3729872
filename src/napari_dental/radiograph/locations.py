"""Where the images of saved results are.

A folder's name may be a patient's, so results hold no path. The user's own folder does.
"""

import glob
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from napari_dental.errors import DentalError
from napari_dental.radiograph.image import Radiograph
from napari_dental.radiograph.reading import file_sha256, read
from napari_dental.storage import user_folder


class ImageNotFoundError(DentalError):
    """A result's image has moved or changed."""


def remember(sha256: str, path: Path | None) -> None:
    """Note where an image's file is. Without a home folder, it has to be pointed out later."""
    if path is not None and last_seen(sha256) != path.resolve():
        with suppress(OSError):
            (user_folder("locations") / sha256).write_bytes(bytes(path.resolve()))


def last_seen(sha256: str) -> Path | None:
    """Return where the file with this hash was when it was last used."""
    with suppress(OSError):
        return Path(os.fsdecode((user_folder("locations") / sha256).read_bytes()))
    return None


def find_image(name: str, sha256: str, beside: Path, under: Path | None = None) -> Radiograph:
    """Read an image from where it last was, from one folder, or from anywhere under another."""
    last = last_seen(sha256)

    def candidates() -> Iterator[Path]:
        names = sorted({Path(name).name, *([last.name] if last else [])} - {""})
        yield from [last] if last else []
        yield from (beside / each for each in names)
        if under is not None:
            yield from (path for each in names for path in under.rglob(glob.escape(each)))

    changed = None
    for path in filter(Path.is_file, candidates()):
        if file_sha256(path) == sha256:
            remember(sha256, path)
            return read(path)
        changed = changed or path
    if changed and (last is None or changed == last or under):
        raise ImageNotFoundError(f"{changed} has changed since this result was made")
    if last:
        raise ImageNotFoundError(f"{name} has moved from {last.parent}")
    raise ImageNotFoundError(f"{name} has moved, or is on another computer")
