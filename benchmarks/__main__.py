"""`python -m benchmarks [NAME]...` runs benchmarks/bench_NAME.py, or all of them."""

import importlib
import sys
from pathlib import Path

import click

from benchmarks.options import Options
from opusgen.errors import OpusgenError

_NAMES = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
_SHARED_REFERENCE = Path(__file__).resolve().parents[2] / "shared" / "reference"


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(_NAMES))
@click.option(
    "--reference",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="The folder that holds AMD's opus/opus.hpp.  [default: ../shared/reference, if it is there]",
)
@click.option("--cxx", help="The compiler.  [default: as for the harness]")
@click.option("--triton", default=sys.executable, help="A Python that has Triton.  [default: this one]")
@click.option("--repeats", default=5, type=click.IntRange(1), show_default=True, help="Each time is the best of these.")
@click.option("-k", "keyword", default="", help="Only inputs whose name contains this.")
def main(
    names: tuple[str, ...], reference: Path | None, cxx: str | None, triton: str, repeats: int, keyword: str
) -> None:
    """Measure opusgen."""
    if reference and not (reference / "opus" / "opus.hpp").is_file():
        raise click.BadParameter(f"{reference} holds no opus/opus.hpp", param_hint="--reference")
    reference = reference or (_SHARED_REFERENCE if _SHARED_REFERENCE.is_dir() else None)
    options = Options(reference, cxx, repeats, keyword, triton)
    for name in names or _NAMES:
        click.secho(f"\n== {name} ==", bold=True)
        try:
            importlib.import_module(f"benchmarks.bench_{name}").main(options)
        except OpusgenError as error:
            raise click.ClickException(str(error)) from error


main()
