"""The ``napari-dental`` command. Heavy modules load inside the commands, so that help is quick."""

import logging
from pathlib import Path
from typing import Any

import click

from napari_dental.cli import batches, comparing, learning
from napari_dental.errors import DentalError
from napari_dental.samples import SAMPLES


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


for command in (
    *(batches.trace, batches.grade, batches.export),
    *(comparing.compare, comparing.import_labels, comparing.gather),
    *(learning.train, learning.evaluate),
):
    main.add_command(command)
