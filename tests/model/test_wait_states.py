"""The table of wait states."""

import pytest

from opusgen.errors import OpusgenError
from opusgen.harness import KernelFault, build_source
from opusgen.model import load_model
from tests.support.cli import output


def overlay(tmp_path, text):
    (tmp_path / "more.yaml").write_text(f"format: 1\n{text}")
    return tmp_path / "more.yaml"


@pytest.mark.parametrize(
    "row, message",
    [
        ("vgpr_to_dpp: {then: dp reads vgpr}", "unknown instruction class 'dp'.*dpp"),
        ("vgpr_to_dpp: {then: dpp reads vgrp}", "unknown operand 'vgrp'.*vgpr"),
        ("vgpr_to_dpp: {then: dpp eats vgpr}", "valu writes vgpr"),
        ("vgpr_to_dpp: {first: mfma writes c}", "write 'reads c'"),
        ("vgpr_to_dpp: {until: [vmen]}", "unknown instruction class 'vmen'"),
        ("vgpr_to_dpp: {unless: [wait_gfx9]}", "also in 'needs'"),
        ("vgpr_to_dpp: {waits: 65}", "64"),
        ("exec_to_dpp: {when: same_registers}", "needs an operand in both"),
        ("mine: {needs: [mfma], first: valu, then: dpp}", "states no wait states"),
    ],
)
def test_a_wrong_row_is_named_with_its_place(tmp_path, row, message):
    with pytest.raises(OpusgenError, match=f"more.yaml:2:.*{message}"):
        load_model(overlay(tmp_path, f"wait_states: {{{row}}}"))


@pytest.mark.parametrize(
    "arch, has_rules", [("gfx1010", True), ("gfx1030", False), ("gfx1151", True), ("gfx1310", False)]
)
def test_only_archs_with_a_source_have_rules(arch, has_rules):
    model = load_model()
    assert bool(model.wait_states.on(model.arch(arch))) == has_rules


def test_an_overlay_adds_one_rule_and_withdraws_another(tmp_path):
    rules = """
instruction_classes: {bit_count: {instructions: [v_bcnt_*]}}
wait_states:
  trans_to_valu: {waits: 0}
  count_to_valu: {needs: [mfma], first: bit_count writes vgpr, then: valu reads vgpr, waits: 20}
"""
    code = r"v_rcp_f32 v1, v0\nv_bcnt_u32_b32 v2, v1, 0\nv_mov_b32 v3, v2"
    source = f'extern "C" __attribute__((global)) void k() {{ asm volatile("{code}" ::: "v3"); }}\n'
    with pytest.raises(KernelFault, match=r"count_to_valu.*insert s_nop 15 and s_nop 3"):
        build_source(source, "gfx942", specs=overlay(tmp_path, rules)).kernel("k").launch(1, 64, [])


def test_diff_shows_what_a_port_must_add():
    assert "trans writes vgpr, then non_trans reads vgpr: needs 1" in output("diff gfx90a gfx942")
    assert "passes: needs 5/7/11/19 -> 5/8/12/20" in output("diff gfx942 gfx950")
