"""Working through files so that one failure stops nothing, and telling how it went."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from napari_dental.batch.sources import Source

LISTED_FAILURES = 20


@dataclass(frozen=True)
class Listener:
    """Who hears of a batch. ``progress(done, total)`` may raise, to stop between two files."""

    progress: Callable[[int, int], None] = lambda done, total: None
    note: Callable[[str], None] = lambda line: None
    failure: Callable[[str], None] = lambda line: None


@dataclass
class Summary:
    """How many files had each outcome, and which failed."""

    folder: Path
    total: int
    outcomes: Counter[str] = field(default_factory=Counter)
    failed: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        parts = ", ".join(f"{count} {what}" for what, count in self.outcomes.items())
        detail = f" ({parts})" if set(self.outcomes) - {"new"} else ""
        text = f"{self.outcomes.total()} of {self.total} done{detail}, in {self.folder}"
        more = len(self.failed) - LISTED_FAILURES
        names = ", ".join(self.failed[:LISTED_FAILURES]) + f" and {more} more" * (more > 0)
        return f"{text}\nFailed: {names}" if self.failed else text


def work_through(
    sources: Sequence[Source], process: Callable[[Source], str], folder: Path, listener: Listener
) -> Summary:
    """Call ``process``, which names its outcome, on each source."""
    summary = Summary(folder, len(sources))
    for done, source in enumerate(sources):
        listener.progress(done, len(sources))
        try:
            summary.outcomes[process(source)] += 1
        except Exception as error:  # one file's failure must not stop the others
            summary.failed.append(source.label)
            listener.failure(source.failure(error))
    return summary
