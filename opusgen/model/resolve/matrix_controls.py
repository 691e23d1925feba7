"""Checks the rows of the matrix controls, and gives each its bits."""

from collections.abc import Sequence
from typing import Any

from opusgen.errors import unknown
from opusgen.model.matrix.controls import Control
from opusgen.model.resolve.cxx_names import MATRIX_ENGINE, check_name
from opusgen.spec.matrix_records import MODIFIERS, ControlRow
from opusgen.spec.tables import Tables
from opusgen.spec.types import Row

ARGUMENT_OPERANDS = ("a", "b", "c", "index", "scale_a", "scale_b")

_WORD_BITS = 63
_DTYPE_CODE_BITS = 3
_AS_STATED = ("means", "picks", "obeyed_with", "changes_c", "assembly", "codes", "hint")


def resolve_controls(tables: Tables) -> dict[str, Control]:
    """Each control, with the next free bits of the word."""
    controls: dict[str, Control] = {}
    used = 0
    taken = {
        *MATRIX_ENGINE.split(),
        *tables.names("matrix_types"),
        *tables.names("dtypes"),
        *tables.names("flavoured_dtypes"),
    }
    for name, row in tables.rows(ControlRow).items():
        record, is_flag = row.record, row.record.c_type.element == "bool"
        bits = _DTYPE_CODE_BITS if record.picks else record.bits or (1 if is_flag else 4)
        alike = next((one for one in controls.values() if record.picks and one.picks == record.picks), None)
        field, shift = (alike.field, alike.shift) if alike else (name, used)
        used += 0 if alike else bits
        names: dict[str, int | None] = {**dict.fromkeys(record.names or ()), **record.flags}
        if record.names is None and not names and record.picks not in ("a", "b"):
            names[name] = 1 if is_flag and not record.picks else None
        if used > _WORD_BITS:
            tables.problems.add(row.at(), f"with {name}, the controls need more than {_WORD_BITS} bits; lower 'bits'")
        for spelling, value in names.items():
            if any(spelling in one.names for one in controls.values()):
                tables.problems.add(row.at(), f"another control already has the name '{spelling}'")
            if value and value >> bits:
                tables.problems.add(row.at("flags", spelling), f"{value} does not fit in {bits} bits; raise 'bits'")
        largest = (1 << bits) - 1
        for spelling in {name, *names}:
            check_name(tables.problems, spelling, row.at(), taken)
        check_modifiers(tables, row, "obeyed_with", listed=record.obeyed_with)
        if name in ARGUMENT_OPERANDS:
            tables.problems.add(row.at(), f"in a call's arguments, '{name}' is an operand; choose another name")
        if record.codes:
            tables.refers("codes", record.codes, row.at("codes"))
        stated = {column: getattr(record, column) for column in _AS_STATED}
        controls[name] = Control(name=name, field=field, shift=shift, largest=largest, names=names, **stated)
    return controls


def check_modifiers(tables: Tables, row: Row[Any], *path: str, listed: Sequence[str]) -> None:
    """Report each of the modifiers at `path` that is neither built in nor the name of a control."""
    for index, name in enumerate(listed):
        if name not in MODIFIERS and name not in (controls := tables.names("matrix_controls")):
            tables.problems.add(row.at(*path, index), unknown("modifier", name, [*MODIFIERS, *controls]))
