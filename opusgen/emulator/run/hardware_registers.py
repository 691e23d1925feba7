"""s_getreg and s_setreg, the MODE register's own instructions, and the clocks."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from opusgen.emulator.access import Stream
from opusgen.emulator.arrays import UINT32, as_scalar
from opusgen.emulator.decode.decoder import Reader
from opusgen.emulator.decode.instruction import Operand, banks_set_by
from opusgen.emulator.registers import BANKS, BANKS_LSB, MODE, SKIPS_VECTORS, Array
from opusgen.emulator.state.batch import Batch, BatchDecoder, BatchStep, nothing
from opusgen.model.descriptors import Descriptor

_NAME = re.compile(r"hwreg\((?:HW_REG_)?(?:WAVE_)?(\w+)")
_MODE_FIELDS = {"s_round_mode": 0, "s_denorm_mode": 4}
_TICKS_PER_READING = 1000  # a kernel that waits for time to pass gets there soon
_SIMDS, _UNITS, _ENGINES, _GROUPS, _CHIPLETS = 4, 8, 4, 16, 8
_WITHOUT_EFFECT = ("SCHED_MODE", "FLAT_SCR_LO", "FLAT_SCR_HI")  # timing, and where scratch lies in memory


def decode(d: BatchDecoder) -> BatchStep | None:
    """The step of an instruction that reads or sets a hardware register."""
    if d.opcode == "s_getreg_b32":
        return _get(d)
    if d.opcode in ("s_setreg_b32", "s_setreg_imm32_b32"):
        name, offset, width = _field(d, d.operands[0])
        if name in _WITHOUT_EFFECT:
            return nothing
        if name != "MODE":
            d.refuse(f"writes to the hardware register {name}")
        return _set_register(d, offset, width)
    if d.opcode in _MODE_FIELDS:
        return _set_mode(d, d.read_scalar(d.operands[0]), _MODE_FIELDS[d.opcode], 4)
    if d.opcode == "s_set_vgpr_msb":
        return _set_banks(d)
    if d.opcode == "s_setvskip":
        value, bit = map(d.read_scalar, d.operands)
        return _then_choose_anew(
            d, _set_mode(d, lambda b: value(b) >> (bit(b) & 31), SKIPS_VECTORS.bit_length() - 1, 1)
        )
    if d.opcode.startswith("s_sendmsg_rtn") and "GET_SE_" in d.instruction.text:
        write, d.kind, d.streams = d.write_scalar(d.operands[0], 32 * d.operands[0].count), "smem", (Stream.SCALAR,)
        return lambda b: write(b, _seat(b).engine)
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


class _Seat(NamedTuple):
    """Where the running waves are said to run. Hardware promises no such thing, so any regular placing will do."""

    slot: Array
    simd: Array
    unit: Array
    engine: Array
    group: Array


def _seat(b: Batch) -> _Seat:
    number, (slot, simd) = b.workgroup_numbers[b.workgroup_of], np.divmod(b.indices // b.workgroups, _SIMDS)
    return _Seat(slot, simd, number % _UNITS, number // _UNITS % _ENGINES, number // (_UNITS * _ENGINES) % _GROUPS)


def _hardware_id(layout: Descriptor) -> Callable[[Batch], Array]:
    fields = [field for field in layout.fields.values() if field.name in _Seat._fields]
    return lambda b: np.asarray(sum((getattr(_seat(b), one.name) & one.limit) << one.lsb for one in fields))


_READABLE: dict[str, Callable[[Batch], Array]] = {
    "MODE": lambda b: b.s[MODE, b.rows],
    "XCC_ID": lambda b: b.workgroup_numbers[b.workgroup_of] % _CHIPLETS,
    "IB_STS2": _cluster_status,
    "SHADER_CYCLES": _time,
    "SHADER_CYCLES_LO": _time,
    "SHADER_CYCLES_HI": lambda b: _time(b) >> 32,
}


def _get(d: BatchDecoder) -> BatchStep:
    name, offset, width = _field(d, d.operands[1])
    layout = d.target.descriptors.get(name.lower()) if name.startswith("HW_ID") else None
    if not layout and name not in _READABLE:
        d.refuse(f"reads of the hardware register {name}")
    if "CYCLES" in name:
        d.kind = "smem"  # like a load, it gives what no register tells
    read, write = _hardware_id(layout) if layout else _READABLE[name], d.write_scalar(d.operands[0])
    return lambda b: write(b, read(b) >> offset & (1 << width) - 1)


def _set_register(d: BatchDecoder, offset: int, width: int) -> BatchStep:
    """Where VGPRs have banks, bits 19:12 of an immediate set them even if the field is another. Clang relies on it."""
    set_field = _set_mode(d, d.read_scalar(d.operands[1]), offset, width)
    if d.opcode != "s_setreg_imm32_b32" or not d.arch.has("vgpr_banks"):
        return _then_choose_anew(d, set_field)
    outside_field, banks = np.uint32(BANKS & ~((1 << width) - 1 << offset)), d.words[1] & BANKS

    def step(b: Batch) -> None:
        set_field(b)
        b.s[MODE, b.rows] = b.s[MODE, b.rows] & ~outside_field | banks

    return _then_choose_anew(d, step)


def _set_banks(d: BatchDecoder) -> BatchStep:
    d.kind = "hint"
    banks, others = banks_set_by(d.words[0]) << BANKS_LSB, 0xFFFFFFFF ^ BANKS

    def step(b: Batch) -> None:
        b.sgprs[MODE] = b.sgprs[MODE] & others | banks
        b.variant = banks << 32

    return step


def _then_choose_anew(d: BatchDecoder, step: BatchStep) -> BatchStep:
    following = np.array([d.next])

    def then_choose_anew(b: Batch) -> Array:
        step(b)
        return following

    return then_choose_anew


def _set_mode(d: BatchDecoder, read: Reader, offset: int, width: int) -> BatchStep:
    d.defines(Operand("scalar", "mode", MODE))
    field = np.uint32(((1 << width) - 1) << offset & 0xFFFFFFFF)

    def step(b: Batch) -> None:
        b.sgprs[MODE] = as_scalar(b.by_wave(b.sgprs[MODE], UINT32)[:, 0] & ~field | read(b) << offset & field, UINT32)

    return step
