"""The files that a batch works on."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from napari_dental.errors import DentalError
from napari_dental.radiograph.reading import is_image
from napari_dental.result import SUFFIX


@dataclass(frozen=True)
class Source:
    """A file, and the name by which messages call it: its path within the folder given."""

    path: Path
    label: str

    def failure(self, error: Exception) -> str:
        """Say in one line why this file gave nothing."""
        cause = str(error) if isinstance(error, DentalError | OSError) else repr(error)
        if cause.startswith((f"{self.path.name}:", f"{self.path.name},")):
            return self.label + cause.removeprefix(self.path.name)
        return f"{self.label}: {cause}"


def find_files(inputs: Iterable[Path], wanted: Callable[[Path], bool]) -> list[Source]:
    """Expand folders, with their subfolders, into the files that are wanted."""
    found: dict[Path, Source] = {}
    for given in inputs:
        inside = [
            Source(path, str(path.relative_to(given)))
            for path in sorted(given.rglob("*") if given.is_dir() else [])
            if not any(part.startswith(".") for part in path.relative_to(given).parts)
            if not os.path.isdir(path) and wanted(path)  # noqa: PTH112  Path's can raise
        ]
        # An empty folder stays listed, so that it is reported.
        found |= {s.path.resolve(): s for s in inside or [Source(given, given.name or str(given))]}
    return list(found.values())


def find_images(inputs: Iterable[Path]) -> list[Source]:
    """Expand folders, with their subfolders, into image files."""
    return find_files(inputs, lambda path: path.name.upper() != "DICOMDIR" and is_image(path))


def find_results(inputs: Iterable[Path]) -> list[Source]:
    """Expand folders, with their subfolders, into saved results."""
    return find_files(inputs, lambda path: path.name.endswith(SUFFIX))
