"""What differs between clang versions."""

from __future__ import annotations

from typing import TYPE_CHECKING

import msgspec

from opusgen.spec.records.compilers import CompilerGateRow

if TYPE_CHECKING:
    from opusgen.model.model import Model


class CompilerGate(msgspec.Struct, frozen=True):
    name: str
    about: str
    since: int | None
    before: int | None

    def holds(self, clang_major: int) -> bool:
        return (self.since or 0) <= clang_major and (self.before is None or clang_major < self.before)


def resolve(model: Model) -> dict[str, CompilerGate]:
    gates = {}
    for name, row in model.tables.rows("compiler_gates", CompilerGateRow).items():
        since, before = row.record.since, row.record.before
        if since is None and before is None:
            model.problems.add(row.at(), f"{name} holds for every clang; give it 'since' or 'before'")
        elif since and before and since >= before:
            model.problems.add(row.at("before"), f"{name} holds for no clang; 'before' ({before}) must exceed {since}")
        else:
            gates[name] = CompilerGate(name, row.record.about, since, before)
    return gates
