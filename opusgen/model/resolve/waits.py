"""Checks the rows of the wait families."""

from collections.abc import Mapping

from opusgen.errors import unknown
from opusgen.model.archs import Arch
from opusgen.model.resolve.checks import PlacedRange, check_coverage, check_ranges
from opusgen.model.resolve.cxx_names import check_name
from opusgen.model.waits import IMMEDIATE_BITS, PORTABLE_WAITS, Counter, WaitFamily, WaitInstruction, Waits
from opusgen.spec.records import Event, WaitFamilyRow
from opusgen.spec.tables import Tables
from opusgen.spec.types import Row

_ALWAYS_COUNTED: tuple[Event, ...] = ("load", "store", "lds", "scalar")
_SOMETIMES_COUNTED: tuple[Event, ...] = ("copy", "tensor", "export")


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
