"""`opusgen import`."""

import re
from pathlib import Path

import click

from opusgen.cli.harness_options import cxx_option
from opusgen.cli.options import archs_option, examples, with_model
from opusgen.cli.out_option import out_file_option, write_out
from opusgen.errors import OpusgenError
from opusgen.model import Model
from opusgen.probe.clang import Clang
from opusgen.probe.draft import draft_overlay


@click.command("import", epilog=examples("import --cxx clang++-23 --arch gfx1251 --out draft.yaml"))
@archs_option("Only this target, which may be new. May be repeated.  [default: all]")
@cxx_option
@out_file_option("A new file for the rows.")
@with_model
def command(model: Model, arch_names: tuple[str, ...], cxx: str | None, out: Path | None) -> None:
    """Draft rows for what a compiler has and the tables lack.

    That is targets, matrix builtins and changed signatures.

    The rows are an overlay, for --specs. `build` refuses those marked as drafts until they are completed.
    """
    if out and out.is_file():
        raise OpusgenError(f"{out} exists, and may hold completed rows; name a new file")
    clang = Clang(cxx, model)
    only = [name.strip() for group in arch_names for name in re.split("[,;]", group) if name.strip()]
    text = draft_overlay(model, clang, only)
    if text is None:
        click.echo(f"the tables lack nothing that clang {clang.version} has", err=True)
        return
    write_out(out, text)
    if out:
        click.echo(f"{out}: {text.count('# TODO')} TODO(s) for the ISA guide; then run `opusgen verify --specs {out}`")
