"""Types that C++ sees as integers (fp8, bf8, and bf16 under clang 19) are computed on by value, or refused."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.support.kernels import CLANGS, assert_refused
from tests.support.targets import Target

TARGETS = [Target("gfx942", 64), pytest.param(Target("gfx1201", 32), marks=pytest.mark.exhaustive)]
ARITHMETIC = """
constexpr int W = get_warp_size();
KERNEL arithmetic(const bf16_t* in, bf16_t* out) {
    const bf16_t x = in[lane_id()];
    const bf16_t results[] = {
        wave::reduce_sum<2>(x), wave::reduce_sum<4>(x), wave::reduce<2>(x, multiplies{}), wave::inclusive_scan<2>(x),
        wave::exclusive_scan<2>(x, 3), wave::exclusive_scan<2>(x, 0.5f, multiplies{}),
        wave::reduce_sum<2>(bf16x2_t{0, x})[1], wave::exclusive_scan<2>(bf16x2_t{0, x}, 3)[1],
    };
    for (int i = 0; i < 8; ++i) out[i * W + lane_id()] = results[i];
}
KERNEL total(bf16_t* p) { p[thread_id_x()] = workgroup::reduce_sum(p[thread_id_x()]); }
"""
SOURCE = """
constexpr int W = get_warp_size();
template <typename T, typename First = float> __device__ void by_value(const float* in, float* out) {
    const T x = cast<T>(in[lane_id()]);
    const float results[] = {
        cast<float>(wave::reduce_max<4>(x)), cast<float>(wave::reduce_min<4>(x)),
        cast<float>(wave::exclusive_scan<2>(x, cast<First>(-2.0f), wave::maximum{})), wave::exclusive_scan<1>(0.0f, x),
        cast<float>(fast::clamp(x, cast<T>(-1.0f), cast<T>(1.5f))), fast::exp(x), fast::log(max(x, cast<T>(0.5f))),
    };
    for (int i = 0; i < 7; ++i) out[i * W + lane_id()] = results[i];
}
KERNEL of_bf16(const float* in, float* out) { by_value<bf16_t, bf16_t>(in, out); }
KERNEL of_fp8(const float* in, float* out) { by_value<fp8_t>(in, out); }
KERNEL of_bf8(const float* in, float* out) { by_value<bf8_t>(in, out); }
"""


@pytest.mark.parametrize("target", TARGETS, ids=str)
def test_bf16_sums_and_products_round_as_bf16_does_or_are_refused(target, cxx):
    if cxx == CLANGS[19]:
        source = f"#include <opus/wave.hpp>\n{ARITHMETIC}"
        assert_refused(source, target.arch, "cast them to fp32_t", "the value's own type", cxx=cxx)
        return
    module, bf16 = target.build(ARITHMETIC, cxx=cxx), ml_dtypes.bfloat16
    x = np.random.default_rng(0).normal(size=target.lanes).astype(bf16)
    out = np.zeros((8, target.lanes), bf16)
    module.kernel("arithmetic").launch(1, target.lanes, [x, out])

    def in_turn(even, odd):
        return np.stack(np.broadcast_arrays(even, odd), 1).ravel()

    even, odd, three, half = x[::2], x[1::2], bf16(3), bf16(0.5)
    pairs, from_three = even + odd, in_turn(three, three + even)
    expected = [pairs.repeat(2), (pairs[::2] + pairs[1::2]).repeat(4), (even * odd).repeat(2), in_turn(even, pairs)]
    expected += [from_three, in_turn(half, half * even), pairs.repeat(2), from_three]
    assert_array_equal(out.astype(float), np.array(expected).astype(float))

    small = np.random.default_rng(1).integers(-1, 3, 100).astype(bf16)
    expected = small.astype(float).sum()
    module.kernel("total").launch(1, 100, [small])
    assert_array_equal(small.astype(float), expected)


@pytest.mark.parametrize("target", TARGETS, ids=str)
def test_comparisons_first_values_and_functions_take_values(target, cxx):
    x = np.random.default_rng(2).choice(np.float32([-4, -3, -1.5, -0.5, 0.25, 1, 1.25, 3]), target.lanes)
    fours, running = x.reshape(-1, 4), np.where(np.arange(target.lanes) % 2, np.maximum(np.roll(x, 1), -2), -2)
    expected = [fours.max(1).repeat(4), fours.min(1).repeat(4), running, x, x.clip(-1, 1.5)]
    expected += [np.exp(x), np.log(np.maximum(x, 0.5))]
    for name in ("bf16", "fp8", "bf8"):
        out = np.zeros((7, target.lanes), np.float32)
        target.build(SOURCE, cxx=cxx).kernel(f"of_{name}").launch(1, target.lanes, [x, out])
        assert_allclose(out, expected, rtol=1e-6, err_msg=name)


def test_small_floats_are_not_added(cxx):
    calls = {
        "fp8_t": "wave::reduce_sum(*p)",
        "bf8x4_t": "wave::reduce(*p, multiplies{})",
        "fp8_ocp_t": "wave::inclusive_scan(*p)",
        "fp4_t": "workgroup::reduce_sum(*p)",
    }
    kernels = "".join(f"KERNEL of_{t}({t}* p) {{ *p = {call}; }}\n" for t, call in calls.items())
    messages = assert_refused(f"#include <opus/wave.hpp>\n{kernels}", "gfx942", cxx=cxx).splitlines()
    assert len(messages) == len(calls)
    assert all("cast them to fp32_t" in message for message in messages)
