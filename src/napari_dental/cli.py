"""The ``napari-dental`` command. Heavy modules load inside the commands, so that help is quick."""

import logging
import math
import pkgutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from napari_dental import training
from napari_dental.errors import DentalError
from napari_dental.formats import EXPORT_SUFFIXES
from napari_dental.methods import Kind, find_method, methods_for
from napari_dental.options import Options
from napari_dental.radiograph.scale import parse_millimetres
from napari_dental.samples import SAMPLES

if TYPE_CHECKING:
    from napari_dental.batch.outputs import Outputs
    from napari_dental.batch.summary import Listener, Summary

# Each experiment's kind of radiograph and default split.
EXPERIMENTS: dict[str, tuple[Kind, str]] = {
    "cephalograms": ("cephalogram", "test1"),
    "other-clinics": ("cephalogram", "test1"),
    "corrections": ("cephalogram", "test1"),
    "periapicals": ("periapical", "0"),
}

ANY_PATH = click.Path(path_type=Path, readable=False)
FOLDER = click.Path(path_type=Path, exists=True, file_okay=False)
NEW_FOLDER = click.Path(path_type=Path, file_okay=False)
device_option = click.option("--device", help="cuda, mps or cpu.  [default: the first available]")
weights_option = click.option("--weights", type=FOLDER, help="Weights written by 'train'.")


class Commands(click.Group):
    """Opens the viewer when no command is named, and reports a failure in one line."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Put ``view`` before an image, or before nothing."""
        named = args and args[0] in (*self.commands, "--help", "-h", "--version")
        return super().parse_args(ctx, args if named else ["view", *args])

    def invoke(self, ctx: click.Context) -> Any:
        """Run the command."""
        logging.getLogger("tifffile").disabled = True  # a damaged file gets our one line
        try:
            return super().invoke(ctx)
        except (DentalError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="napari-dental")
def main() -> None:
    """Trace cephalograms and grade root-canal fillings, for research and teaching.

    With an image or nothing in place of a command, opens napari.
    """


@main.command()
@click.argument(
    "image", type=click.Path(path_type=Path, exists=True, dir_okay=False), required=False
)
@click.option(
    "--sample",
    type=click.Choice(list(SAMPLES)),
    is_flag=False,
    flag_value="cephalogram",
    help="Open a synthetic sample.",
)
def view(image: Path | None, sample: str | None) -> None:
    """Open napari with the plugin docked, and an image or a saved result."""
    from napari_dental.viewer.launch import launch

    first = "cephalogram" if sample in (None, "cephalogram") else "periapical"
    launch(SAMPLES[sample] if sample else image, first)


def _exports(_context: click.Context, _option: click.Parameter, text: str) -> frozenset[str]:
    names = frozenset(name.strip().lower() for name in text.split(",") if name.strip())
    if unknown := names - set(EXPORT_SUFFIXES):
        raise click.BadParameter(f"'{min(unknown)}' is not one of {', '.join(EXPORT_SUFFIXES)}")
    return names


def _with(*options: Callable[..., Any]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def output_options(default: str) -> Callable[..., Any]:
    """Return a decorator with the options on what a batch writes."""
    forms = ",".join(EXPORT_SUFFIXES)
    return _with(
        click.option("--out", required=True, type=NEW_FOLDER, help="The folder to write into."),
        click.option("--export", default=default, callback=_exports, help=f"Any of {forms}."),
        click.option("--anonymise", "--anonymize", is_flag=True, help="Case codes for file names."),
        click.option("--key", type=ANY_PATH, help="For their key.  [default: in your data folder]"),
        click.option(
            "--blank",
            type=(float, float, float, float),
            multiple=True,
            metavar="LEFT TOP RIGHT BOTTOM",
            help="Pixels with burnt-in text, which exports leave black. Repeat for more.",
        ),
    )


def batch_options(kind: Kind) -> Callable[..., Any]:
    """Return a decorator with the options that ``trace`` and ``grade`` share."""
    methods = list(methods_for(kind))
    return _with(
        click.argument(
            "inputs", nargs=-1, required=True, type=ANY_PATH, metavar="IMAGE_OR_FOLDER..."
        ),
        output_options(""),
        click.option("--spacing", metavar="MM", help="Pixel size, for files that state none."),
        click.option("--force-spacing", is_flag=True, help="Use yours even if a file differs."),
        click.option("--sheet", type=ANY_PATH, help="A CSV with a row about each image."),
        click.option("--method", type=click.Choice(methods), default=methods[0], show_default=True),
        device_option,
        weights_option,
    )


analyses_option = click.option(
    "--analyses", type=ANY_PATH, help="Your own norms and measurements, for the exports."
)


@main.command()
@batch_options("cephalogram")
@analyses_option
def trace(**arguments: Any) -> None:
    """Trace lateral cephalograms. Run it again to go on after an interruption."""
    _run_batch("cephalogram", **arguments)


@main.command()
@batch_options("periapical")
@click.option("--degree", type=click.IntRange(2, 5), default=Options.degree, help="Of the curve.")
def grade(**arguments: Any) -> None:
    """Grade the length of root-canal fillings. Run it again to go on after an interruption."""
    _run_batch("periapical", **arguments)


@main.command()
@click.argument("inputs", nargs=-1, required=True, type=ANY_PATH, metavar="RESULT_OR_FOLDER...")
@output_options("csv")
@click.option("--images", type=FOLDER, help="Where to look for images that have moved.")
@analyses_option
def export(inputs: tuple[Path, ...], images: Path | None, **arguments: Any) -> None:
    """Export saved results as they were reviewed; by default as one table."""
    from napari_dental.batch.exporting import Export

    outputs = _outputs(**arguments)
    with _terminal() as listener:
        summary = Export(outputs, images, listener).run(inputs)
    _finish(summary, outputs)


def _outputs(
    out: Path,
    export: frozenset[str],
    anonymise: bool,
    key: Path | None,
    blank: tuple[tuple[float, float, float, float], ...],
    analyses: Path | None = None,
) -> "Outputs":
    from napari_dental.batch.outputs import Outputs
    from napari_dental.cephalogram.analyses.definitions import load_analyses

    if not all(math.isfinite(edge) for box in blank for edge in box):
        raise DentalError("--blank takes four numbers of pixels")
    own = load_analyses(analyses) if analyses else None
    return Outputs(out, export, own, anonymise, key, blank)


@contextmanager
def _terminal() -> Iterator["Listener"]:
    """Show a batch as a progress bar, with its failures on standard error."""
    from tqdm import tqdm

    from napari_dental.batch.summary import Listener

    with tqdm(unit="file", disable=None, leave=False) as bar:

        def progress(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield Listener(progress, tqdm.write, lambda line: tqdm.write(line, file=sys.stderr))


def _finish(summary: "Summary", outputs: "Outputs") -> None:
    click.echo(summary)
    if outputs.anonymise:
        click.echo(f"The key to the case codes, not for sharing, is {outputs.key.path}")
    sys.exit(1 if summary.failed else 0)


def _run_batch(
    kind: Kind,
    inputs: tuple[Path, ...],
    spacing: str | None,
    force_spacing: bool,
    sheet: Path | None,
    method: str,
    device: str | None,
    weights: Path | None,
    degree: int = Options.degree,
    **arguments: Any,
) -> None:
    from napari_dental.batch.running import Batch
    from napari_dental.batch.sheet import read_sheet

    millimetres = None if spacing is None else parse_millimetres(spacing)
    outputs, rows = _outputs(**arguments), read_sheet(sheet) if sheet else None
    if device:  # a wrong name is one error, not one per file
        from napari_dental.learning.device import choose_device

        choose_device(device)
    options, chosen = Options(device, weights, degree=degree), find_method(kind, method)
    with _terminal() as listener:
        batch = Batch(chosen, outputs, options, millimetres, force_spacing, rows, listener)
        summary = batch.run(inputs)
    _finish(summary, outputs)


@main.command(epilog=f"MODEL is one of: {', '.join(training.TRAINERS)}.")
@click.argument("model", type=click.Choice(list(training.TRAINERS)), metavar="MODEL")
@click.argument("data", type=FOLDER)
@click.option("--out", required=True, type=NEW_FOLDER, help="For the weights and checkpoints.")
@click.option(
    "--split", help="fit, train or all; for roots, folds such as 1,2.  [default: train; 1,2]"
)
@click.option("--start", type=FOLDER, help="Go on from these weights instead of ImageNet's.")
@click.option("--steps", type=click.IntRange(10), help="Instead of the model's usual number.")
@click.option("--rate", type=click.FloatRange(0, min_open=True), help="The peak learning rate.")
@device_option
def train(**arguments: Any) -> None:
    """Train a model on a folder of labelled images. Run it again to resume."""
    training.train(**arguments)


@main.command()
@click.argument("experiment", type=click.Choice(list(EXPERIMENTS)))
@click.argument("data", type=FOLDER)
@click.option("--split", help="The images to score.  [default: test1; for roots, fold 0]")
@click.option("--method", "names", multiple=True, help="Repeat for several, or 'all'.")
@device_option
@weights_option
def evaluate(
    experiment: str, data: Path, split: str | None, names: tuple[str, ...], **settings: Any
) -> None:
    """Score methods on labelled images that they were not trained on."""
    kind, usual_split = EXPERIMENTS[experiment]
    chosen = methods_for(kind) if "all" in names else names or [None]
    methods = [find_method(kind, name) for name in chosen]
    run = pkgutil.resolve_name(f"napari_dental.evaluation.{experiment.replace('-', '_')}:evaluate")
    for table in run(data, split or usual_split, methods, Options(**settings)):
        click.echo(table)
