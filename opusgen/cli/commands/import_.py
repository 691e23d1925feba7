"""`opusgen import`."""

import re
from pathlib import Path

import click

from opusgen.cli.harness_options import cxx_option
from opusgen.cli.options import archs_option, examples, with_model
from opusgen.emit.output import write_files
from opusgen.errors import OpusgenError
from opusgen.model import Model
from opusgen.probe.clang import Clang
from opusgen.probe.draft import draft_overlay


@click.command("import", epilog=examples("import --cxx clang++-23 --arch gfx1251 --out draft.yaml"))
@archs_option("Only this target, which may be new. May be repeated.  [default: all]")
@cxx_option
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), help="A new file for the rows.  [default: print them]"
)
@with_model
def command(model: Model, arch_names: tuple[str, ...], cxx: str | None, out: Path | None) -> None:
    """Draft rows for what a compiler has and the tables lack.

    That is targets, matrix builtins and changed signatures.

    The rows are an overlay, for --specs. `build` refuses those marked as drafts until they are completed.
    """
    if out and out.exists():
        raise OpusgenError(f"{out} exists, and may hold completed rows; name a new file")
    clang = Clang(cxx, model)
    only = [name.strip() for group in arch_names for name in re.split("[,;]", group) if name.strip()]
    text = draft_overlay(model, clang, only)
    if text is None:
        click.echo(f"the tables lack nothing that clang {clang.version} has", err=True)
    elif out:
        write_files(out.parent, {out.name: text})
        click.echo(f"{out}: {text.count('# TODO')} TODO(s) for the ISA guide; then run `opusgen verify --specs {out}`")
    else:
        click.echo(text, nl=False)
