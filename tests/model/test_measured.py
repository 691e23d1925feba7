"""The tables of roundings and of LDS phases."""

import pytest

from opusgen.errors import OpusgenError
from opusgen.model import load_model


def with_overlay(tmp_path, text):
    (tmp_path / "more.yaml").write_text(f"format: 1\n{text}")
    return load_model(tmp_path / "more.yaml")


@pytest.mark.parametrize(
    "text, message",
    [
        ("matrix: {mfma_f32_16x16x16f16: {rounding: cut_9}}", "unknown rounding 'cut_9'"),
        ("matrix: {mfma_f32_16x16x16f16: {rounding: clamp_2}}", "clamp_2 does not suit"),
        ("matrix: {mfma_f64_4x4x4f64: {rounding: cut_8}}", "whose method is fma"),
        ("roundings: {fma_chain: {step: 2}}", "an FMA takes one product"),
        ("roundings: {exact_4: {groups: 2}}", "drop 'groups'"),
        ("roundings: {cut_4: {groups: 8}}", "cannot have 8 groups"),
        ("roundings: {cut_4: {dots: [v_dot2_f16_f16]}}", "'dots' needs the method complement or floor"),
        ("roundings: {cut_4: {swapped_k: {64: [1]}}}", "2"),
        ("lds_phases: {any_b64: {phase: 0-3 20-22}}", "lacks lane 23"),
        ("lds_phases: {any_b64: {phase: 0-64}}", "the last lane is 63"),
        ("lds_phases: {any_b64: {phase: first}}", "as in 0-3 20-23"),
        ("lds_phases: {any_b64: {phase: 0-31}}", "overfill 32 banks"),
    ],
)
def test_a_wrong_row_is_reported_with_its_place(tmp_path, text, message):
    with pytest.raises(OpusgenError, match=rf"more.yaml:2:\d+: .*{message}"):
        with_overlay(tmp_path, text)


@pytest.mark.parametrize(
    "arch, mnemonic, size, banks, phase",
    [
        ("gfx942", "ds_read_b128", 16, 32, "0-3 20-23"),
        ("gfx942", "ds_write_b128", 16, 32, "0-7"),
        ("gfx950", "ds_read2_b64", 8, 32, "0-15"),
        ("gfx1100", "ds_load_b128", 16, 32, "0-3 20-23"),
        ("gfx1201", "ds_load_b128", 16, 32, "0-7"),
        ("gfx1250", "ds_load_b128", 16, 64, "0-15"),
    ],
)
def test_what_was_not_measured_is_marked_as_assumed(arch, mnemonic, size, banks, phase):
    model = load_model()
    found = model.lds.banking(model.arch(arch), mnemonic, size)
    assert (found.banks, str(found.phase), found.evidence) == (banks, phase, "assumed")


def test_an_arch_with_fewer_banks_than_any_row_serves_neighbours(tmp_path):
    model = with_overlay(tmp_path, "archs: {gfx950: {lds_banks: 16}}")
    found = model.lds.banking(model.arch("gfx950"), "ds_read_b128", 16)
    assert (found.banks, found.phases(8)) == (16, [(0, 1, 2, 3), (4, 5, 6, 7)])


def test_no_rule_reaches_a_chip_that_no_source_covers():
    model = load_model()
    for name in "gfx9-4-generic", "gfx950", "gfx1170", "gfx1250":
        arch = model.arch(name)
        ruled = {row.a.type for row in model.matrix.on(arch) if model.roundings.among(row.rounding, arch)}
        assert ruled <= {"fp32", "fp64"}
        assert not model.roundings.of_dot("v_dot2_f32_f16", arch)
