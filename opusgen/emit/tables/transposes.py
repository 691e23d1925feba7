"""The loads that transpose across lanes, for tile.hpp."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from opusgen.emit.conditions import has_features
from opusgen.model import Arch, Model
from opusgen.model.archs import unlike
from opusgen.model.transposes import Transpose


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
    for row in model.domain("transposes").values():
        # Tiles move 4-bit elements in pairs. Of two names for one load, the later is the one that all archs know.
        if row.bits >= 8 and any(row.needs <= arch.features for arch in kinds):
            groups = spaces["lds" if row.name.startswith("ds_") else "global"]
            groups.setdefault(has_features(row.needs), {})[row.bits] = _load(row)
    return {"spaces": spaces}


def _load(row: Transpose) -> Load:
    def numbered(names: tuple[str, ...]) -> list[int]:
        return [int(name[1:]) + len(row.lane_bits) * (name[0] == "e") for name in names]

    # Clang names the element's width first, and appends the type: ds_read_b64_tr_b16 is ds_read_tr16_b64_v4i16.
    total = row.bits * row.elements
    scalar, width = ("short", 16) if row.bits == 16 else ("int", 32)
    stem = re.sub(r"_(b\d+)_tr_b(\d+)$", r"_tr\2_\1", row.name)
    builtin = f"{stem}_v{total // width}i{width}"
    operand = f"native_vector<{scalar}, {total // width}>"
    return Load(row.bits, numbered(row.element_bits), numbered(row.lane_bits), builtin, operand)
