"""What a cast must give, worked out from the values that NumPy and ml_dtypes assign to each code."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opusgen.model.dtypes import Dtype

Codes = NDArray[np.unsignedinteger[Any]]
Values = NDArray[np.longdouble]

_FP32_MANTISSA = 23


def code_type(dtype: Dtype) -> np.dtype[Any]:
    """The narrowest unsigned type that holds a code."""
    return np.dtype(f"u{-(-dtype.bits // 8)}")


def values_of(dtype: Dtype, codes: Codes) -> Values:
    """What the codes stand for, exactly."""
    if dtype.numpy_name is None:  # only its row describes it
        signs = [1.0, -1.0][: 1 + dtype.signed]
        codes_per_sign = range(1 << (dtype.bits - dtype.signed))
        table = [s * dtype.magnitude(c) if c <= dtype.max_code else np.nan for s in signs for c in codes_per_sign]
        return np.array(table, np.longdouble)[codes]
    typed = codes.astype(code_type(dtype)).view(dtype.numpy)
    with np.errstate(invalid="ignore"):
        return (typed if dtype.bits >= 32 else typed.astype(np.float32)).astype(np.longdouble)


@functools.cache
def _ladder(dtype: Dtype) -> Values:
    """A float's finite magnitudes in order, then the one that would come next."""
    magnitudes = values_of(dtype, np.arange(1 << (dtype.bits - dtype.signed), dtype=np.uint32))
    finite = magnitudes[np.isfinite(magnitudes)]
    return np.append(finite, 2 * finite[-1] - (finite[-2] if dtype.mantissa else 0))


def rounded(dtype: Dtype, values: Values, *, saturate: bool = False, draws: Codes | None = None) -> Values:
    """Floats round to nearest even and integers toward zero, unless `draws` makes it stochastic."""
    with np.errstate(invalid="ignore", over="ignore"):
        if not dtype.is_float:
            return _as_integer(dtype, values, draws)
        if dtype.bits < 32:
            return _as_narrow_float(dtype, values, saturate, draws)
        result = values.astype(dtype.numpy).astype(np.longdouble)
        largest = np.finfo(dtype.numpy).max
        return np.clip(result, -largest, largest) if saturate else result


def _drawn_up(fraction: Values, draws: Codes, dropped_bits: int) -> NDArray[np.bool_]:
    return np.asarray(np.floor(fraction * 2.0**dropped_bits) + (draws >> (32 - dropped_bits)) >= 2.0**dropped_bits)


def _as_integer(dtype: Dtype, values: Values, draws: Codes | None) -> Values:
    whole = np.trunc(values)
    if draws is not None:
        whole += np.sign(values) * _drawn_up(np.abs(values - whole), draws, _FP32_MANTISSA)
    highest = np.longdouble(dtype.max_code)
    return np.where(np.isnan(values), 0, np.clip(whole, -highest - 1 if dtype.signed else 0, highest)) + 0


def _as_narrow_float(dtype: Dtype, values: Values, saturate: bool, draws: Codes | None) -> Values:
    ladder = _ladder(dtype)
    if saturate and not dtype.signed:
        values = np.maximum(values, 0)
    magnitudes = np.fmin(np.abs(values), ladder[-1])
    below = np.clip(np.searchsorted(ladder, magnitudes, side="right") - 1, 0, len(ladder) - 2)
    fraction = (magnitudes - ladder[below]) / (ladder[below + 1] - ladder[below])
    if draws is not None:
        up = _drawn_up(fraction, draws, _FP32_MANTISSA - dtype.mantissa)
    elif dtype.mantissa:
        up = (fraction > 0.5) | ((fraction == 0.5) & (below % 2 == 1))
    else:  # as ml_dtypes and PyTorch round to e8m0
        up = np.where(below == 0, fraction > 0, fraction >= 0.5)
    result = ladder[below + up]
    overflow = {"ieee": np.inf, "none": ladder[-2]}.get(dtype.specials, np.nan)
    result[result == ladder[-1]] = ladder[-2] if saturate else overflow
    if dtype.specials != "none":
        result[np.isnan(values)] = np.nan
    if not dtype.signed:
        return np.where(values < 0, np.nan, result)
    signed: Values = np.copysign(result, values)
    return signed + 0 if dtype.specials == "fnuz" else signed  # adding 0 turns -0 into +0


def probes(result: Dtype, source: Dtype, rng: np.random.Generator) -> Codes:
    """Every code of a source of up to 16 bits. For a wider one: the result's ties, their neighbours, and extremes."""
    unsigned = code_type(source)
    if source.bits <= 16:
        return np.arange(1 << source.bits).astype(unsigned)
    if result.is_float and result.bits < 32:
        ladder = _ladder(result)
        steps = np.arange(len(ladder) - 1)
        if result.bits > 8:
            steps = np.concatenate([steps[:8], steps[-8:], rng.choice(steps, 512)])
        marks = np.concatenate([ladder[steps], (ladder[steps] + ladder[steps + 1]) / 2, ladder[-1:]])
    else:
        marks = np.concatenate([np.arange(0, 300, 0.5), 2.0 ** np.arange(65), 2.0 ** np.arange(65) - 1]).astype(
            np.longdouble
        )
    marks = np.concatenate([marks, -marks, [np.inf, -np.inf, np.nan, -np.nan]])
    with np.errstate(over="ignore"):
        exact = (marks if source.is_float else rounded(source, marks)).astype(source.numpy).view(unsigned)
    noise = rng.integers(0, 1 << source.bits, 512, dtype=unsigned)
    return np.concatenate(
        [exact, exact + 1, exact - 1, noise, noise >> rng.integers(0, source.bits, 512, dtype=unsigned)]
    )
