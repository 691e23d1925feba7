"""The LDS loads that transpose across lanes, for tile.hpp."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from opusgen.emit.conditions import has_features
from opusgen.model import Arch, Model
from opusgen.model.transposes import Transpose


class Load(NamedTuple):
    """`element` and `lane` number the receiver's bits: those of its lane first, then those of its element."""

    bits: int
    element: list[int]
    lane: list[int]
    builtin: str
    operand: str


def context(model: Model, archs: Sequence[Arch]) -> dict[str, Any]:
    groups: dict[str, list[Load]] = {}
    for row in model.domain("transposes").values():
        # Tiles move 4-bit elements in pairs.
        if row.name.startswith("ds_") and row.bits >= 8 and any(row.needs <= arch.features for arch in archs):
            groups.setdefault(has_features(row.needs), []).append(_load(row))
    return {"groups": groups}


def _load(row: Transpose) -> Load:
    def numbered(names: tuple[str, ...]) -> list[int]:
        return [int(name[1:]) + len(row.lane_bits) * (name[0] == "e") for name in names]

    # Clang names these by one rule, whichever way round the mnemonic has its widths: ds_read_tr16_b64_v4i16.
    total = row.bits * row.elements
    scalar, width = ("short", 16) if row.bits == 16 else ("int", 32)
    family = "_".join(row.name.split("_")[:2])
    builtin = f"{family}_tr{row.bits}_b{total}_v{total // width}i{width}"
    operand = f"native_vector<{scalar}, {total // width}>"
    return Load(row.bits, numbered(row.element_bits), numbered(row.lane_bits), builtin, operand)
