"""Drafts the calls whose C types a compiler has changed."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from opusgen.grouping import grouped
from opusgen.model import Model
from opusgen.model.matrix import Instruction
from opusgen.model.matrix.instruction import Call
from opusgen.probe.checks import prototype
from opusgen.probe.clang import Clang
from opusgen.spec.matrix_records import CTypeSpec


class CallDraft(NamedTuple):
    """`call` is None where no change of C types alone gives the compiler's prototypes."""

    name: str
    rows: list[str]
    call: Call | None


def draft_calls(model: Model, clang: Clang) -> Iterator[CallDraft]:
    """A draft for each call under which some builtin has other types than the compiler's."""
    known = [
        row for row in model.matrix.instructions if row.name in clang.matrix_builtins and row.since <= clang.version
    ]
    for name, rows in grouped(known, lambda row: row.call.name).items():
        if wrong := _wrong(clang, rows[0].call, rows):
            # A matrix type says it once for all operands, so that is tried first.
            tries = (_changed(clang, rows, by_type=by_type) for by_type in (True, False))
            yield CallDraft(name, wrong, next((call for call in tries if not _wrong(clang, call, rows)), None))


def _wrong(clang: Clang, call: Call, rows: Sequence[Instruction]) -> list[str]:
    called = (msgspec.structs.replace(row, call=call) for row in rows)
    return [row.name for row in called if prototype(row, clang.version) != clang.matrix_builtins[row.name]]


def _changed(clang: Clang, rows: Sequence[Instruction], *, by_type: bool) -> Call:
    """The call with this compiler's types from its version on, and its present ones before."""
    call = rows[0].call
    new, old = {}, {}
    for row in rows:
        found = clang.matrix_builtins[row.name]
        roles = [parameter.role for parameter in call.parameters if not parameter.variadic]
        for role, theirs in zip(("c" if row.sparse else "d", *roles), (found.result, *found.parameters), strict=False):
            operand = row.operands.get(role)
            if operand and theirs != call.c_type(operand, clang.version):
                key = operand.type if by_type and role not in call.c_types else role
                old[key] = call.c_types.get(role) or call.c_types.get(operand.type) or operand.c_type
                fills_registers = theirs.bits == operand.registers * 32
                new[key] = CTypeSpec(theirs.element, None if fills_registers else theirs.count)
    before = call.c_types_before | {clang.version: old | call.c_types_before.get(clang.version, {})}
    return msgspec.structs.replace(call, c_types=call.c_types | new, c_types_before=before)
