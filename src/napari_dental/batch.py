"""Many files through one method, into one folder of results."""

import hashlib
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import cast

from pydicom.misc import is_dicom

from napari_dental.cephalogram.analyses.definitions import Analyses
from napari_dental.cephalogram.tracing import Tracing
from napari_dental.errors import DentalError
from napari_dental.formats.dental_json import load
from napari_dental.formats.exports import EXPORT_SUFFIXES, export
from napari_dental.formats.table import write_table
from napari_dental.methods import Method, run
from napari_dental.options import Options
from napari_dental.radiograph.image import Radiograph
from napari_dental.radiograph.reading import SUFFIXES, read
from napari_dental.result import SUFFIX
from napari_dental.root_canal.grading import Grading

TABLE_NAME = "results.csv"


def find_images(inputs: Iterable[Path]) -> list[Path]:
    """Expand folders, with their subfolders, into image files. An empty folder stays listed."""
    found: dict[Path, Path] = {}
    for given in inputs:
        inside = [
            path
            for path in sorted(given.rglob("*") if given.is_dir() else [])
            if path.is_file() and not path.name.startswith(".") and path.name != "DICOMDIR"
            if path.suffix.lower() in SUFFIXES or is_dicom(path)
        ]
        found |= {path.resolve(): path for path in inside or [given]}
    return list(found.values())


@dataclass
class Batch:
    """The settings of one run, and the result names that it has used."""

    method: Method
    out: Path
    options: Options = field(default_factory=Options)
    spacing: float | None = None
    force_spacing: bool = False
    exports: frozenset[str] = frozenset()
    analyses: Analyses | None = None
    _names: dict[str, str] = field(default_factory=dict)

    def process(self, path: Path) -> list[str]:
        """Write one image's result and exports; return what the user should be told."""
        if path.is_dir():
            raise DentalError(f"{path.name}: the folder holds no images")
        image = self._read(path)
        origin = hashlib.sha256(bytes(path.resolve())).hexdigest()[:16]
        name, result = self._place(path, image, origin)
        if result and result.status != "unreviewed":
            notes = [f"kept {name}{SUFFIX}, which a person has {result.status}"]
        else:
            result = cast(Tracing | Grading, run(self.method, image, self.options))
            result = result.replace(image=result.image.replace(origin=origin))
            result.save(self.out / f"{name}{SUFFIX}")
            notes = result.warnings + [f"saved as {name}{SUFFIX}"] * (name != path.stem)
        self._names[name.casefold()] = name
        for form in self.exports - {"csv"}:
            export(self.out / f"{name}{EXPORT_SUFFIXES[form]}", result, image, self.analyses)
        return notes

    def finish(self) -> None:
        """Write the table over all of this run's results."""
        if "csv" in self.exports:
            write_table(self.out / TABLE_NAME, self._results(), self.analyses)

    def _results(self) -> Iterator[tuple[str, Tracing | Grading]]:
        return ((name, load(self.out / f"{name}{SUFFIX}")) for name in self._names.values())

    def _read(self, path: Path) -> Radiograph:
        image = read(path)
        if self.spacing is None:
            return image
        if image.scale is None or self.force_spacing:
            return image.with_spacing(self.spacing)
        if not all(
            math.isclose(own, self.spacing, rel_tol=0.005) for own in image.scale.spacing_mm
        ):
            raise DentalError(
                f"{path.name}: --spacing {self.spacing:g} contradicts the file's {image.scale}; "
                "add --force-spacing to use yours"
            )
        return image

    def _place(
        self, path: Path, image: Radiograph, origin: str
    ) -> tuple[str, Tracing | Grading | None]:
        """Return a result name that belongs to no other image, and the result already there."""
        for number in count(1):
            name = path.stem if number == 1 else f"{path.stem}-{number}"
            target = self.out / f"{name}{SUFFIX}"
            if name.casefold() in self._names:
                continue
            if not target.exists():
                break
            try:
                earlier = load(target)
            except DentalError:  # perhaps a newer version's, and not ours to replace
                continue
            replaced = earlier.image.origin == origin and earlier.status == "unreviewed"
            if earlier.kind == self.method.kind and (
                earlier.image.sha256 == image.sha256 or replaced
            ):
                return name, earlier
        return name, None
