"""The loads that transpose across lanes, for tile.hpp."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from opusgen.emit.conditions import has_features
from opusgen.model import Arch, Model
from opusgen.model.archs import unlike
from opusgen.model.transposes import Transpose
from opusgen.spec.matrix_records import C_ELEMENT_BITS


class Load(NamedTuple):
    """`element` and `lane` number the receiver's bits: those of its lane first, then those of its element."""

    bits: int
    element: list[int]
    lane: list[int]
    builtin: str
    operand: str


def context(model: Model, archs: Sequence[Arch]) -> dict[str, Any]:
    spaces: dict[str, dict[str, dict[int, Load]]] = {"lds": {}, "global": {}}
    kinds = unlike(archs)
    for row in model.transposes.values():
        # Tiles move 4-bit elements in pairs.
        if row.builtin and row.bits >= 8 and any(row.needs <= arch.features for arch in kinds):
            groups = spaces["lds" if row.name.startswith("ds_") else "global"]
            groups.setdefault(has_features(row.needs), {})[row.bits] = _load(row, row.builtin)
    return {"spaces": spaces}


def _load(row: Transpose, builtin: str) -> Load:
    def numbered(names: tuple[str, ...]) -> list[int]:
        return [int(name[1:]) + len(row.lane_bits) * (name[0] == "e") for name in names]

    operand = f"native_vector<{row.c_type}, {row.bits * row.elements // C_ELEMENT_BITS[row.c_type]}>"
    return Load(row.bits, numbered(row.element_bits), numbered(row.lane_bits), builtin, operand)
