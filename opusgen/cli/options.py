"""Options and help that several commands share."""

import functools
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import click

from opusgen.errors import OpusgenError
from opusgen.model import load_model

_BLAS_SPIN = "OPENBLAS_THREAD_TIMEOUT"

specs_option = click.option(
    "--specs",
    multiple=True,
    metavar="PATH",
    type=click.Path(exists=True, path_type=Path),
    help="Lay the tables in this file or folder over the built-in ones. May be repeated.",
)


def with_model(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command `--specs`, and pass it the loaded `model` instead."""

    @specs_option
    @functools.wraps(command)
    def run(specs: tuple[Path, ...], **options: Any) -> None:
        command(model=load_model(specs), **options)

    return run


def archs_option(help_text: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """A repeatable `--arch`, passed as `arch_names`."""
    return click.option(
        "--arch", "arch_names", multiple=True, metavar="ARCH", help=help_text, shell_complete=complete_arch
    )


def complete_arch(context: click.Context, _parameter: click.Parameter, start: str) -> list[str]:
    """The archs that start so, for the shell's completion."""
    with suppress(OpusgenError):  # a shell is no place for a table's errors
        archs = load_model(context.params.get("specs") or ()).archs
        return [name for name in archs if name.startswith(start.lower())]
    return []


def examples(*lines: str) -> str:
    """An epilog that click does not wrap."""
    return "\b\nExamples:\n" + "\n".join(f"  opusgen {line}" for line in lines)


def wave_option(help_text: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """`--wave`, passed as an int or None."""
    return click.option(
        "--wave", type=click.Choice(["32", "64"]), callback=lambda _, __, size: size and int(size), help=help_text
    )


@contextmanager
def idle_threads_asleep() -> Iterator[None]:
    """NumPy's BLAS reads this as it loads. Its threads would otherwise spin on every core that the compiler needs."""
    is_users = _BLAS_SPIN in os.environ
    os.environ.setdefault(_BLAS_SPIN, "18")  # cycles, as a power of two
    try:
        yield
    finally:
        if not is_users:
            del os.environ[_BLAS_SPIN]
