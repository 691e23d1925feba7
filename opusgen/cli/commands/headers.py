"""`opusgen build`, `check`, `include-dir` and `cmake-dir`: the commands that a build system calls."""

from collections.abc import Sequence
from pathlib import Path

import click

import opusgen
from opusgen.cli.options import archs_option, examples, with_model
from opusgen.cli.out_option import out_folder_option
from opusgen.emit import render_headers
from opusgen.emit.headers import include_dir
from opusgen.emit.output import stale_files, write_files
from opusgen.errors import OpusgenError
from opusgen.model import Arch, Model

_out_option = out_folder_option("The folder that holds opus/.  [default: generated/ARCH, or generated/all]")


def _default_folder(archs: Sequence[Arch]) -> Path:
    return Path("generated", "+".join(arch.name for arch in archs) or "all")


@click.command(
    "build", epilog=examples("build --arch gfx950", 'build --arch "gfx942;gfx950" --out include --specs my-tables')
)
@archs_option("Cover this arch. May be repeated.  [default: all]")
@_out_option
@with_model
def build_command(model: Model, arch_names: tuple[str, ...], out: Path | None) -> None:
    """Write opus.hpp and its companions."""
    archs = model.named_archs(arch_names)
    folder = out or _default_folder(archs)
    headers = render_headers(model, archs)
    written = write_files(folder, headers)
    click.echo(f"{folder}: {len(written)} written, {len(headers) - len(written)} unchanged")


@click.command("check", epilog=examples("check --arch gfx950 --out include"))
@archs_option("The headers were built for this arch. May be repeated.  [default: all]")
@_out_option
@with_model
def check_command(model: Model, arch_names: tuple[str, ...], out: Path | None) -> None:
    """Fail if the generated headers differ from the tables."""
    archs = model.named_archs(arch_names)
    folder = out or _default_folder(archs)
    if stale := stale_files(folder, render_headers(model, archs)):
        lines = [
            f"{folder / name} {'differs from the tables' if (folder / name).exists() else 'is missing'}"
            for name in stale
        ]
        raise OpusgenError("\n".join([*lines, "run `opusgen build` with the same options"]))
    click.echo(f"{folder} is up to date")


@click.command("include-dir", epilog=examples("include-dir --arch gfx950"))
@archs_option("Cover this arch. May be repeated.  [default: all]")
@with_model
def include_dir_command(model: Model, arch_names: tuple[str, ...]) -> None:
    """Print a folder for -I, with the headers built into the cache."""
    click.echo(include_dir(model, model.named_archs(arch_names)))


@click.command("cmake-dir", epilog=examples("cmake-dir"))
@with_model
def cmake_dir_command(model: Model) -> None:
    """Print the folder of the CMake package, for -Dopusgen_DIR."""
    click.echo(Path(opusgen.__file__).resolve().with_name("cmake"))
