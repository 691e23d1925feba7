"""The figures that all three commands give for an instruction."""

from typing import Any

from opusgen.model.matrix import Instruction

WHEN_NARROW = "when A and B both have fewer than 8 bits"

_SUMMARY_FIELDS = (
    *("family", "wave", "m", "n", "k", "blocks", "sparse", "scaled", "scale_block"),
    *("cycles", "narrow_cycles", "opcode", "confirmed", "doubt"),
)


def summary(row: Instruction) -> dict[str, Any]:
    """The JSON keys that `list`, `select` and `show` share."""
    return {
        "name": row.mnemonic,
        "builtin": row.builtin,
        **{field: getattr(row, field) for field in _SUMMARY_FIELDS},
        "types": {name.upper(): getattr(row, name).type for name in "abcd"},
        "needs": sorted(row.needs),
        "since_clang": row.since,
    }


def shape_text(row: Instruction) -> str:
    """`32x32x8`, or `32x32x1 x2` for two blocks."""
    return row.shape + f" x{row.blocks}" * (row.blocks > 1)


def type_cells(row: Instruction) -> list[object]:
    """The shape, the types of A, B and C, the wave size and the kind, as a list of instructions gives them."""
    result = row.c.type if row.c.type == row.d.type else f"{row.c.type} to {row.d.type}"
    return [shape_text(row), row.a.type, row.b.type, result, row.wave, row.kind]


def per_cycle(row: Instruction, cycles: int | None) -> int | None:
    """Operations a cycle on one SIMD, where the cycles are known."""
    return row.operations // cycles if cycles else None
