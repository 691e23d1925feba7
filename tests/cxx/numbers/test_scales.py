"""MX scales, against the OCP Microscaling specification's rule and the formats of ml_dtypes."""

import functools

import ml_dtypes
import numpy as np
import pytest

from tests.support.casts import CONVERT
from tests.support.kernels import assert_refused, build_kernels

ELEMENTS = {
    "fp8_ocp_t": ml_dtypes.float8_e4m3fn,
    "bf8_ocp_t": ml_dtypes.float8_e5m2,
    "fp8_fnuz_t": ml_dtypes.float8_e4m3fnuz,
    "fp6_t": ml_dtypes.float6_e2m3fn,
    "bf6_t": ml_dtypes.float6_e3m2fn,
    "fp4_t": ml_dtypes.float4_e2m1fn,
}
SOURCE = """
#define AT (block_id_x() * 64 + thread_id_x())
template <typename T> __device__ void directed(const T* x, e8m0_t* out) {
    out += 3 * AT;
    out[0] = cast<e8m0_t>(x[AT], round_down{}), out[1] = cast<e8m0_t>(vector_t<T, 2>(x[AT]), round_up{})[1];
    out[2] = saturating_cast<e8m0_t>(x[AT], round_up{});
}
KERNEL float32(const float* x, e8m0_t* out) { directed(x, out); }
KERNEL float64(const double* x, e8m0_t* out) { directed(x, out); }
template <typename Element> __device__ void blocks(const float* x, e8m0_t* scales, float* back) {
    const auto block = reinterpret_cast<const fp32x32_t*>(x)[AT];
    const e8m0_t up = block_scale<Element>(block), down = block_scale<Element>(block, round_down{});
    scales[3 * AT] = down, scales[3 * AT + 1] = up, scales[3 * AT + 2] = block_scale<Element>(block[0]);
    reinterpret_cast<fp32x32_t*>(back)[2 * AT] = cast<float>(saturating_cast<Element>(block, down), down);
    reinterpret_cast<fp32x32_t*>(back)[2 * AT + 1] = cast<float>(cast<Element>(block, up), up);
}
static_assert(block_scale<fp8_ocp_t>(448.f).value == 127 && block_scale<fp8_ocp_t>(600).value == 128);
static_assert(cast<e8m0_t>(3, round_down{}).value == 128);
""" + "".join(
    f"KERNEL of_{name}(const float* x, e8m0_t* scales, float* back) {{ blocks<{name}>(x, scales, back); }}\n"
    for name in ELEMENTS
)


@functools.cache
def module():
    return build_kernels(CONVERT + SOURCE, "gfx950")


def powers(exponents, valid):
    """Scales as values: the nearest that e8m0 has at the low end, and NaN past the high one."""
    return np.where(valid & (exponents <= 127), 2.0 ** np.clip(exponents, -127, 127), np.nan)


def floor_log2(x):
    return np.where(x == 0, -1000, np.frexp(x)[1] - 1)


def ceil_log2(x):
    return floor_log2(x) + (np.frexp(x)[0] > 0.5)


@pytest.mark.parametrize("name", ["float32", "float64"])
def test_directed_rounding_at_and_beside_every_power_of_two(name):
    exact = (2.0 ** np.arange(-140, 128)).astype(name)
    near = [exact, np.nextafter(exact, 0), np.nextafter(exact, np.inf), exact * 1.5]
    x = np.resize(np.concatenate([np.array([0, -0.0, -2, np.inf, np.nan], name), *near]), 18 * 64)
    out = np.zeros((len(x), 3), ml_dtypes.float8_e8m0fnu)
    module().kernel(name).launch(18, 64, [x, out])
    valid = np.isfinite(x) & (x >= 0)
    highest = np.where(x == np.inf, 127, np.minimum(ceil_log2(x), 127))
    expected = [powers(floor_log2(x), valid), powers(ceil_log2(x), valid), powers(highest, ~np.isnan(x))]
    expected[2][x < 0] = 2.0**-127
    np.testing.assert_array_equal(out.astype(float).T, expected)


@pytest.mark.parametrize("name", ELEMENTS)
def test_a_blocks_scale_by_either_rule(name):
    rng, top = np.random.default_rng(0), float(ml_dtypes.finfo(ELEMENTS[name]).max)
    x = (rng.uniform(-1, 1, (128, 32)) * 2 ** rng.uniform(-140, 125, (128, 1))).astype(np.float32)
    x[:5] = 0
    x[1:5, 7] = -top, np.nextafter(np.float32(top), np.float32(np.inf)), np.inf, np.nan
    scales, back = np.zeros((128, 3), ml_dtypes.float8_e8m0fnu), np.zeros((128, 2, 32), np.float32)
    module().kernel(f"of_{name}").launch(2, 64, [x, scales, back])

    largest, first = np.abs(x).max(1).astype(float), np.abs(x[:, 0]).astype(float)
    finite = np.isfinite(largest)
    ocp, up = powers(floor_log2(largest) - floor_log2(top), finite), powers(ceil_log2(largest / top), finite)
    np.testing.assert_array_equal(scales.astype(float).T, [ocp, up, powers(ceil_log2(first / top), True)])
    for found, scale in zip(back[finite].swapaxes(0, 1), (ocp[finite, None], up[finite, None]), strict=True):
        elements = np.clip(x[finite] / scale, -top, top).astype(np.float32).astype(ELEMENTS[name])
        np.testing.assert_array_equal(found, (elements.astype(float) * scale).astype(np.float32))


def test_a_constant_scale_is_a_positive_power_of_two(cxx):
    calls = [
        "cast<fp8_t>(x, 3.f)",
        "cast<fp4_t>(x, -2.f)",
        "cast<fp8_t>(x, 0)",
        "cast<float>(cast<fp8_t>(x), 0.1)",
        "saturating_cast<fp8_t>(x, stochastic{seed}, 448.f)",
        "fp32_to_fp4_packed_x4(x, 6.f)",
    ]
    body = f"{CONVERT}KERNEL k(fp32x4_t x, unsigned seed) {{ {'; '.join(calls)}; cast<fp8_t>(x, 0.25); }}"
    assert assert_refused(body, "gfx942", cxx=cxx).count("positive power of two") == len(calls)


@pytest.mark.parametrize("call", ["cast<fp8_t>(x, round_up{})", "cast<e8m0_t>(x, round_up{}, round_down{})"])
def test_a_direction_is_for_scales_alone(call):
    assert_refused(f"{CONVERT}KERNEL k(float x) {{ {call}; }}", "gfx950", "are for an e8m0_t result")
