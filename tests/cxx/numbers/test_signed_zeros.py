"""A product that is cast to fp16 keeps the sign of its zero, though clang fuses the two into a sum."""

import numpy as np
import pytest

from tests.support.kernels import build_kernels, mnemonics

PRODUCTS = """
KERNEL products(const float* a, const float* b, _Float16* out) {
    const int t = thread_id_x();
    out[t] = cast<fp16_t>(a[t] * b[t]);
    out[64 + t] = cast<_Float16>(a[64 + t] * b[64 + t]);
    if (t >= 32) return;
    const auto pair = [&](const float* x) { return reinterpret_cast<const fp32x2_t*>(x + 128)[t]; };
    reinterpret_cast<fp16x2_t*>(out + 128)[t] = cast<fp16_t>(pair(a) * pair(b));
    const fp32x2_t gathered{a[192 + t] * b[192 + t], a[224 + t] * b[224 + t]};
    const auto halves = cast<fp16_t>(gathered);
    out[192 + t] = halves[0], out[224 + t] = halves[1];
    out[256 + t] = cast<fp16_t>(fp32x1_t{a[256 + t]} * b[256 + t])[0];
}
KERNEL plain(const fp32x2_t* in, fp16x2_t* pairs, fp16_t* out) {
    const int t = thread_id_x();
    pairs[t] = cast<fp16_t>(in[t]), out[t] = cast<fp16_t>(in[64 + t][0]);
}"""


def check_products(arch, cxx=None):
    module, out = build_kernels(PRODUCTS, arch, cxx=cxx), np.zeros(288, np.float16)
    a, b = np.random.default_rng(0).choice(np.float32([0, -0.0, -1.5, 3]), (2, 288))
    module.kernel("products").launch(1, 64, [a, b, out])
    np.testing.assert_array_equal(out.view(np.uint16), (a * b).astype(np.float16).view(np.uint16))
    assert not [name for name in mnemonics(module.kernel("plain")) if name.startswith(("v_add_f32", "v_max_", "v_pk_"))]


@pytest.mark.parametrize("arch", ["gfx942", "gfx1201"])
def test_a_product_keeps_the_sign_of_zero_and_other_casts_pay_nothing(arch):
    check_products(arch)


@pytest.mark.exhaustive
def test_under_every_compiler(arch, cxx):
    check_products(arch, cxx)
