"""Typed reads and writes of ALU operands: constants, halves, op_sel, SDWA, DPP, neg and abs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from opusgen.emulator.alu.formats import BF16, F16, F64, MASK, Amount, Float, Type
from opusgen.emulator.arrays import UINT32, UINT64, filled
from opusgen.emulator.decode.decoder import Decoder, Reader, Writer
from opusgen.emulator.decode.instruction import Operand
from opusgen.emulator.faults import Refusal
from opusgen.emulator.registers import Array, Waves

_OUTSIDE = -1
# Offset and width in bits.
_SDWA_FIELDS = {"DWORD": (0, 32), "WORD_0": (0, 16), "WORD_1": (16, 16)} | {f"BYTE_{n}": (8 * n, 8) for n in range(4)}

BF16_CONSTANT_IN_LOW_HALF = (
    "a meaning for the low half of a bf16 inline constant: hardware puts the constant in the high half and reads zero"
    " here. Clang 22 and 23 emit this by mistake; use opus::packed, or keep the constant in a register"
)


@dataclass(frozen=True)
class Dpp:
    """The first source comes from another lane."""

    source_lanes: Array
    in_range: Array
    unmasked: Array  # by row_mask and bank_mask
    bound_ctrl: bool  # an invalid source reads as zero, instead of disabling its lane
    fetch_inactive: bool

    def _valid(self, w: Waves) -> Array:
        if self.fetch_inactive or w.all_active:
            return self.in_range
        return np.asarray(self.in_range & w.active[:, self.source_lanes])

    def gather(self, w: Waves, bits: Array) -> Array:
        """What each lane reads."""
        return np.asarray(bits.take(self.source_lanes, axis=1) * self._valid(w))

    def enabled(self, w: Waves) -> Array:
        """The lanes that write, EXEC aside."""
        return self.unmasked if self.bound_ctrl else self.unmasked & self._valid(w)


def _source_lanes(d: Decoder) -> Array:
    lane = np.arange(d.wave_size)
    row, column = lane & ~15, lane & 15
    patterns: dict[str, Callable[[Any], Array]] = {
        "dpp8": lambda picks: lane & ~7 | np.take(picks, lane & 7),
        "quad_perm": lambda picks: lane & ~3 | np.take(picks, lane & 3),
        "row_shl": lambda n: np.where(column + n < 16, lane + n, _OUTSIDE),
        "row_shr": lambda n: np.where(column >= n, lane - n, _OUTSIDE),
        "row_ror": lambda n: row | (column - n) % 16,
        "row_mirror": lambda _: lane ^ 15,
        "row_half_mirror": lambda _: lane ^ 7,
        "row_xmask": lambda mask: lane ^ mask,
        "row_share": lambda n: row | n,
        "row_newbcast": lambda n: row | n,
        "row_bcast": lambda last: (lane & ~last) - 1,
        "wave_shl": lambda _: np.where(lane + 1 < d.wave_size, lane + 1, _OUTSIDE),
        "wave_shr": lambda _: lane - 1,
        "wave_rol": lambda _: (lane + 1) % d.wave_size,
        "wave_ror": lambda _: (lane - 1) % d.wave_size,
    }
    for name, pattern in patterns.items():
        if (argument := d.modifier(name)) is not None:
            return np.asarray(pattern(argument))
    raise Refusal(f"the DPP control of {d.instruction.text}")


def decode_dpp(d: Decoder) -> Dpp | None:
    """The instruction's DPP controls, if it has any."""
    if not {"row_mask", "dpp8"} & d.instruction.modifiers.keys():  # v_cmpx carries no _dpp suffix
        return None
    lanes, lane = _source_lanes(d), np.arange(d.wave_size)
    unmasked = d.modifier("row_mask", 15) >> lane // 16 & d.modifier("bank_mask", 15) >> lane // 4 % 4 & 1
    bound_ctrl = d.modifier("bound_ctrl") is not None or d.modifier("dpp8") is not None
    return Dpp(np.maximum(lanes, 0), lanes != _OUTSIDE, unmasked == 1, bound_ctrl, bool(d.modifier("fi")))


def then(read: Reader, convert: Callable[[Array], Array]) -> Reader:
    """A reader whose values pass through `convert`."""
    return lambda w: convert(read(w))


def _viewed(read: Reader, row: int | None, dtype: np.dtype[Any]) -> Reader:
    """`row` is given if all that `read` does is to fetch that VGPR."""
    return (lambda w: read(w).view(dtype)) if row is None else lambda w: w.vgprs[row].view(dtype)


class _Constant(dict[tuple[int, int], Array]):
    """A value in each shape that is asked for."""

    def __init__(self, value: Array) -> None:
        self._value = value

    def __missing__(self, shape: tuple[int, int]) -> Array:
        self[shape] = np.full(shape, self._value)
        return self[shape]


def _extend(bits: Array, offset: int, width: int, signed: bool) -> Array:
    """A field of a uint32, extended to 32 bits."""
    if signed:
        return ((bits << 32 - offset - width).view(np.int32) >> 32 - width).view(np.uint32)
    return bits >> offset & (1 << width) - 1


class Operands:
    """The operands of one instruction. A source's `position` counts from 0, as op_sel does."""

    def __init__(self, d: Decoder) -> None:
        self.d = d
        self.dpp = decode_dpp(d)
        self.sdwa = d.instruction.encoding == "sdwa"
        self.is_scalar = d.opcode.startswith(("s_", "v_s_"))  # whether it computes one value for each wave

    def flag(self, name: str, position: int, default: bool = False) -> bool:
        """One entry of a list such as op_sel. Entries that the disassembler leaves out have their default."""
        flags = self.d.modifier(name, ())
        return bool(flags[position]) if position < len(flags) else default

    def constant(self, operand: Operand, kind: Type) -> int:
        """The bits that a constant has as a source of this type."""
        if operand.kind == "float":  # every type but fp16 and the 64-bit ones sees the fp32 pattern
            return self.d.constant(operand, 16 if kind is F16 else max(kind.bits, 32))
        value = self.d.constant(operand, max(kind.bits, 32))
        short_literal = operand.text.startswith("0x") and value < 1 << 32 and "lit64(" not in self.d.instruction.text
        if short_literal and kind is F64:
            return value << 32
        if short_literal and kind.name == "i64" and value >> 31:
            return value | 0xFFFFFFFF << 32
        return value

    def word(self, position: int | None, operand: Operand, kind: Type) -> Reader:
        """The 32 or 64 bits that hold a source, after DPP and SDWA."""
        plain, bits = operand.bare(), max(kind.bits, 32)
        dtype = UINT64 if bits == 64 else UINT32
        if operand.kind not in ("vector", "scalar"):
            value = filled(self.constant(plain, kind), (1, 1), dtype)
            read: Reader = lambda w: value  # noqa: E731
        elif operand.kind == "vector" or self.is_scalar:
            read = self.d.read(plain, bits)
        else:
            number = self.d.read_number(plain, bits)
            read = lambda w: filled(n, w.uniform_shape, dtype) if type(n := number(w)) is int else n  # noqa: E731
        if (dpp := self.dpp) and position == 0:
            return lambda w: dpp.gather(w, read(w))
        if self.sdwa and position is not None:
            offset, width = _SDWA_FIELDS[self.d.modifier(f"src{position}_sel", "DWORD")]
            if width < 32:
                return lambda w: _extend(read(w), offset, width, operand.sext)
        return read

    def source(self, position: int | None, operand: Operand, kind: Type, high: bool = False) -> Reader:
        """Values of `kind`. `high` picks the upper half of a register for a 16-bit type."""
        if kind is MASK:
            return self.d.read_mask(operand)
        if kind.bits != 16:
            if high:
                self.d.refuse(f"op_sel on the {kind.bits}-bit operand '{operand.text}' of {self.d.opcode}")
            read = self.word(position, operand, kind)
        else:
            upper_field = self.sdwa and _SDWA_FIELDS[self.d.modifier(f"src{position}_sel", "DWORD")][0] >= 16
            word = self.word(position, replace(operand, half=int(high or upper_field)), kind)
            read = (lambda w: (word(w) >> 16).astype(np.uint16)) if high else lambda w: word(w).astype(np.uint16)
        sign = 1 << kind.bits - 1
        if operand.abs:
            read = then(read, lambda bits: bits & sign - 1)
        if operand.neg:
            read = then(read, lambda bits: bits ^ sign)
        if isinstance(kind, Amount) or (isinstance(kind, Float) and kind.bits == 16):
            read = then(read, kind.decode)
        elif kind.dtype.kind != "u":
            is_register = operand.kind == "vector" and kind.bits == 32 and not (self.sdwa or self.dpp)
            read = _viewed(read, operand.index if is_register and operand is operand.bare() else None, kind.dtype)
        if operand.kind in ("vector", "scalar") or self.is_scalar or (self.dpp and position == 0):
            return read
        constant = _Constant(read(None))  # type: ignore[arg-type]  # it needs no waves
        return lambda w: constant[w.uniform_shape]

    def selected_source(self, position: int, operand: Operand, kind: Type) -> Reader:
        """A source whose half is chosen by `.h` or by op_sel."""
        high = self.is_high(position, operand)
        if kind is BF16 and operand.kind == "float" and not high:
            self.d.refuse(BF16_CONSTANT_IN_LOW_HALF)
        return self.source(position, operand, kind, high)

    def is_high(self, position: int, operand: Operand) -> bool:
        """Whether a 16-bit source is the upper half of its register."""
        return self.flag("op_sel", position) or operand.half == 1

    def destination_is_high(self) -> bool:
        """The last entry of op_sel belongs to the destination."""
        return bool(self.d.modifier("op_sel", (0,))[-1]) or self.d.operands[0].half == 1

    def destination(self, operand: Operand, kind: Type) -> Writer:
        """Takes the unsigned bits of a vector result, or a lane mask."""
        d, dpp = self.d, self.dpp
        if kind is MASK:
            write = d.write_mask(operand)
            return (lambda w, value: write(w, value & dpp.enabled(w))) if dpp else write
        if self.sdwa and d.modifier("dst_sel"):
            return self._sdwa_destination(operand)
        if kind.bits == 16:
            high = self.destination_is_high()
            short_form = bool(d.instruction.encoding) or any(word in d.opcode for word in ("legacy", "madak", "madmk"))
            if high or not (short_form and d.arch.has("alu16_zeroes_high")):
                return self.field(operand, 16 * high, 16)
        if kind.bits == 64 and not dpp:
            return d.write(operand.dword(0, 2), 64)
        if kind.bits == 64:
            low, upper = self.dword(operand.dword(0)), self.dword(operand.dword(1))

            def write_pair(w: Waves, value: Array) -> None:
                low(w, value.astype(np.uint32))
                upper(w, (value >> 32).astype(np.uint32))

            return write_pair
        return self.dword(operand)

    def dword(self, operand: Operand) -> Writer:
        """Writes a whole register, in the lanes that DPP leaves enabled."""
        write, dpp, row = self.d.write(operand), self.dpp, operand.index
        if dpp:
            return lambda w, value: write(w, np.where(dpp.enabled(w), value, w.vgprs[row]))
        return write

    def field(self, operand: Operand, offset: int, width: int) -> Writer:
        """Writes a byte or a half, and keeps the rest of the register."""
        write, row = self.dword(replace(operand, half=offset // 16)), operand.index
        others = 0xFFFFFFFF ^ (1 << width) - 1 << offset
        return lambda w, value: write(w, w.vgprs[row] & others | value.astype(np.uint32) << offset)

    def _sdwa_destination(self, operand: Operand) -> Writer:
        offset, width = _SDWA_FIELDS[self.d.modifier("dst_sel")]
        unused = self.d.modifier("dst_unused")
        if width < 32 and unused == "UNUSED_PRESERVE":
            keep = self.field(operand, offset, width)
            return lambda w, value: keep(w, value & (1 << width) - 1)
        write, signed = self.dword(operand), unused == "UNUSED_SEXT"
        return lambda w, value: write(w, _extend(value.astype(np.uint32), 0, width, signed) << offset)
