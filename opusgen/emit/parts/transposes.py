"""The loads that transpose across lanes: as builtins for tile.hpp, and as assembly for `tr_load`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from opusgen.emit.conditions import has_features
from opusgen.model import Arch, Model
from opusgen.model.archs import unlike
from opusgen.model.transposes import Transpose
from opusgen.model.waits import WaitFamily
from opusgen.spec.matrix_records import C_ELEMENT_BITS


class Load(NamedTuple):
    """`element` and `lane` number the receiver's bits: those of its lane first, then those of its element."""

    bits: int
    element: list[int]
    lane: list[int]
    builtin: str
    operand: str


def transposes_context(model: Model, archs: Sequence[Arch]) -> dict[str, Any]:
    """The builtins that tiles use, by address space, condition and element width."""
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


_FEATURE = "ds_read_tr"
_BITS_FOR_A_LANE = 64


def transposed_reads_context(model: Model, archs: Sequence[Arch]) -> dict[str, Any]:
    """The mnemonic, widths, largest offset and wait of `tr_load`'s assembly."""
    stems = {
        row: row.name.removesuffix(str(row.bits))
        for row in model.transposes.values()
        if _FEATURE in row.needs and row.bits * row.elements == _BITS_FOR_A_LANE
    }
    # One assembly statement serves all widths, which it appends to the mnemonic.
    stem = next(iter(stems.values()), "")
    rows = [row for row in stems if stems[row] == stem]
    families = (model.waits.of(arch) for arch in archs if arch.has(_FEATURE))
    return {
        "stem": stem,
        "widths": sorted(row.bits for row in rows),
        "largest_shift": (1 << min((row.offset_bits for row in rows if row.offset_bits), default=0)) - 1,
        "waits": {has_features(family.needs): _wait_for_lds(family) for family in families},
    }


def _wait_for_lds(family: WaitFamily) -> str:
    counter = next(counter for counter in family.counters.values() if "lds" in counter.counts)
    instruction = counter.instruction
    threshold = f"{counter.name}(0)" if len(instruction.fields) > 1 else "0"
    return f"{instruction.mnemonic} {', '.join(filter(None, (instruction.register, threshold)))}"
