"""Where `build` writes and `check` reads."""

from collections.abc import Sequence
from pathlib import Path

import click

from opusgen.model import Arch

out_option = click.option(
    "--out",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder that holds opus/.  [default: generated/ARCH, or generated/all]",
)


def default_folder(archs: Sequence[Arch]) -> Path:
    return Path("generated", "+".join(arch.name for arch in archs) or "all")
