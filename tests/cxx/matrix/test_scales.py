"""Scales and modifiers of mfma and wmma. The places of the scales are written here from the ISA guides."""

import re

import numpy as np
import pytest

from opusgen.conformance.matrix_data import draw
from opusgen.harness import KernelFault
from tests.cxx.matrix.gemm import MODEL, Gemm, build_gemms, in_memory
from tests.support.kernels import build_kernels, mnemonics

PAIRS = [("fp8", "fp8"), ("fp8", "fp4"), ("fp4", "bf8"), ("bf6", "fp6"), ("fp4", "fp4")]
MATRIX = "#include <opus/matrix.hpp>\n"


def scaled(a, b, powers_a, powers_b):
    block = a.shape[1] // powers_a.shape[1]
    return (a * np.repeat(2.0**powers_a, block, 1)) @ (b * np.repeat(2.0**powers_b, block, 1)).T


def words(powers):
    return np.ascontiguousarray((powers + 127).astype(np.uint8))


@pytest.mark.parametrize(("m", "k"), [(16, 128), (32, 64)])
def test_mfma_scales_vary_along_k(m, k):
    """Lane `row + m * block` holds a scale in each of its four bytes."""
    call = "return mma(a, b, c, sa[lane], sb[lane], 1_I, 3_I);"
    gemms = [
        Gemm((*pair, "fp32"), (m, m, k), swapped=swapped, call=call) for pair in PAIRS for swapped in (False, True)
    ]
    powers = np.random.default_rng(k).integers(-2, 3, (2, k // 32, m, 4))
    for gemm, kernel in zip(gemms, build_gemms(gemms, "gfx950"), strict=True):
        a, b, c, d = gemm.run(kernel, "gfx950", [words(p) for p in powers])
        np.testing.assert_array_equal(d, scaled(a, b, powers[0, ..., 1].T, powers[1, ..., 3].T) + c, str(gemm))


@pytest.mark.parametrize(("word", "blocks"), [("int", 4), ("long", 8), ("unsigned long long", 8)])
def test_wmma_scales_vary_along_k(word, blocks):
    """Lane `row + 16 * selector` holds a byte for each block."""
    call = "return mma(a, b, c, sa[lane], sb[lane], 0_I, 1_I);"
    gemms = [
        Gemm((*pair, "fp32"), (16, 16, 128), swapped=swapped, call=call, family="wmma", scale_word=word)
        for pair in (PAIRS[1:2] if "unsigned" in word else PAIRS)
        for swapped in (False, True)
    ]
    powers = np.random.default_rng(blocks).integers(-2, 3, (2, 2, 16, blocks))
    for gemm, kernel in zip(gemms, build_gemms(gemms, "gfx1250"), strict=True):
        a, b, c, d = gemm.run(kernel, "gfx1250", [words(p) for p in powers])
        np.testing.assert_array_equal(d, scaled(a, b, powers[0, 0], powers[1, 1]) + c, str(gemm))


def test_only_the_shorter_operand_has_a_second_set_of_scales():
    """The scales of 32 rows fill a wave, while those of 16 lie in either half. Swapped, the shorter operand is A."""
    source = """template <typename M, typename... Sets> __device__ void product(i32x16_t* in, void* out, Sets... sets) {
        using V = typename M::vtype_c;
        *(V*)out = M{}(*(typename M::vtype_a*)in, *(typename M::vtype_b*)(in + 1), V{}, in[2][0], in[2][1], sets...);
    }
    KERNEL plain(i32x16_t* in, void* out) { product<wmma<fp4_t, fp4_t, float, 32, 16, 128>>(in, out, 0_I, 1_I); }
    KERNEL swapped(i32x16_t* in, void* out) {
        product<decltype(make_wmma<fp4_t, fp4_t, float>(seq<16, 32, 128>{}, wmma_adaptor_swap_ab{}))>(in, out, 1_I);
    }"""
    module = build_kernels(source, "gfx1250")
    for name in ("plain", "swapped"):
        assert re.findall(r"matrix_._scale:\w+", module.kernel(name).assembly) == ["matrix_b_scale:MATRIX_SCALE_ROW1"]


@pytest.mark.parametrize("scales", ["sa[0], sb[0]", "0x807f7e7d, 0x7f807f81"])
def test_a_scale_word_that_all_lanes_share_keeps_its_four_bytes(scales):
    gemm = Gemm(("fp8", "fp8", "fp32"), (16, 16, 128), call=f"return mma(a, b, c, {scales});", family="wmma")
    powers = np.array([[[-2, -1, 0, 1]], [[2, 0, 1, 0]]])
    a, b, c, d = gemm.run(*build_gemms([gemm], "gfx1250"), "gfx1250", [words(p) for p in powers])
    np.testing.assert_array_equal(d, scaled(a, b, *powers) + c)


def test_one_byte_for_all_blocks_is_a_u8_or_a_fault():
    calls = ["mma(a, b, c, u8_t(129), u8_t(sb[0]))", "mma(a, b, c, 127, 127)", "mma(a, b, c, sa[0], sb[0])"]
    gemms = [Gemm(("fp8", "fp8", "fp32"), (16, 16, 128), call=f"return {call};", family="wmma") for call in calls]
    as_bytes, *as_words = build_gemms(gemms, "gfx1250")
    scales = [np.array([126], np.int32)] * 2
    a, b, c, d = gemms[0].run(as_bytes, "gfx1250", scales)
    np.testing.assert_array_equal(d, 2 * a @ b.T + c)
    for kernel in as_words:
        with pytest.raises(KernelFault, match="0x7f7f7f7f"):
            gemms[0].run(kernel, "gfx1250", scales)


@pytest.mark.parametrize("byte", [64, 65])
def test_a_constant_scale_of_one_byte_is_for_the_first_block_alone(byte):
    """Up to 64 it would be an inline constant, which the hardware repeats for every block."""
    gemm = Gemm(
        ("fp8", "fp8", "fp32"), (16, 16, 128), call=f"return c + mma(a, b, {byte}, {254 - byte});", family="wmma"
    )
    (kernel,) = build_gemms([gemm], "gfx1250")
    a, b, c, d = gemm.run(kernel, "gfx1250", waive=["contract"])
    np.testing.assert_array_equal(d, a[:, :32] @ b[:, :32].T + c)


@pytest.mark.parametrize(("arch", "family"), [("gfx950", "mfma"), ("gfx1250", "wmma")])
def test_two_constant_zeros_mean_no_scales(arch, family):
    gemm = Gemm(("fp8", "fp8", "fp32"), (16, 16, 128), (2, 1, 1), call="return c + mma(a, b, 0, 0);", family=family)
    a, b, c, d = gemm.run(*build_gemms([gemm], arch), arch)
    np.testing.assert_array_equal(d, a @ b.T + c)


def test_fp4_for_an_mfma_may_come_padded_to_a_byte_for_each_value():
    call = """using B = typename decltype(mma)::mfma_type::vtype_b; static_assert(sizeof(B) == 32);
              B padded = 0xff; __builtin_memcpy(&padded, &b, 16); return mma(a, padded, c, 127, 127);"""
    gemm = Gemm(("fp8", "fp4", "fp32"), (16, 16, 128), call=call)
    a, b, c, d = gemm.run(*build_gemms([gemm], "gfx950"), "gfx950")
    np.testing.assert_array_equal(d, a @ b.T + c)


@pytest.mark.parametrize(("arch", "issues"), [("gfx950", 1), ("gfx1250", 2)])
def test_the_first_issues_of_an_fp4_layout_are_a_lanes_bytes(arch, issues):
    """aiter's MoE kernels find their weights this way."""
    source = f"""KERNEL k(const fp8_t* a, const u8_t* b, float* c) {{
        auto mma = make_tiled_mma<fp8_t, fp4_t, float>(seq<1, 1, 1>{{}}, seq<1, 1, 1>{{}}, seq<16, 16, 128>{{}});
        const int lane = thread_id_x();
        const auto place = make_tuple(0_I, lane % 16, 0_I, lane / 16);
        const auto u_b = partition_layout_b<16>(mma, make_tuple(64_I, 1_I), place);
        array<u8x16_t, {issues}> bytes;
        static_for<{issues}>([&](auto i) {{ bytes[i] = make_gmem(b).load<16>(u_b(0, 0, i.value, 0)); }});
        const auto d = mma(make_gmem(a).load<16>(partition_layout_a_packed(mma, place)), bytes);
        make_gmem(c).store<1>(d, partition_layout_c_packed(mma, make_tuple(0_I, lane / 16, 0_I, lane % 16)));
    }}"""
    types = [MODEL.dtypes[name].on(MODEL.arch(arch)) for name in ("fp8", "fp4")]
    a, b = (draw(np.random.default_rng(dtype.bits), dtype, (16, 128), False) for dtype in types)
    d = np.zeros((16, 16), np.float32)
    kernel = build_kernels(source, arch).kernel("k")
    kernel.launch(1, kernel.wave_size, [*map(in_memory, (a, b), types), d])
    np.testing.assert_array_equal(d, a @ b.T)


def test_a_tile_hands_its_modifiers_to_each_instruction():
    gemm = Gemm(("fp32", "fp32", "fp32"), (16, 16, 4), (2, 2, 1), call="return mma(a, b, c, 0_I, 0_I, 2_I);")
    (kernel,) = build_gemms([gemm], "gfx942")
    a, b, c, d = gemm.run(kernel, "gfx942")
    # blgp 2 broadcasts the upper 32 lanes of B, which hold k = 2 and 3.
    np.testing.assert_array_equal(d, a @ b[:, [2, 3, 2, 3]].T + c)


def test_negate_and_abs_of_c():
    calls = ["matrix::negate_c", "matrix::abs_c", "matrix::abs_c, matrix::negate_c, matrix::reuse_b"]
    gemms = [
        Gemm(
            ("bf16", "bf16", "fp32"),
            (16, 16, 32),
            (1, 2, 1),
            swapped=True,
            call=f"return mma(a, b, c, {m});",
            family="wmma",
        )
        for m in calls
    ]
    kernels = build_gemms(gemms, "gfx1250", MATRIX)
    for gemm, kernel, change in zip(gemms, kernels, (np.negative, np.abs, lambda c: -abs(c)), strict=True):
        a, b, c, d = gemm.run(kernel, "gfx1250")
        np.testing.assert_array_equal(d, a @ b.T + change(c))


def test_clamp_saturates_an_integer_sum():
    source = """KERNEL k(int* out) {
        using M = wmma<u8_t, i8_t, int, 16, 16, 16>;
        const M::vtype_c c = __INT_MAX__ - 5;
        out[0] = M{}(M::vtype_a(200), M::vtype_b(1), c, matrix::clamp)[0];
        out[1] = M{}(M::vtype_a(200), M::vtype_b(1), c)[0];
    }"""
    out = np.zeros(2, np.int32)
    build_kernels(MATRIX + source, "gfx1201").kernel("k").launch(1, 32, [out])
    assert out.tolist() == [2**31 - 1, 2**31 - 6 + 3200 - 2**32]


def test_fp32_loses_mantissa_bits_only_when_asked():
    source = """template <typename T> __device__ void f(fp32x2_t* a, fp32x4_t* c) {
        *c = mfma<T, T, float, 16, 16, 8>{}(a[0], a[1]);
    }
    KERNEL exact(fp32x2_t* a, fp32x4_t* c) { f<float>(a, c); }
    KERNEL reduced(fp32x2_t* a, fp32x4_t* c) { f<matrix::xf32_t>(a, c); }"""
    module = build_kernels(MATRIX + source, "gfx942")
    assert [m for m in mnemonics(module.kernel("exact")) if "mfma" in m] == ["v_mfma_f32_16x16x4_f32"] * 2
    assert [m for m in mnemonics(module.kernel("reduced")) if "mfma" in m] == ["v_mfma_f32_16x16x8_xf32"]


def test_scales_and_numbers_in_braces():
    scaled = Gemm(("fp8", "fp8", "fp32"), (16, 16, 128), swapped=True, call="return mma(a, b, c, {128}, {127});")
    a, b, c, d = scaled.run(*build_gemms([scaled], "gfx950"), "gfx950")
    np.testing.assert_array_equal(d, 2 * a @ b.T + c)
    source = "KERNEL k(float* x, fp32x4_t* c) { *c = mfma_f32_16x16x4_f32{}(x[0], x[1], *c, {}, {}, 2_I); }"
    assert "blgp:2" in build_kernels(source, "gfx950").kernel("k").assembly


@pytest.mark.parametrize(("arch", "expected"), [("gfx1250", ["matrix_a_reuse", "matrix_b_reuse"]), ("gfx1201", [])])
def test_reuse_hints_as_template_arguments(arch, expected):
    source = """template <typename Adaptor> __device__ void f(fp16x16_t* x, fp32x8_t* c) {
        auto mma = make_wmma<fp16_t, fp16_t, float>(seq<16, 16, 32>{}, Adaptor{});
        *c = mma.template operator()<true, false>(x[0], x[1], *c);
    }
    KERNEL plain(fp16x16_t* x, fp32x8_t* c) { f<wmma_adaptor>(x, c); }
    KERNEL swapped(fp16x16_t* x, fp32x8_t* c) { f<wmma_adaptor_swap_ab>(x, c); }"""
    module = build_kernels(source, arch)
    assert (
        re.findall(r"matrix_._reuse", module.kernel("plain").assembly + module.kernel("swapped").assembly) == expected
    )
