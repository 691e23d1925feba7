"""The figures that all three commands give for an instruction."""

from typing import Any

from opusgen.model.matrix import Instruction

_SUMMARY_FIELDS = (
    *("family", "wave", "m", "n", "k", "blocks", "sparse", "scaled", "scale_block"),
    *("cycles", "opcode", "confirmed", "doubt"),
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


def per_cycle(row: Instruction, cycles: int | None) -> int | None:
    """Operations a cycle on one SIMD, where the cycles are known."""
    return row.operations // cycles if cycles else None
