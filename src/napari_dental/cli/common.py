"""Options and terminal output that several commands share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from napari_dental.radiograph.scale import parse_millimetres

if TYPE_CHECKING:
    from napari_dental.batch.summary import Listener, Summary

ANY_PATH = click.Path(path_type=Path, readable=False)
FOLDER = click.Path(path_type=Path, exists=True, file_okay=False)
NEW_FOLDER = click.Path(path_type=Path, file_okay=False)
device_option = click.option("--device", help="cuda, mps or cpu.  [default: the first available]")
weights_option = click.option("--weights", type=FOLDER, help="Weights written by 'train'.")


def millimetres(
    _context: click.Context, _option: click.Parameter, text: str | None
) -> float | None:
    """Read an option's length."""
    return None if text is None else parse_millimetres(text)


@contextmanager
def terminal() -> Iterator[Listener]:
    """Show a batch as a progress bar, with its failures on standard error."""
    from tqdm import tqdm

    from napari_dental.batch.summary import Listener

    with tqdm(disable=None, leave=False) as bar:

        def progress(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield Listener(progress, tqdm.write, lambda line: tqdm.write(line, file=sys.stderr))


def finish(summary: Summary, *notes: str) -> None:
    """Print how it went, and exit with 1 if a file failed."""
    click.echo("\n".join([str(summary), *notes]))
    sys.exit(1 if summary.failed else 0)
