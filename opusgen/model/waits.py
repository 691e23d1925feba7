"""Wait counters: what each counts, and how a wait on it is encoded."""

from collections.abc import Mapping

import msgspec

from opusgen.errors import unknown
from opusgen.model.archs import Arch
from opusgen.model.checks import PlacedRange, check_coverage, check_ranges
from opusgen.model.cxx_names import check_name
from opusgen.spec.records import Event, WaitFamilyRow
from opusgen.spec.tables import Tables
from opusgen.spec.types import BitRange, Row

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
_ALWAYS_COUNTED: tuple[Event, ...] = ("load", "store", "lds", "scalar")
_SOMETIMES_COUNTED: tuple[Event, ...] = ("copy", "tensor", "export")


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


def resolve_waits(tables: Tables, archs: Mapping[str, Arch]) -> Waits:
    """The wait families. Each arch must have exactly one."""
    rows = tables.rows(WaitFamilyRow)
    families = {name: _family(tables, row) for name, row in rows.items()}
    check_coverage(tables, archs, "wait_families", "wait family", list(rows.values()), required=True)
    return Waits(families)


def _family(tables: Tables, row: Row[WaitFamilyRow]) -> WaitFamily:
    instructions = {mnemonic: _instruction(tables, row, mnemonic) for mnemonic in row.record.instructions}
    counters: dict[str, Counter] = {}
    for instruction in instructions.values():
        for name, pieces in instruction.fields.items():
            at, bits = row.at("instructions", instruction.mnemonic, name), sum(piece.width for piece in pieces)
            if name not in row.record.counters:
                tables.problems.add(at, unknown("counter", name, row.record.counters))
                continue
            first = counters.setdefault(name, Counter(name, row.record.counters[name], bits, instruction))
            if first.bits != bits:
                other = f"{first.bits} in {first.instruction.mnemonic}"
                tables.problems.add(at, f"{name} has {bits} bits here but {other}; make them agree")
    for name in row.record.counters.keys() - counters.keys():
        tables.problems.add(row.at("counters", name), f"nothing waits on {name}; add it to an instruction")
    for mnemonic in row.record.as_assembly.keys() - instructions.keys():
        tables.problems.add(row.at("as_assembly", mnemonic), unknown("instruction", mnemonic, instructions))
    _check_events(tables, row)
    for name, counter in counters.items():
        taken = ["N", "Limit", "wait_threshold", *(PORTABLE_WAITS.values() if counter.has_own_wait else ())]
        check_name(tables.problems, name, row.at("counters", name), taken)
    return WaitFamily(row.name, tables.features(row), counters, instructions)


def _check_events(tables: Tables, row: Row[WaitFamilyRow]) -> None:
    holders: dict[Event, list[str]] = {event: [] for event in _ALWAYS_COUNTED}
    for name, events in row.record.counters.items():
        for event in dict.fromkeys(events):
            holders.setdefault(event, []).append(name)
            # A new kind is welcome, but a misspelt one would silently turn its portable wait into none.
            for meant in (known for known in _SOMETIMES_COUNTED if _is_slip(event, known)):
                tables.problems.add(row.at("counters", name), unknown("kind of event", event, [meant]))
    for event, names in holders.items():
        if len(names) != 1:
            found = " and ".join(names) or "nothing"
            tables.problems.add(row.at("counters"), f"{found} counts '{event}'; list it under exactly one counter")


def _is_slip(typed: str, known: str) -> bool:
    """Whether they differ, but only in case or by one letter."""

    def shortened(word: str) -> set[str]:
        return {word[:at] + word[at + 1 :] for at in range(len(word) + 1)}

    return typed != known and not shortened(typed.lower()).isdisjoint(shortened(known))


def _instruction(tables: Tables, row: Row[WaitFamilyRow], mnemonic: str) -> WaitInstruction:
    fields = row.record.instructions[mnemonic]
    placed = (
        PlacedRange(name, piece, row.at("instructions", mnemonic, name, index))
        for name, pieces in fields.items()
        for index, piece in enumerate(pieces)
    )
    check_ranges(placed, IMMEDIATE_BITS, tables.problems)
    return WaitInstruction(mnemonic, fields, row.record.as_assembly.get(mnemonic))
