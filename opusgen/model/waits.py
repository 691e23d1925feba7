"""Wait counters: what each counts, and how a wait on it is encoded."""

from collections.abc import Mapping

import msgspec

from opusgen.model.archs import Arch
from opusgen.spec.records import Event
from opusgen.spec.types import BitRange

IMMEDIATE_BITS = 16
PORTABLE_WAITS = {
    "load": "loadcnt",
    "store": "storecnt",
    "copy": "asynccnt",
    "lds": "dscnt",
    "scalar": "kmcnt",
    "tensor": "tensorcnt",
}
"""The events that the header can wait for on every arch, each with what follows `s_wait_` in its function."""


class WaitInstruction(msgspec.Struct, frozen=True):
    """An instruction that waits until some counters have fallen to their thresholds."""

    mnemonic: str
    fields: dict[str, tuple[BitRange, ...]]
    """Each counter's pieces of the immediate, low part first."""
    register: str | None
    """What precedes the immediate in assembly, if LLVM has no intrinsic for the instruction."""

    def encode(self, thresholds: Mapping[str, int]) -> int:
        """The immediate. Counters left out are not waited for."""
        immediate = 0
        for counter, pieces in self.fields.items():
            rest = thresholds.get(counter, -1)
            for piece in pieces:
                immediate |= (rest & ((1 << piece.width) - 1)) << piece.lsb
                rest >>= piece.width
        return immediate

    def decode(self, immediate: int) -> dict[str, int]:
        """Each counter's threshold in an immediate."""
        thresholds = dict.fromkeys(self.fields, 0)
        for counter, pieces in self.fields.items():
            for piece in reversed(pieces):
                part = (immediate >> piece.lsb) & ((1 << piece.width) - 1)
                thresholds[counter] = thresholds[counter] << piece.width | part
        return thresholds


class Counter(msgspec.Struct, frozen=True):
    """The hardware's count of the events that are still in flight."""

    name: str
    counts: tuple[Event, ...]
    bits: int
    instruction: WaitInstruction
    """The first that waits on it."""

    @property
    def has_own_wait(self) -> bool:
        """Whether no portable wait reaches it, so that the header gives it a function of its name."""
        return {*PORTABLE_WAITS, "export"}.isdisjoint(self.counts)

    @property
    def limit(self) -> int:
        """The most that it holds; waiting for this many waits for nothing."""
        return (1 << self.bits) - 1


class WaitFamily(msgspec.Struct, frozen=True):
    """The counters and wait instructions of the archs that have `needs`."""

    name: str
    needs: frozenset[str]
    counters: dict[str, Counter]
    instructions: dict[str, WaitInstruction]

    def counter_of(self, event: Event) -> Counter | None:
        """The counter that counts this kind of event, if any does."""
        return next((counter for counter in self.counters.values() if event in counter.counts), None)


class Waits(msgspec.Struct, frozen=True):
    """The rows of specs/waits.yaml."""

    families: dict[str, WaitFamily]

    def of(self, arch: Arch) -> WaitFamily:
        """The one family whose features the arch has."""
        return next(family for family in self.families.values() if arch.has(*family.needs))
