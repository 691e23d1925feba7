"""`opusgen cmake-dir`."""

from pathlib import Path

import click

import opusgen
from opusgen.cli.examples import examples
from opusgen.cli.options import with_model
from opusgen.model import Model


@click.command("cmake-dir", epilog=examples("cmake-dir"))
@with_model
def command(model: Model) -> None:
    """Print the folder of the CMake package, for -Dopusgen_DIR."""
    click.echo(Path(opusgen.__file__).resolve().with_name("cmake"))
