"""The assembly behind `tr_load`."""

from collections.abc import Sequence
from typing import Any

from opusgen.emit.conditions import has_features
from opusgen.model import Arch, Model
from opusgen.model.waits import WaitFamily

_FEATURE = "ds_read_tr"
_BITS_FOR_A_LANE = 64


def context(model: Model, archs: Sequence[Arch]) -> dict[str, Any]:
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
