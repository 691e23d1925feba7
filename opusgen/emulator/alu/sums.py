"""Sums of products, rounded as the rules of specs/roundings.yaml say.

All values are fp64, which holds each product and each aligned sum exactly. A place in a number is kept as a power of
two, not as an exponent, so that aligning is a division, a rounding and a product. Factors have k as their first axis.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from opusgen.emulator.alu.formats import BF16, F16, F32, F64, Controls, Float
from opusgen.emulator.alu.fused import exact_sum, fma_narrow, fma_wide
from opusgen.emulator.registers import Array
from opusgen.spec.measured_records import Method, RoundingRow

_EXPONENT_FIELD = np.uint64(F64.infinity)
_SMALLEST_NORMAL = 2.0**F32.min_exponent
_OVERFLOW = 2.0**128
_BELOW_ALL = 2.0**-450  # the place of a factor that is zero: its products are below every other
# Where terms are cut, in units of the largest product's place or of the accumulator's.
_PRODUCT_GRID = 2.0**-24
_ACCUMULATOR_GRID = 2.0**-26


def _binade(values: Array) -> Array:
    """The power of two at or below each magnitude; 0 for 0."""
    return (values.view(np.uint64) & _EXPONENT_FIELD).view(np.float64)


def _floored(values: Array, grid: Array) -> Array:
    units = values / grid
    return np.asarray(np.floor(units, out=units) * grid)


class Factors(NamedTuple):
    """Values, and the place of each one's leading bit as its format stores it, which a denormal does not fill."""

    values: Array
    places: Array

    @classmethod
    def of(cls, values: Array, min_exponent: int) -> "Factors":
        """From numbers of a format with this smallest exponent."""
        wide = np.ascontiguousarray(values, np.float64)
        places = _binade(wide)
        np.maximum(places, 2.0**min_exponent, out=places)
        places[wide == 0] = _BELOW_ALL
        return cls(wide, places)

    def part(self, start: int, count: int) -> "Factors":
        """A run along k."""
        return Factors(self.values[start : start + count], self.places[start : start + count])


@dataclass(frozen=True)
class Summation:
    """A rule, for an accumulator of one type. `saturate` is MODE.FP16_OVFL."""

    rule: RoundingRow
    result: Float = F32
    saturate: bool = False

    def __call__(self, a: Factors, b: Factors, c: Array) -> Array:
        """`c` plus the sum of `a * b` along k, as fp64 values of the result's type."""
        total, step, method = np.asarray(c, np.float64), self.rule.step, _METHODS[self.rule.method]
        for start in range(0, len(a.values), step):
            total = method(self, a.part(start, step), b.part(start, step), total)
        return total

    def narrowed(self, total: Array) -> Array:
        """To nearest even, but a bf16 is the upper half of an fp32. What rounds to zero is +0."""
        if self.result is F16:
            return F16.decode(F16.encode(total, Controls(saturate=self.saturate))).astype(np.float64) + 0
        single = total.astype(np.float32) + 0
        if self.result is BF16:
            single = (single.view(np.uint32) & 0xFFFF0000).view(np.float32)
        return np.asarray(single, np.float64)


def _single(values: Array) -> Array:
    return values.astype(np.float32).astype(np.float64)


def _or_special(total: Array, products: Array, c: Array) -> Array:
    """Aligning to an infinity gives NaN. The plain sum has the right infinity."""
    finite = np.isfinite(total)
    return total if finite.all() else np.where(finite, total, products.sum(axis=0) + c)


def _fma(how: Summation, a: Factors, b: Factors, c: Array) -> Array:
    if how.result is F64:
        return fma_wide(a.values[0], b.values[0], c)
    return _single(fma_narrow(a.values[0], b.values[0], c))


def _exact(how: Summation, a: Factors, b: Factors, c: Array) -> Array:
    products = a.values * b.values
    return _single(_or_special(exact_sum([*products, c]), products, c) + 0)


def _pairwise(how: Summation, a: Factors, b: Factors, c: Array) -> Array:
    terms = F32.flushed(a.values.astype(np.float32) * b.values.astype(np.float32))
    while len(terms) > 1:
        terms = F32.flushed(terms[0::2] + terms[1::2])
    return F32.flushed(c.astype(np.float32) + terms[0]).astype(np.float64)


def _aligned_sum(products: Array, places: Array, cut: Callable[..., Array]) -> tuple[Array, Array]:
    """The sum of products that are each cut below the largest, and the place of that one."""
    place = places.max(axis=0)
    grid = place * _PRODUCT_GRID
    units = products * (1 / grid)
    return cut(units, out=units).sum(axis=0) * grid, place


def _cut(how: Summation, a: Factors, b: Factors, c: Array) -> Array:
    products, places, groups = a.values * b.values, a.places * b.places, min(how.rule.groups, len(a.values))
    if not a.places.max() * b.places.max() < _OVERFLOW / 4:
        products = np.where(np.abs(products) >= _OVERFLOW, products * np.inf, products)
    parts = [_aligned_sum(products[first::groups], places[first::groups], np.trunc) for first in range(groups)]
    dot, place = parts[0]
    if groups > 1:
        place = np.max([place for _, place in parts], axis=0)
        dot = np.sum([_floored(part, place * _PRODUCT_GRID) for part, _ in parts], axis=0)
    c_place = np.maximum(_binade(c), _SMALLEST_NORMAL)
    top = np.maximum(place, c_place)
    kept = c * (c_place >= top * 2.0**-25) if how.rule.groups > 1 else c
    total = _floored(dot, top * 2.0**-32) + _floored(kept, top * _PRODUCT_GRID)
    total = _floored(total, np.maximum(_binade(total), _SMALLEST_NORMAL) * 2.0**-31)
    return _single(_or_special(total + 0, products, c))


def _accumulator_floor(how: Summation) -> float:
    return float(2.0**how.result.min_exponent)


def _complement(how: Summation, a: Factors, b: Factors, c: Array) -> Array:
    a, b, c = _without_denormals(a), _without_denormals(b), F32.flushed(c)
    products = a.values * b.values
    c_place = np.maximum(_binade(c), _accumulator_floor(how)) if how.result is F16 else _binade(c)
    grid = np.maximum((a.places * b.places).max(axis=0) * _PRODUCT_GRID, c_place * _ACCUMULATOR_GRID)
    signed_grid = np.copysign(grid, c)
    # Counted along the sign of C, a product of the other sign is a one's complement, -0 included.
    units = products * (1 / signed_grid)
    total = np.trunc(units, out=units).sum(axis=0)
    total -= np.signbit(units).sum(axis=0, dtype=np.uint8)
    total += np.trunc(c / signed_grid)
    total *= signed_grid
    total = _or_special(total, products, c)
    return how.narrowed(total * (np.abs(total) >= _SMALLEST_NORMAL * (1 - 2.0**-25)))  # it rounds, and then flushes


def _without_denormals(factors: Factors) -> Factors:
    """Those of fp32, that is: an fp16 has none."""
    if not (factors.places == _SMALLEST_NORMAL).any():
        return factors
    lost = np.abs(factors.values) < _SMALLEST_NORMAL
    return Factors(factors.values * ~lost, np.where(lost, _BELOW_ALL, factors.places))


def _floor(how: Summation, a: Factors, b: Factors, c: Array) -> Array:
    products, places, size = a.values * b.values, a.places * b.places, how.rule.step // how.rule.groups
    parts = [_aligned_sum(products[k : k + size], places[k : k + size], np.floor) for k in range(0, len(places), size)]
    lowest = _accumulator_floor(how)
    grid = np.maximum(_binade(c), lowest) * _ACCUMULATOR_GRID
    for _, place in parts:
        grid = np.maximum(grid, place * _PRODUCT_GRID)
    # A negative C that lies wholly below the grid is dropped, not rounded down, unless the grid is very fine.
    total = _floored(c * ((np.abs(c) >= grid) | (grid <= lowest)), grid)
    for part, _ in parts:
        total += _floored(part, grid)
    return how.narrowed(_or_special(total, products, c))


def _clamp(how: Summation, a: Factors, b: Factors, c: Array) -> Array:
    return np.asarray(np.clip(c + (a.values * b.values).sum(axis=0), -(2.0**31), 2.0**31 - 1))


_METHODS: dict[Method, Callable[[Summation, Factors, Factors, Array], Array]] = {
    "fma": _fma,
    "exact": _exact,
    "pairwise": _pairwise,
    "cut": _cut,
    "complement": _complement,
    "floor": _floor,
    "clamp": _clamp,
}
