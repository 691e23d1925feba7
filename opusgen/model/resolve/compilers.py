"""Checks the rows of the compiler gates."""

from opusgen.model.compilers import CompilerGate
from opusgen.spec.records import CompilerGateRow
from opusgen.spec.tables import Tables


def resolve_compiler_gates(tables: Tables) -> dict[str, CompilerGate]:
    """The gates that hold for some clangs and not for others."""
    gates = {}
    for name, row in tables.rows(CompilerGateRow).items():
        since, before = row.record.since, row.record.before
        if since is None and before is None:
            tables.problems.add(row.at(), f"{name} holds for every clang; give it 'since' or 'before'")
        elif since and before and since >= before:
            tables.problems.add(row.at("before"), f"{name} holds for no clang; 'before' ({before}) must exceed {since}")
        else:
            gates[name] = CompilerGate(name, row.record.about, since, before)
    return gates
