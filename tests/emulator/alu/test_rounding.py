"""Fused multiply-adds and the division sequence round correctly, also at the ends of the range."""

from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

from tests.emulator.alu.machine import apply

WIDE = {"names": ("v[2:3]", "v[4:5]", "v[6:7]"), "result": "v[0:1]"}
# What clang emits for n / d, with the registers of each type filled in.
DIVIDE = """v_div_scale_{T} {d2}, s[0:1], {d}, {d}, {n}; v_div_scale_{T} {n2}, vcc, {n}, {d}, {n};
    v_rcp_{T} {r}, {d2}; v_fma_{T} {e}, -{d2}, {r}, 1.0; v_fma_{T} {r}, {e}, {r}, {r}; v_mul_{T} {q}, {n2}, {r};
    v_fma_{T} {e}, -{d2}, {q}, {n2}; v_fma_{T} {q}, {e}, {r}, {q}; v_fma_{T} {e}, -{d2}, {q}, {n2};
    v_div_fmas_{T} {q}, {e}, {r}, {q}; v_div_fixup_{T} {q}, {q}, {d}, {n}"""


def any_floats(rng, dtype, count):
    """Half with any exponent and half near 1, with few enough mantissa bits at times to make ties."""
    info, unsigned = ml_dtypes.finfo(dtype), np.dtype(f"u{np.dtype(dtype).itemsize}")
    bits = rng.integers(0, 1 << info.bits, count, unsigned)
    bits = np.where(rng.random(count) < 0.5, bits, rng.normal(size=count).astype(dtype).view(unsigned))
    cut = (rng.integers(0, info.nmant, count) * (rng.random(count) < 0.5)).astype(unsigned)
    return (bits >> cut << cut).view(dtype)


def nearest(exact, dtype):
    info = ml_dtypes.finfo(dtype)
    exponent = abs(exact.numerator).bit_length() - exact.denominator.bit_length()
    exponent -= abs(exact) < Fraction(2) ** exponent
    place = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    rounded = round(exact / place) * place
    return float(rounded) if abs(rounded) <= Fraction(float(info.max)) else np.inf * (1 if exact > 0 else -1)


@pytest.mark.parametrize(
    ("dtype", "arch", "text", "registers"),
    [
        (np.float16, "gfx942", "v_fma_f16 v0, v1, v2, v3", {}),
        (ml_dtypes.bfloat16, "gfx1250", "v_pk_fma_bf16 v0, v1, v2, v3", {}),
        (np.float32, "gfx942", "v_fma_f32 v0, v1, v2, v3", {}),
        (np.float64, "gfx942", "v_fma_f64 v[0:1], v[2:3], v[4:5], v[6:7]", WIDE),
    ],
)
@np.errstate(all="ignore")
def test_fma_rounds_once(dtype, arch, text, registers):
    rng = np.random.default_rng(1)
    a, b, c = (any_floats(rng, dtype, 6000) for _ in range(3))
    c[::3] = -(a * b)[::3]
    a[1::6] = a[1::6] * dtype(ml_dtypes.finfo(dtype).tiny)
    c[1::6] = c[1::6] * dtype(ml_dtypes.finfo(dtype).tiny)
    finite = np.isfinite(a) & np.isfinite(b) & np.isfinite(c)
    a, b, c = a[finite], b[finite], c[finite]
    exact = [Fraction(float(x)) * Fraction(float(y)) + Fraction(float(z)) for x, y, z in zip(a, b, c, strict=True)]
    actual = apply(arch, text, a, b, c, **registers).view(dtype)[:, 0]
    np.testing.assert_array_equal(actual.astype(np.float64), [nearest(value, dtype) for value in exact])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@np.errstate(all="ignore")
def test_division_sequence(dtype):
    rng, info = np.random.default_rng(2), np.finfo(dtype)
    edges = dtype([0, 1, 3, np.inf, np.nan, info.max, info.max / 3, info.tiny, info.smallest_subnormal * 5])
    edges = np.append(edges, -edges)
    n, d = (np.append(any_floats(rng, dtype, 20000), grid) for grid in np.meshgrid(edges, edges))
    names = {
        name: f"v[{2 * at}:{2 * at + 1}]" if dtype is np.float64 else f"v{at}"
        for at, name in enumerate(("q", "n", "d", "n2", "d2", "r", "e"))
    }
    text = DIVIDE.format(T=f"f{info.bits}", **names)
    actual = apply("gfx942", text, n, d, names=(names["n"], names["d"]), result=names["q"]).view(dtype)[:, 0]
    np.testing.assert_array_equal(actual, n / d)
    np.testing.assert_array_equal(np.signbit(actual)[actual == 0], np.signbit(n / d)[actual == 0])
