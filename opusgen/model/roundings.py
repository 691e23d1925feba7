"""How matrix instructions and dot products round their sums."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

import msgspec

from opusgen.model.archs import Arch
from opusgen.model.dtypes import Dtype
from opusgen.model.matrix.catalog import Catalog
from opusgen.spec.matrix_records import MatrixRow
from opusgen.spec.measured_records import Method, RoundingRow
from opusgen.spec.tables import Tables

_GROUPED = ("cut", "floor")
_NARROWING: tuple[Method, ...] = ("complement", "floor")


class Roundings(msgspec.Struct, frozen=True):
    """The rules by name. Where several hold on an arch, the last counts; where none does, no source gives one."""

    rows: Mapping[str, RoundingRow]

    def among(self, names: Iterable[str], arch: Arch) -> RoundingRow | None:
        """Which of these rules holds on an arch."""
        held = [self.rows[name] for name in names if arch.has(*self.rows[name].needs)]
        return held[-1] if held else None

    def of_dot(self, mnemonic: str, arch: Arch) -> RoundingRow | None:
        """The rule of a float dot product."""
        rows = self.rows.items()
        return self.among((name for name, row in rows if any(fnmatchcase(mnemonic, g) for g in row.dots)), arch)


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
