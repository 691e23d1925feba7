"""Options of the commands that build and launch kernels."""

import click

from opusgen.harness.backends import BACKENDS

cxx_option = click.option(
    "--cxx", metavar="PROGRAM", help="The hipcc or clang++ to build with.  [default: OPUSGEN_CXX, or the best found]"
)
backend_option = click.option(
    "--backend", type=click.Choice(BACKENDS), help="Where kernels run.  [default: OPUSGEN_BACKEND, or auto]"
)
keep_going_option = click.option(
    "--keep-going", is_flag=True, help="Go on after a fault, and list each distinct one with its count."
)
waive_option = click.option(
    "--waive", multiple=True, metavar="WAIVER", help="Let some faults pass: a KIND, a FILE:LINE, or KIND@FILE:LINE."
)
registers_option = click.option("--registers", is_flag=True, help="Show the registers of each fault's lane.")
