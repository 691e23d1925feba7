"""tiles::product against NumPy. Inputs are small integers, so that sums are exact in any order."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from opusgen import dsl
from opusgen.harness import CompileError
from tests.cxx.tile.support import archs, build, matrix, wave_size
from tests.support.kernels import mnemonics

THROUGH_LDS = """
KERNEL __launch_bounds__(256) {name}(G<const {t}> a, G<const {t}> b, G<{c}> c) {{
    using P = tiles::product<{t}, {t}, {c}, 64, 128, {k}, 2, 2, {options}, {side}>;
    __shared__ tiles::shared<{t}, {k}, 128, tiles::conflict_free<32>> b_lds;
    tiles::land(tiles::fetch<4>(b_lds, b));
    sync_threads();
    tiles::tile<{c}, P::c> sum{{}};
    P::mma(sum, tiles::load<P::a>(a), tiles::load<P::b>(b_lds));
    tiles::store(c, sum);
}}
"""

# name: input, accumulator, k, options, side, and the feature that it needs
FORMS = {
    "plain": ("fp16", "fp32", 32, "0", 16, None),
    "row_major": ("bf16", "fp32", 64, "tiles::row_major_b | tiles::single_rate", 16, "mfma"),
    "integers": ("i8", "i32", 64, "tiles::row_major_b", 16, None),
    "wide": ("fp16", "fp32", 32, "tiles::chained", 32, "mfma"),
    "singles": ("fp32", "fp32", 8, "0", 16, "mfma"),
    "doubles": ("fp64", "fp64", 8, "0", 16, "mfma_f64"),
}


def integers(seed, shape):
    return np.random.default_rng(seed).integers(-4, 5, shape)


@archs("gfx950", "gfx1100")
def test_types_and_options(arch):
    forms = {name: form for name, form in FORMS.items() if not form[-1] or dsl.target(arch).has(form[-1])}
    source = "".join(
        THROUGH_LDS.format(name=name, t=f"{t}_t", c=f"{c}_t", k=k, options=options, side=side)
        for name, (t, c, k, options, side, _) in forms.items()
    )
    module = build(source, arch)
    for name, (t, c, k, *_) in forms.items():
        a, b = integers(0, (61, k)), integers(1, (k, 128))
        product = np.zeros((61, 128), dsl.NumberType(c).numpy(arch))
        inputs = [matrix(x.astype(dsl.NumberType(t).numpy(arch))) for x in (a, b)]
        module.kernel(name).launch(1, 4 * wave_size(arch), [*inputs, matrix(product)])
        assert_array_equal(product, a @ b, name)
    if dsl.target(arch).has("ds_read_tr"):
        assert "ds_read_b64_tr_b16" in mnemonics(module.kernel("plain"))
        assert "ds_read_b64_tr_b8" in mnemonics(module.kernel("integers"))


CHAIN = """
KERNEL __launch_bounds__(128) chain(G<const fp16_t> a, G<const fp16_t> b, G<const fp16_t> c, G<float> d) {
    using First = tiles::product<fp16_t, fp16_t, float, 64, 64, 32, 2, 1>;
    using Second = tiles::product<fp16_t, fp16_t, float, 64, 32, 64, 2, 1, tiles::chained>;
    constexpr auto expected = OPUS_HAS_WMMA_RDNA3 ? tiles::distance::wave : tiles::distance::thread;
    static_assert(tiles::retile_distance<First::c, Second::a> == expected);
    tiles::tile<float, First::c> first{};
    First::mma(first, tiles::load<First::a>(a), tiles::load<First::b>(b));
    tiles::tile<float, Second::c> second{};
    Second::mma(second, tiles::retile<Second::a>(tiles::convert<fp16_t>(first)), tiles::load<Second::b>(c));
    tiles::store(d, second);
}
"""


@archs("gfx942", "gfx1100", "gfx1201")
def test_an_accumulator_feeds_the_next_product_without_lds(arch):
    kernel = build(CHAIN, arch).kernel("chain")
    a, b, c, d = integers(0, (64, 32)), integers(1, (32, 64)), integers(2, (64, 32)), np.zeros((64, 32), np.float32)
    kernel.launch(1, 2 * wave_size(arch), [*(matrix(x.astype(np.float16)) for x in (a, b, c)), matrix(d)])
    assert_array_equal(d, a @ b @ c)
    assert kernel.lds_bytes == 0
    assert not any(name.startswith("ds_") for name in mnemonics(kernel))


SCALED = """
KERNEL __launch_bounds__(128) scaled(G<const {a}_t> a, G<const {b}_t> b, G<const e8m0_t> of_a,
                                     G<const e8m0_t> of_b, G<float> c) {{
    using P = tiles::product<{a}_t, {b}_t, float, 32, 64, 256, 1, 2, tiles::scale_{block}>;
    __shared__ tiles::shared<{b}_t, 64, 256> b_lds;
    tiles::land(tiles::fetch<2>(b_lds, b));
    sync_threads();
    tiles::tile<float, P::c> sum{{}};
    P::mma(sum, tiles::load<P::a>(a), tiles::load<P::b>(b_lds.transposed()), tiles::load<P::scale_a>(of_a),
           tiles::load<P::scale_b>(of_b.transposed()));
    tiles::store(c, sum);
}}
"""


def small_floats(values, dtype):
    if dtype == "fp8":
        return matrix(values.astype(ml_dtypes.float8_e4m3fn))
    codes = values.astype(ml_dtypes.float4_e2m1fn).view(np.uint8)
    return (codes[:, ::2] | codes[:, 1::2] << 4, *matrix(codes)[1:])


@pytest.mark.parametrize(
    "arch, a_type, b_type, block",
    [
        ("gfx950", "fp8", "fp4", 32),
        ("gfx950", "fp4", "fp4", 32),
        ("gfx1250", "fp4", "fp8", 32),
        ("gfx1250", "fp8", "fp8", 16),
    ],
)
def test_scaled_products(arch, a_type, b_type, block):
    a, b, c = integers(0, (30, 256)), integers(1, (50, 256)), np.zeros((30, 50), np.float32)
    of_a, of_b = (2.0 ** (integers(len(x), (len(x), 256 // block)) // 2) for x in (a, b))
    scales = [matrix(x.astype(ml_dtypes.float8_e8m0fnu)) for x in (of_a, of_b)]
    kernel = build(SCALED.format(a=a_type, b=b_type, block=block), arch).kernel("scaled")
    kernel.launch(1, 2 * wave_size(arch), [small_floats(a, a_type), small_floats(b, b_type), *scales, matrix(c)])
    assert_array_equal(c, (a * of_a.repeat(block, axis=1)) @ (b * of_b.repeat(block, axis=1)).T)


@pytest.mark.parametrize("block", [16, 32])
def test_products_with_e4m3_scales(block):
    """With blocks of 16, this is NVFP4."""
    a, b, c = integers(0, (30, 256)), integers(1, (50, 256)), np.zeros((30, 50), np.float32)
    of_a, of_b = (1.5 + integers(len(x), (len(x), 256 // block)) / 4 for x in (a, b))
    scales = [matrix(x.astype(ml_dtypes.float8_e4m3fn)) for x in (of_a, of_b)]
    kernel = build(SCALED.format(a="fp4", b="fp4", block=block).replace("e8m0_t", "fp8_t"), "gfx1250").kernel("scaled")
    kernel.launch(1, 64, [small_floats(a, "fp4"), small_floats(b, "fp4"), *scales, matrix(c)])
    assert_array_equal(c, (a * of_a.repeat(block, axis=1)) @ (b * of_b.repeat(block, axis=1)).T)


@pytest.mark.parametrize(
    "arch, dtype, pattern", [("gfx950", "fp4", "gfx950 lacks a modifier"), ("gfx1250", "fp8", "only for fp4")]
)
def test_scales_that_the_tables_do_not_allow(arch, dtype, pattern):
    with pytest.raises(CompileError, match=pattern):
        build(SCALED.format(a=dtype, b=dtype, block=32).replace("e8m0_t", "fp8_t"), arch)


@archs("gfx950")
def test_four_bit_tiles_convert_both_ways(arch):
    body = """KERNEL run(G<const float> from, G<fp4_t> packed, G<float> back) {
        using L = tiles::spread<16, 64>;
        tiles::store(packed, tiles::load<L>(from));
        sync_threads();
        tiles::store(back, tiles::load<L>(packed) * 2);
    }"""
    values = integers(0, (13, 44)).astype(np.float32)
    expected, *sizes = small_floats(values, "fp4")
    packed, back = np.zeros_like(expected), np.zeros_like(values)
    build(body, arch).kernel("run").launch(1, wave_size(arch), [matrix(values), (packed, *sizes), matrix(back)])
    assert_array_equal(packed, expected)
    assert_array_equal(back, 2 * values)
