"""Operand types, MODE's floating-point controls, and the passage between a register's bits and its value."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import cache, cached_property
from typing import Any

import ml_dtypes
import numpy as np

from opusgen.emulator.arrays import UINT32, as_scalar, blend, least, some
from opusgen.emulator.faults import Refusal
from opusgen.emulator.registers import MODE, Array, Waves

_FLOAT_BITS = 0x3FF | 1 << 23
_UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


class Rounding(IntEnum):
    """The rounding modes, as MODE numbers them."""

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
    """The floating-point controls in the MODE register."""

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


def shared_mode(w: Waves) -> int:
    """The floating-point bits of MODE, which all the running waves must share."""
    mode = w.sgprs[MODE]
    if type(mode) is not int and type(mode := as_scalar(mode & _FLOAT_BITS, UINT32)) is not int:
        raise Refusal("a way to run one instruction in waves whose rounding or denormal modes differ")
    return mode & _FLOAT_BITS


def current_mode(w: Waves) -> Mode:
    """The controls that those bits give."""
    return _unpack(shared_mode(w))


def bits_of(values: Array) -> Array:
    """The same bytes as unsigned integers."""
    return values.view(_UNSIGNED[values.itemsize])


def join_halves(low: Array, high: Array) -> Array:
    """Two uint16 arrays as one uint32."""
    return np.asarray(high.astype(np.uint32) << 16 | low)


@dataclass(frozen=True)
class Type:
    """An integer type. Its values are its bits."""

    name: str
    dtype: np.dtype[Any]

    @cached_property
    def bits(self) -> int:
        """Its width."""
        return 8 * self.dtype.itemsize

    @cached_property
    def unsigned(self) -> np.dtype[Any]:
        """The NumPy type of its bits."""
        return np.dtype(f"u{self.dtype.itemsize}")

    def decode(self, bits: Array) -> Array:
        """The values that these bits stand for."""
        return bits.view(self.dtype)


@dataclass(frozen=True)
class Amount(Type):
    """The amount of a shift: a 32-bit operand that wraps at `limit`, as a number of the shifted value's type."""

    limit: int

    @cached_property
    def bits(self) -> int:
        """The operand's width."""
        return 32

    def decode(self, bits: Array) -> Array:
        """The values that these bits stand for."""
        return (bits & self.limit - 1).astype(self.dtype, copy=False)


@cache
def _half_values() -> Array:
    """Every fp16 as an fp32. A look-up is quicker than NumPy's cast, and leaves a signalling NaN signalling."""
    codes = np.arange(1 << 16, dtype=np.uint32)
    special = (codes & 0x8000) << 16 | 0x7F800000 | (codes & 0x3FF) << 13
    finite = codes.astype(np.uint16).view(np.float16).astype(np.float32)
    return np.where(codes & 0x7C00 == 0x7C00, special.view(np.float32), finite)


def in_last_places(magnitude: Array, mantissa_bits: int, min_exponent: int) -> tuple[Array, Array]:
    """Split fp64 magnitudes into a format's code for their binade and their size in units of its last place.

    Round the second to an integer and add the first: that is the format's code, a carry into the exponent included.
    """
    exponent = np.maximum(np.frexp(np.maximum(magnitude, 2.0**min_exponent))[1] - 1, min_exponent)
    return (exponent - min_exponent) * 2.0**mantissa_bits, np.ldexp(magnitude, mantissa_bits - exponent)


@dataclass(frozen=True)
class Float(Type):
    """A floating-point type. The 16-bit ones are computed on as fp32, and any result may be wider than its type."""

    mantissa_bits: int
    min_exponent: int

    @cached_property
    def infinity(self) -> int:
        """The bits of positive infinity, which are also the mask of the exponent."""
        return (1 << self.bits - 1) - (1 << self.mantissa_bits)

    def decode(self, bits: Array) -> Array:
        """The values that these bits stand for."""
        if self.name == "f16":
            return _half_values().take(bits)
        if self.name == "bf16":
            return (bits.astype(np.uint32) << 16).view(np.float32)
        return bits.view(self.dtype)

    def flushed(self, values: Array) -> Array:
        """With each denormal turned into a zero of its sign."""
        tiny = np.abs(values) < 2.0**self.min_exponent
        return np.where(tiny, values * 0, values) if some(tiny) else values

    def encode(self, values: Array, controls: Controls) -> Array:
        """Round once, and return the bits."""
        cast_rounds_twice = self.name == "bf16" and values.itemsize == 8
        if cast_rounds_twice or (controls.rounding and values.itemsize > self.dtype.itemsize):
            bits = self._round_by_hand(values, controls.rounding)
        else:
            bits = values.astype(self.dtype, copy=False).view(self.unsigned)
        sign = 1 << self.bits - 1
        if controls.saturate:
            bits = bits - (np.isfinite(values) & (bits & sign - 1 == self.infinity))
        if controls.flush_outputs and least(magnitudes := bits & sign - 1) <= 1 << self.mantissa_bits:
            bits = blend(bits, bits & sign, self._is_tiny(values, magnitudes, controls.rounding))
        return bits

    def encoder(self, controls: Controls) -> Callable[[Array], Array]:
        """`encode` under these controls."""
        dtype, unsigned = self.dtype, self.unsigned
        if controls == Controls() and self.name != "bf16":
            return lambda values: (values if values.dtype is dtype else values.astype(dtype)).view(unsigned)
        return lambda values: self.encode(values, controls)

    def _is_tiny(self, values: Array, magnitudes: Array, rounding: Rounding) -> Array:
        """A chip rounds to a whole significand before it flushes, so a denormal cannot round up to a normal."""
        smallest = 1 << self.mantissa_bits
        if not some(magnitudes == smallest):
            return magnitudes < smallest
        doubled = self.encode(values * 2, Controls(rounding))
        return np.asarray(doubled & (1 << self.bits - 1) - 1 < 2 * smallest)

    def _round_by_hand(self, values: Array, rounding: Rounding) -> Array:
        negative = np.signbit(values)
        binade, units = in_last_places(np.abs(values, dtype=np.float64), self.mantissa_bits, self.min_exponent)
        if rounding == Rounding.NEAREST:
            codes = np.minimum(binade + np.rint(units), self.infinity)
        else:
            away = (negative == (rounding == Rounding.DOWN)) & (rounding != Rounding.ZERO)
            codes = np.minimum(binade + np.where(away, np.ceil(units), np.floor(units)), self.infinity - 1 + away)
        bits = codes.astype(self.unsigned) | negative.astype(self.unsigned) << self.bits - 1
        return np.where(np.isfinite(values), bits, values.astype(self.dtype).view(self.unsigned))


F16 = Float("f16", np.dtype(np.float16), 10, -14)
BF16 = Float("bf16", np.dtype(ml_dtypes.bfloat16), 7, -126)
F32 = Float("f32", np.dtype(np.float32), 23, -126)
F64 = Float("f64", np.dtype(np.float64), 52, -1022)
FLOATS = {kind.name: kind for kind in (F16, BF16, F32, F64)}
MASK = Type("mask", np.dtype(np.bool_))  # one bit for each lane, in SGPRs
TYPES: dict[str, Type] = {
    **{
        f"{sign}{bits}": Type(f"{sign}{bits}", np.dtype(f"{sign}{bits // 8}")) for sign in "ui" for bits in (16, 32, 64)
    },
    **FLOATS,
    "mask": MASK,
}
for _kind, _limit in (("u32", 32), ("i32", 32), ("u64", 64), ("i64", 64), ("u64", 8)):
    TYPES[f"{_kind}%{_limit}"] = Amount(f"{_kind}%{_limit}", TYPES[_kind].dtype, _limit)
U16, U32 = TYPES["u16"], TYPES["u32"]
