"""Checks the rows of the codes."""

from opusgen.model.codes import ENUMS, Codes
from opusgen.model.resolve.cxx_names import check_name
from opusgen.spec.problems import Location
from opusgen.spec.records import CodesRow
from opusgen.spec.tables import Tables
from opusgen.spec.types import Row

_NAMED_BY_THE_HEADER = {"scope": "dev"}


def resolve_codes(tables: Tables) -> Codes:
    """Each row's meanings, lowest value first."""
    rows = tables.rows(CodesRow)
    for name in rows.keys() & ENUMS:
        _check_enum(tables, rows[name])
    for name in ENUMS:
        if deletion := tables.deleted.get(("codes", name)):
            tables.problems.add(deletion, f"the header needs '{name}'; keep it")
    return {name: dict(sorted(row.record.values.items())) for name, row in rows.items()}


def _check_enum(tables: Tables, row: Row[CodesRow]) -> None:
    places: dict[str, Location] = {}
    for value, name in row.record.values.items():
        at = row.at("values", str(value))
        check_name(tables.problems, name, at)
        if name in places:
            tables.problems.add(tables.problems.latest(at, places[name]), f"two values are called '{name}'; keep one")
        places[name] = at
    if (needed := _NAMED_BY_THE_HEADER.get(row.name)) and needed not in places:
        tables.problems.add(row.at("values"), f"{row.name} lacks '{needed}', which the header uses; add it")
