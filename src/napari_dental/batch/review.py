"""The order in which a person goes through a folder of results."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

from napari_dental.batch.sources import Source, find_results
from napari_dental.batch.summary import Listener, work_through
from napari_dental.cephalogram.tracing import Tracing
from napari_dental.errors import DentalError
from napari_dental.formats.dental_json import load
from napari_dental.radiograph.image import Radiograph
from napari_dental.radiograph.locations import find_image
from napari_dental.result import Status
from napari_dental.root_canal.grading import Grading

Material = tuple[Tracing | Grading, Callable[[], Radiograph]]
OPEN: tuple[Status, ...] = ("unreviewed", "edited")


@dataclass
class Entry:
    """One result's file, with as much of it as the list shows."""

    path: Path
    doubt: float
    status: Status
    reviewed_at: datetime | None


def read_queue(folder: Path, listener: Listener) -> list[Entry]:
    """List a folder's results, the most doubtful first."""
    entries = []

    def add(source: Source) -> str:
        result = load(source.path)
        entries.append(Entry(source.path, result.doubt, result.status, result.reviewed_at))
        return "new"

    work_through([s for s in find_results([folder]) if s.path != folder], add, folder, listener)
    if not entries:
        raise DentalError(f"{folder} holds no results")
    return sorted(entries, key=lambda entry: -entry.doubt)


def reviewed_results(folder: Path, images: Path | None, listener: Listener) -> list[Material]:
    """Return a folder's accepted and edited results, each with a function that reads its image."""
    paths = sorted(
        e.path for e in read_queue(folder, listener) if e.status in ("accepted", "edited")
    )
    if not paths:
        raise DentalError(f"no result in {folder} has been accepted or edited; review some first")
    return [
        (result, partial(find_image, result.image.name, result.image.sha256, path.parent, images))
        for path in paths
        for result in [load(path)]
    ]


def next_open(entries: list[Entry], after: int) -> int | None:
    """Return the first entry past one that still awaits a verdict, going round the list."""
    order = [(after + step) % len(entries) for step in range(1, len(entries) + 1)]
    return next((index for index in order if entries[index].status in OPEN), None)


def resume_at(entries: list[Entry]) -> int:
    """Return where a person stopped: in the middle of a correction, or at the worst one left."""
    touched = [(e.reviewed_at, i) for i, e in enumerate(entries) if e.reviewed_at]
    if touched and entries[last := max(touched)[1]].status == "edited":
        return last
    return next_open(entries, -1) or 0
