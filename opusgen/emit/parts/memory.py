"""One C++ function for each kind of memory instruction, which picks the builtin by width."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from opusgen.emit.conditions import has_features
from opusgen.grouping import grouped
from opusgen.model import Arch, Model
from opusgen.model.archs import unlike
from opusgen.model.memory import MemoryInstruction

# How LLVM's intrinsics take each type, whatever fp16_t and bf16_t are under this compiler.
LLVM_SCALARS = {
    "i32": ("int", 4),
    "i64": ("long long", 8),
    "fp16": ("_Float16", 2),
    "bf16": ("__bf16", 2),
    "fp32": ("float", 4),
    "fp64": ("double", 8),
}


class Gated(NamedTuple):
    """Rows that need the same features. `condition` is empty if they need none."""

    condition: str
    rows: list[MemoryInstruction]


def context(model: Model, archs: Sequence[Arch]) -> dict[str, Any]:
    """For each operation, the rows that some of `archs` have, grouped by their condition."""
    present = {instruction for arch in unlike(archs) for instruction in model.memory.on(arch)}
    usable = [row for row in model.memory.instructions.values() if row in present and row.packs_lanes]
    ops = ("load", "store", "load_to_lds", "async_load_to_lds", "atomic_add")
    return {
        **{op: _by_condition([row for row in usable if row.op == op]) for op in ops},
        "operand": {row.name: _atomic_operand(row) for row in usable if row.dtype},
    }


def _by_condition(rows: list[MemoryInstruction]) -> list[Gated]:
    groups = grouped(rows, lambda row: row.needs)
    return [Gated(has_features(needs) if needs else "", members) for needs, members in groups.items()]


def _atomic_operand(row: MemoryInstruction) -> str:
    scalar, size = LLVM_SCALARS[str(row.dtype)]
    return scalar if size == row.bytes else f"native_vector<{scalar}, {row.bytes // size}>"
