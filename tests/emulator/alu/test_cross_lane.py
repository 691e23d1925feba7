"""DPP and the permutes. Lane n holds 100 + n in v1 and 200 + n in v2; v0 starts as KEPT."""

import numpy as np
import pytest

from tests.emulator.alu.machine import Machine

KEPT = 7
ALL = "row_mask:0xf bank_mask:0xf"


def machine(arch, lanes=None, active=-1, **registers):
    lane = np.arange(lanes or (64 if arch.startswith("gfx9") else 32))
    return Machine(arch, lanes, active=active, **{"v0": KEPT, "v1": 100 + lane, "v2": 200 + lane} | registers)


def assert_lanes(values, expected):
    assert {lane: int(values[lane]) for lane in expected} == expected


@pytest.mark.parametrize(
    ("arch", "control", "expected"),
    [
        ("gfx942", f"quad_perm:[1,0,3,3] {ALL}", {0: 101, 1: 100, 2: 103, 62: 163}),
        ("gfx942", f"row_shl:2 {ALL}", {0: 102, 13: 115, 14: KEPT, 16: 118}),
        ("gfx942", f"row_shr:2 {ALL}", {1: KEPT, 2: 100, 17: KEPT, 63: 161}),
        ("gfx942", f"row_shr:2 {ALL} bound_ctrl:1", {1: 0, 2: 100, 17: 0}),
        ("gfx942", f"row_ror:3 {ALL}", {0: 113, 3: 100, 17: 130}),
        ("gfx942", f"row_mirror {ALL}", {0: 115, 20: 127}),
        ("gfx942", f"row_half_mirror {ALL}", {0: 107, 9: 114}),
        ("gfx942", "row_bcast:15 row_mask:0xa bank_mask:0xf", {15: KEPT, 16: 115, 40: KEPT, 63: 147}),
        ("gfx942", "row_bcast:31 row_mask:0xc bank_mask:0xf", {31: KEPT, 32: 131, 63: 131}),
        ("gfx942", f"row_newbcast:5 {ALL}", {0: 105, 50: 153}),
        ("gfx942", f"wave_shl:1 {ALL}", {15: 116, 63: KEPT}),
        ("gfx942", f"wave_shr:1 {ALL}", {0: KEPT, 16: 115}),
        ("gfx942", f"wave_rol:1 {ALL}", {0: 101, 63: 100}),
        ("gfx942", f"wave_ror:1 {ALL}", {0: 163, 1: 100}),
        ("gfx942", "row_mirror row_mask:0xf bank_mask:0x2 bound_ctrl:1", {3: KEPT, 4: 111, 8: KEPT, 23: 124}),
        ("gfx1100", f"row_share:3 {ALL}", {0: 103, 31: 119}),
        ("gfx1100", f"row_xmask:5 {ALL}", {0: 105, 17: 120}),
        ("gfx1100", "dpp8:[7,6,5,4,0,0,0,1]", {0: 107, 7: 101, 12: 108}),
    ],
)
def test_dpp_patterns(arch, control, expected):
    assert_lanes(machine(arch).run(f"v_mov_b32_dpp v0, v1 {control}")["v0"], expected)


@pytest.mark.parametrize(
    ("control", "expected"),
    [
        (f"row_shl:1 {ALL}", KEPT),
        (f"row_shl:1 {ALL} bound_ctrl:1", 200),
        (f"row_shl:1 {ALL} fi:1", 301),
        ("dpp8:[1,0,0,0,0,0,0,0]", 200),
        ("dpp8:[1,0,0,0,0,0,0,0] fi:1", 301),
    ],
)
def test_dpp_from_an_inactive_lane(control, expected):
    result = machine("gfx1100", active=~2).run(f"v_add_nc_u32_dpp v0, v1, v2 {control}")["v0"]
    assert_lanes(result, {0: expected, 1: KEPT})


def test_dpp_gives_a_disabled_lane_a_false_comparison():
    result = machine("gfx1100").run(f"v_cmp_lt_u32_e64_dpp s0, v1, v2 row_shr:4 {ALL}")
    assert result["s0"] == 0xFFF0FFF0
    assert result.run(f"v_cmpx_lt_u32 v1, v2 row_shl:4 {ALL}")["exec_lo"] == 0x0FFF0FFF


def test_dpp_moves_64_bits():
    result = machine("gfx942", v3=range(64)).run(f"v_mov_b64_dpp v[0:1], v[2:3] row_newbcast:1 {ALL}")
    assert result["v[0:1]"][20] == 17 << 32 | 217


ROTATE = {"s0": 0x87654321, "s1": 0x0FEDCBA9}


@pytest.mark.parametrize(
    ("arch", "lanes", "text", "expected"),
    [
        ("gfx1100", 32, "v_permlane16_b32 v0, v1, s0, s1", {0: 101, 8: 109, 15: 100, 31: 116}),
        ("gfx1100", 64, "v_permlanex16_b32 v0, v1, s0, s1", {0: 117, 31: 100, 32: 149, 63: 132}),
        ("gfx1201", 32, "v_permlane16_var_b32 v0, v1, v2", {0: 108, 9: 101, 16: 124}),
        ("gfx1201", 32, "v_permlanex16_var_b32 v0, v1, v2", {0: 124, 16: 108}),
        ("gfx1100", 64, "v_permlane64_b32 v0, v1", {0: 132, 33: 101}),
        ("gfx1100", 32, "v_permlane64_b32 v0, v1", {0: KEPT}),
        ("gfx1250", 32, "v_permlane_bcast_b32 v0, v1, 10, 8", {0: 102, 15: 110}),
        ("gfx1250", 32, "v_permlane_up_b32 v0, v1, 3, 8", {2: 102, 3: 100, 10: 110, 15: 112}),
        ("gfx1250", 32, "v_permlane_down_b32 v0, v1, 3, 8", {0: 103, 4: 107, 5: 105}),
        ("gfx1250", 32, "v_permlane_xor_b32 v0, v1, 9, 8", {0: 100, 8: 101, 16: 116}),
        ("gfx1250", 32, "v_permlane_idx_gen_b32 v0, 11, 8", {0: 12, 17: 76}),
        ("gfx942", 64, "v_mbcnt_lo_u32_b32 v0, -1, 0; v_mbcnt_hi_u32_b32 v0, -1, v0", {0: 0, 32: 32, 63: 63}),
        ("gfx942", 64, "v_mbcnt_lo_u32_b32 v0, 5, 1", {0: 1, 1: 2, 3: 3, 40: 3}),
    ],
)
def test_permutes(arch, lanes, text, expected):
    assert_lanes(machine(arch, lanes, **ROTATE).run(text)["v0"], expected)


@pytest.mark.parametrize(("op_sel", "expected"), [("", KEPT), ("op_sel:[0,1]", 0), ("op_sel:[1,0]", 101)])
def test_permlane16_from_an_inactive_lane(op_sel, expected):
    result = machine("gfx1100", active=~2, **ROTATE).run(f"v_permlane16_b32 v0, v1, s0, s1 {op_sel}")
    assert_lanes(result["v0"], {0: expected, 1: KEPT, 2: 103})


def test_row_swaps():
    result = machine("gfx950").run("v_permlane16_swap_b32_e32 v1, v2")
    assert_lanes(result["v1"], {0: 100, 16: 200, 32: 132, 63: 247})
    assert_lanes(result["v2"], {0: 116, 16: 216, 47: 163, 48: 248})
    result = machine("gfx950").run("v_permlane32_swap_b32_e32 v1, v2")
    assert_lanes(result["v1"], {31: 131, 32: 200})
    assert_lanes(result["v2"], {31: 163, 32: 232})


def test_single_lanes_ignore_exec():
    result = machine("gfx942", active=1 << 40).run(
        "v_readfirstlane_b32 s0, v1; v_readlane_b32 s1, v1, 0x43; v_writelane_b32 v0, s0, 2"
    )
    assert (result["s0"], result["s1"]) == (140, 103)
    assert_lanes(result["v0"], {1: KEPT, 2: 140, 40: KEPT})
    assert machine("gfx942", active=0).run("v_readfirstlane_b32 s0, v1")["s0"] == 100


def test_table_look_up():
    registers = {"v2": 0x89ABCDEF, "v4": 0x000000F1, "v5": 0x80000000}
    result = machine("gfx1250", **registers).run("v_perm_pk16_b4_u4 v[6:7], 0x1234567, v2, v[4:5]")
    assert result["v[6:7]"][0] == 0x7FFFFFFF_FFFFFF0E
