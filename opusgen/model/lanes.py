"""How lanes of a wave reach each other."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, get_args

import msgspec

from opusgen.spec.records.lanes import DppControlRow, LaneExchangeRow, Pattern
from opusgen.spec.types import Row

if TYPE_CHECKING:
    from opusgen.model.model import Model

PATTERNS: tuple[Pattern, ...] = get_args(Pattern)


class DppControl(msgspec.Struct, frozen=True):
    name: str
    needs: frozenset[str]
    base: int
    amounts: range


class LaneExchange(msgspec.Struct, frozen=True):
    name: str
    needs: frozenset[str]
    serves: dict[Pattern, range]


class Lanes(msgspec.Struct, frozen=True):
    dpp_controls: dict[str, DppControl]
    exchanges: dict[str, LaneExchange]
    """Cheapest first."""


def resolve(model: Model) -> Lanes:
    controls = {
        name: DppControl(name, model.features(row), row.record.base, _span(model, row, "amounts"))
        for name, row in model.tables.rows("dpp_controls", DppControlRow).items()
    }
    exchanges = {}
    for name, row in model.tables.rows("lane_exchanges", LaneExchangeRow).items():
        serves = {pattern: _span(model, row, pattern) for pattern in PATTERNS if getattr(row.record, pattern)}
        exchanges[name] = LaneExchange(name, model.features(row), serves)
    return Lanes(controls, exchanges)


def _span(model: Model, row: Row[Any], field: str) -> range:
    lowest, highest = getattr(row.record, field)
    if lowest > highest:
        model.problems.add(row.at(field), f"the lowest comes first: [{highest}, {lowest}]")
    return range(lowest, highest + 1)
