"""Under -ffast-math, finite values with finite results are cast as they are without it."""

import ml_dtypes
import numpy as np
import pytest

from tests.support.casts import CONVERT
from tests.support.kernels import build_kernels, mnemonics

NARROW = {
    "fp16_t": np.float16,
    "bf16_t": ml_dtypes.bfloat16,
    "fp8_ocp_t": ml_dtypes.float8_e4m3fn,
    "bf8_fnuz_t": ml_dtypes.float8_e5m2fnuz,
    "fp6_t": ml_dtypes.float6_e2m3fn,
    "i8_t": np.int8,
}
ROUND_TRIPS = """
template <typename T, typename Wide> __device__ void there_and_back(const Wide* x, Wide* out) {
    using four = vector_t<Wide, 4>;
    const int t = thread_id_x();
    out[t] = cast<Wide>(cast<T>(x[t]));
    out[256 + t] = cast<Wide>(saturating_cast<T>(x[t]));
    if (t < 64) reinterpret_cast<four*>(out + 512)[t] = cast<Wide>(cast<T>(reinterpret_cast<const four*>(x)[t]));
}
KERNEL huge(const double* x, float* out) {
    out[0] = saturating_cast<float>(x[0]);
    out[1] = saturating_cast<float>(cast<fp8_t>(float(x[1])), 0x1p127f);
}
KERNEL single(const double* x, double* out) { there_and_back<float>(x, out); }
""" + "".join(
    f"KERNEL {wide}_{name}(const {wide}* x, {wide}* out) {{ there_and_back<{name}>(x, out); }}\n"
    for name in NARROW
    for wide in ("float", "double")
)


def check_round_trips(arch, cxx=None):
    module = build_kernels(CONVERT + ROUND_TRIPS, arch, flags=["-ffast-math"], cxx=cxx)

    def assert_gives(name, x, expected):
        out = np.zeros((3, 256), x.dtype)
        module.kernel(name).launch(1, 256, [x, out])
        np.testing.assert_array_equal(out, [expected.astype(x.dtype)] * 3, err_msg=name)

    out = np.zeros(2, np.float32)
    module.kernel("huge").launch(1, 1, [np.array([1e100, -4]), out])
    assert out.tolist() == [np.finfo(np.float32).max, np.finfo(np.float32).min]

    x = np.random.default_rng(0).uniform(-7, 7, 256)
    assert_gives("single", x, x.astype(np.float32))
    for name, narrow in NARROW.items():
        assert_gives(f"float_{name}", x.astype(np.float32), x.astype(np.float32).astype(narrow))
        if narrow is not np.int8:
            # Just past a tie. Rounded to fp32 first, it would be one, and go down to the even 1.
            step = float(ml_dtypes.finfo(narrow).eps)
            assert_gives(f"double_{name}", np.full(256, 1 + step / 2 + 2**-40), np.full(256, 1 + step))


@pytest.mark.parametrize("arch", ["gfx942", "gfx950", "gfx1250"])
def test_a_value_that_is_widened_again_stays_rounded(arch):
    check_round_trips(arch)


REMAINDERS = """
template <typename T, int N, typename Wide> __device__ void remainders(const Wide* x, Wide* out) {
    vector_t<Wide, N> some;
    for (int i = 0; i < N; ++i) some[i] = x[i];
    const auto rest = some - cast<Wide>(cast<T>(some));
    for (int i = 0; i < N; ++i) out[i] = rest[i];
}
template <typename T, typename Wide> __global__ void split(const Wide* x, Wide* out) {
    out[0] = x[0] - cast<Wide>(cast<T>(x[0]));
    out[1] = x[1] - cast<Wide>(saturating_cast<T>(x[1]));
    remainders<T, 1>(x + 2, out + 2), remainders<T, 3>(x + 3, out + 3), remainders<T, 4>(x + 6, out + 6);
}
template __global__ void split<fp16_t>(const float*, float*);
template __global__ void split<bf16_t>(const float*, float*);
template __global__ void split<float>(const double*, double*);
"""


@pytest.mark.parametrize("arch", ["gfx942", "gfx1250"])
def test_what_a_cast_rounds_away_can_be_kept(arch):
    """As when a value is split into a high and a low half."""
    kernels = build_kernels(CONVERT + REMAINDERS, arch, flags=["-ffast-math"]).kernels
    types = [(np.float16, np.float32), (ml_dtypes.bfloat16, np.float32), (np.float32, np.float64)]
    for kernel, (narrow, wide) in zip(kernels, types, strict=True):
        x, out = np.random.default_rng(0).uniform(-7, 7, 10).astype(wide), np.zeros(10, wide)
        kernel.launch(1, 1, [x, out])
        np.testing.assert_array_equal(out, x - x.astype(narrow).astype(wide), err_msg=kernel.cxx_name)


@pytest.mark.exhaustive
def test_it_does_under_every_compiler(arch, cxx):
    check_round_trips(arch, cxx)


@pytest.mark.parametrize("narrow", ["bf16_t", "fp16_t"])
def test_a_long_vector_stays_in_registers(narrow):
    """An attention kernel casts all its accumulators at once."""
    body = f"""KERNEL __launch_bounds__(64) k(const vector_t<float, 128>* x, vector_t<{narrow}, 128>* out) {{
        out[thread_id_x()] = cast<{narrow}>(x[thread_id_x()]);
    }}"""
    used = mnemonics(build_kernels(body, "gfx950", flags=["-ffast-math"]).kernel("k"))
    assert not [name for name in used if name.startswith(("scratch_", "s_cbranch"))]
