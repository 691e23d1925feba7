"""`opusgen show`."""

from collections.abc import Callable, Iterator
from typing import Any

import click

from opusgen.cli.matrix import queries
from opusgen.cli.matrix.facts import fact_blocks, fact_data, formula_facts
from opusgen.cli.matrix.grids import matrix_grid, register_grid, transposed
from opusgen.cli.matrix.view import OperandView, Settings, operand_views
from opusgen.cli.options import complete_arch, examples, wave_option, with_model
from opusgen.cli.render import Block, Heading, Paragraph, format_option, print_answer
from opusgen.errors import OpusgenError
from opusgen.model import Model
from opusgen.model.lookup import find_instruction, operand_types
from opusgen.model.matrix.instruction import CONFIRMATIONS


def _number(name: str, help_text: str, most: int | None = None, **more: Any) -> Callable[..., Any]:
    return click.option(name, type=click.IntRange(0, most), metavar="N", help=help_text, **more)


@click.command("show", epilog=examples("show v_mfma_f32_32x32x8_f16", "show mfma_f32_32x32x8f16 --operand D --lane 5"))
@click.argument("name")
@click.option(
    "--arch", "arch_name", metavar="ARCH", shell_complete=complete_arch, help="[default: the first that has NAME]"
)
@wave_option("[default: the builtin's, else the arch's]")
@click.option("--dtype", "dtypes", multiple=True, metavar="A[,B]", help="Where the instruction takes several.")
@click.option("--operand", "operands", multiple=True, metavar="X", help="Only A, B, C, D, index, scale_A or scale_B.")
@click.option("--element", "elements", multiple=True, metavar="'D[5][7]'", help="Say where this element is.")
@_number("--lane", "Say what this lane holds.")
@_number("--register", "Say what this register holds, counted from the operand's first.")
@_number("--block", "Only this block.")
@click.option("--inputs", is_flag=True, help="For each element of D in the answer, add all that is summed into it.")
@click.option(
    "--grid",
    type=click.Choice(["registers", "matrix", "none"]),
    default="registers",
    show_default=True,
    help="Elements by lane and register, or lanes and registers by element.",
)
@click.option("--transpose", is_flag=True, help="Swap the rows and columns of the grids.")
@_number("--cbsz", "Let 2^N blocks share a block of A.", 7, default=0)
@_number("--abid", "Which block they share, or which set of indices an SMFMAC reads.", 15, default=0)
@_number("--blgp", "Permute B's lanes. For fp64, negate A (1), B (2) and C (4).", 7, default=0)
@_number("--opsel", "Pick a half of C and D, a set of indices or a set of scales.", default=0)
@_number("--neg", "Negate the low halves of A (1) and B (2), and C (4). Makes integers signed.", 7, default=0)
@_number("--neg-hi", "Negate the high halves of A (1) and B (2); take C's absolute value (4).", 7, default=0)
@format_option("csv", "svg")
@with_model
def command(
    model: Model,
    name: str,
    arch_name: str | None,
    wave: int | None,
    dtypes: tuple[str, ...],
    operands: tuple[str, ...],
    elements: tuple[str, ...],
    lane: int | None,
    register: int | None,
    block: int | None,
    inputs: bool,
    grid: str,
    transpose: bool,
    output_format: str,
    **modifiers: int,
) -> None:
    """Show a matrix instruction's facts and layouts. NAME is a mnemonic or a builtin."""
    arch, row = find_instruction(model, name, arch_name, wave)
    a, b = operand_types(model, arch, dtypes, 2) or (None, None)
    views = operand_views(row, Settings(a, b, **modifiers))
    if block is not None and block >= row.blocks:
        raise OpusgenError(f"{row.mnemonic} has no block {block}; its blocks go from 0 to {row.blocks - 1}")
    chosen = [queries.find_view(views, title) for group in operands for title in group.split(",")]
    c_is_like_d = row.c.layout == row.d.layout and not any(modifiers[key] & 4 for key in ("neg", "neg_hi", "blgp"))
    shown = chosen or [view for view in views.values() if not (view.title == "C" and c_is_like_d)]
    asks_places = lane is not None or register is not None

    if elements or asks_places or inputs:
        if output_format == "svg":
            raise OpusgenError("--format svg draws whole operands; drop --element, --lane, --register and --inputs")
        hits = [hit for element in elements for hit in queries.where_is(views, element, block)]
        hits += queries.what_is_in(shown, lane, register, block) if asks_places else []
        if inputs:
            queries.add_inputs(views, hits)
        caution = [Paragraph(f"Sources conflict on this layout. {row.doubt}")] * (row.confirmed == "disputed")
        answer = {"name": row.mnemonic, "arch": arch.name, "wave": row.wave, "confirmed": row.confirmed, "hits": hits}
        print_answer(output_format, lambda: [*queries.hit_blocks(hits), *caution], lambda: answer)
    elif output_format == "svg":
        from opusgen.cli.matrix.svg import layout_svg

        title = f"{row.mnemonic} on {arch.name}, wave{row.wave}"
        click.echo(layout_svg(title, f"Layout: {CONFIRMATIONS[row.confirmed]}.", shown, block))
    else:

        def blocks() -> Iterator[Block]:
            if grid == "none" or not (chosen or output_format == "csv"):
                yield from fact_blocks(model, arch, row, views)
            for view in shown:
                yield from _operand_blocks(view, grid, block, transpose=transpose)

        print_answer(output_format, blocks, lambda: fact_data(model, arch, row, views, chosen or list(views.values())))


def _operand_blocks(view: OperandView, grid: str, block: int | None, *, transpose: bool) -> Iterator[Block]:
    axes = view.layout.axes[view.extents[0] == 1 :]
    unit = "" if view.extents == view.layout.shape else ", and their k counts what is stored"
    yield Heading(f"{view.title}[{']['.join(axes)}], whose formulas ignore modifiers{unit}")
    yield formula_facts(view)
    grids = {}
    if grid == "registers":
        grids[f"{view.title} by lane and register, as {','.join(axes)}"] = register_grid(view, block)
    elif grid == "matrix":
        for number in range(view.extents[0]) if block is None else [block]:
            which = f", block {number}" * (view.extents[0] > 1)
            grids[f"{view.title}{which}, as register{{lane}}"] = matrix_grid(view, number)
    for caption, table in grids.items():
        yield Paragraph(caption)
        yield transposed(table) if transpose else table
