"""`opusgen test`."""

import os
import sys
from pathlib import Path

import click

from opusgen.cli.harness_options import backend_option, cxx_option, exact_option
from opusgen.cli.options import archs_option, examples, specs_option
from opusgen.conformance.report import junit_report, text_report
from opusgen.conformance.runner import run_batches
from opusgen.conformance.suite import Settings, collect
from opusgen.errors import OpusgenError
from opusgen.harness.backends import default_archs
from opusgen.harness.toolchain import toolchain_for
from opusgen.model import Model, load_model


@click.command("test", epilog=examples("test", "test --arch gfx950 -k matrix/", "test --arch all"))
@archs_option("Test this arch, or `all`. May be repeated.  [default: the first-class archs, and this machine's GPUs]")
@click.option("-k", "keywords", multiple=True, metavar="TEXT", help="Only rows whose ARCH/TABLE/NAME contains TEXT.")
@click.option("-j", "--jobs", type=click.IntRange(min=1), metavar="N", help="Processes.  [default: one for each core]")
@click.option(
    "--junit",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="Also write JUnit XML to this file. With -, print it, and send the text to standard error.",
)
@exact_option
@backend_option
@cxx_option
@specs_option
def command(
    arch_names: tuple[str, ...],
    keywords: tuple[str, ...],
    jobs: int | None,
    junit: Path | None,
    exact: bool,
    backend: str | None,
    cxx: str | None,
    specs: tuple[Path, ...],
) -> None:
    """Compile and run a kernel for every row of the tables."""
    model = load_model(specs)
    named = [name for name in arch_names if name.strip().lower() != "all"]
    if len(named) < len(arch_names):
        named += _buildable(model, list(model.archs), cxx)
    archs = model.named_archs(named or _buildable(model, default_archs(model, backend), cxx))
    click.echo("".join(toolchain_for(model, arch, cxx)[1] for arch in archs), err=True, nl=False)
    batches = list(collect([arch.name for arch in archs], Settings(specs, cxx, backend, exact), keywords))
    if not batches:
        raise OpusgenError(f"no row's ARCH/TABLE/NAME contains {' or '.join(map(repr, keywords))}")
    if junit:
        junit.parent.mkdir(parents=True, exist_ok=True)
    with click.progressbar(
        run_batches(batches, jobs or os.cpu_count() or 1),
        length=sum(len(batch.rows) for batch in batches),
        show_pos=True,
        item_show_func=lambda outcome: outcome and f"{outcome.arch}/{outcome.table}",
        file=sys.stderr,
        hidden=not sys.stderr.isatty(),
    ) as progress:
        places = {arch.name: place for place, arch in enumerate(archs)}
        outcomes = sorted(progress, key=lambda outcome: (places[outcome.arch], outcome.table))
    click.echo("\n".join(text_report(outcomes)), err=junit == Path("-"))
    if junit:
        with click.open_file(str(junit), "wb") as file:
            file.write(junit_report(outcomes))
    sys.exit(1 if any(outcome.failure for outcome in outcomes) else 0)


def _buildable(model: Model, archs: list[str], cxx: str | None) -> list[str]:
    """An older ROCm lacks the newest archs, which must not keep its own GPU from being tested."""
    lacking = {}
    for arch in archs:
        try:
            toolchain_for(model, model.arch(arch), cxx)
        except OpusgenError as error:
            lacking[arch] = error
    if len(lacking) == len(archs):
        raise lacking[archs[0]]
    if lacking:
        click.echo(f"not testing {', '.join(lacking)}: no compiler here can build for that", err=True)
    return [arch for arch in archs if arch not in lacking]
