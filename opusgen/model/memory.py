"""Which widths each arch can load, store, copy to LDS and add atomically."""

from typing import Any

import msgspec

from opusgen.model.archs import Arch
from opusgen.spec.records import MemoryRow, Operation
from opusgen.spec.tables import Tables

_EXTRA_FIELDS = {"load_to_lds": ("lane_stride",), "atomic_add": ("dtype", "intrinsic")}


class MemoryInstruction(msgspec.Struct, frozen=True, kw_only=True):
    """One width of one operation. docs/tables.md explains the fields."""

    name: str
    op: Operation
    bytes: int
    mnemonics: tuple[str, ...]
    needs: frozenset[str]
    lane_stride: int | None
    offset_bits: int
    dtype: str | None
    intrinsic: str | None

    @property
    def packs_lanes(self) -> bool:
        """Whether one lane's data can lie right behind the last one's in LDS."""
        return self.lane_stride in (None, self.bytes)


class Memory(msgspec.Struct, frozen=True):
    """The rows of specs/memory.yaml."""

    instructions: dict[str, MemoryInstruction]

    def on(self, arch: Arch, op: Operation | None = None) -> list[MemoryInstruction]:
        """An arch's instructions: all of them, or those of one operation."""
        return [i for i in self.instructions.values() if i.needs <= arch.features and op in (None, i.op)]


def resolve_memory(tables: Tables) -> Memory:
    """The memory instructions that state what their operation needs."""
    instructions = {}
    for name, row in tables.rows(MemoryRow).items():
        fields: dict[str, Any] = msgspec.structs.asdict(row.record) | {"needs": tables.features(row)}
        if missing := [field for field in _EXTRA_FIELDS.get(row.record.op, ()) if fields[field] is None]:
            tables.problems.add(row.at(), f"{name} is a {row.record.op} row, so it needs {' and '.join(missing)}")
        else:
            instructions[name] = MemoryInstruction(name=name, **fields)
    return Memory(instructions)
