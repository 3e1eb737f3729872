"""Work off the GUI thread, with progress and cancel."""

import logging
import threading
from collections.abc import Callable
from typing import Any

from napari.qt.threading import create_worker
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QHBoxLayout, QProgressBar, QWidget

from napari_dental.errors import DentalError
from napari_dental.viewer.controls import button

Progress = Callable[[float, str], None]


class CancelledError(Exception):
    """Raised inside a job, at its next report of progress, once it is cancelled."""


def _nothing(outcome: Any) -> None:
    pass


class JobBar(QWidget):
    """Runs one job at a time, and is visible only meanwhile."""

    busy_changed = Signal(bool)
    failed = Signal(str)
    _progressed = Signal(float, str)

    def __init__(self) -> None:
        super().__init__()
        self.bar = QProgressBar()
        self.cancel_button = button("Cancel", self.cancel)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.bar, 1)
        layout.addWidget(self.cancel_button)
        self._progressed.connect(self._show_progress)
        self._cancelled: threading.Event | None = None
        self._done: Callable[[Any], object] = _nothing
        self.hide()

    @property
    def busy(self) -> bool:
        """Whether a job's outcome is awaited."""
        return self._cancelled is not None

    def start(
        self, title: str, work: Callable[[Progress], Any], done: Callable[[Any], object]
    ) -> None:
        """Run ``work(progress)`` in a thread, then ``done(outcome)`` here, unless cancelled."""
        self.cancel()
        cancelled = self._cancelled = threading.Event()
        self.destroyed.connect(cancelled.set)
        # The worker outlives the job, so it must not hold on to the caller and its images.
        waiting, self._done = [work], done

        def progress(share: float, stage: str) -> None:
            if cancelled.is_set():
                raise CancelledError
            self._progressed.emit(share, stage)

        def guarded() -> Any:
            try:
                return [
                    waiting.pop()(progress)
                ]  # wrapped, or the worker would raise a returned error
            except DentalError, CancelledError:
                raise
            except OSError as error:
                raise DentalError(str(error)) from error
            except Exception as error:  # napari's workers would swallow a RuntimeError
                logging.getLogger(__name__).exception("%s failed", title)
                raise DentalError(f"{title} failed: {error}") from error

        def ended(outcome: Any, failure: Exception | None = None) -> None:
            if not cancelled.is_set():
                finish = self._done
                self.cancel()
                try:
                    if failure:
                        raise failure
                    finish(outcome)
                except DentalError as error:
                    self.failed.emit(str(error))

        self._show_progress(0.0, title)
        self.show()
        self.busy_changed.emit(True)
        create_worker(
            guarded,
            _connect={
                "returned": lambda outcome: ended(*outcome),
                "errored": lambda error: ended(None, error),
            },
        )

    def cancel(self) -> None:
        """Stop waiting for the job, which ends at its next stage."""
        if self._cancelled is not None:
            self._cancelled.set()
            self._cancelled, self._done = None, _nothing
            self.hide()
            self.busy_changed.emit(False)

    def _show_progress(self, share: float, stage: str) -> None:
        self.bar.setValue(round(100 * share))
        self.bar.setFormat(stage)
