"""The three helpers of a division sequence, and the range reduction for sines.

The guides' pseudocode for v_div_scale and v_div_fmas does not yield a quotient: it scales by 2**64 and undoes 2**32.
The thresholds and factors here are those that AMD's own emulator, rocjitsu, reports from hardware.
"""

from functools import cache, partial

import numpy as np

from opusgen.emulator.alu.formats import F16, F32, F64, Float, bits_of
from opusgen.emulator.alu.fused import fma_narrow, fma_wide
from opusgen.emulator.alu.operation import Operation, Table, uniform
from opusgen.emulator.arrays import every, greatest, least, some
from opusgen.emulator.registers import Array

_STEP = {F32: 64, F64: 128}  # the power of two that operands are scaled by
_FAR = {F32: 96, F64: 768}  # a difference of exponents that puts the quotient near the end of the range
_TINY = {F32: 24, F64: 53}  # the exponent field of a numerator whose remainders would be denormal


def _exponent_field(kind: Float, values: Array) -> Array:
    return ((bits_of(values) & kind.infinity) >> kind.mantissa_bits).astype(np.int32)


def _scale(kind: Float, value: Array, denominator: Array, numerator: Array) -> tuple[Array, Array]:
    below, above = _exponent_field(kind, denominator), _exponent_field(kind, numerator)
    lowest, highest = min(least(below), least(above)), max(greatest(below), greatest(above))
    if lowest > _TINY[kind] and highest < min(lowest + _FAR[kind], 1 - 2 * kind.min_exponent):  # no case below applies
        return value, np.zeros(value.shape, np.bool_)
    huge_quotient, tiny_quotient = above - below >= _FAR[kind], below - above >= _FAR[kind]
    huge_denominator = below >= 1 - 2 * kind.min_exponent
    is_denominator = (bits_of(value) == bits_of(denominator)).astype(np.int32)
    cases = [
        (huge_quotient, is_denominator),
        (tiny_quotient & huge_denominator, -is_denominator),
        (tiny_quotient, 1 - is_denominator),
        (huge_denominator, -1),
        ((below == 0) | (above <= _TINY[kind]), 1),
    ]
    steps = np.select([case for case, _ in cases], [np.asarray(step) for _, step in cases])
    scaled = np.where((denominator == 0) | (numerator == 0), -np.nan, np.ldexp(value, steps * _STEP[kind]))
    return scaled, huge_quotient | tiny_quotient


def _fused_and_rescaled(kind: Float, a: Array, b: Array, c: Array, was_scaled: Array) -> Array:
    if kind is not F64 and not some(was_scaled):
        return fma_narrow(a, b, c)
    scale = np.where(np.abs(c) >= 2, _STEP[kind], -_STEP[kind]) * was_scaled
    return fma_wide(a, b, c, scale) if kind is F64 else np.asarray(np.ldexp(fma_narrow(a, b, c), scale))


def _fix_up(kind: Float, quotient: Array, denominator: Array, numerator: Array) -> Array:
    rough = numerator / denominator
    if least(np.abs(rough)) >= 2.0**kind.min_exponent and every(np.isfinite(rough + quotient)):  # nothing to fix
        return np.asarray(np.copysign(quotient, rough))
    # For a narrower type these stay finite and nonzero, so that the rounding mode decides what they become.
    underflow, overflow = np.array([0, np.inf] if kind is F64 else [1e-300, 1e300])
    special = (denominator == 0) | (numerator == 0) | ~np.isfinite(denominator) | ~np.isfinite(numerator)
    magnitude = np.where(np.isfinite(quotient), np.abs(quotient), overflow)
    if kind is not F16:
        gap = _exponent_field(kind, numerator) - _exponent_field(kind, denominator)
        magnitude = np.where(gap < kind.min_exponent - kind.mantissa_bits - 1, underflow, magnitude)
    signed = np.where(np.signbit(denominator) != np.signbit(numerator), -magnitude, magnitude)
    return np.where(special, rough, signed)


_PRECISION = 1201  # bits of 2/pi that the hardware holds


@cache
def _two_over_pi_windows() -> Array:
    """Entry n is the 53 bits of 2/pi that follow the first n."""
    one = 1 << _PRECISION + 64

    def arctangent_of_inverse(x: int) -> int:
        return int(sum((-1) ** n * (one // ((2 * n + 1) * x ** (2 * n + 1))) for n in range(_PRECISION // 4)))

    pi = 16 * arctangent_of_inverse(5) - 4 * arctangent_of_inverse(239)
    digits = (2 * one << _PRECISION) // pi
    return np.array([digits << n + 53 >> _PRECISION & (1 << 53) - 1 for n in range(_PRECISION + 1)], np.float64)


def _trig_preop(value: Array, segment: Array) -> Array:
    exponent = _exponent_field(F64, value)
    skipped = (segment & 31).astype(np.int32) * 53 + np.maximum(exponent - 1077, 0)
    window = _two_over_pi_windows().take(skipped, mode="clip")
    return np.asarray(np.ldexp(window, 128 * (exponent >= 1968) - 53 - skipped))


def table() -> Table:
    """These operations, by opcode."""
    rows = {"v_trig_preop_f64": Operation("f64 <- f64 u32", _trig_preop)}
    for kind in (F16, F32, F64):
        rows[f"v_div_fixup_{kind.name}"] = Operation(uniform(kind.name, 3), partial(_fix_up, kind))
    for kind in (F32, F64):
        sources = f"{kind.name} " * 3
        rows[f"v_div_scale_{kind.name}"] = Operation(f"{kind.name} mask <- {sources}", partial(_scale, kind))
        rows[f"v_div_fmas_{kind.name}"] = Operation(
            f"{kind.name} <- {sources} mask@vcc", partial(_fused_and_rescaled, kind), denormals="keep_inputs"
        )
    return rows | {"v_div_fixup_legacy_f16": rows["v_div_fixup_f16"]}
