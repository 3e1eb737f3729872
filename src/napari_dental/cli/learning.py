"""The commands ``train`` and ``evaluate``."""

from importlib import import_module
from pathlib import Path
from typing import Any

import click

from napari_dental import training
from napari_dental.cli.common import FOLDER, NEW_FOLDER, device_option, terminal, weights_option
from napari_dental.methods import METHODS, Kind, find_method
from napari_dental.options import Options
from napari_dental.tuning import USUAL_STEPS

# Each experiment's kind of radiograph and default split.
EXPERIMENTS: dict[str, tuple[Kind, str]] = {
    "cephalograms": ("cephalogram", "test1"),
    "other-clinics": ("cephalogram", "test1"),
    "corrections": ("cephalogram", "test1"),
    "adaptation": ("cephalogram", "test1"),
    "periapicals": ("periapical", "0"),
    "root-changes": ("periapical", "0"),
    "root-paper": ("periapical", "0"),
}


@click.command(epilog=f"The project's own models are: {', '.join(training.TRAINERS)}.")
@click.argument("name")
@click.argument("data", type=FOLDER)
@click.option("--start", type=FOLDER, help="Go on from these weights.")
@click.option("--steps", type=click.IntRange(10), help="Instead of the usual number.")
@device_option
@click.option("--images", type=FOLDER, help="Your method: where images that have moved are.")
@click.option("--out", type=NEW_FOLDER, help="A model: the folder for weights and checkpoints.")
@click.option("--split", help="A model: fit, train or all; for roots, folds such as 1,2.")
@click.option("--rate", type=click.FloatRange(0, min_open=True), help="A model: the peak rate.")
@click.option(
    "--workers", type=click.IntRange(0), default=0, help="A model: processes to feed a GPU."
)
def train(name: str, data: Path, images: Path | None, out: Path | None, **settings: Any) -> None:
    """Fine-tune a new method NAME on the reviewed results in DATA. Run it again to resume.

    If NAME is one of the project's own models, train that on a data set instead.
    """
    if name in training.TRAINERS:
        if out is None:
            raise click.UsageError(f"{name} needs --out")
        training.train(name, data, out, **settings)
    elif out or settings.pop("split") or settings.pop("rate") or settings.pop("workers"):
        raise click.UsageError(f"'{name}' is no model: leave out --out, --split, --rate, --workers")
    else:
        _fine_tune(name, data, images, **settings)


def _fine_tune(
    name: str,
    data: Path,
    images: Path | None,
    start: Path | None,
    steps: int | None,
    device: str | None,
) -> None:
    from napari_dental.tuning.tuner import Tuning

    with terminal() as listener:
        options = Options(
            device, start, lambda share, _: listener.progress(round(100 * share), 100)
        )
        card = Tuning(name, options, steps or USUAL_STEPS, listener=listener).run(data, images)
    click.echo(f"{card}\nUse it with --method {name}, or choose it in the widgets.")


@click.command()
@click.argument("experiment", type=click.Choice(list(EXPERIMENTS)))
@click.argument("data", type=FOLDER)
@click.option("--split", help="The images to score.  [default: test1; for roots, fold 0]")
@click.option("--method", "names", multiple=True, help="Repeat for several, or 'all'.")
@device_option
@weights_option
@click.option(
    "--folds",
    type=NEW_FOLDER,
    help="Roots: cross-validate, with each fold's weights here. Missing ones are trained first.",
)
def evaluate(
    experiment: str,
    data: Path,
    split: str | None,
    names: tuple[str, ...],
    folds: Path | None,
    device: str | None,
    weights: Path | None,
) -> None:
    """Score methods on labelled images that they were not trained on."""
    kind, usual_split = EXPERIMENTS[experiment]
    if folds and (weights or kind != "periapical"):
        raise click.UsageError("--folds is for the experiments on roots, and replaces --weights")
    chosen = [m.name for m in METHODS if m.kind == kind] if "all" in names else names or [None]
    methods, split = [find_method(kind, name) for name in chosen], split or usual_split
    module = import_module(f"napari_dental.evaluation.{experiment.replace('-', '_')}")
    options = Options(device, folds or weights)
    if folds:
        from napari_dental.evaluation.root_pairs import train_folds

        needed = getattr(module, "MODELS", [model for m in methods for model in m.models])
        train_folds(data, split, needed, options)
    for table in module.evaluate(data, split, methods, options):
        click.echo(table)
