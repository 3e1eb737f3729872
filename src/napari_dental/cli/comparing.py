"""The commands ``compare``, ``import`` and ``gather``."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from napari_dental.cli.common import ANY_PATH, FOLDER, NEW_FOLDER, finish, millimetres, terminal

if TYPE_CHECKING:
    from napari_dental.comparison.label_files import LabelReader

EXISTING = click.Path(path_type=Path, exists=True)
names_option = click.option("--names", type=ANY_PATH, help="A CSV of names: from, to.")
spacing_option = click.option(
    "--spacing", metavar="MM", callback=millimetres, help="Pixel size, where nothing states one."
)


def _table(_context: click.Context, _option: click.Parameter, path: Path) -> Path:
    if path.suffix.lower() != ".csv":
        raise click.BadParameter("it must end in .csv")
    return path


table_option = click.option(
    "--out", required=True, type=ANY_PATH, callback=_table, metavar="FILE.csv", help="The table."
)


def _reader(names: Path | None, spacing: float | None) -> LabelReader:
    from napari_dental.comparison.label_files import LabelReader
    from napari_dental.comparison.names import Names

    return LabelReader(Names.read(names), spacing)


@click.command()
@click.argument("reference", type=EXISTING)
@click.argument("others", nargs=-1, required=True, type=EXISTING)
@table_option
@names_option
@spacing_option
def compare(
    reference: Path, others: tuple[Path, ...], out: Path, names: Path | None, spacing: float | None
) -> None:
    """Score folders of results or labels against a reference; a report goes beside the table."""
    from napari_dental.comparison import folders, statistics

    with terminal() as listener:
        comparison = folders.compare(reference, others, _reader(names, spacing), listener, out)
    report = comparison.write(out)
    click.echo(statistics.image_table(comparison))
    click.echo(statistics.mean_table(comparison))
    click.echo(f"Wrote {out} and {report}")
    sys.exit(1 if comparison.failed else 0)


@click.command("import")
@click.argument("labels", type=EXISTING)
@click.argument("images", type=FOLDER)
@click.option("--out", required=True, type=NEW_FOLDER, help="The folder for the results.")
@names_option
@spacing_option
def import_labels(
    labels: Path, images: Path, out: Path, names: Path | None, spacing: float | None
) -> None:
    """Turn other programs' labels into accepted results, to review, teach with or train on."""
    from napari_dental.comparison import importing

    with terminal() as listener:
        summary = importing.import_labels(labels, images, out, _reader(names, spacing), listener)
    finish(summary)


@click.command()
@click.argument("lesson", type=EXISTING)
@click.argument("answers", nargs=-1, required=True, type=EXISTING)
@table_option
def gather(lesson: Path, answers: tuple[Path, ...], out: Path) -> None:
    """Mark the students' files for a lesson, into one table."""
    from napari_dental.teaching import marking

    with terminal() as listener:
        summary = marking.gather(lesson, list(answers), out, listener)
    finish(summary)
