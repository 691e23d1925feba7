"""Each kind of ISA update as an overlay, with a kernel that runs on it.

No compiler has these made-up instructions, so each overlay gives a new meaning to bits or mnemonics that exist.
"""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from opusgen import dsl
from opusgen.harness import UnsupportedInstruction
from tests.support.cli import output, write
from tests.support.host import WITHOUT_ROCM, compile_text
from tests.support.kernels import assert_refused, build_kernels, conformance_failures
from tests.support.overlays import overlay_file


@pytest.fixture
def built(tmp_path):
    return lambda rows, body, arch: build_kernels(body, arch, specs=overlay_file(tmp_path, rows))


MODIFIERS = """matrix_controls:
  negate_a: {c_type: bool, means: negates A, assembly: {wmma: neg_lo.0}, obeyed_with: [negate_a]}
  keep_b: {c_type: bool, means: B comes again, assembly: {wmma: matrix_b_reuse}, hint: true}
  reuse_b: {assembly: {}}
matrix_calls: {wmma_wide: {arguments: negate_a a reserved b mod_c c reuse_a keep_b}}
matrix: {wmma_f32_16x16x32_f16: {modifiers+: [negate_a]}}"""
PRODUCT = """#include <opus/matrix.hpp>
template <typename M> __device__ void multiply(fp16x16_t* x, fp32x8_t* c, M modifier) {
    const int t = thread_id_x();
    c[t] = matrix::instruction<matrix::id::wmma_f32_16x16x32_f16>{}(x[t], x[t], c[t], modifier);
}
KERNEL hinted(fp16x16_t* x, fp32x8_t* c) { multiply(x, c, matrix::keep_b); }
KERNEL negated(fp16x16_t* x, fp32x8_t* c) { multiply(x, c, matrix::negate_a); }"""


def test_a_matrix_modifier(built):
    module, x, c = built(MODIFIERS, PRODUCT, "gfx1250"), np.full(512, 2, np.float16), np.ones(256, np.float32)
    assert "matrix_b_reuse" in module.kernel("hinted").assembly
    module.kernel("hinted").launch(1, 32, [x, c])
    assert_array_equal(c, 1 + 32 * 2 * 2)
    with pytest.raises(UnsupportedInstruction, match=r"the meaning of the control negate_a \(negates A\)"):
        module.kernel("negated").launch(1, 32, [x, c])


COUNTER = """wait_families:
  gfx1250:
    counters+: {xcnt: delete, mccnt: [multicast]}
    instructions+: {s_wait_xcnt: {xcnt: delete, mccnt: [5..0]}}"""


def test_a_wait_counter(tmp_path):
    specs = [overlay_file(tmp_path, COUNTER)]
    assert conformance_failures("waits", "gfx1250", ["mccnt/multicast"], specs) == {}


def test_a_counter_of_another_family_is_refused_by_name():
    source = "#include <opus/opus.hpp>\n__attribute__((device)) void f() { opus::s_wait_xcnt<0>(); }"
    done = compile_text(source, *WITHOUT_ROCM, "--offload-arch=gfx942", "--offload-device-only", "-fsyntax-only")
    assert "s_wait_xcnt: gfx942 has no such counter" in done.stderr


WIDER_MODE = """codes: {wide_modes: {values: {0: not_empty, 5: offset, 6: pages}}}
descriptors: {buffer_gfx11: {fields: {oob_select: {bits: 125..123, default: 5, codes: wide_modes}}}}"""
LOADS = """KERNEL k(const int* x, int* out, unsigned flipped) {
    const auto buffer = make_buffer_rsrc(x, 8, buffer_default_config() ^ flipped << 27);
    out[thread_id_x()] = __builtin_amdgcn_raw_buffer_load_b32(buffer, 4 * thread_id_x(), 0, 0);
}"""


def test_a_buffer_descriptor_with_a_wider_bounds_field(built):
    kernel = built(WIDER_MODE, LOADS, "gfx1100").kernel("k")

    def loaded(mode):
        out = np.zeros(3, np.int32)
        kernel.launch(1, 3, [np.int32([1, 2, 3]), out, np.uint32(5 ^ mode)])
        return out.tolist()

    assert (loaded(5), loaded(0)) == ([1, 2, 0], [1, 2, 3])
    with pytest.raises(UnsupportedInstruction, match="the range check 'pages' of buffer_gfx11"):
        loaded(6)
    with pytest.raises(UnsupportedInstruction, match="a meaning for oob_select = 7"):
        loaded(7)


def test_stride_scales_and_the_fields_of_hw_id(built):
    rows = "codes: {stride_scale: {values+: {1: 3}}}\ndescriptors: {hw_id1: {fields+: {simd: {bits: 25..24}}}}"
    body = """__device__ int by_index(__amdgpu_buffer_rsrc_t, int, int, int, int)
        __asm("llvm.amdgcn.struct.ptr.buffer.load.i32");
    KERNEL k(int* x, int* out) {
        const int wave = thread_id_x() / 32;
        const auto buffer = __builtin_amdgcn_make_buffer_rsrc(x, 4, 64, buffer_default_config() | 1 << 18);
        out[wave] = by_index(buffer, wave, 0, 0, 0);
        out[2 + wave] = __builtin_amdgcn_s_getreg(23 | 24 << 6 | 1 << 11);
    }"""
    out = np.zeros(4, np.int32)
    built(rows, body, "gfx1201").kernel("k").launch(1, 64, [np.arange(16, dtype=np.int32), out])
    assert out.tolist() == [0, 3, 0, 1]


@dsl.kernel
def scaled(a: dsl.Matrix[dsl.fp8], of_a: dsl.Matrix[dsl.e5m3], of_b: dsl.Matrix[dsl.fp8], c: dsl.Matrix[dsl.fp32]):
    product = dsl.Product(dsl.fp8, 16, 16, 128, scale_block=16)
    total = product.zeros()
    scales = dsl.load(of_a, product.scale_a), dsl.load(of_b.T, product.scale_b)
    product.mma(total, dsl.load(a, product.a), dsl.load(a.T, product.b), *scales)
    dsl.store(c, total)


def test_e4m3_and_e5m3_block_scales_in_a_tile_product(tmp_path):
    """The built-in tables allow them only for fp4."""
    rng, e4m3 = np.random.default_rng(0), ml_dtypes.float8_e4m3fn
    a, (of_a, of_b) = rng.integers(-3, 4, (16, 128)), 1 + rng.integers(0, 8, (2, 16, 8)) / 8
    e5m3 = (of_a.astype(np.float16).view(np.uint16) >> 7).astype(np.uint8)
    arguments = [a.astype(e4m3), e5m3, of_b.astype(e4m3), c := np.zeros((16, 16), np.float32)]
    specs = overlay_file(tmp_path, "matrix_types: {scale8: {only_for: {}}}")
    scaled.launch(1, arguments, arch="gfx1250", specs=specs)
    assert_array_equal(c, (a * of_a.repeat(16, axis=1)) @ (a * of_b.repeat(16, axis=1)).T)


CONVERTS = """dtypes: {e3m4: {kind: float, bits: 8, exponent: 3, specials: ieee%s}}
conversions:
  cvt_pk_bf8_f32: {result: e3m4}
  cvt_pk_f32_bf8: {source: e3m4}"""
CASTS = """#include <opus/convert.hpp>
KERNEL k(fp32x4_t* x, unsigned* codes) {
    const auto narrow = cast<e3m4_t>(x[thread_id_x()]);
    unsigned word = __builtin_bit_cast(unsigned, narrow);
    asm("" : "+v"(word));
    codes[thread_id_x()] = word;
    x[thread_id_x()] = __builtin_bit_cast(fp32x4_t, cast<float>(__builtin_bit_cast(decltype(narrow), word)));
}"""


@pytest.mark.parametrize("numpy", ["", pytest.param(", numpy: float8_e3m4", marks=pytest.mark.exhaustive)])
def test_a_convert_instruction_for_a_new_dtype(built, numpy):
    kernel = built(CONVERTS % numpy, CASTS, "gfx950").kernel("k")
    assert "v_cvt_pk_bf8_f32" in kernel.assembly and "v_cvt_pk_f32_bf8" in kernel.assembly
    x, codes = np.linspace(-2.6, 2.6, 256, dtype=np.float32) ** 3, np.zeros(64, np.uint32)
    expected = x.astype(ml_dtypes.float8_e3m4)
    kernel.launch(1, 64, [x, codes])
    assert_array_equal(codes.view(np.uint8), expected.view(np.uint8))
    assert_array_equal(x, expected.astype(np.float32))


def test_a_convert_without_a_row_is_refused_by_name(built):
    body = "KERNEL k(float* x) { *x = __builtin_amdgcn_cvt_f32_bf8(x[1], 0); }"
    with pytest.raises(UnsupportedInstruction, match="v_cvt_f32_bf8"):
        built("conversions: {cvt_f32_bf8: delete}", body, "gfx942").kernel("k").launch(1, 1, [np.zeros(2, np.float32)])


def test_one_field_of_a_descriptor_and_a_new_cache_hint(tmp_path):
    rows = """descriptors: {tdm_group3: {fields: {tile_dim4: {bits: 127..112}}}}
codes: {load_temporal_hint: {values+: {7: streaming}}}"""
    specs = [overlay_file(tmp_path, rows)]
    assert conformance_failures("descriptors", "gfx1250", ["tdm_rank5"], specs) == {}
    claim = "using namespace tdm_traits; static_assert(make_cache_policy(load_temporal_hint::streaming) != 0x17, %s);"
    assert_refused(claim % '"as the row says"', "gfx1250", "as the row says", specs=specs)


NEW_ARCH = """archs: {gfx960: {extends: gfx950}, gfx942: {remove: mfma_fp8}}
dtypes: {e3m4: {kind: float, bits: 8, exponent: 3, specials: ieee, numpy: float8_e3m4}}"""
Element = dsl.TypeParameter("element", dsl.fp32)


@dsl.kernel
def widen(x: dsl.Matrix[Element], out: dsl.Matrix[dsl.fp32]):
    dsl.store(out, dsl.load(x, (8, 32)).to(dsl.fp32))


def test_the_kernel_language_takes_overlays(tmp_path):
    specs = overlay_file(tmp_path, NEW_ARCH)
    assert dsl.has_product("gfx942", dsl.fp8) and not dsl.has_product("gfx942", dsl.fp8, specs=specs)
    assert dsl.target("gfx960", specs=specs).parent == "gfx950"
    assert "e3m4_t" in widen.using(element="e3m4").emit("gfx960", specs=specs)
    x, out = (np.arange(256).reshape(8, 32) / 32).astype(ml_dtypes.float8_e3m4), np.zeros((8, 32), np.float32)
    widen.launch(1, [x, out], arch="gfx960", specs=specs)
    assert_array_equal(out, x.astype(np.float32))


def test_the_top_level_of_an_emitted_file_sees_the_overlays(tmp_path):
    text = """from opusgen import dsl
T = dsl.fp8 if dsl.has_product("gfx942", dsl.fp8) else dsl.bf16
@dsl.kernel
def k(x: dsl.Matrix[T]):
    pass
"""
    specs = overlay_file(tmp_path, NEW_ARCH)
    assert "bf16_t" in output("emit --no-check --arch gfx942", write(tmp_path / "k.py", text), "--specs", specs)
