"""Which widths each arch can load, store, copy to LDS and add atomically."""

import msgspec

from opusgen.model.archs import Arch
from opusgen.spec.records import Operation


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
