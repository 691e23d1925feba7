"""How lanes of a wave reach each other."""

from typing import Any, get_args

import msgspec

from opusgen.spec.records import DppControlRow, LaneExchangeRow, Pattern
from opusgen.spec.tables import Tables
from opusgen.spec.types import Row

PATTERNS: tuple[Pattern, ...] = get_args(Pattern)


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
    controls = {
        name: DppControl(name, tables.features(row), row.record.base, _span(tables, row, "amounts"))
        for name, row in tables.rows(DppControlRow).items()
    }
    exchanges = {}
    for name, row in tables.rows(LaneExchangeRow).items():
        serves = {pattern: _span(tables, row, pattern) for pattern in PATTERNS if getattr(row.record, pattern)}
        exchanges[name] = LaneExchange(name, tables.features(row), serves)
    return Lanes(controls, exchanges)


def _span(tables: Tables, row: Row[Any], field: str) -> range:
    lowest, highest = getattr(row.record, field)
    if lowest > highest:
        tables.problems.add(row.at(field), f"the lowest comes first: [{highest}, {lowest}]")
    return range(lowest, highest + 1)
