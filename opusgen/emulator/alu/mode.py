"""The floating-point controls in the MODE register."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cache

from opusgen.emulator.decoder import Refusal
from opusgen.emulator.instruction import MODE
from opusgen.emulator.state import Waves

_FLOAT_BITS = 0x3FF | 1 << 23


class Rounding(IntEnum):
    NEAREST = 0
    UP = 1
    DOWN = 2
    ZERO = 3


@dataclass(frozen=True, slots=True)
class Controls:
    """How the values of one type are rounded and flushed."""

    rounding: Rounding = Rounding.NEAREST
    flush_inputs: bool = False
    flush_outputs: bool = False
    saturate: bool = False  # an overflow gives the largest finite value


@dataclass(frozen=True, slots=True)
class Mode:
    controls: dict[str, Controls]  # by type name
    ieee: bool
    clamp_keeps_nan: bool
    fp16_overflow: bool


@cache
def _unpack(bits: int) -> Mode:
    def controls(field: int, saturate: bool = False) -> Controls:
        denormals = bits >> (4 + field)
        return Controls(Rounding(bits >> field & 3), not denormals & 1, not denormals & 2, saturate)

    overflow = bool(bits >> 23 & 1)
    by_type = {
        "f32": controls(0),
        "f64": controls(2),
        "f16": controls(2, overflow),
        "bf16": Controls(saturate=overflow),
    }
    return Mode(by_type, ieee=bool(bits >> 9 & 1), clamp_keeps_nan=not bits >> 8 & 1, fp16_overflow=overflow)


def current_mode(w: Waves) -> Mode:
    modes = w.s[MODE, w.rows]
    first = modes.item(0) & _FLOAT_BITS
    raw = modes.tobytes()
    if raw != raw[:4] * w.count and (modes & _FLOAT_BITS != first).any():
        raise Refusal("a way to run one instruction in waves whose rounding or denormal modes differ")
    return _unpack(first)
