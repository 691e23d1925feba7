"""`opusgen report`."""

from pathlib import Path

import click

from opusgen.cli.options import archs_option, examples, with_model
from opusgen.cli.out_option import out_file_option, write_out
from opusgen.cli.report.page import render_report
from opusgen.model import Model


@click.command("report", epilog=examples("report", "report --arch gfx942,gfx950 --out support.html"))
@archs_option("Only this arch. May be repeated.  [default: all]")
@out_file_option("The file for the page.", "opusgen-report.html")
@with_model
def command(model: Model, arch_names: tuple[str, ...], out: Path | None) -> None:
    """Write archs, diffs and layouts as one HTML page."""
    archs = model.named_archs(arch_names) or list(model.archs.values())
    write_out(out, render_report(model, archs))
    if out:
        click.echo(out)
