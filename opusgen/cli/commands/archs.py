"""`opusgen archs`."""

from collections.abc import Iterator, Sequence
from typing import Any

import click
import msgspec

from opusgen.cli.options import archs_option, examples, with_model
from opusgen.cli.render import Block, Facts, Name, Table, format_option, print_answer
from opusgen.compare.support import COLUMNS, Support, supports
from opusgen.model import Arch, Model


@click.command("archs", epilog=examples("archs", "archs --products", "archs --features --arch gfx942,gfx950"))
@archs_option("Only this arch. May be repeated.  [default: all, or with --features the first-class ones]")
@click.option("--features", is_flag=True, help="Show which features each has.")
@click.option("--products", is_flag=True, help="Show the arch of each product.")
@format_option("csv")
@with_model
def command(model: Model, arch_names: tuple[str, ...], features: bool, products: bool, output_format: str) -> None:
    """Print the support matrix: what each arch has."""
    if features and products:
        raise click.UsageError("--features and --products are two tables; ask for one")
    every = list(model.archs.values())
    archs = model.named_archs(arch_names) or [arch for arch in every if arch.first_class or not features] or every

    def blocks() -> Iterator[Block]:
        if features:
            yield _feature_table(model, archs)
        elif products:
            rows = [[product, Name(arch.name), arch.family] for arch in archs for product in arch.products]
            yield Table(["product", "arch", "family"], rows)
        else:
            yield Table(["arch", *COLUMNS], [[Name(one.arch.name), *one.cells()] for one in supports(model, archs)])
            yield Facts(dict(COLUMNS))

    print_answer(output_format, blocks, lambda: list(map(_data, supports(model, archs))))


def _feature_table(model: Model, archs: Sequence[Arch]) -> Table:
    held = (name for name in model.feature_rows if any(arch.has(name) for arch in archs))
    rows = [[Name(name), *("yes" if arch.has(name) else "-" for arch in archs)] for name in held]
    return Table(["feature", *(arch.name for arch in archs)], rows)


def _data(support: Support) -> dict[str, Any]:
    summary = msgspec.structs.asdict(support)
    return msgspec.structs.asdict(summary.pop("arch")) | {"features": sorted(support.arch.features)} | summary
