"""Options of the commands that build and launch kernels."""

import click

from opusgen.harness.backends import BACKENDS

cxx_option = click.option(
    "--cxx", metavar="PROGRAM", help="The hipcc or clang++ to build with.  [default: OPUSGEN_CXX, or the best found]"
)
backend_option = click.option(
    "--backend", type=click.Choice(BACKENDS), help="Where kernels run.  [default: OPUSGEN_BACKEND, or auto]"
)
