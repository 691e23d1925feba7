"""`opusgen build`."""

from pathlib import Path

import click

from opusgen.cli.destination import default_folder, out_option
from opusgen.cli.examples import examples
from opusgen.cli.options import archs_option, with_model
from opusgen.emit import render_headers
from opusgen.emit.output import write_files
from opusgen.model import Model


@click.command(
    "build", epilog=examples("build --arch gfx950", 'build --arch "gfx942;gfx950" --out include --specs my-tables')
)
@archs_option("Cover this arch. May be repeated.  [default: all]")
@out_option
@with_model
def command(model: Model, arch_names: tuple[str, ...], out: Path | None) -> None:
    """Write opus.hpp and its companions."""
    archs = model.named_archs(arch_names)
    folder = out or default_folder(archs)
    headers = render_headers(model, archs)
    written = write_files(folder, headers)
    click.echo(f"{folder}: {len(written)} written, {len(headers) - len(written)} unchanged")
