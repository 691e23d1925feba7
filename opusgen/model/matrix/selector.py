"""Picks matrix instructions. The C++ selector is emitted from `ranked` and `tiles`, so the two cannot disagree."""

from collections.abc import Iterable
from typing import NamedTuple

from opusgen.model.archs import Arch
from opusgen.model.matrix.catalog import Catalog
from opusgen.model.matrix.instruction import Instruction, Operand


class Request(NamedTuple):
    """What a kernel wants. Types are dtypes, or a matrix type such as xf32. None leaves a choice open."""

    a: str
    b: str
    c: str | None = None
    m: int | None = None
    n: int | None = None
    k: int | None = None  # the K pack, which the instruction's K must divide
    wave: int | None = None  # the arch's default
    sparse: bool = False
    scale_block: int = 0
    single_rate: bool = False


class Choice(NamedTuple):
    """An M x N tile, computed by `issues` instructions for each step of K."""

    instruction: Instruction
    m: int
    n: int
    issues: int


class Rank(NamedTuple):
    """Why one instruction comes before another: the first field that differs decides, and less is better."""

    multi_block: bool
    narrower_k: int
    scaled: bool
    dtype_choices: int
    narrower_accumulator: int
    tied: bool
    smaller_tile: int


def rank(instruction: Instruction) -> Rank:
    """The key by which `ranked` sorts."""
    return Rank(
        multi_block=instruction.blocks > 1,
        narrower_k=-instruction.k,
        scaled=instruction.scaled,
        dtype_choices=len(instruction.a.dtypes),
        narrower_accumulator=-instruction.d.layout.bits,
        tied=instruction.tied,
        smaller_tile=-instruction.m * instruction.n,
    )


def ranked(instructions: Iterable[Instruction]) -> list[Instruction]:
    """Best first, on every arch alike. Table order breaks ties."""
    return sorted(instructions, key=rank)


def tiles(instruction: Instruction) -> list[Choice]:
    """The tiles that an instruction computes.

    Several blocks make one product only if a block of A can be broadcast. B's blocks then lie side by side, and each
    issue broadcasts another block of A.
    """
    m, n, blocks = instruction.m, instruction.n, instruction.blocks
    if blocks > 1 and "cbsz" not in instruction.modifiers:
        return []
    return [Choice(instruction, m << shift, n * blocks, 1 << shift) for shift in range(blocks.bit_length())]


def takes(operand: Operand, type_name: str) -> bool:
    """An operand that drops mantissa bits is used only by those who name its own type."""
    return type_name == operand.type or (operand.mantissa is None and type_name in operand.dtypes)


def fits(instruction: Instruction, request: Request) -> bool:
    """Whether all but the tile and the target is as requested."""
    scale_blocks = (instruction.scale_block, 0) if instruction.unscaled_mnemonic else (instruction.scale_block,)
    return (
        takes(instruction.a, request.a)
        and takes(instruction.b, request.b)
        and (request.c is None or takes(instruction.d, request.c))
        and instruction.c.type == instruction.d.type
        and instruction.sparse == request.sparse
        and request.scale_block in scale_blocks
        and not (request.single_rate and instruction.double_rate)
        and (request.k is None or request.k % instruction.k == 0)
    )


def select(catalog: Catalog, arch: Arch, request: Request) -> list[Choice]:
    """Each instruction that fits, best first, with the smallest of its tiles that does."""
    choices = []
    for instruction in ranked(catalog.on(arch, request.wave or arch.wave_size)):
        if fits(instruction, request):
            shaped = [t for t in tiles(instruction) if request.m in (None, t.m) and request.n in (None, t.n)]
            choices += shaped[:1]
    return choices
