"""Options of the commands that build and launch kernels."""

import functools
from collections.abc import Callable

import click

from opusgen.harness.options import BACKENDS

_Decorator = Callable[[Callable[..., None]], Callable[..., None]]


def _together(*options: _Decorator) -> _Decorator:
    return lambda command: functools.reduce(lambda inner, option: option(inner), reversed(options), command)


cxx_option = click.option(
    "--cxx", metavar="PROGRAM", help="The hipcc or clang++ to build with.  [default: OPUSGEN_CXX, or the best found]"
)
backend_option = click.option(
    "--backend", type=click.Choice(BACKENDS), help="Where kernels run.  [default: OPUSGEN_BACKEND, or auto]"
)
exact_option = click.option("--exact", is_flag=True, help="Round matrix instructions bit for bit as the chip does.")
build_options = _together(
    click.option("-D", "macros", multiple=True, metavar="NAME[=VALUE]", help="Define a macro."),
    click.option("--flag", "flags", multiple=True, metavar="FLAG", help="Any other compiler flag, as in --flag=-O1."),
    click.option("--wave-size", type=int, metavar="N", help="32 or 64, where the arch has both."),
)
check_options = _together(
    click.option("--check/--no-check", default=True, help="Look for missing waits and races.  [default: check]"),
    click.option(
        "--max-steps", type=click.IntRange(min=1), metavar="N", help="Instructions that one wave may execute."
    ),
    click.option("--keep-going", is_flag=True, help="Go on after a fault, and list each distinct one with its count."),
    click.option(
        "--waive", multiple=True, metavar="WAIVER", help="Let some faults pass: a KIND, a FILE:LINE, or KIND@FILE:LINE."
    ),
    click.option("--registers", is_flag=True, help="Show the registers of each fault's lane."),
)
