"""Checks the rows of the DPP controls and lane exchanges."""

from typing import Any

from opusgen.model.lanes import PATTERNS, DppControl, LaneExchange, Lanes
from opusgen.model.resolve.cxx_names import check_name
from opusgen.spec.records import DppControlRow, LaneExchangeRow
from opusgen.spec.tables import Tables
from opusgen.spec.types import Row

_DPP_CONTROL_BITS = 9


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
