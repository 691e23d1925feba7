"""Floats of 8 bits and fewer. Their values come from ml_dtypes, not from the tables that the header is built on."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import ml_dtypes
import numpy as np

from opusgen.emulator.alu.formats import F32, Float, in_last_places
from opusgen.emulator.registers import Array
from opusgen.model.archs import Arch

# Each with its code for NaN and for an overflow, both without the sign; None saturates.
_FORMATS: dict[str, tuple[Any, int | None, int | None]] = {
    "fp8": (ml_dtypes.float8_e4m3fn, 0x7F, 0x7F),
    "bf8": (ml_dtypes.float8_e5m2, 0x7E, 0x7C),
    "fp8_fnuz": (ml_dtypes.float8_e4m3fnuz, 0x80, 0x80),
    "bf8_fnuz": (ml_dtypes.float8_e5m2fnuz, 0x80, 0x80),
    "fp6": (ml_dtypes.float6_e2m3fn, None, None),
    "bf6": (ml_dtypes.float6_e3m2fn, None, None),
    "fp4": (ml_dtypes.float4_e2m1fn, None, None),
}


def _magnitude_codes(values: Array, mantissa_bits: int, min_exponent: int, random: Array | None) -> Array:
    """Codes as floats, unbounded. `random` is a uint32 fraction of the last place, added before truncating."""
    binade, units = in_last_places(np.abs(values, dtype=np.float64), mantissa_bits, min_exponent)
    if random is None:
        return np.asarray(binade + np.rint(units))
    resolution = 2.0 ** (F32.mantissa_bits - mantissa_bits)  # the adder is as wide as an fp32 significand
    return np.asarray(binade + np.floor(np.floor(units * resolution) / resolution + random * 2.0**-32))


def round_stochastically(kind: Float, values: Array, random: Array | None, saturate: bool) -> Array:
    """The bits of an fp16 or a bf16."""
    codes = _magnitude_codes(values, kind.mantissa_bits, kind.min_exponent, random)
    bits = np.minimum(codes, kind.infinity - saturate).astype(np.uint16) | np.signbit(values).astype(np.uint16) << 15
    return np.where(np.isfinite(values), bits, (values * 1).astype(kind.dtype).view(np.uint16))


@dataclass(frozen=True)
class Minifloat:
    """A floating-point format of eight bits or fewer."""

    bits: int
    mantissa_bits: int
    min_exponent: int
    values: Array  # fp32, by code
    nan: int | None
    overflow: int | None
    sign: int  # its sign bit, if it has one

    def encode(self, values: Array, random: Array | None, *, saturate: bool, saturate_infinity: bool = True) -> Array:
        """uint8 codes, rounded to nearest even or stochastically. A format without NaN turns it into its extreme."""
        largest = int(np.where(np.isfinite(self.values), self.values, 0).argmax())
        codes = _magnitude_codes(values, self.mantissa_bits, self.min_exponent, random)
        if self.nan is None or self.overflow is None:
            codes = np.fmin(codes, largest)
        else:
            codes = np.where(codes > largest, largest if saturate else self.overflow, codes)
            invalid = np.isnan(values) | (np.isinf(values) & (saturate and not saturate_infinity))
            codes = np.where(invalid, self.nan, codes)
        negative = np.signbit(values)
        if self.nan == self.sign:  # fnuz spends the code of -0 on NaN
            negative = negative & (codes != 0)
        return np.asarray(codes.astype(np.uint8) | negative * np.uint8(self.sign))


@cache
def _by_name(name: str) -> Minifloat:
    if name == "e5m3":  # an unsigned scale with fp16's exponent; only its last code is NaN
        exponent, mantissa = np.divmod(np.arange(256), 8)
        values = np.ldexp(mantissa + 8 * (exponent > 0), np.maximum(exponent, 1) - 18).astype(np.float32)
        values[0xFF] = np.nan
        return Minifloat(8, 3, -14, values, 0xFF, 0xFF, sign=0)
    dtype, nan, overflow = _FORMATS[name]
    info = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
    values = np.arange(1 << info.bits, dtype=np.uint8).view(dtype).astype(np.float32)
    return Minifloat(info.bits, info.nmant, info.minexp, values, nan, overflow, sign=1 << info.bits - 1)


def minifloat(arch: Arch, name: str) -> Minifloat:
    """The format that an opcode means by `name` on this arch."""
    return _by_name(f"{name}_fnuz" if name in ("fp8", "bf8") and arch.has("fp8_fnuz") else name)
