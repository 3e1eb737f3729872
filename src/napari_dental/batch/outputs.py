"""A folder that receives results and their exports."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from napari_dental.batch.sheet import Row
from napari_dental.cephalogram.analyses.definitions import Analyses
from napari_dental.cephalogram.tracing import Tracing
from napari_dental.errors import DentalError
from napari_dental.formats import EXPORT_SUFFIXES
from napari_dental.formats.anonymity import Key
from napari_dental.formats.dental_json import load
from napari_dental.formats.exports import export
from napari_dental.formats.table import Named, write_table
from napari_dental.radiograph.image import Radiograph
from napari_dental.result import SUFFIX, Box
from napari_dental.root_canal.grading import Grading

TABLE_NAME = "results.csv"


@dataclass
class Outputs:
    """Where a batch writes, and what.

    Attributes
    ----------
    anonymise, key_file
        Whether case codes stand for file names, and where their key goes if not the usual place.
    blank
        Regions that are blanked in every image, beside those marked in its result.
    """

    folder: Path
    exports: frozenset[str] = frozenset()
    analyses: Analyses | None = None
    anonymise: bool = False
    key_file: Path | None = None
    blank: tuple[Box, ...] = ()
    _taken: set[str] = field(default_factory=set)

    @cached_property
    def key(self) -> Key:
        """The key to the case codes."""
        return Key(self.folder, self.key_file)

    def open(self) -> None:
        """Make the folder. One for case codes must not hold files under their own names."""
        self.folder.mkdir(parents=True, exist_ok=True)
        if self.key_file and not self.anonymise:
            raise DentalError("a key is written only with --anonymise")
        if self.anonymise:
            self.key  # noqa: B018  a bad key is one error, before any work
            for path in self.folder.iterdir():
                rewritten = path.name == TABLE_NAME and "csv" in self.exports
                if not path.name.startswith(("case-", ".")) and not rewritten:
                    raise DentalError(
                        f"{self.folder} holds {path.name}, which has no case code; "
                        "choose an empty folder"
                    )

    def free_names(self, stem: str) -> Iterator[str]:
        """Yield the names that this run has not used yet: the stem, then numbered ones."""
        for number in range(1, 10**9):
            name = stem if number == 1 else f"{stem}-{number}"
            if name.casefold() not in self._taken:
                yield name

    def take(self, name: str) -> None:
        """Keep a name from any other image of this run, even where letter case is ignored."""
        self._taken.add(name.casefold())

    def dressed(self, result: Tracing | Grading, row: Row | None) -> Tracing | Grading:
        """Return a result with its row of the sheet and the regions to blank."""
        boxes = list(dict.fromkeys([*result.blanked, *self.blank]))
        return (row.join(result) if row else result).replace(blanked=boxes)

    def write_exports(
        self, name: str, result: Tracing | Grading, image: Callable[[], Radiograph]
    ) -> None:
        """Write the exports that have a file per image."""
        image = cache(image)
        for form in sorted(self.exports - {"csv"}):
            export(self.folder / f"{name}{EXPORT_SUFFIXES[form]}", result, image(), self.analyses)

    def write_table(self, results: Callable[[], Iterator[Named]]) -> None:
        """Write the one table, if it was asked for."""
        if "csv" in self.exports:
            write_table(self.folder / TABLE_NAME, results, self.analyses)

    def saved(self) -> Iterator[Named]:
        """Yield every readable result in the folder, by name."""
        for path in sorted(self.folder.glob(f"*{SUFFIX}"), key=lambda p: p.name.split(".")):
            with suppress(DentalError):
                yield path.name.removesuffix(SUFFIX), load(path)
