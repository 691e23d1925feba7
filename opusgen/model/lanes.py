"""How lanes of a wave reach each other."""

from typing import Any, get_args

import msgspec

from opusgen.model.cxx_names import check_name
from opusgen.spec.records import DppControlRow, LaneExchangeRow, Pattern
from opusgen.spec.tables import Tables
from opusgen.spec.types import Row

PATTERNS: tuple[Pattern, ...] = get_args(Pattern)
_DPP_CONTROL_BITS = 9


class DppControl(msgspec.Struct, frozen=True):
    """The values `base + amount` of the DPP control operand."""

    name: str
    needs: frozenset[str]
    base: int
    amounts: range


class LaneExchange(msgspec.Struct, frozen=True):
    """A way to move a register between lanes, and the masks or widths of each pattern that it serves."""

    name: str
    needs: frozenset[str]
    serves: dict[Pattern, range]


class Lanes(msgspec.Struct, frozen=True):
    """The rows of specs/lanes.yaml."""

    dpp_controls: dict[str, DppControl]
    exchanges: dict[str, LaneExchange]
    """Cheapest first."""


def resolve_lanes(tables: Tables) -> Lanes:
    """The DPP controls and the lane exchanges."""
    controls = {name: _control(tables, row) for name, row in tables.rows(DppControlRow).items()}
    exchanges = {}
    for name, row in tables.rows(LaneExchangeRow).items():
        check_name(tables.problems, name, row.at(), taken=["bpermute"])
        serves = {pattern: _span(tables, row, pattern) for pattern in PATTERNS if getattr(row.record, pattern)}
        exchanges[name] = LaneExchange(name, tables.features(row), serves)
    return Lanes(controls, exchanges)


def _control(tables: Tables, row: Row[DppControlRow]) -> DppControl:
    check_name(tables.problems, row.name, row.at())
    if (last := row.record.base + row.record.amounts[1]) >> _DPP_CONTROL_BITS:
        message = f"{row.name} goes up to {last:#x}, but a DPP control has {_DPP_CONTROL_BITS} bits"
        tables.problems.add(tables.blame(row, "amounts", "base"), message)
    return DppControl(row.name, tables.features(row), row.record.base, _span(tables, row, "amounts"))


def _span(tables: Tables, row: Row[Any], field: str) -> range:
    lowest, highest = getattr(row.record, field)
    if lowest > highest:
        tables.problems.add(row.at(field), f"the lowest comes first: [{highest}, {lowest}]")
    return range(lowest, highest + 1)
