"""`opusgen list`."""

from collections.abc import Iterator
from typing import Any

import click

from opusgen.cli.matrix.summary import WHEN_NARROW, summary, type_cells
from opusgen.cli.options import complete_arch, examples, wave_option, with_model
from opusgen.cli.render import Block, Name, Paragraph, Table, format_option, print_answer
from opusgen.model import Model
from opusgen.model.lookup import arch_names, check_wave, find_types, parse_shape, search_terms, type_spellings
from opusgen.model.matrix.selector import takes


@click.command("list", epilog=examples("list --arch gfx950 --dtype fp8", "list smfmac --format csv"))
@click.argument("words", nargs=-1, metavar="[WORD]...")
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
    words: tuple[str, ...],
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

    Each WORD must be a part of the builtin's name or mnemonic, or name a dtype, a kind or an arch of it.
    """
    arch = None if arch_name is None else model.arch(arch_name)
    if arch:
        check_wave(arch, wave)
    inputs, results = find_types(model, dtypes, arch), find_types(model, [] if acc is None else [acc], arch)
    wanted = (*parse_shape(shape), wave, sparse, scaled)
    spellings, text = type_spellings(model, arch), " ".join(words).lower()
    homes = {gate: list(filter(row.runs_on, model.archs.values())) for gate, row in model.matrix.first_of_gate.items()}
    rows = [
        row
        for row in (model.matrix.on(arch) if arch else model.matrix.instructions)
        if all(
            w in (None, has)
            for w, has in zip(wanted, (row.m, row.n, row.k, row.wave, row.sparse, row.scaled), strict=True)
        )
        and all(takes(row.a, name) or takes(row.b, name) for name in inputs)
        and all(takes(row.c, name) or takes(row.d, name) for name in results)
        and (not words or search_terms(row, spellings, homes[row.gate]).match(text))
    ]
    held = [*inputs, *(spellings[word] for word in text.split() if word in spellings)]

    def data() -> list[dict[str, Any]]:
        return [
            summary(row) | {"cycles": row.cycles_on(held), "archs": [arch.name for arch in homes[row.gate]]}
            for row in rows
        ]

    def blocks() -> Iterator[Block]:
        header = ["builtin", "shape", "A", "B", "C", "wave", "kind", *(["cycles", "mnemonic"] if arch else ["archs"])]
        cells = [
            [
                Name(row.name),
                *type_cells(row),
                *([row.cycles_on(held), Name(row.mnemonic)] if arch else [arch_names(homes[row.gate])]),
            ]
            for row in rows
        ]
        yield Table(header, cells) if rows else Paragraph("No matrix builtin matches.")
        quicker = [row for row in rows if arch and row.narrow_cycles not in (None, row.cycles_on(held))]
        if quicker:
            yield Paragraph(f"Cycles {WHEN_NARROW}: " + ", ".join(f"{r.narrow_cycles} for {r.name}" for r in quicker))
        if model.matrix.drafts:
            yield Paragraph(f"Drafts, which have no layout yet: {', '.join(model.matrix.drafts)}")

    print_answer(output_format, blocks, data)
