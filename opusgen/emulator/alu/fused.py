"""Sums and fused multiply-adds that round once.

A result for a type of 32 bits or fewer is an fp64 rounded to odd: rounding that again is as good as rounding once.
"""

import functools
import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from opusgen.emulator.alu.formats import Rounding
from opusgen.emulator.arrays import FEW_LANES, FLOAT64, INT64, every, some
from opusgen.emulator.registers import Array

_BELOW_25_BITS, _ZERO = np.array((1 << 28) - 1), np.array(0.0)
_NEGLIGIBLE = 200  # a term this many binades below another only breaks ties


def _error_of_sum(a: Array, b: Array, total: Array) -> Array:
    b_part = total - a
    return np.asarray((a - (total - b_part)) + (b - b_part))


def _two_sum(a: Array, b: Array) -> tuple[Array, Array]:
    return (total := a + b), _error_of_sum(a, b, total)


def _two_product(a: Array, b: Array) -> tuple[Array, Array]:
    def split(value: Array) -> tuple[Array, Array]:
        scaled = value * (2.0**27 + 1)
        high = scaled - (scaled - value)
        return high, value - high

    (a_high, a_low), (b_high, b_low), product = split(a), split(b), a * b
    return product, ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low


def _to_odd(total: Array, error: Array) -> Array:
    if not some(error):
        return total
    bits, outward = total.view(INT64), error * total
    inexact = np.abs(outward) > _ZERO
    return np.asarray((bits - (outward < 0)) | inexact).view(FLOAT64) if some(inexact) else total


def _sum_to_odd(a: Array, b: Array) -> Array:
    return _to_odd(*_two_sum(a, b))


def exact_sum(terms: Sequence[Array]) -> Array:
    """The sum of any number of terms, through Shewchuk's parts that do not overlap."""
    parts: list[Array] = []
    for term in terms:
        errors = []
        for part in parts:
            term, error = _two_sum(term, part)
            if error.any():
                errors.append(error)
        parts = [*errors, term]
    return functools.reduce(_sum_to_odd, parts)


def directed_sum(a: Array, b: Array, rounding: Rounding) -> Array:
    """Terms that cancel give -0 when rounding down."""
    return -_sum_to_odd(-a, -b) if rounding == Rounding.DOWN else _sum_to_odd(a, b)


def fma_narrow(a: Array, b: Array, c: Array) -> Array:
    """A fused multiply-add of types of up to 32 bits, which the caller rounds."""
    product, c = a.astype(FLOAT64) * b.astype(FLOAT64), c.astype(FLOAT64)
    total: Array = product + c
    # Rounding twice can only go wrong where the first lands on a value or a midpoint of the narrow type.
    if every(low_bits := total.view(INT64) & _BELOW_25_BITS):
        return total
    if total.size <= FEW_LANES or len(suspects := np.flatnonzero(low_bits == 0)) > total.size // 4:
        return _to_odd(total, _error_of_sum(product, c, total))
    total.put(suspects, _sum_to_odd(*(np.broadcast_to(term, total.shape).flat[suspects] for term in (product, c))))
    return total


def fma_wide(a: Array, b: Array, c: Array, scale: Array | int = 0) -> Array:
    """(a * b + c) * 2**scale in fp64, after Boldo and Melquiond, on operands moved to the middle of the range."""
    a, b, c, scale = np.broadcast_arrays(a, b, c, scale)
    (a_digits, a_exponent), (b_digits, b_exponent), (c_digits, c_exponent) = np.frexp(a), np.frexp(b), np.frexp(c)
    gap = c_exponent - a_exponent - b_exponent
    high, low = _two_product(a_digits, b_digits)
    total, error = _two_sum(np.ldexp(c_digits, np.clip(gap, -_NEGLIGIBLE, _NEGLIGIBLE)), high)
    digits = total + _sum_to_odd(error, low)
    c_dominates = (gap > _NEGLIGIBLE) & (c != 0)
    result = np.ldexp(digits, np.where(c_dominates, c_exponent - _NEGLIGIBLE, a_exponent + b_exponent) + scale)

    finite_product = np.isfinite(a) & np.isfinite(b)
    ordinary = finite_product & np.isfinite(c) & (a != 0) & (b != 0)
    for at in zip(*np.nonzero(ordinary & (digits != 0) & (np.abs(result) <= 2.0**-1022)), strict=True):
        # ldexp rounded this denormal a second time.
        exact = (Fraction(a[at]) * Fraction(b[at]) + Fraction(c[at])) * Fraction(2) ** int(scale[at])
        result[at] = math.copysign(exact, digits[at])
    special = np.where(finite_product & ~np.isfinite(c), c * 1, a * b + c)
    return np.where(ordinary, result, np.ldexp(special, scale))
