"""Pairs of instructions, with the wait states that AMD's guides ask for and with one fewer."""

from functools import cache

import numpy as np
import pytest

from opusgen.harness import KernelFault, build_source
from tests.support.emulated import line_marked, module
from tests.support.kernels import ARCHS

MFMA_32 = "v_mfma_f32_32x32x8f16 v[32:47], v[10:11], v[12:13], v[48:63]"
MFMA_16 = "v_mfma_f32_16x16x16f16 v[32:35], v[10:11], v[12:13], v[48:51]"
MFMA_4 = "v_mfma_f32_4x4x4f16 v[32:35], v[10:11], v[12:13], v[32:35]"
AGPR_MFMA = "v_mfma_f32_16x16x16f16 a[0:3], v[10:11], v[12:13], a[4:7]"
SGEMM = "v_mfma_f32_16x16x4f32 v[32:35], v10, v12, 0"
DGEMM = "v_mfma_f64_16x16x4f64 v[32:39], v[10:11], v[12:13], 0"
F8F6F4 = "v_mfma_f32_16x16x128_f8f6f4 v[32:35], {}, 0 {}"
WMMA = "v_wmma_f32_16x16x32_f16 v[32:39], v[16:23], v[24:31], 0"
READ, WRITE = "v_mov_b32 v9, v32", "v_mov_b32 v32, 0"
DPP = "v_mov_b32_dpp v9, v32 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf"
CMPX = "v_cmpx_eq_u32 vcc, v10, v10"
GCN = ("gfx908", "gfx90a", "gfx942", "gfx950")

# The first instruction, the second, and the wait states between them. On other archs than gfx9 those are v_nop.
PAIRS = {
    "dpp": (WRITE, DPP, dict.fromkeys(GCN, 2) | {"gfx1100": 0, "gfx1201": 0}),
    "exec_to_dpp": (CMPX, DPP, dict.fromkeys(GCN, 5)),
    "lane_select": ("v_readfirstlane_b32 s40, v10", "v_readlane_b32 s41, v11, s40", dict.fromkeys(GCN, 4)),
    "div_fmas": ("v_cmp_eq_u32 vcc, v10, v11", "v_div_fmas_f32 v9, v10, v11, v12", dict.fromkeys(GCN, 4)),
    "descriptor": ("v_readfirstlane_b32 s46, v10", "buffer_load_dword v9, off, s[44:47], 0", dict.fromkeys(GCN, 5)),
    "store_data": ("buffer_store_dwordx4 v[32:35], off, s[44:47], 0", WRITE, {"gfx90a": 1, "gfx942": 2}),
    "store_with_sgpr_offset": ("buffer_store_dwordx4 v[32:35], off, s[44:47], s44", WRITE, {"gfx942": 0}),
    "m0": ("s_mov_b32 m0, 0", "s_movrels_b32 s40, s44", {"gfx90a": 1}),
    "hwreg": ("s_setreg_imm32_b32 hwreg(1, 0, 2), 0", "s_getreg_b32 s40, hwreg(1)", {"gfx942": 2}),
    "constant": ("v_readfirstlane_b32 s40, v10", "v_mov_b32 v9, s40", {"gfx90a": 0, "gfx942": 2}),
    "carry_in": ("v_add_co_u32 v9, vcc, v10, v11", "v_addc_co_u32 v8, vcc, v10, v11, vcc", {"gfx942": 0}),
    "readlane": (WRITE, "v_readlane_b32 s40, v32, 0", {"gfx90a": 0, "gfx942": 1}),
    "sdwa": ("v_mov_b32_sdwa v32, v10 dst_sel:WORD_1", READ, {"gfx90a": 0, "gfx942": 1}),
    "op_sel": ("v_add_i16 v32, v10, v11 op_sel:[0,0,1]", READ, {"gfx942": 1}),
    "trans": ("v_rcp_f32 v32, v10", READ, {"gfx90a": 0, "gfx942": 1, "gfx1100": 6, "gfx1201": 0, "gfx1250": 1}),
    "trans_to_trans": ("v_rcp_f32 v32, v10", "v_exp_f32 v9, v32", {"gfx942": 0}),
    "trans_source": ("v_rcp_f32 v9, v32", WRITE, {"gfx942": 0, "gfx1250": 1}),
    "swap": (WRITE, "v_permlane32_swap_b32 v32, v33", {"gfx950": 2}),
    "dot": ("v_dot2_f32_f16 v32, v10, v11, v12", READ, {"gfx908": 0, "gfx90a": 3, "gfx942": 3}),
    "dot_chain": ("v_dot2_f32_f16 v32, v10, v11, v32", "v_dot2_f32_f16 v32, v10, v11, v32", {"gfx90a": 0}),
    "valu_to_mfma": ("v_mov_b32 v10, 0", AGPR_MFMA, dict.fromkeys(GCN, 2)),
    "acc_read": (AGPR_MFMA, "v_accvgpr_read_b32 v9, a1", {"gfx908": 10, "gfx90a": 11, "gfx942": 7, "gfx950": 8}),
    "acc_write": (AGPR_MFMA, "v_accvgpr_write_b32 a5, 0", {"gfx908": 5, "gfx90a": 7, "gfx942": 3}),
    "mfma_to_valu": (MFMA_32, READ, {"gfx90a": 19, "gfx942": 11, "gfx950": 12}),
    "mfma_to_store": (MFMA_16, "buffer_store_dword v35, off, s[44:47], 0", {"gfx90a": 11, "gfx942": 7}),
    "mfma_to_a": (MFMA_16, "v_mfma_f32_16x16x16f16 v[20:23], v[32:33], v[12:13], 0", {"gfx942": 7, "gfx950": 8}),
    "mfma_chain": (MFMA_16, MFMA_16.replace("48:51", "32:35"), {"gfx90a": 0, "gfx942": 0}),
    "mfma_part_of_c": (MFMA_32, MFMA_16.replace("48:51", "32:35"), {"gfx90a": 16, "gfx942": 9, "gfx950": 10}),
    "two_pass_chain": (MFMA_4, MFMA_4, {"gfx90a": 0, "gfx942": 2}),
    "sgemm": (SGEMM, READ, {"gfx90a": 11, "gfx942": 10}),
    "dgemm": (DGEMM, READ, {"gfx90a": 11, "gfx942": 11, "gfx950": 19}),
    "fp8_passes": (F8F6F4.format("v[16:23], v[24:31]", ""), READ, {"gfx950": 12}),
    "fp4_passes": (F8F6F4.format("v[16:19], v[24:27]", "cbsz:4 blgp:4"), READ, {"gfx950": 8}),
    "rdna3_wmma": (
        "v_wmma_f32_16x16x16_f16 v[32:39], v[16:23], v[24:31], 0",
        "v_wmma_f32_16x16x16_f16 v[40:47], v[32:39], v[24:31], 0",
        {"gfx1100": 1},
    ),
    "rdna4_wmma": (
        "v_wmma_f32_16x16x16_f16 v[32:39], v[16:19], v[24:27], 0",
        "v_wmma_f32_16x16x16_f16 v[40:47], v[32:35], v[24:27], 0",
        {"gfx1201": 1},
    ),
    "wmma_to_valu": (WMMA, READ, {"gfx1250": 4}),
    "wmma_to_trans": (WMMA, "v_exp_f32 v9, v32", {"gfx1250": 4}),
    "wmma_source_by_trans": (WMMA, "v_exp_f32 v17, v9", {"gfx1250": 4}),
    "wmma_source": (WMMA, "v_mov_b32 v17, 0", {"gfx1250": 4}),
    "wmma_to_a": (WMMA, "v_wmma_f32_16x16x32_f16 v[40:47], v[32:39], v[24:31], 0", {"gfx1250": 5}),
    "another_bank": (WMMA, "s_set_vgpr_msb 1;v_mov_b32 v9, v32;s_set_vgpr_msb 0x100", {"gfx1250": 0}),
}


def kernel(name, arch, first, second, waits):
    """The descriptor in s[44:47] has a size of 0, so that accesses through it touch nothing."""
    start = [f"v_mov_b32 v{n}, 0" for n in range(10, 64)] + [f"s_mov_b32 s{n}, 0" for n in range(44, 48)]
    between = ["s_nop 0" if arch in GCN else "v_nop"] * waits
    lines = r"\n".join([*start, "s_nop 7", first, *between, *second.split(";"), "s_nop 15", "s_nop 15"])
    clobbered = '"v63", "s47", "vcc"' + ', "a7"' * (arch in GCN)
    return f'extern "C" __attribute__((global)) void {name}() {{ asm volatile("{lines}" ::: {clobbered}); }}\n'


@cache
def pairs_module(arch):
    return build_source(
        "".join(
            kernel(f"{name}_{waits}", arch, first, second, waits)
            for name, (first, second, needed) in PAIRS.items()
            if arch in needed
            for waits in {needed[arch], max(needed[arch] - 1, 0)}
        ),
        arch,
    )


@pytest.mark.parametrize(("name", "arch"), [(name, arch) for name in PAIRS for arch in ARCHS if arch in PAIRS[name][2]])
def test_the_guides_figure_is_enough_and_one_fewer_is_not(name, arch):
    needed, lanes = PAIRS[name][2][arch], 64 if arch in GCN else 32
    pairs_module(arch).kernel(f"{name}_{needed}").launch(1, lanes, [])
    if needed:
        with pytest.raises(KernelFault, match=f"missing-wait-state: 1 wait state is missing .* needs {needed} and"):
            pairs_module(arch).kernel(f"{name}_{needed - 1}").launch(1, lanes, [])


@pytest.mark.parametrize(
    ("arch", "first", "second", "cure"),
    [
        ("gfx1010", "buffer_load_dword v9, off, s[44:47], 0", "s_mov_b32 s44, 0", "s_waitcnt_depctr 0xffe3"),
        ("gfx1010", "s_buffer_load_dword s40, s[44:47], 0", "v_readfirstlane_b32 s44, v10", "s_mov_b32 null, 0"),
        ("gfx1100", "v_rcp_f32 v32, v10", READ, "s_waitcnt_depctr 0xfff"),
        ("gfx1201", "v_cmpx_eq_u32 v10, v10", "v_permlanex16_b32 v9, v10, s44, s44", "v_mov_b32 v10, v10"),
    ],
)
def test_where_s_nop_is_no_cure(arch, first, second, cure):
    source = kernel("cured", arch, first, f"{cure};{second}", 0) + kernel("padded", arch, first, f"s_nop 7;{second}", 0)
    built = build_source(source, arch)
    built.kernel("cured").launch(1, 32, [])
    with pytest.raises(KernelFault, match="missing-wait-state"):
        built.kernel("padded").launch(1, 32, [])


def launch(name, choices, **options):
    """One wave for each choice."""
    arguments = [np.array(choices, np.int32)]
    return module("wait_states", "gfx942").kernel(name).launch(1, 64 * len(choices), arguments, **options)


def test_the_fault_names_both_instructions_the_rule_and_the_cure():
    with pytest.raises(KernelFault) as caught:
        launch("read_early", [0])
    fault = caught.value
    assert fault.source.line == line_marked("wait_states", "second")
    assert fault.instruction.startswith("v_mov_b32_dpp")
    assert "2 wait states are missing after `v_add_u32" in fault.problem
    assert f"wait_states.hip:{line_marked('wait_states', 'first')}" in fault.problem
    assert "vgpr_to_dpp" in fault.problem
    assert fault.problem.endswith("insert s_nop 1")


def test_it_can_be_waived_counted_or_left_unchecked():
    assert [fault.count for fault in launch("read_early", [0, 0, 0], keep_going=True).faults] == [3]
    assert [fault.kind for fault in launch("read_early", [0], waive=["missing-wait-state"]).waived] == [
        "missing-wait-state"
    ]
    assert not launch("read_early", [0], check=False, keep_going=True).faults


def test_only_the_waves_that_skip_the_nop_are_at_fault():
    assert not launch("skips_the_nop", [0, 0], keep_going=True).faults
    (fault,) = launch("skips_the_nop", [0, 0, 1, 0], keep_going=True).faults
    assert (fault.wave, fault.count) == (2, 1)


def test_a_loop_is_at_fault_each_time_that_it_goes_round():
    assert not launch("round_a_loop", [1], keep_going=True).faults
    (fault,) = launch("round_a_loop", [1, 4], keep_going=True).faults
    assert (fault.wave, fault.count) == (1, 3)


def test_a_way_that_clang_may_not_have_measured_passes():
    assert not launch("pads_one_way", [0, 1], keep_going=True).faults
