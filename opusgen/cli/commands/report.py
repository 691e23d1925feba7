"""`opusgen report`."""

from pathlib import Path

import click

from opusgen.cli.options import archs_option, examples, with_model
from opusgen.compare.report.page import render_report
from opusgen.emit.output import write_files
from opusgen.model import Model


@click.command("report", epilog=examples("report", "report --arch gfx942,gfx950 --out support.html"))
@archs_option("Only this arch. May be repeated.  [default: all]")
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), default="opusgen-report.html", show_default=True
)
@with_model
def command(model: Model, arch_names: tuple[str, ...], out: Path) -> None:
    """Write archs, diffs and layouts as one HTML page."""
    archs = model.named_archs(arch_names) or list(model.archs.values())
    write_files(out.parent, {out.name: render_report(model, archs)})
    click.echo(out)
