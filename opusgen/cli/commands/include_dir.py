"""`opusgen include-dir`."""

import click

from opusgen.cli.examples import examples
from opusgen.cli.options import archs_option, with_model
from opusgen.emit.cached import include_dir
from opusgen.model import Model


@click.command("include-dir", epilog=examples("include-dir --arch gfx950"))
@archs_option("Cover this arch. May be repeated.  [default: all]")
@with_model
def command(model: Model, arch_names: tuple[str, ...]) -> None:
    """Print a folder for -I, with the headers built into the cache."""
    click.echo(include_dir(model, model.named_archs(arch_names)))
