"""Saved results, as reviewed, into exports."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from napari_dental.batch.outputs import Outputs
from napari_dental.batch.sources import Source, find_results
from napari_dental.batch.summary import Listener, Summary, work_through
from napari_dental.cephalogram.tracing import Tracing
from napari_dental.errors import DentalError
from napari_dental.formats.anonymity import anonymous, case_code
from napari_dental.formats.dental_json import load
from napari_dental.formats.table import Named
from napari_dental.radiograph.locations import find_image
from napari_dental.result import SUFFIX
from napari_dental.root_canal.grading import Grading


@dataclass
class Export:
    """One run. Images that have moved are looked for under ``images``."""

    outputs: Outputs
    images: Path | None = None
    listener: Listener = field(default_factory=Listener)
    _files: dict[str, Path] = field(default_factory=dict)

    def run(self, inputs: Iterable[Path]) -> Summary:
        """Export the results in files and folders; no result is changed."""
        sources = find_results(inputs)
        self.outputs.open()
        summary = work_through(sources, self._process, self.outputs.folder, self.listener)
        self.outputs.write_table(self._results)
        return summary

    def _dressed(self, result: Tracing | Grading) -> Tracing | Grading:
        result = self.outputs.dressed(result, None)
        return anonymous(result) if self.outputs.anonymise else result

    def _results(self) -> Iterator[Named]:
        return ((name, self._dressed(load(path))) for name, path in self._files.items())

    def _process(self, source: Source) -> str:
        if source.path.is_dir():
            raise DentalError("the folder holds no results")
        result = load(source.path)
        info, stem = result.image, source.path.name.removesuffix(SUFFIX)
        if self.outputs.anonymise:
            self.outputs.key.record(result)
            stem = case_code(info.sha256)
        name = next(self.outputs.free_names(stem))
        self.outputs.take(name)
        self._files[name] = source.path  # the table needs no image
        image = partial(find_image, info.name, info.sha256, source.path.parent, self.images)
        self.outputs.write_exports(name, self._dressed(result), image)
        return "new"
