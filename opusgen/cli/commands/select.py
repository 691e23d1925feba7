"""`opusgen select`."""

from collections.abc import Iterator
from typing import Any

import click

from opusgen.cli.matrix import cxx
from opusgen.cli.matrix.reasons import nothing_fits, reasons
from opusgen.cli.matrix.summary import per_cycle, shape_text, summary
from opusgen.cli.options import complete_arch, examples, wave_option, with_model
from opusgen.cli.render import Block, Code, Name, Paragraph, Table, format_option, print_answer
from opusgen.errors import OpusgenError
from opusgen.model import Arch, Model
from opusgen.model.lookup import check_wave, find_types, operand_types, parse_shape
from opusgen.model.matrix.selector import Choice, Request, select

_USUAL_SCALE_BLOCK = 32


@click.command("select", epilog=examples("select --arch gfx950 --dtype bf16 --shape 32x32"))
@click.option("--arch", "arch_name", required=True, metavar="ARCH", shell_complete=complete_arch)
@click.option("--dtype", "dtypes", required=True, multiple=True, metavar="A[,B[,C]]", help="B is like A unless given.")
@click.option("--acc", metavar="DTYPE", help="The type of C and D.  [default: any, the widest first]")
@click.option("--shape", metavar="MxN[xK]", help="The wave's tile. The instruction's K must divide K.")
@wave_option("[default: the arch's]")
@click.option("--sparse", is_flag=True, help="A is 2:4 sparse.")
@click.option("--scaled", is_flag=True, help=f"A and B have a scale for every {_USUAL_SCALE_BLOCK} values of k.")
@click.option("--scale-block", type=click.IntRange(1), metavar="N", help="They have one for every N.")
@click.option("--single-rate", is_flag=True, help="Leave out the forms with doubled K.")
@format_option()
@with_model
def command(
    model: Model,
    arch_name: str,
    dtypes: tuple[str, ...],
    acc: str | None,
    shape: str | None,
    wave: int | None,
    sparse: bool,
    scaled: bool,
    scale_block: int | None,
    single_rate: bool,
    output_format: str,
) -> None:
    """Rank the matrix instructions that fit.

    The C++ that picks the first is printed too.
    """
    arch = model.arch(arch_name)
    check_wave(arch, wave)
    a, b, *results = operand_types(model, arch, dtypes, 3)
    results += find_types(model, [] if acc is None else [acc], arch)
    if len(set(results)) > 1:
        raise OpusgenError(f"C is given as {' and '.join(results)}; name one type")
    for name in (a, b):
        if name not in model.dtypes and len(choices := model.matrix.types[name].dtypes) > 1:
            raise OpusgenError(f"{name} stands for several dtypes; choose from {', '.join(choices)}")
    scale_block = scale_block or _USUAL_SCALE_BLOCK * scaled
    request = Request(a, b, next(iter(results), None), *parse_shape(shape), wave, sparse, scale_block, single_rate)
    ranking = select(model.matrix, arch, request)
    if not ranking:
        raise OpusgenError(nothing_fits(model, arch, request))
    rows = [_data(model, request, choice, why) for choice, why in zip(ranking, reasons(ranking), strict=True)]
    rows[0]["selector"] = cxx.selector_type(model, request, ranking[0])
    print_answer(output_format, lambda: _blocks(arch, ranking, rows), lambda: rows)


def _data(model: Model, request: Request, choice: Choice, why: str) -> dict[str, Any]:
    row = choice.instruction
    layouts = (op.layout_of(t) if t in op.dtypes else op.layout for op, t in ((row.a, request.a), (row.b, request.b)))
    cycles = row.cycles_with(*layouts)
    emitted = row.without_scales() if row.scaled and not request.scale_block else row
    return summary(emitted) | {
        "tile": [choice.m, choice.n],
        "issues": choice.issues,
        "cycles": cycles,
        "operations_per_cycle": per_cycle(row, cycles),
        "why": why,
        "cxx": cxx.instruction_type(model, row, request.a, request.b),
    }


def _blocks(arch: Arch, ranking: list[Choice], rows: list[dict[str, Any]]) -> Iterator[Block]:
    yield Table(
        ["", "instruction", "shape", "tile", "C", "cycles", "ops/cycle", "why"],
        [
            [
                place,
                Name(row["name"]),
                shape_text(choice.instruction),
                f"{choice.m}x{choice.n}" + f" in {choice.issues} issues" * (choice.issues > 1),
                choice.instruction.c.type,
                *(row[key] for key in ("cycles", "operations_per_cycle", "why")),
            ]
            for place, (choice, row) in enumerate(zip(ranking, rows, strict=True), 1)
        ],
    )
    best, lines = rows[0], ['#include "opus/matrix.hpp"']
    if best["wave"] != arch.wave_size:
        lines.insert(0, f"// Compile with -mwavefrontsize{best['wave']}.")
    lines += ["// The best fit on whichever arch this is compiled for:", f"using gemm = {best['selector']};"]
    lines += ["// This very instruction:", f"using instruction = {best['cxx']};"]
    yield Code("\n".join(lines))
    if best["confirmed"] == "disputed":
        yield Paragraph(f"Sources conflict on this layout; see: opusgen show {best['name']} --arch {arch.name}")
