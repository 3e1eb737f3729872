"""One image's result with its history, and the copy that survives a crash."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

import platformdirs

from napari_dental.cephalogram.tracing import Tracing
from napari_dental.radiograph.image import Radiograph
from napari_dental.result import SUFFIX
from napari_dental.root_canal.grading import Grading

R = TypeVar("R", Tracing, Grading)


def recovery_folder() -> Path:
    """Return the user's own folder for edits that were never saved."""
    return platformdirs.user_data_path("napari-dental", appauthor=False) / "unsaved"


@dataclass(eq=False)
class Document(Generic[R]):
    """Every state of one image's result. ``tools`` is what its widget needs to edit it."""

    image: Radiograph
    kind: str
    tools: Any = None
    states: list[R] = field(default_factory=list)
    position: int = -1
    saved: R | None = None

    def __deepcopy__(self, memo: dict[int, Any]) -> None:
        """Stay behind when napari duplicates the layer that holds this."""

    @property
    def result(self) -> R | None:
        """The current state."""
        return self.states[self.position] if self.states else None

    @property
    def unsaved(self) -> bool:
        """Whether a person's work would be lost."""
        result = self.result
        return result is not None and result.status != "unreviewed" and result is not self.saved

    @property
    def recovery_file(self) -> Path:
        """Where this image's unsaved edits are kept."""
        return recovery_folder() / f"{self.kind}-{self.image.sha256}{SUFFIX}"

    def push(self, result: R) -> None:
        """Make a result current, dropping what was undone."""
        self.states[self.position + 1 :] = [result]
        self.step(+1)

    def can_step(self, steps: int) -> bool:
        """Tell whether there is a state that many steps away."""
        return 0 <= self.position + steps < len(self.states)

    def step(self, steps: int) -> None:
        """Undo (-1) or redo (+1)."""
        if self.can_step(steps):
            self.position += steps
            if self.unsaved:
                recovery_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
                self.states[self.position].save(self.recovery_file)

    def save(self, path: Path) -> None:
        """Write the current result, after which no recovery copy is needed."""
        self.states[self.position].save(path)
        if self.unsaved:
            self.recovery_file.unlink(missing_ok=True)
        self.saved = self.result
