"""`opusgen list`."""

from collections.abc import Iterator
from typing import Any

import click

from opusgen.cli.matrix.summary import shape_text, summary
from opusgen.cli.options import complete_arch, examples, wave_option, with_model
from opusgen.cli.render import Block, Name, Paragraph, Table, format_option, print_answer
from opusgen.model import Model
from opusgen.model.lookup import arch_names, check_wave, find_types, parse_shape
from opusgen.model.matrix import Instruction
from opusgen.model.matrix.selector import takes


@click.command("list", epilog=examples("list --arch gfx950 --dtype fp8", "list smfmac --format csv"))
@click.argument("text", default="")
@click.option(
    "--arch",
    "arch_name",
    metavar="ARCH",
    shell_complete=complete_arch,
    help="Only this arch's, spelled and timed as they are there.",
)
@wave_option("Only for this wave size.")
@click.option("--dtype", "dtypes", multiple=True, metavar="DTYPE", help="A or B takes this. May be repeated.")
@click.option("--acc", metavar="DTYPE", help="C or D has this type.")
@click.option("--shape", metavar="MxN[xK]", help="Only this shape.")
@click.option("--sparse/--dense", default=None, help="Only those with, or without, a 2:4 sparse A.")
@click.option("--scaled/--unscaled", default=None, help="Only those with, or without, block scales.")
@format_option("csv")
@with_model
def command(
    model: Model,
    text: str,
    arch_name: str | None,
    wave: int | None,
    dtypes: tuple[str, ...],
    acc: str | None,
    shape: str | None,
    sparse: bool | None,
    scaled: bool | None,
    output_format: str,
) -> None:
    """List the matrix builtins.

    TEXT keeps those whose name or mnemonic contains it.
    """
    arch = None if arch_name is None else model.arch(arch_name)
    if arch:
        check_wave(arch, wave)
    inputs, results = find_types(model, dtypes, arch), find_types(model, [] if acc is None else [acc], arch)
    wanted = (*parse_shape(shape), wave, sparse, scaled)
    rows = [
        row
        for row in (model.matrix.on(arch) if arch else model.matrix.instructions)
        if all(
            w in (None, has)
            for w, has in zip(wanted, (row.m, row.n, row.k, row.wave, row.sparse, row.scaled), strict=True)
        )
        and all(takes(row.a, name) or takes(row.b, name) for name in inputs)
        and all(takes(row.c, name) or takes(row.d, name) for name in results)
        and any(text.lower() in name.lower() for name in (row.builtin, *row.mnemonics))
    ]
    homes = {gate: list(filter(row.runs_on, model.archs.values())) for gate, row in model.matrix.first_of_gate.items()}

    def data() -> list[dict[str, Any]]:
        return [summary(row) | {"archs": [arch.name for arch in homes[row.gate]]} for row in rows]

    def blocks() -> Iterator[Block]:
        header = ["builtin", "shape", "A", "B", "C", "wave", "kind", *(["cycles", "mnemonic"] if arch else ["archs"])]
        cells = [
            [*_cells(row), *([row.cycles, Name(row.mnemonic)] if arch else [arch_names(homes[row.gate])])]
            for row in rows
        ]
        yield Table(header, cells) if rows else Paragraph("No matrix builtin matches.")
        if model.matrix.drafts:
            yield Paragraph(f"Drafts, which have no layout yet: {', '.join(model.matrix.drafts)}")

    print_answer(output_format, blocks, data)


def _cells(row: Instruction) -> list[object]:
    result = row.c.type if row.c.type == row.d.type else f"{row.c.type} to {row.d.type}"
    kind = " ".join(["sparse"] * row.sparse + ["scaled"] * row.scaled) or "dense"
    return [Name(row.name), shape_text(row), row.a.type, row.b.type, result, row.wave, kind]
