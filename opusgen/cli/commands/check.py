"""`opusgen check`."""

from pathlib import Path

import click

from opusgen.cli.destination import default_folder, out_option
from opusgen.cli.examples import examples
from opusgen.cli.options import archs_option, with_model
from opusgen.emit import render_headers
from opusgen.emit.output import stale_files
from opusgen.errors import OpusgenError
from opusgen.model import Model


@click.command("check", epilog=examples("check --arch gfx950 --out include"))
@archs_option("The headers were built for this arch. May be repeated.  [default: all]")
@out_option
@with_model
def command(model: Model, arch_names: tuple[str, ...], out: Path | None) -> None:
    """Fail if the generated headers differ from the tables."""
    archs = model.named_archs(arch_names)
    folder = out or default_folder(archs)
    if stale := stale_files(folder, render_headers(model, archs)):
        lines = [
            f"{folder / name} {'differs from the tables' if (folder / name).exists() else 'is missing'}"
            for name in stale
        ]
        raise OpusgenError("\n".join([*lines, "run `opusgen build` with the same options"]))
    click.echo(f"{folder} is up to date")
