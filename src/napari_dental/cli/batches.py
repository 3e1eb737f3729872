"""The commands ``trace``, ``grade`` and ``export``."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from napari_dental.cli.common import (
    ANY_PATH,
    FOLDER,
    NEW_FOLDER,
    device_option,
    finish,
    millimetres,
    terminal,
    weights_option,
)
from napari_dental.errors import DentalError
from napari_dental.formats import EXPORT_SUFFIXES
from napari_dental.methods import METHODS, Kind, find_method
from napari_dental.options import Options

if TYPE_CHECKING:
    from napari_dental.batch.outputs import Outputs
    from napari_dental.batch.summary import Summary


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
    methods = ", ".join(method.name for method in METHODS if method.kind == kind)
    return _with(
        click.argument(
            "inputs", nargs=-1, required=True, type=ANY_PATH, metavar="IMAGE_OR_FOLDER..."
        ),
        output_options(""),
        click.option(
            "--spacing",
            metavar="MM",
            callback=millimetres,
            help="Pixel size, for files that state none.",
        ),
        click.option("--force-spacing", is_flag=True, help="Use yours even if a file differs."),
        click.option("--sheet", type=ANY_PATH, help="A CSV with a row about each image."),
        click.option(
            "--method", metavar="NAME", help=f"{methods}, or your own; by default the first."
        ),
        device_option,
        weights_option,
    )


analyses_option = click.option(
    "--analyses", type=ANY_PATH, help="Your own norms and measurements, for the exports."
)


@click.command()
@batch_options("cephalogram")
@analyses_option
def trace(**arguments: Any) -> None:
    """Trace lateral cephalograms. Run it again to go on after an interruption."""
    _run_batch("cephalogram", **arguments)


@click.command()
@batch_options("periapical")
@click.option("--degree", type=click.IntRange(2, 5), default=Options.degree, help="Of the curve.")
@click.option(
    "--limits",
    type=(float, float),
    default=Options.limits,
    metavar="LEAST MOST",
    help="Millimetres short that count as correct; others than 0 2 need a scale.",
)
def grade(**arguments: Any) -> None:
    """Grade the length of root-canal fillings. Run it again to go on after an interruption."""
    _run_batch("periapical", **arguments)


@click.command()
@click.argument("inputs", nargs=-1, required=True, type=ANY_PATH, metavar="RESULT_OR_FOLDER...")
@output_options("csv")
@click.option("--images", type=FOLDER, help="Where to look for images that have moved.")
@analyses_option
def export(inputs: tuple[Path, ...], images: Path | None, **arguments: Any) -> None:
    """Export saved results as they were reviewed; by default as one table."""
    from napari_dental.batch.exporting import Export

    outputs = _outputs(**arguments)
    with terminal() as listener:
        summary = Export(outputs, images, listener).run(inputs)
    _finish(summary, outputs)


def _outputs(
    out: Path,
    export: frozenset[str],
    anonymise: bool,
    key: Path | None,
    blank: tuple[tuple[float, float, float, float], ...],
    analyses: Path | None = None,
) -> Outputs:
    from napari_dental.batch.outputs import Outputs
    from napari_dental.cephalogram.analyses.definitions import load_analyses

    if not all(math.isfinite(edge) for box in blank for edge in box):
        raise DentalError("--blank takes four numbers of pixels")
    own = load_analyses(analyses) if analyses else None
    return Outputs(out, export, own, anonymise, key, blank)


def _finish(summary: Summary, outputs: Outputs) -> None:
    if outputs.anonymise:
        finish(summary, f"The key to the case codes, not for sharing, is {outputs.key.path}")
    finish(summary)


def _run_batch(
    kind: Kind,
    inputs: tuple[Path, ...],
    spacing: float | None,
    force_spacing: bool,
    sheet: Path | None,
    method: str | None,
    device: str | None,
    weights: Path | None,
    degree: int = Options.degree,
    limits: tuple[float, float] = Options.limits,
    **arguments: Any,
) -> None:
    from napari_dental.batch.running import Batch
    from napari_dental.batch.sheet import read_sheet

    outputs, rows = _outputs(**arguments), read_sheet(sheet) if sheet else None
    if device:  # a wrong name is one error, not one per file
        from napari_dental.learning.device import choose_device

        choose_device(device)
    options, chosen = (
        Options(device, weights, degree=degree, limits=limits),
        find_method(kind, method),
    )
    with terminal() as listener:
        batch = Batch(chosen, outputs, options, spacing, force_spacing, rows, listener)
        summary = batch.run(inputs)
    _finish(summary, outputs)
