"""Single instructions against values worked out from the ISA guides."""

import pytest

from opusgen.emulator.faults import Refusal
from tests.emulator.alu.machine import DEFAULT_MODE, FP16_OVERFLOW, Machine, as_bits

OLD = 0xAAAABBBB  # in v0 and s0 at the start
INF, NAN, SIGNALLING = 0x7F800000, 0x7FC00000, 0x7F800001
FLUSH, NO_IEEE, ROUND_UP, ROUND_DOWN, ROUND_TO_ZERO = 0x300, 0x100, 0x3F5, 0x3FA, 0x3FF

# The arch, the instruction, v1 to v3 (also in s1 to s3), and the value of the destination.
INTEGER = [
    ("gfx942", "v_add_u32_e64 v0, v1, v2 clamp", [0xFFFFFFF0, 0x20], 0xFFFFFFFF),
    ("gfx942", "v_sub_i32 v0, v1, v2 clamp", [0x80000001, 5], 0x80000000),
    ("gfx942", "v_sub_co_u32_e64 v0, vcc, v1, v2 clamp", [3, 5], 0),
    ("gfx942", "v_mad_i32_i24 v0, v1, v2, v3", [0x12FFFFFF, 3, 10], 7),
    ("gfx942", "v_mad_i32_i24 v0, v1, v2, v3 clamp", [0x7FFFFF, 0x800000, 0], 0x80000000),
    ("gfx942", "v_mul_hi_u32_u24_e32 v0, v1, v2", [0xFFFFFFFF, 0x800000], 0x7FFF),
    ("gfx942", "v_mad_i32_i16 v0, v1, v2, v3 op_sel:[1,0,0,0]", [0xFFFE0000, 300, 1000], 400),
    ("gfx942", "v_bfe_i32 v0, v1, 4, 4", [0x90], -7),
    ("gfx942", "v_bfe_i32 v0, v1, 4, 32", [0x90], 0),
    ("gfx942", "v_bfe_i32 v0, v1, 28, 8", [0x80000000], -8),
    ("gfx942", "v_bfm_b32 v0, 3, 4", [], 0x70),
    ("gfx942", "v_alignbit_b32 v0, v1, v2, 32", [0x11223344, 0x55667788], 0x55667788),
    ("gfx942", "v_alignbyte_b32 v0, v1, v2, 3", [0x11223344, 0x55667788], 0x22334455),
    ("gfx942", "v_perm_b32 v0, v1, v2, v3", [0x11223344, 0x55667788, 0x070C0D00], 0x1100FF88),
    ("gfx942", "v_perm_b32 v0, v1, v2, v3", [0x80000000, 0x00008000, 0x0B0A0908], 0xFF0000FF),
    ("gfx942", "v_ffbh_i32_e32 v0, v1", [0xFFFF0000], 16),
    ("gfx942", "v_ffbh_i32_e32 v0, v1", [0xFFFFFFFF], -1),
    ("gfx942", "v_lerp_u8 v0, v1, v2, v3", [0x01FF0103, 0x02FF0204, 0x01000001], 0x02FF0104),
    ("gfx942", "v_sad_u8 v0, v1, v2, v3", [0x01020304, 0x04030201, 100], 108),
    ("gfx942", "v_sad_hi_u8 v0, v1, v2, v3", [0x01020304, 0x04030201, 100], 0x80064),
    ("gfx942", "v_msad_u8 v0, v1, v2, v3", [0x01020304, 0x00030001, 100], 104),
    ("gfx942", "v_sad_u32 v0, v1, v2, v3 clamp", [0, 0xFFFFFFFF, 2], 0xFFFFFFFF),
    ("gfx942", "v_cvt_pk_i16_i32 v0, v1, v2", [-70000, 70000], 0x7FFF8000),
    ("gfx950", "v_ashr_pk_i8_i32 v0, v1, v2, 2", [-1000, 20], 0xAAAA0580),
    ("gfx950", "v_bitop3_b32 v0, v1, v2, v3 bitop3:0xca", [0xF0, 0xCC, 0xAA], 0xCA),
    ("gfx950", "v_prng_b32_e32 v0, v1", [0x80000001], 199),
    ("gfx1250", "v_sat_pk4_i4_i8_e32 v0.h, v1", [0x7F80FF03], 0x78F3BBBB),
    ("gfx1250", "v_add_max_i32 v0, v1, v2, v3", [0x7FFFFFFF, 1, 0], 0x7FFFFFFF),
    ("gfx1250", "v_add_min_i32 v0, v1, v2, v3 clamp", [-5, 1, 9], 0),
    ("gfx942", "v_dot4_i32_i8 v0, v1, v2, v3", [0xFF020304, 0x05FF0102, 100], 104),
    ("gfx942", "v_dot2_u32_u16 v0, v1, v2, v3 clamp", [0xFFFFFFFF, 0xFFFFFFFF, 0], 0xFFFFFFFF),
    ("gfx942", "v_dot8c_i32_i4_e32 v0, v1, v2", [0xF2, 0x33], OLD + 3),
    ("gfx1100", "v_dot4_i32_iu8 v0, v1, v2, v3 neg_lo:[1,0,0]", [0xFF, 0xFF, 0], -255),
]
HALVES = [
    ("gfx942", "v_add_u16_e32 v0, v1, v2", [0x1FFFF, 3], 2),
    ("gfx942", "v_mad_u16 v0, v1, v2, v3", [2, 3, 4], 0xAAAA000A),
    ("gfx942", "v_mad_legacy_u16 v0, v1, v2, v3", [2, 3, 4], 10),
    ("gfx942", "v_fma_f16 v0, v1, v2, v3 op_sel:[1,0,1,1]", [0x40000000, 0x4200, 0x3C000000], 0x4700BBBB),
    ("gfx1030", "v_add_f16_e32 v0, v1, v2", [0x3C00, 0x3C00], 0xAAAA4000),
    ("gfx1100", "v_sub_f16_e32 v0.h, v1.h, v2.l", [0x42000000, 0x3C00], 0x4000BBBB),
    ("gfx1100", "v_mov_b32_e32 v0, v3; v_fmac_f16_e32 v0.h, v1.l, v2.l", [0x4000, 0x4200, 0x3C000007], 0x47000007),
    ("gfx1100", "v_swap_b16 v0.l, v1.h", [0x12340000], 0xAAAA1234),
    ("gfx942", "v_pk_add_f16 v0, v1, 1.0", [0x40004000], 0x40004200),
    ("gfx942", "v_pk_add_f16 v0, v1, 1.0 op_sel_hi:[1,0] neg_hi:[0,1]", [0x40004000], 0x3C004200),
    ("gfx942", "v_pk_sub_i16 v0, v1, v2 op_sel:[1,0] op_sel_hi:[0,1] clamp", [0x80000005, 0x00010001], 0x00048000),
    ("gfx942", "v_pk_add_u16 v0, v1, -1", [0x00050005], 0x00040004),
    ("gfx1250", "v_pk_add_bf16 v0, v1, 1.0 op_sel:[0,1]", [0x40004000], 0x40404040),
    ("gfx942", "v_fma_mix_f32 v0, -|v1|, v2, v3 op_sel:[1,0,0] op_sel_hi:[1,0,1]", [0xC0000000, 3.0, 0x3C00], -5.0),
    ("gfx942", "v_fma_mixhi_f16 v0, v1, v2, v3", [2.0, 3.0, 1.0], 0x4700BBBB),
    ("gfx942", "v_dot2_f32_f16 v0, v1, v2, v3 neg_hi:[1,0,0]", [0x40003C00, 0x42004400, 0.5], -1.5),
    ("gfx942", "v_dot2_f32_f16 v0, v1, v2, 0", [0x0200, 0x3C00], 0.0),
    ("gfx1100", "v_dot2_f32_f16 v0, v1, v2, 0", [0x0200, 0x3C00], 2.0**-15),
    ("gfx1100", "v_dot2_f16_f16 v0.h, v1, v2, v3.h op_sel:[0,0,1,1]", [0x40003C00, 0x3C003C00, 0x3C000000], 0x4400BBBB),
    ("gfx1201", "v_dot4_f32_fp8_bf8 v0, v1, v2, v3", [0x4038, 0x423C, 0.5], 7.5),
]
SDWA = [
    ("gfx942", f"v_add_u32_sdwa v0, {first}, v2 dst_sel:{field} dst_unused:UNUSED_{unused} {selects}", values, result)
    for first, field, unused, selects, values, result in (
        ("v1", "DWORD", "PAD", "src0_sel:BYTE_1 src1_sel:WORD_1", [0x1122F344, 0x00020000], 0xF5),
        ("sext(v1)", "DWORD", "PAD", "src0_sel:BYTE_1 src1_sel:WORD_1", [0x1122F344, 0x00020000], -11),
        ("v1", "BYTE_1", "PAD", "src0_sel:DWORD src1_sel:DWORD", [0x180, 1], 0x00008100),
        ("v1", "BYTE_1", "SEXT", "src0_sel:DWORD src1_sel:DWORD", [0x180, 1], 0xFFFF8100),
        ("v1", "BYTE_2", "PRESERVE", "src0_sel:DWORD src1_sel:DWORD", [0x180, 1], 0xAA81BBBB),
        ("v1", "WORD_1", "PRESERVE", "src0_sel:DWORD src1_sel:DWORD", [0x10180, 1], 0x0181BBBB),
    )
] + [("gfx942", "v_cvt_f32_f16_sdwa v0, -v1 dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:WORD_1", [0x40003C00], -2.0)]
FLOAT = [
    ("gfx942", "v_add_f32_e64 v0, -|v1|, |v2|", [-3.0, -1.0], -2.0),
    ("gfx942", "v_add_f32_e64 v0, v1, v2 clamp", [0.75, 0.75], 1.0),
    ("gfx942", "v_add_f32_e64 v0, v1, v2 clamp", [NAN, 0.75], 0.0),
    ("gfx942", "v_add_f32_e64 v0, v1, v2 mul:2", [1.0, 2.0], 3.0),  # ignored in IEEE mode
    ("gfx1201", "v_add_f32_e64 v0, v1, v2 mul:2", [1.0, 2.0], 6.0),
    ("gfx942", "v_cndmask_b32_e64 v0, v1, -|v2|, -1", [1.0, 2.0], -2.0),
    ("gfx942", "v_min_f32_e32 v0, v1, v2", [0.0, -0.0], -0.0),
    ("gfx942", "v_max_f32_e32 v0, v1, v2", [-0.0, 0.0], 0.0),
    ("gfx942", "v_max_f32_e32 v0, v1, v2", [NAN, 1.0], 1.0),
    ("gfx942", "v_max_f32_e32 v0, v1, v2", [1.0, SIGNALLING], 0x7FC00001),
    ("gfx1201", "v_max_num_f32_e32 v0, v1, v2", [1.0, SIGNALLING], 1.0),
    ("gfx1201", "v_maximum_f32 v0, v1, v2", [1.0, NAN], NAN),
    ("gfx942", "v_med3_f32 v0, v1, v2, v3", [NAN, 5.0, 2.0], 2.0),
    ("gfx1100", "v_minmax_f32 v0, v1, v2, v3", [1.0, 5.0, 2.0], 2.0),
    ("gfx942", "v_mul_legacy_f32 v0, v1, v2", [0.0, INF], 0.0),
    ("gfx908", "v_mad_f32 v0, v1, v1, v2", [1 + 2.0**-12, -1.0], 2.0**-11),
    ("gfx908", "v_fma_f32 v0, v1, v1, v2", [1 + 2.0**-12, -1.0], 2.0**-11 + 2.0**-24),
    ("gfx942", "v_fmamk_f32 v0, v1, 0x40400000, v2", [2.0, 1.0], 7.0),
    ("gfx942", "v_fract_f32_e32 v0, v1", [-1e-20], 0x3F7FFFFF),
    ("gfx942", "v_frexp_exp_i32_f32_e32 v0, v1", [1], -148),
    ("gfx942", "v_frexp_mant_f32_e32 v0, v1", [-12.0], -0.75),
    ("gfx942", "v_exp_f32_e32 v0, v1", [-130.0], 0.0),
    ("gfx942", "v_rcp_f32_e32 v0, v1", [0x00400000], INF),
    ("gfx942", "v_rsq_f32_e32 v0, v1", [-0.0], 0xFF800000),
    ("gfx942", "v_sin_f32_e32 v0, v1", [0.25], 1.0),
    ("gfx942", "v_sin_f32_e32 v0, v1", [0xFF7FFFFF], 0.0),
    ("gfx942", "v_cos_f32_e32 v0, v1", [0.75], 0.0),
    ("gfx942", "v_cos_f32_e32 v0, v1", [0xFF7FFFFF], 1.0),
    ("gfx942", "v_cubeid_f32 v0, v1, v2, v3", [1.0, -3.0, 2.0], 3.0),
    ("gfx942", "v_cubetc_f32 v0, v1, v2, v3", [1.0, -3.0, 2.0], -2.0),
    ("gfx942", "v_cvt_i32_f32_e32 v0, v1", [3e9], 0x7FFFFFFF),
    ("gfx942", "v_cvt_u32_f32_e32 v0, v1", [NAN], 0),
    ("gfx942", "v_cvt_rpi_i32_f32_e32 v0, v1", [-2.5], -2),
    ("gfx942", "v_cvt_off_f32_i4_e32 v0, 9", [], -0.4375),
    ("gfx942", "v_cvt_pkrtz_f16_f32 v0, v1, v2", [1e6, -1.9999], 0xBFFF7BFF),
    ("gfx942", "v_cvt_pknorm_i16_f32 v0, v1, v2", [-2.0, 0.25], 0x20008001),
    ("gfx942", "v_cvt_pk_u8_f32 v0, v1, 2, v2", [300.0, 0x11223344], 0x11FF3344),
]
SCALAR = [
    ("gfx942", "s_movk_i32 s0, 0xfff0", [], -16),
    ("gfx942", "s_mulk_i32 s0, 0xffff", [], -OLD),
    ("gfx942", "s_bfe_i32 s0, s1, 0x40004", [0x90], -7),
    ("gfx942", "s_bfe_u32 s0, s1, 0x280004", [0xF0000090], 0x0F000009),
    ("gfx942", "s_absdiff_i32 s0, s1, s2", [0x80000000, 1], 0x7FFFFFFF),
    ("gfx942", "s_wqm_b32 s0, s1", [0x80000120], 0xF0000FF0),
    ("gfx942", "s_quadmask_b32 s0, s1", [0x80000120], 0x86),
    ("gfx942", "s_ff0_i32_b32 s0, s1", [7], 3),
    ("gfx942", "s_bitset0_b32 s0, 33", [], OLD - 2),
    ("gfx942", "s_pack_lh_b32_b16 s0, s1, s2", [0x11112222, 0x33334444], 0x33332222),
    ("gfx942", "s_add_i32 s0, s1, 1; s_cselect_b32 s0, 1, 2", [0x7FFFFFFF], 1),
    ("gfx942", "s_add_u32 s0, s1, 1; s_addc_u32 s0, s1, 0; s_addc_u32 s0, 5, 0", [0xFFFFFFFF], 6),
    ("gfx942", "s_lshl2_add_u32 s0, s1, 1; s_cselect_b32 s0, 1, 2", [0x40000000], 1),
    ("gfx942", "s_cmpk_lt_i32 s1, 0xffff; s_cmovk_i32 s0, 7", [-2], 7),
    ("gfx942", "s_cmpk_lt_u32 s1, 0xffff; s_cmov_b32 s0, 7", [0x10000], OLD),
    ("gfx942", "s_mov_b32 m0, 2; s_movrels_b32 s0, s1", [1, 2, 3], 3),
    ("gfx942", "s_mov_b32 m0, 2; s_movreld_b32 s1, 9; s_mov_b32 s0, s3", [1, 2, 3], 9),
    ("gfx1201", "s_add_f16 s0, s1, s2", [0x12343C00, 0x3C00], 0x4000),
    ("gfx1201", "s_cvt_hi_f32_f16 s0, s1", [0x40003C00], 2.0),
    ("gfx1201", "v_s_sqrt_f32 s0, -s1", [-9.0], 3.0),
]
INDEXED_AND_DUAL = [
    ("gfx1100", "s_mov_b32 m0, 2; v_movrels_b32_e32 v0, v1", [1, 2, 3], 3),
    ("gfx1100", "s_mov_b32 m0, 1; v_movreld_b32_e32 v2, v1; v_mov_b32_e32 v0, v3", [1, 2, 3], 1),
    ("gfx942", "s_set_gpr_idx_on s1, gpr_idx(SRC0); v_mov_b32_e32 v0, v2", [1, 2, 3], 3),
    ("gfx942", "s_set_gpr_idx_on s1, gpr_idx(SRC0); s_set_gpr_idx_off; v_mov_b32_e32 v0, v2", [1, 2, 3], 2),
    ("gfx1100", "v_dual_mov_b32 v1, v2 :: v_dual_mov_b32 v0, v1", [1, 2], 1),
    ("gfx1100", "v_dual_mov_b32 v0, v1 :: v_dual_add_nc_u32 v1, v0, v2; v_mov_b32_e32 v0, v1", [1, 2], OLD + 2),
    ("gfx1250", "v_dual_fma_f32 v4, -v1, v2, v3 :: v_dual_bitop2_b32 v0, v1, v2 bitop3:0x14", [0xC, 0xA], 0x6),
]
IN_MODES = [
    (FLUSH, "v_mul_f32_e32 v0, v1, v2", [0x80400000, 4.0], -0.0),
    (FLUSH, "v_mul_f32_e32 v0, v1, v2", [0x00800000, 0.5], 0.0),
    (FLUSH, "v_cmp_eq_f32_e32 vcc, 0, v1; v_cndmask_b32_e64 v0, 0, 1, vcc", [1], 1),
    (FLUSH, "v_cmp_class_f32_e64 vcc, v1, 0x80; v_cndmask_b32_e64 v0, 0, 1, vcc", [1], 1),
    (0x330, "v_cvt_f32_f16_e32 v0, v1", [0x0001], 0.0),
    (0x3D0, "v_add_f32_e32 v0, v1, v1", [0x00400000], 0x00800000),
    (NO_IEEE, "v_add_f32_e64 v0, v1, v2 div:2", [1.0, 2.0], 1.5),
    (0x2F0, "v_add_f32_e64 v0, v1, v2 clamp", [NAN, 0.0], NAN),
    (ROUND_UP, "v_add_f32_e32 v0, v1, v2", [1.0, 1e-30], 0x3F800001),
    (ROUND_DOWN, "v_sub_f32_e32 v0, v1, v2", [1.0, 1e-30], 0x3F7FFFFF),
    (ROUND_DOWN, "v_sub_f32_e32 v0, v1, v1", [1.0], -0.0),
    (ROUND_TO_ZERO, "v_mul_f32_e32 v0, v1, v1", [1e30], 0x7F7FFFFF),
    (ROUND_TO_ZERO, "v_cvt_f32_u32_e32 v0, v1", [0xFFFFFFFF], 0x4F7FFFFF),
    (ROUND_TO_ZERO, "v_div_fixup_f32 v0, v1, v2, v3", [INF, 1e-30, 1e30], 0x7F7FFFFF),
    (ROUND_UP, "v_cvt_f16_f32_e32 v0, v1", [1e-30], 1),
    (DEFAULT_MODE | FP16_OVERFLOW, "v_cvt_f16_f32_e32 v0, v1", [-1e6], 0xFBFF),
    (DEFAULT_MODE | FP16_OVERFLOW, "v_cvt_f16_f32_e32 v0, v1", [INF], 0x7C00),
]


def result_of(arch, text, sources, mode=DEFAULT_MODE):
    registers = {f"{file}{at}": value for file in "vs" for at, value in enumerate([OLD, *sources])}
    machine = Machine(arch, mode=mode, **registers).run(text)
    scalar = text.split(";")[-1].strip().startswith(("s_", "v_s_"))
    return hex(machine["s0"] if scalar else machine["v0"][5])


@pytest.mark.parametrize(
    ("arch", "text", "sources", "expected"), INTEGER + HALVES + SDWA + FLOAT + SCALAR + INDEXED_AND_DUAL
)
def test_result(arch, text, sources, expected):
    assert result_of(arch, text, sources) == hex(int(as_bits(expected)) & 0xFFFFFFFF)


@pytest.mark.parametrize(("mode", "text", "sources", "expected"), IN_MODES)
def test_result_follows_the_mode(mode, text, sources, expected):
    assert result_of("gfx942", text, sources, mode) == hex(as_bits(expected))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("v_add_f64_e32 v[0:1], 0x3ff80000, 0", 0x3FF8000000000000),
        ("v_add_f64_e32 v[0:1], lit64(0x12345), 0", 0x12345),
        ("v_mov_b64_e32 v[0:1], 1.0", 0x3FF0000000000000),
        ("v_mov_b64_e32 v[0:1], -2", 0xFFFFFFFFFFFFFFFE),
        ("v_mov_b64_e32 v[0:1], 0xffffff9c", 0xFFFFFF9C),
        ("v_min_i64 v[0:1], 0xffffff9c, 0", 0xFFFFFFFFFFFFFF9C),
        ("v_trig_preop_f64 v[0:1], 1.0, 0", 0x3FE45F306DC9C882),  # 2/pi, cut after 53 bits
    ],
)
def test_64_bit_constants(text, expected):
    assert Machine("gfx1250").run(text)["v[0:1]"][0] == expected


def test_inactive_lanes_keep_their_value_and_compare_false():
    machine = Machine("gfx942", active=0b0110, v0=7, vcc=-1).run("v_add_co_u32_e32 v0, vcc, -1, v0")
    assert list(machine["v0"][:4]) == [7, 6, 6, 7]
    assert machine["vcc"] == 0b0110


def test_cmpx_and_saveexec_write_exec():
    machine = Machine("gfx942", active=0xF0, v0=range(64)).run("v_cmpx_gt_u32_e32 vcc, 6, v0")
    assert machine["exec"] == machine["vcc"] == 0x30
    machine.run("s_orn2_saveexec_b64 s[0:1], 16")
    assert (machine["s[0:1]"], machine["exec"], machine["scc"]) == (0x30, 0xFFFFFFFFFFFFFFDF, 1)
    machine = Machine("gfx1100", active=0xF0, v0=range(32), vcc_lo=5).run("v_cmpx_gt_u32_e32 6, v0")
    assert (machine["exec_lo"], machine["vcc_lo"]) == (0x30, 5)


@pytest.mark.parametrize(
    ("arch", "mode", "text", "named"),
    [
        ("gfx942", ROUND_UP, "v_add_f64 v[0:1], v[2:3], v[4:5]", "rounding mode 'up'"),
        ("gfx942", DEFAULT_MODE, "v_xor_b32_e64 v0, v1, v2 clamp", "'clamp' of v_xor_b32"),
        ("gfx1250", DEFAULT_MODE, "v_pk_add_bf16 v0, v1, 1.0 op_sel_hi:[1,0]", "bf16 inline constant"),
        ("gfx1250", DEFAULT_MODE, "v_cvt_scale_pk8_f32_fp8 v[0:7], v[8:9], v10 scale_sel:8", "scale_sel:8"),
    ],
)
def test_what_is_lacking_is_refused_by_name(arch, mode, text, named):
    with pytest.raises(Refusal, match=named):
        Machine(arch, mode=mode).run(text)
