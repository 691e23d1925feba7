"""`opusgen verify` agrees with the tables, and catches each kind of wrong row."""

import pytest

from tests.support.cli import data, output, refusal, run, write
from tests.support.kernels import CLANGS


def test_the_tables_hold_on_one_arch_of_each_wave_size(cxx):
    found = data("verify --arch gfx942,gfx1201 --cxx", cxx)
    assert found["failures"] == [] and found["checks"] > 200
    assert set(found["missing_targets"]) <= {"gfx940", "gfx941"}  # clang 19 has these two, which LLVM has dropped


@pytest.mark.exhaustive
def test_the_tables_hold_on_every_arch(cxx):
    assert data("verify --cxx", cxx)["failures"] == []


WRONG = """format: 1
archs:
  gfx90a: {lds_bytes: 32768, wave_sizes: [64, 32], add: [permlane64, atomic_add_bf16x2], remove: [mfma_f64]}
  gfx942: {remove: [atomic_add_bf16x2]}  # it now inherits what it adds
wait_families:
  gfx9: {instructions: {s_waitcnt: {vmcnt: [3..0], lgkmcnt: [11..8], expcnt: [6..4]}}}
conversions:
  cvt_pk_i16: {mnemonic: v_cvt_pk_u16_u32}
matrix:
  mfma_f32_4x4x1f32: {mnemonic: v_mfma_other}
  mfma_f32_4x4x4f16: {call: mfma_long}
  mfma_f32_16x16x8_xf32: {needs: [mfma]}
  mfma_f32_16x16x4_typo: {needs: [mfma], shape: 16x16x4, ab: fp32, c: fp32, call: mfma, layout: mfma, wave: 64}
"""


def test_each_kind_of_wrong_row_is_caught(tmp_path):
    found = data("verify --arch gfx90a --specs", write(tmp_path / "t.yaml", WRONG))
    objections = {}
    for failure in found["failures"]:
        objections.setdefault(failure["name"], failure["objection"])
    expected = {
        "lds_bytes": "the tables say 32768, the compiler 65536",
        "wave_sizes": "the tables say [64, 32], the compiler [64]",
        "vmcnt": "`s_waitcnt vmcnt(16)` is 0x4f70 to the compiler, and invalid in the tables",
        "lgkmcnt": "0xc07f to the compiler, and 0x007f in the tables",
        "expcnt": "0xcf0f to the compiler",
        "v_permlane64_b32": "does not assemble",
        "buffer_atomic_add_bf16x2": "does not build",
        "cvt_pk_i16": "becomes v_cvt_pk_i16_i32, not v_cvt_pk_u16_u32",
        "mfma_f32_4x4x1f32": "becomes v_mfma_f32_4x4x1f32, not v_mfma_other",
        "mfma_f32_4x4x4f16": "x4 where its call has long long",
        "mfma_f32_16x16x8_xf32": "the back end has no instruction",
        "mfma_f32_16x16x4_typo": "no such builtin",
    }
    assert objections.keys() == expected.keys()
    assert [name for name, text in expected.items() if text not in objections[name]] == []
    assert found["unclaimed"] == {"gfx90a": ["mfma_f64_16x16x4f64", "mfma_f64_4x4x4f64"]}


def test_a_disagreement_fails_the_command(tmp_path):
    specs = write(tmp_path / "t.yaml", "format: 1\narchs: {gfx906: {lds_bytes: 1}}")
    result = run("verify --arch gfx906 --specs", specs)
    assert result.exit_code == 1 and "gfx906  lds_bytes: the tables say 1" in result.stdout


@pytest.mark.parametrize(("program", "message"), [("no-such-clang", "found no compiler"), ("true", "is no clang")])
def test_a_program_that_is_no_clang_is_refused(program, message):
    assert message in refusal("verify --cxx", program)


@pytest.mark.skipif(not CLANGS[22], reason="clang 22 is not installed")
def test_import_drafts_nothing_twice_and_overwrites_nothing(tmp_path):
    assert output("import --arch gfx950 --cxx", CLANGS[22]) == ""
    for name in ("gfx951", "gfx1170"):
        assert refusal(f"import --arch {name} --cxx", CLANGS[22]).endswith(
            f"know {name}; name a later one with --cxx\n"
        )
    assert "name a new file" in refusal("import --out", write(tmp_path / "mine.yaml", "kept"))
    assert (tmp_path / "mine.yaml").read_text() == "kept"
