"""Many files through one method, going on from whatever an earlier run finished."""

import hashlib
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import cast

from napari_dental.batch.outputs import Outputs
from napari_dental.batch.sheet import Row, Sheet
from napari_dental.batch.sources import Source, find_images
from napari_dental.batch.summary import Listener, Summary, work_through
from napari_dental.cephalogram.tracing import Tracing
from napari_dental.errors import DentalError
from napari_dental.formats import EXPORT_SUFFIXES
from napari_dental.formats.anonymity import anonymous, case_code
from napari_dental.formats.dental_json import load
from napari_dental.formats.table import Named
from napari_dental.learning.weight_files import fingerprints
from napari_dental.methods import Method, run
from napari_dental.options import Options
from napari_dental.radiograph.image import Radiograph
from napari_dental.radiograph.locations import remember
from napari_dental.radiograph.reading import file_sha256, read
from napari_dental.result import SUFFIX
from napari_dental.root_canal.grading import Grading

# Leaves room for a number and a suffix within a file system's 255 bytes.
MAX_STEM_BYTES = 220


@dataclass
class Batch:
    """One run. ``spacing`` is for files with no scale, unless ``force_spacing``."""

    method: Method
    outputs: Outputs
    options: Options = field(default_factory=Options)
    spacing: float | None = None
    force_spacing: bool = False
    sheet: Sheet | None = None
    listener: Listener = field(default_factory=Listener)
    _rows: dict[Path, Row] = field(default_factory=dict)
    _rows_by_name: dict[str, Row | None] = field(default_factory=dict)

    def run(self, inputs: Iterable[Path]) -> Summary:
        """Process files and folders. Even if stopped, the table holds all that is finished."""
        sources = find_images(inputs)
        if self.sheet:
            self._rows, notes = self.sheet.match(source.path for source in sources)
            for note in notes:
                self.listener.note(note)
        self.outputs.open()
        try:
            return work_through(sources, self._process, self.outputs.folder, self.listener)
        finally:
            self.outputs.write_table(self._results)

    def _results(self) -> Iterator[Named]:
        for name, result in self.outputs.saved():
            yield name, self._dressed(result, self._rows_by_name.get(name))

    def _dressed(self, result: Tracing | Grading, row: Row | None) -> Tracing | Grading:
        result = self.outputs.dressed(result, row)
        return anonymous(result) if self.outputs.anonymise else result

    def _process(self, source: Source) -> str:
        path, row = source.path, self._rows.get(source.path)
        if path.is_dir():
            raise DentalError("the folder holds no images")
        image = cache(partial(self._read, path, row))
        sha256 = cache(partial(file_sha256, path))
        origin = hashlib.sha256(bytes(path.resolve())).hexdigest()[:16]
        stem = case_code(image().sha256) if self.outputs.anonymise else _stem(path)
        name, earlier = self._place(stem, sha256, origin)
        target, recipe = self.outputs.folder / f"{name}{SUFFIX}", self._recipe(row)

        if earlier and earlier.status != "unreviewed":
            result, outcome = earlier, "kept as reviewed"
            self.listener.note(f"{source.label}: kept {target.name}, which is {earlier.status}")
        elif earlier and (earlier.recipe, earlier.image.sha256) == (recipe, sha256()):
            result, outcome = earlier, "done before"
        else:
            result, outcome = (
                cast(Tracing | Grading, run(self.method, image(), self.options)),
                "new",
            )
            if earlier and earlier.image.sha256 == result.image.sha256:
                result = result.succeeding(earlier)
            result = result.replace(recipe=recipe, image=result.image.replace(origin=origin))
            for note in result.warnings + [f"saved as {target.name}"] * (name != stem):
                self.listener.note(f"{source.label}: {note}")

        remember(result.image.sha256, path)
        if self.outputs.anonymise:
            self.outputs.key.record(result)
        result = self._dressed(result, row)
        if result.status == "unreviewed" and result != earlier:
            result.save(target)
        self.outputs.take(name)
        self._rows_by_name[name] = row
        if result != earlier or self.outputs.analyses or self._exports_are_stale(name):
            self.outputs.write_exports(name, result, image)
        return outcome

    def _exports_are_stale(self, name: str) -> bool:
        folder, forms = self.outputs.folder, self.outputs.exports - {"csv"}
        saved = (folder / f"{name}{SUFFIX}").stat().st_mtime_ns
        paths = [folder / f"{name}{EXPORT_SUFFIXES[form]}" for form in forms]
        return not all(path.exists() and path.stat().st_mtime_ns >= saved for path in paths)

    def _recipe(self, row: Row | None) -> str:
        options = self.options
        weights = fingerprints(self.method.models, self.method.weights or options.weights)
        settings = options.rounds, options.candidates, options.degree, options.limits
        scales = self.spacing, self.force_spacing, row.scale if row else None
        described = repr((self.method.name, weights, settings, scales))
        return hashlib.sha256(described.encode()).hexdigest()[:16]

    def _read(self, path: Path, row: Row | None) -> Radiograph:
        image = read(path)
        in_sheet = row.scale if row else None
        spacing = in_sheet or self.spacing
        if spacing is None:
            return image
        if image.scale is None or self.force_spacing:
            return image.with_spacing(spacing, "sheet" if in_sheet else "user")
        if not all(math.isclose(own, spacing, rel_tol=0.005) for own in image.scale.spacing_mm):
            given = "the sheet's scale" if in_sheet else "--spacing"
            raise DentalError(
                f"{given} {spacing:g} contradicts the file's {image.scale}; "
                "add --force-spacing to use yours"
            )
        return image

    def _place(
        self, stem: str, sha256: Callable[[], str], origin: str
    ) -> tuple[str, Tracing | Grading | None]:
        """Return a result name that belongs to no other image, and the result already there."""
        for name in self.outputs.free_names(stem):
            target = self.outputs.folder / f"{name}{SUFFIX}"
            if not target.exists():
                break
            try:
                earlier = load(target)
            except DentalError:  # perhaps a newer version's, and not ours to replace
                continue
            replaced = earlier.image.origin == origin and earlier.status == "unreviewed"
            if earlier.kind == self.method.kind and (replaced or earlier.image.sha256 == sha256()):
                return name, earlier
        return name, None


def _stem(path: Path) -> str:
    """Return a file's name without its suffix; DICOM's dotted identifiers have none."""
    stem = path.name if path.suffix[1:].isdigit() else path.stem
    return stem.encode(errors="ignore")[:MAX_STEM_BYTES].decode(errors="ignore") or "image"
