"""`opusgen compile`."""

import click

from opusgen.cli.options import examples
from opusgen.precompile.launcher import launch


@click.command(
    "compile",
    epilog=examples("compile hipcc --offload-arch=gfx950 -c kernel.hip"),
    context_settings={"allow_interspersed_args": False},
)
@click.argument("compiler")
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="[ARG]...")
def command(compiler: str, words: tuple[str, ...]) -> None:
    """Run hipcc or clang++, with the leading includes of its source precompiled.

    The result is the same as without this command. Any other COMPILER just runs.
    """
    launch([compiler, *words])
