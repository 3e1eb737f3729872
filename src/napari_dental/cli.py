"""The ``napari-dental`` command. Heavy modules load inside the commands, so that help is quick."""

import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from napari_dental import training
from napari_dental.errors import DentalError
from napari_dental.methods import Kind, find_method, methods_for
from napari_dental.options import Options
from napari_dental.radiograph.scale import parse_millimetres
from napari_dental.samples import SAMPLES

EXPORTS = ("csv", "slicer", "report")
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
    """Open napari with the plugin docked."""
    from napari_dental.viewer.launch import launch

    launch(SAMPLES[sample] if sample else image, roots_first=sample not in (None, "cephalogram"))


def _exports(_context: click.Context, _option: click.Parameter, text: str) -> frozenset[str]:
    names = frozenset(name.strip().lower() for name in text.split(",") if name.strip())
    if unknown := names - set(EXPORTS):
        raise click.BadParameter(f"'{min(unknown)}' is not one of {', '.join(EXPORTS)}")
    return names


def batch_options(kind: Kind) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Return a decorator with the options that ``trace`` and ``grade`` share."""
    methods = list(methods_for(kind))
    options = [
        click.argument(
            "inputs", nargs=-1, required=True, type=ANY_PATH, metavar="IMAGE_OR_FOLDER..."
        ),
        click.option("--out", required=True, type=NEW_FOLDER, help="The folder for the results."),
        click.option("--spacing", metavar="MM", help="Pixel size, for files that state none."),
        click.option("--force-spacing", is_flag=True, help="Use --spacing even if a file differs."),
        click.option("--method", type=click.Choice(methods), default=methods[0], show_default=True),
        click.option("--export", default="", callback=_exports, help="Any of csv,slicer,report."),
        device_option,
        weights_option,
    ]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


@main.command()
@batch_options("cephalogram")
@click.option("--analyses", type=ANY_PATH, help="Your own norms and measurements, for the exports.")
def trace(**arguments: Any) -> None:
    """Trace lateral cephalograms."""
    _run_batch("cephalogram", **arguments)


@main.command()
@batch_options("periapical")
@click.option("--degree", type=click.IntRange(2, 5), default=Options.degree, help="Of the curve.")
def grade(**arguments: Any) -> None:
    """Grade the length of root-canal fillings."""
    _run_batch("periapical", **arguments)


def _run_batch(
    kind: Kind,
    inputs: tuple[Path, ...],
    out: Path,
    spacing: str | None,
    force_spacing: bool,
    method: str,
    export: frozenset[str],
    analyses: Path | None = None,
    **settings: Any,
) -> None:
    from tqdm import tqdm

    from napari_dental.batch import Batch, find_images
    from napari_dental.cephalogram.analyses.definitions import load_analyses
    from napari_dental.learning.device import choose_device

    millimetres = None if spacing is None else parse_millimetres(spacing)
    own_analyses = load_analyses(analyses) if analyses else None
    options = Options(**settings)
    choose_device(options.device)  # a wrong name is one error, not one per file
    batch = Batch(
        find_method(kind, method), out, options, millimetres, force_spacing, export, own_analyses
    )
    out.mkdir(parents=True, exist_ok=True)
    paths, failures = find_images(inputs), 0
    for path in tqdm(paths, unit="image", disable=None, leave=False):
        try:
            for note in batch.process(path):
                tqdm.write(f"{path.name}: {note}")
        except Exception as error:  # one file's failure must not stop the others
            named = isinstance(error, DentalError)
            tqdm.write(str(error) if named else f"{path.name}: {error!r}", file=sys.stderr)
            failures += 1
    batch.finish()
    click.echo(f"{len(paths) - failures} of {len(paths)} done, in {out}")
    sys.exit(1 if failures else 0)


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
