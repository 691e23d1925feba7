"""What cannot work is one compile error that says what would."""

import pytest

from opusgen.harness import KernelFault
from tests.support.kernels import assert_refused, build_kernels

HALF = "fp16_t, fp16_t, float"
TILE = f"decltype(make_tiled_mma<{HALF}>(seq<2, 1, 2>{{}}, seq<1, 1, 1>{{}}, seq<16, 16, 32>{{}}))"


def kernel(op, call="M{}(*a, *b, *c)"):
    header = "#include <opus/matrix.hpp>\n" * ("matrix::" in op + call)
    return f"{header}using M = {op};\nKERNEL k(M::vtype_a* a, M::vtype_b* b, M::vtype_c* c) {{ *c = {call}; }}"


def matrix_kernel(op, rest=""):
    return f"""#include <opus/matrix.hpp>
    using namespace matrix; using M = {op};
    KERNEL k(M::a::vtype* a, M::b::vtype* b, M::c::vtype* c) {{ *c = M{{}}(*a, *b, *c{rest}); }}"""


@pytest.mark.parametrize(
    ("arch", "source", "pattern"),
    [
        ("gfx906", kernel("mfma_f32_16x16x16_f16"), "gfx906 has no mfma.*no matrix cores, unlike gfx908"),
        ("gfx908", kernel("mfma_f32_16x16x32_fp8_fp8"), "gfx908 has no mfma.*fp16 to fp32 32x32x8, 16x16x16"),
        ("gfx942", kernel(f"mfma<{HALF}, 16, 16, 24>"), "gfx942 has no mfma.*any multiple of K"),
        ("gfx942", kernel(f"mfma<{HALF}, 4, 4, 4>"), "gfx942 has no mfma"),
        ("gfx942", kernel("mfma<fp8_ocp_t, fp8_ocp_t, float, 16, 16, 32>"), "gfx942 has no mfma"),
        ("gfx942", kernel("wmma_f32_16x16x16_f16"), "gfx942 has no wmma.*mfma"),
        ("gfx1201", kernel("mfma_f32_16x16x16_f16"), "gfx1201 has no mfma.*wmma"),
        ("gfx1250", kernel("wmma_f32_16x16x16_f16"), "gfx1250 has no wmma.*16x16x32"),
        ("gfx1201", kernel("wmma_f32_16x16x16_f16_w64"), "wmma is for another wave size.*gfx1201"),
        ("gfx942", kernel("mfma_f32_16x16x128_fp8_fp8", "M{}(*a, *b, *c, 1, 1)"), "gfx942.*scales.*gfx950"),
        ("gfx950", kernel("mfma_f32_16x16x128_fp8_fp8", "M{}(*a, *b, *c, 1L, 1L)"), "gfx950.*scales of this size"),
        ("gfx950", kernel("mfma<fp8_t, fp8_t, float, 16, 16, 256>", "M{}(*a, *b, *c, 1, 1)"), "scales.*16x16x128"),
        ("gfx1250", kernel("wmma_f32_16x16x128_fp8_fp8", "M{}(*a, *b, *c, 1, 1L)"), "two scales"),
        ("gfx1250", kernel("wmma_f32_16x16x128_fp8_fp8", "M{}(*a, *b, *c, 1)"), "two scales"),
        ("gfx950", kernel("mfma_f32_16x16x128_fp8_fp8", "M{}(*a, *b, *c, 0_I, 0_I, 1_I)"), "gfx950 lacks a modifier"),
        ("gfx950", kernel("mfma_f32_16x16x128_fp8_fp8", "M{}(*a, *b, *c, 1, 1, 4_I)"), "out of range"),
        ("gfx1250", kernel("wmma_f32_16x16x128_fp8_fp8", "M{}(*a, *b, *c, 1, 1, 2_I)"), "out of range"),
        ("gfx1250", kernel("wmma<fp4_t, fp4_t, float, 32, 16, 128>", "M{}(*a, *b, *c, 1, 1, 1_I)"), "out of range"),
        ("gfx1201", kernel(TILE, "M{}(*a, *b, *c, 1_I)"), "gfx1201 lacks a modifier"),
        ("gfx1250", kernel(TILE, "M{}(*a, *b, *c, matrix::negate_c)"), "negate_c.*step_k"),
        ("gfx942", kernel("mfma_f32_16x16x16_f16", "M{}(fp16x8_t{}, *b, *c)"), "wrong size"),
        ("gfx942", kernel("mfma_f32_16x16x16_f16", "M{}(bf16x4_t{}, *b, *c)"), "another number type"),
        ("gfx942", kernel("mfma_f32_16x16x16_f16", "M{}(array<bf16_t, 4>{}, bf16x4_t{}, *c)"), "another number type"),
        ("gfx942", kernel("mfma<float, float, float, 16, 16, 4>", "M{}(1, 2, *c)"), "another number type"),
        ("gfx942", kernel("mfma<float, float, float, 16, 16, 4>", "M{}(1.0, 2.0, *c)"), "wrong size"),
        ("gfx942", kernel(TILE, "M{}(array<bf16x8_t, 4>{}, *b, *c)"), "another number type"),
        ("gfx950", kernel("mfma_f32_16x16x128_fp8_fp8", "M{}(*a, *b, *c, 1.0f, 1.0f)"), "integers that hold"),
        ("gfx950", matrix_kernel("warp_gemm<fp8_t, fp8_t, float, 16, 16, 128, scale_32>", ", 1.0f, 0"), "number type"),
        (
            "gfx950",
            matrix_kernel("instruction<id::mfma_scale_f32_16x16x128_f8f6f4, fp4_t, fp4_t>", ", 1.0f, 0"),
            "are codes",
        ),
        ("gfx942", kernel(TILE, "M{}(*b, *b, *c)"), "wrong size for this tiled mma"),
        ("gfx942", kernel(TILE, "M{}.step_k(2_I, *a, *b, *c)"), "below expd_k"),
        ("gfx950", matrix_kernel("instruction<id::mfma_f32_16x16x8_xf32>"), "gfx950 lacks.*opusgen list --arch gfx950"),
        ("gfx1201", matrix_kernel("instruction<id::wmma_f32_16x16x16_f16_w64_gfx12>"), "gfx1201 lacks.*wave size"),
        ("gfx942", matrix_kernel("instruction<id::smfmac_f32_16x16x32_f16>"), "takes its indices"),
        ("gfx942", matrix_kernel("instruction<id::smfmac_f32_16x16x32_f16>", ", 0, index_set<4>"), "out of range"),
        ("gfx942", matrix_kernel("instruction<id::mfma_f32_16x16x16f16>", ", blgp<1>"), "gfx942 lacks a modifier"),
        ("gfx942", matrix_kernel("instruction<id::mfma_f32_16x16x4f16>", ", cbsz<3>"), "out of range"),
        ("gfx1100", matrix_kernel("warp_gemm<fp8_t, fp8_t, float, 16, 16>"), "warp_gemm: gfx1100 has no"),
        (
            "gfx1250",
            matrix_kernel("warp_gemm<fp8_t, fp8_t, float, 16, 16, 128, scale_32>", ", 0, 0, scale_type_a<e5m3_t>"),
            "e5m3 scales are only for fp4",
        ),
        (
            "gfx1250",
            kernel("wmma_scale_f32_16x16x128_fp4_fp4", "M{}(*a, *b, *c, 1, 1, matrix::scale_type_a<fp8_t>)"),
            "two fp4 operands need scales of one type",
        ),
        ("gfx1250", matrix_kernel("instruction<id::wmma_i32_16x16x64_iu8>"), "name the types of A and B"),
        ("gfx942", matrix_kernel("instruction<id::mfma_f32_16x16x16f16, float, float>"), "name the types of A and B"),
    ],
    ids=lambda value: value if value.startswith("gfx") and " " not in value else "",
)
def test_refused(arch, source, pattern):
    assert len(assert_refused(source, arch, pattern).splitlines()) == 1


def test_rows_of_c_out_of_order_need_the_lanes_coordinates():
    source = f"KERNEL k(int* p) {{ *p = make_wmma<{HALF}>(seq<16, 16, 16>{{}}).layout_c()(1, 0, 0, 0); }}"
    assert_refused(source, "gfx1201", "gfx1201.*coordinates", wave_size=64)


def test_a_multi_arch_build_can_trap_instead():
    module = build_kernels(kernel("wmma_f32_16x16x16_f16"), "gfx942", flags=["-DOPUS_TRAP_UNSUPPORTED=1"])
    with pytest.raises(KernelFault, match="trap"):
        module.kernel("k").launch(1, 64, [None, None, None])


def test_the_tables_say_which_scales_go_together(tmp_path):
    source = kernel("wmma_f32_16x16x128_fp8_fp8", "M{}(*a, *b, *c, 1, 1, matrix::scale_type_a<e5m3_t>)")
    overlay = tmp_path / "scales.yaml"
    overlay.write_text("format: 1\nmatrix_types:\n  scale8: {only_for: {e5m3: [fp8]}}\n")
    (instruction,) = (
        i for i in build_kernels(source, "gfx1250", specs=[overlay]).kernel("k").instructions if "wmma" in i.mnemonic
    )
    assert "E5M3" in instruction.text
