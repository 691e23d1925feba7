"""Options that the matrix commands share."""

from collections.abc import Callable

import click

from opusgen.errors import OpusgenError
from opusgen.model import Arch, Model
from opusgen.model.lookup import find_types


def wave_option(help_text: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(
        "--wave", type=click.Choice(["32", "64"]), callback=lambda _, __, size: size and int(size), help=help_text
    )


def operand_types(model: Model, arch: Arch, names: tuple[str, ...], most: int) -> list[str]:
    """What `--dtype A[,B[,C]]` says, with B like A unless given. Empty without the option."""
    types = find_types(model, names, arch)
    if len(types) > most:
        raise OpusgenError(f"--dtype names {len(types)} types; it takes at most {most}, for {', '.join('ABC'[:most])}")
    return types * 2 if len(types) == 1 else types
