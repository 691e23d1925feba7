"""Floats of 8 bits and fewer, and stochastic rounding."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from opusgen.emulator.alu.formats import F32, Float, in_last_places
from opusgen.emulator.registers import Array
from opusgen.model.dtypes import Dtype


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
def minifloat(dtype: Dtype) -> Minifloat:
    """A row's format. Where the row names a type of ml_dtypes, the values are that type's."""
    codes, sign = np.arange(1 << dtype.bits, dtype=np.uint8), dtype.signed << dtype.bits - 1
    beyond = dtype.max_code + 1
    nan, overflow = {
        "ieee": (beyond | 1 << dtype.mantissa >> 1, beyond),
        "nan": (beyond, beyond),
        "fnuz": (sign, sign),
        "none": (None, None),  # it saturates
    }[dtype.specials]
    if dtype.numpy_name:
        values = codes.view(dtype.numpy).astype(np.float32)
    else:
        magnitudes = [dtype.magnitude(code) if code < beyond else np.nan for code in range(len(codes) >> dtype.signed)]
        if dtype.specials == "ieee":
            magnitudes[beyond] = np.inf
        values = np.outer([1, -1][: 1 + dtype.signed], magnitudes).astype(np.float32).ravel()
        if dtype.specials == "fnuz":
            values[sign] = np.nan
    return Minifloat(dtype.bits, dtype.mantissa, 1 - dtype.bias, values, nan, overflow, sign)
