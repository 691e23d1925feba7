"""Changing part of a row, deleting one, and the first release's tables."""

import subprocess

import msgspec
import pytest

from opusgen.emit import render_headers
from opusgen.model import load_model
from opusgen.spec.problems import TableError
from tests.support.cli import data, output
from tests.support.overlays import overlaid, overlay_file, problems
from tests.support.paths import ROOT

MODEL = load_model()
RELEASE = "1698855"


def test_a_plus_changes_only_the_entries_that_it_names():
    family = overlaid("wait_families: {gfx9: {instructions+: {s_waitcnt: {lgkmcnt: [12..8]}}}}").waits.families["gfx9"]
    assert {name: counter.bits for name, counter in family.counters.items()} == {"vmcnt": 6, "lgkmcnt": 5, "expcnt": 3}


def test_a_plus_adds_to_a_list_and_deletes_from_a_mapping():
    model = overlaid("""archs: {gfx950: {products+: MI399}}
matrix_types: {scale8: {only_for+: {fp8: delete}}}
descriptors: {buffer_gfx9: {fields: {cache_swizzle: delete}}}""")
    assert model.arch("MI399").products == (*MODEL.arch("gfx950").products, "MI399")
    assert model.matrix.types["scale8"].only_for == {"e5m3": ("fp4",)}
    before, after = (one.descriptors.by_name["buffer_gfx9"].fields for one in (MODEL, model))
    assert before.keys() - after.keys() == {"cache_swizzle"}


def test_without_a_plus_a_mapping_is_still_replaced():
    assert overlaid("matrix_types: {scale8: {only_for: {fp8: [fp6]}}}").matrix.types["scale8"].only_for == {
        "fp8": ("fp6",)
    }


def test_a_row_can_be_deleted_and_stated_anew(tmp_path):
    deletion = "matrix: {mfma_f32_32x32x16_f16: delete}\narchs: {gfx1013: {products: []}}"
    changes = data("diff --specs", overlay_file(tmp_path, deletion))["rows"]
    assert {"kind": "removed", "section": "matrix", "name": "mfma_f32_32x32x16_f16"} in changes
    assert "amdgcn_mfma_f32_32x32x16_f16" not in "".join(render_headers(overlaid(deletion)).values())
    anew = "matrix: {mfma_f32_32x32x16_f16: {needs: mfma, shape: 32x32x16, draft: true}}"
    assert list(overlaid(deletion, anew).matrix.drafts) == ["mfma_f32_32x32x16_f16"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("matrix: {mfma_f32_32x32x16f16: delete}", "nothing to delete: .* did you mean 'mfma_f32_32x32x16_f16'"),
        ("layouts: {mfma: {recipes+: {e: delete}}}", "nothing to delete: unknown entry 'e'"),
        ("archs: {gfx90a: remove}", "pairs or 'delete', not 'remove'"),
        ("archs: {gfx90a: Delete}", "'gfx90a' is deleted, but .*archs.yaml:.* names it"),
        ("matrix_controls: {clamp: delete}", "'clamp' is deleted, but .*calls.yaml"),
        ("wait_families: {gfx9: delete}", "has no wait family"),
        ("descriptors: {tdm_group2: delete}", "has no tdm_group2"),
        ("descriptors: {tdm_group1: {fields: {pad_amount: delete}}}", "lacks pad_amount"),
        ("compiler_gates: {tdm_fifth_group: delete}", "the header's tdm/.* uses 'tdm_fifth_group'"),
    ],
)
def test_a_deletion_that_cannot_be_is_refused_at_its_line(rows, message):
    with pytest.raises(TableError, match=rf"^t\.yaml:2:\d+: .*{message}"):
        render_headers(overlaid(rows))


def test_an_overlap_is_reported_in_the_overlay_that_made_it():
    (line,) = problems("descriptors: {tdm_group1: {fields: {pad_interval: {bits: 25..22}}}}")
    assert line.startswith(
        "t.yaml:2:37: pad_interval (25..22) overlaps pad_amount (31..25, specs/descriptors/tdm.yaml:"
    )


def test_a_buffer_that_states_no_range_check_keeps_that_of_the_first_release():
    essential = "base: {bits: 47..0}, stride: {bits: 61..48}, num_records: {bits: 95..64}"
    for mode, like in (("", "gfx9"), ("oob_select: {bits: 125}", "gfx1250"), ("oob_select: {bits: 125..124}", "gfx11")):
        model = overlaid(f"descriptors: {{buffer_gfx10: {{fields: {{{essential}, {mode}}}}}}}")
        assert model.descriptors.by_name["buffer_gfx10"].bounds == MODEL.descriptors.by_name[f"buffer_{like}"].bounds


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    archive = subprocess.run(["git", "archive", RELEASE, "specs"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("needs the repository's history")
    folder = tmp_path_factory.mktemp("released")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    return folder / "specs"


def test_the_first_releases_tables_keep_the_meanings_that_its_code_gave_them(released):
    old = load_model(base=released)
    for name, descriptor in old.descriptors.by_name.items():
        new = MODEL.descriptors.by_name[name]
        assert (descriptor.bounds, descriptor.stride_scales) == (new.bounds, new.stride_scales)
    assert old.conversions["cvt_f32_fp8_e5m3"].modifier == "clamp"
    assert (old.codes, old.bare_conversions.keys()) == (MODEL.codes, MODEL.bare_conversions.keys())
    assert msgspec.to_builtins(old.matrix.controls) == msgspec.to_builtins(MODEL.matrix.controls)


def test_the_first_releases_tables_build_and_compare(released, tmp_path, monkeypatch):
    assert data("diff", released, "builtin")["rows"]
    monkeypatch.setenv("OPUSGEN_TABLES", str(released))
    assert " 0 unchanged" in output("build --arch gfx1250 --out", tmp_path)


def test_the_frozen_overlay_of_later_columns_still_opens():
    model = load_model(ROOT / "tests/spec/later_format1.yaml")
    assert model.descriptors.by_name["buffer_gfx11"].bounds == {0: "not_empty", 5: "offset"}
    assert model.descriptors.by_name["buffer_gfx9"].bounds == {0: "offset"}
    assert model.bare_conversions["v_cvt_frozen_bare"].stochastic and "cvt_f32_bf8" not in model.conversions
    assert all(name in render_headers(model)["opus/opus.hpp"] for name in ("s_wait_mccnt", "frozen_hint = 7"))
