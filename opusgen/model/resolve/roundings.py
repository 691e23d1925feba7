"""Checks the rows of the rounding rules against the instructions that name them."""

from collections.abc import Mapping

from opusgen.model.dtypes import Dtype
from opusgen.model.matrix.catalog import Catalog
from opusgen.model.roundings import Roundings
from opusgen.spec.matrix_records import MatrixRow
from opusgen.spec.measured_records import Method, RoundingRow
from opusgen.spec.tables import Tables

_GROUPED = ("cut", "floor")
_NARROWING: tuple[Method, ...] = ("complement", "floor")


def _methods_for(factor: Dtype, result: Dtype) -> tuple[Method, ...]:
    if not result.is_float:
        return ("clamp",) if result.bits == 32 else ()
    if result.bits == 64:
        return ("fma",)
    if result.bits == 16:
        return _NARROWING
    return ("fma", "exact", "pairwise", "cut", *_NARROWING) if factor.bits <= 32 else ()


def resolve_roundings(tables: Tables, matrix: Catalog, dtypes: Mapping[str, Dtype]) -> Roundings:
    """Reports fields that a rule's method cannot obey, and instructions whose rule does not suit their types."""
    rows, report = tables.rows(RoundingRow), tables.problems.add
    for row in rows.values():
        tables.features(row)
        record = row.record
        if record.groups > 1 and record.method not in _GROUPED:
            report(row.at("groups"), f"only the methods {' and '.join(_GROUPED)} have groups; drop 'groups'")
        elif record.groups > record.step:
            report(row.at("groups"), f"a step of {record.step} cannot have {record.groups} groups; correct one")
        if record.method == "fma" and record.step > 1:
            report(row.at("step"), "an FMA takes one product; write 'step: 1', or 'method: exact'")
        if record.dots and record.method not in _NARROWING:
            report(row.at("dots"), f"'dots' needs the method {' or '.join(_NARROWING)}, which can give 16 bits")
    for instruction in matrix.instructions:
        for index, name in enumerate(instruction.rounding):
            at = tables.rows(MatrixRow)[instruction.name].at("rounding", index)
            if tables.refers("roundings", name, at):
                suitable = _methods_for(dtypes[instruction.a.dtypes[0]], dtypes[instruction.d.dtypes[0]])
                if rows[name].record.method not in suitable:
                    choices = f"name a rule whose method is {' or '.join(suitable)}" if suitable else "drop it"
                    report(at, f"{name} does not suit the types of {instruction.name}; {choices}")
    return Roundings({name: row.record for name, row in rows.items()})
