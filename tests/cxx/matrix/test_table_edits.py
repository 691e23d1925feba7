"""An edit of the matrix tables reaches the header with no other edit, and changes few of its lines."""

import re
import shutil
from collections import Counter

import pytest

from opusgen.emit import render_headers
from opusgen.errors import OpusgenError
from opusgen.model import load_model
from tests.cxx.matrix.gemm import MODEL, exhaustive
from tests.support.kernels import assert_refused, build_kernels
from tests.support.paths import ROOT

MATRIX = "#include <opus/matrix.hpp>\n"


@pytest.fixture
def overlay(tmp_path):
    def written(rows):
        (tmp_path / "rows.yaml").write_text(f"format: 1\n{rows}\n")
        return [tmp_path / "rows.yaml"]

    return written


def lines_of(model):
    return Counter(line for text in render_headers(model).values() for line in text.splitlines())


def edited(folder, old, new):
    """A copy of the tables, with the first line of layouts.yaml that ends in `old` changed."""
    base = shutil.copytree(ROOT / "specs", folder / "specs")
    layouts = base / "layouts.yaml"
    layouts.write_text(layouts.read_text().replace(f"{old}\n", f"{new}\n", 1))
    return load_model(base=base)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("slot.k lane.m lane.block lane.k", "slot.k lane.k lane.block lane.m"),  # the most used recipe of all
        ("slot.m:4 lane.n lane.m lane.block slot.m slot.block", "slot.m:2 lane.n lane.m lane.block slot.m slot.block"),
        ("slot.m lane.n lane.~m", "slot.m lane.n lane.m"),
        *exhaustive(
            ("slot.k:16 lane.m lane.k slot.k", "slot.k lane.m lane.k"),
            ("slot.k:8 lane.n lane.k slot.k", "slot.k lane.n lane.k"),
            ("c:    lane.n lane.m slot.m", "c: slot.m lane.n lane.m"),
            ("slot.k lane.m lane.~k lane.unused", "slot.k lane.m lane.k lane.unused"),
            ("slot.k:8 lane.m lane.k slot.k", "slot.k lane.m lane.k"),
            ("index: slot.k lane.m lane.k", "index: slot.k:8 lane.m lane.k slot.k"),
        ),
    ],
)
def test_one_line_of_a_layout_changes_at_most_30(tmp_path, old, new):
    before, after = lines_of(MODEL), lines_of(edited(tmp_path, old, new))
    assert 0 < max((before - after).total(), (after - before).total()) <= 30


def test_a_row_that_adaptors_cannot_describe_is_still_called(overlay):
    specs = overlay(
        "layouts: {mfma_f64: {recipes: {ab: lane.m lane.block lane.k, c: lane.m lane.block lane.n slot.n}}}"
    )
    op = "double, double, double, 16, 16, 4"
    called = build_kernels(f"KERNEL k(double* x) {{ *x = mfma<{op}>{{}}(x[0], x[1])[0]; }}", "gfx942", specs=specs)
    assert "v_mfma_f64_16x16x4_f64" in called.kernel("k").assembly
    adapted = "KERNEL k() { make_mfma<double, double, double>(seq<16, 16, 4>{}); }"
    assert len(assert_refused(adapted, "gfx942", "cannot describe.*warp_gemm", specs=specs).splitlines()) == 1


NEGATIONS = """matrix_controls: {negate_a: {c_type: bool, means: negates A}%s}
matrix_calls: {wmma_wide: {arguments: negate_a a %s b mod_c c reuse_a reuse_b}}"""
CALLS = """KERNEL plain(fp16x16_t* x, fp32x8_t* c) {
    *c = matrix::instruction<matrix::id::wmma_f32_16x16x32_f16>{}(x[0], x[1], *c, matrix::negate_a);
}
KERNEL swapped(fp16x16_t* x, fp32x8_t* c) {
    *c = make_wmma<fp16_t, fp16_t, float>(seq<16, 16, 32>{}, wmma_adaptor_swap_ab{})(x[0], x[1], *c, matrix::negate_a);
}"""


def test_a_new_modifier_is_one_row(overlay):
    specs = overlay(NEGATIONS % (", negate_b: {c_type: bool, means: negates B}", "negate_b"))
    module = build_kernels(MATRIX + CALLS, "gfx1250", specs=specs)
    assert "neg_lo:[1,0,0]" in module.kernel("plain").assembly
    assert "neg_lo:[0,1,0]" in module.kernel("swapped").assembly


def test_a_modifier_of_a_alone_cannot_be_swapped(overlay):
    messages = assert_refused(
        MATRIX + CALLS, "gfx1250", "lacks a modifier", specs=overlay(NEGATIONS % ("", "reserved"))
    )
    assert len(messages.splitlines()) == 1


@pytest.mark.parametrize(
    ("rows", "problem"),
    [
        ("x: {c_type: int, bits: 16, means: x}, y: {c_type: int, bits: 16, means: y}", "more than 63 bits"),
        ("x: {c_type: int, bits: 1, flags: {both: 3}, means: x}", "does not fit"),
        ("x: {c_type: bool, flags: {clamp: 1}, means: x}", "already has the name"),
    ],
)
def test_a_wrong_control_is_refused_at_its_line(overlay, rows, problem):
    with pytest.raises(OpusgenError, match=f"rows.yaml:2.*{problem}"):
        load_model(overlay(f"matrix_controls: {{{rows}}}"))


def test_tables_whose_controls_have_only_a_type_and_a_meaning(tmp_path):
    """The first release's."""
    base = shutil.copytree(ROOT / "specs", tmp_path / "specs")
    controls = base / "matrix/controls.yaml"
    controls.write_text(re.sub(r"(c_type: \w+,).*( means:)", r"\1\2", controls.read_text()))
    controls.rename(base / "matrix/older.yaml")
    assert load_model(base=base).matrix.controls == MODEL.matrix.controls
