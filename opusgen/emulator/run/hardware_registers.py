"""s_getreg and s_setreg, the MODE register's own instructions, and the clocks."""

import re
from collections.abc import Callable

import numpy as np

from opusgen.emulator.access import Stream
from opusgen.emulator.decode.instruction import Operand
from opusgen.emulator.registers import MODE, Array
from opusgen.emulator.state.batch import Batch, BatchDecoder, BatchStep, nothing

_NAME = re.compile(r"hwreg\((?:HW_REG_)?(?:WAVE_)?(\w+)")
_MODE_FIELDS = {"s_round_mode": 0, "s_denorm_mode": 4}
_TICKS_PER_READING = 1000  # a kernel that waits for time to pass gets there soon
_WITHOUT_EFFECT = ("SCHED_MODE", "FLAT_SCR_LO", "FLAT_SCR_HI")  # timing, and where scratch lies in memory


def decode(d: BatchDecoder) -> BatchStep | None:
    if d.opcode == "s_getreg_b32":
        return _get(d)
    if d.opcode in ("s_setreg_b32", "s_setreg_imm32_b32"):
        name, offset, width = _field(d, d.operands[0])
        if name in _WITHOUT_EFFECT:
            return nothing
        if name != "MODE":
            d.refuse(f"writes to the hardware register {name}")
        return _set_mode(d, d.operands[1], offset, width)
    if d.opcode in _MODE_FIELDS:
        return _set_mode(d, d.operands[0], _MODE_FIELDS[d.opcode], 4)
    is_message = d.opcode.startswith("s_sendmsg_rtn") and "GET_REALTIME" in d.instruction.text
    if is_message or d.opcode in ("s_memtime", "s_memrealtime", "s_get_shader_cycles_u64"):
        write = d.write_scalar(d.operands[0], 32 * d.operands[0].count)
        d.kind = "smem"
        d.streams = () if "cycles" in d.opcode else (Stream.SCALAR,)
        return lambda b: write(b, _time(b))
    return None


def _field(d: BatchDecoder, operand: Operand) -> tuple[str, int, int]:
    name = _NAME.match(operand.text)
    return name[1] if name else operand.text, d.words[0] >> 6 & 31, (d.words[0] >> 11 & 31) + 1


def _time(b: Batch) -> Array:
    """A clock that only goes forward; it measures nothing."""
    b.memory.changes += 1
    return np.array([b.memory.changes * _TICKS_PER_READING], np.uint64)


def _cluster_status(b: Batch) -> Array:
    size = b.plan.cluster_size
    return np.asarray((size > 1) << 6 | b.workgroup_of % size << 21)


_READABLE: dict[str, Callable[[Batch], Array]] = {
    "MODE": lambda b: b.s[MODE, b.rows],
    "IB_STS2": _cluster_status,
    "SHADER_CYCLES": _time,
    "SHADER_CYCLES_LO": _time,
    "SHADER_CYCLES_HI": lambda b: _time(b) >> 32,
}


def _get(d: BatchDecoder) -> BatchStep:
    name, offset, width = _field(d, d.operands[1])
    if name not in _READABLE:
        d.refuse(f"reads of the hardware register {name}")
    if "CYCLES" in name:
        d.kind = "smem"  # like a load, it gives what no register tells
    read, write = _READABLE[name], d.write_scalar(d.operands[0])
    return lambda b: write(b, read(b) >> offset & (1 << width) - 1)


def _set_mode(d: BatchDecoder, source: Operand, offset: int, width: int) -> BatchStep:
    d.defines(Operand("scalar", "mode", MODE))
    read, field = d.read_scalar(source), np.uint32(((1 << width) - 1) << offset & 0xFFFFFFFF)

    def step(b: Batch) -> None:
        b.s[MODE, b.rows] = b.s[MODE, b.rows] & ~field | read(b) << offset & field

    return step
