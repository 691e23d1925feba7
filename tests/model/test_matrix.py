"""New rows, draft rows and bad rows."""

import json
import random
import textwrap

import numpy as np
import pytest

from opusgen.emit import render_headers
from opusgen.model import load_model
from opusgen.model.matrix.layout import expand
from opusgen.spec.matrix_records import Recipe
from opusgen.spec.problems import TableError
from tests.emulator import test_matrix
from tests.support.cli import output, run

GROUP = "format: 1\nmatrix:\n  - needs: [mfma]\n    call: mfma\n    layout: mfma\n    wave: 64\n    rows:\n"
FIRST_ROW_LINE = 8


def overlay(folder, text):
    (folder / "new.yaml").write_text(text)
    return folder


def with_rows(folder, *rows):
    return overlay(folder, GROUP + "".join(f"      {row}\n" for row in rows))


def problems(folder):
    with pytest.raises(TableError) as caught:
        load_model([folder])
    return [(problem.at.line, problem.message) for problem in caught.value.problems]


def test_a_new_row_is_listed_selected_shown_and_emulated(tmp_path, monkeypatch):
    specs = str(with_rows(tmp_path, "mfma_f32_32x32x32_f16: {shape: 32x32x32, ab: fp16, c: fp32}"))
    assert "v_mfma_f32_32x32x32_f16" in output("list --arch gfx942 --specs", specs)
    (best, *_) = json.loads(output("select --arch gfx942 --dtype fp16 --format json --specs", specs))
    assert best["name"] == "v_mfma_f32_32x32x32_f16"
    shown = json.loads(output("show v_mfma_f32_32x32x32_f16 --format json --specs", specs))
    assert shown["operands"]["A"]["map"][33][2] == [0, 1, 18]
    assert shown["signatures"]["22"].startswith("(_Float16 x16 a, _Float16 x16 b, float x16 c,")
    monkeypatch.setattr(test_matrix, "MODEL", load_model([tmp_path]))
    trial = test_matrix.Trial("gfx942", "v_mfma_f32_32x32x32_f16")
    np.testing.assert_array_equal(trial.run(), trial.expected())


def test_a_draft_loads_but_is_not_built(tmp_path):
    overlay(
        tmp_path, "format: 1\nmatrix:\n  wmma_f64_16x16x4_f64: {needs: [wmma_wide_k], shape: 16x16x4, draft: true}\n"
    )
    assert "Drafts, which have no layout yet: wmma_f64_16x16x4_f64" in output("list --specs", str(tmp_path))
    assert "is a draft" in run("show v_wmma_f64_16x16x4_f64 --specs", str(tmp_path)).stderr
    with pytest.raises(TableError, match=r"new\.yaml:3:3: wmma_f64_16x16x4_f64 is a draft"):
        render_headers(load_model([tmp_path]))


def test_every_bad_row_is_reported_at_its_line(tmp_path):
    rows = {
        "one: {shape: 32x32x8, ab: bfp16, c: fp32}": "unknown matrix type 'bfp16'; did you mean",
        "two: {shape: 32x32x7, ab: fp16, c: fp32}": "powers of two",
        "three_16x16x16: {shape: 16x16x32, ab: fp16, c: fp32}": "not the 16x16x16 in the name",
        "four: {shape: 32x32x8, c: fp32}": "four lacks ab",
        "five: {shape: 32x32x8, a: fp8, c: fp32}": "five lacks b",
        "six: {shape: 4x4x1, ab: fp32, c: fp32}": "fills 4 of 64 lanes",
        "seven: {shape: 16x16x16, ab: fp64, c: fp64, layout: mfma_f64}": "part of k has no place",
        "eight: {shape: 32x32x8, ab: iu8, c: i32}": "no argument of 'mfma' picks among its dtypes",
        "nine: {shape: 32x32x8, ab: fp16, c: fp32, scale: e8m0}": "passes no scales",
        "ten: {shape: 32x32x64, ab: f8f6f4, c: fp32, call: mfma_scale}": "lacks scale, scale_block",
        "eleven: {shape: 32x32x64, ab: f8f6f4, c: fp32, call: mfma_scale, scale: e8m0, scale_block: 32}": "no recipe",
        "twelve: {shape: 32x32x8, ab: fp16, c: fp32, changes: {mfma_wide: {cycles: 4}}}": "unknown feature",
        "thirteen: {shape: 32x32x8, ab: fp16, c: fp32, modifiers: [blg]}": "did you mean 'blgp'",
        "fourteen: {shape: 64x64x1024, ab: fp16, c: fp32}": "at most 256",
        "fifteen: {shape: 32x32x2, ab: fp32, c: fp32, call: smfmac}": "less than one group of 4",
        "sixteen: {shape: 32x32x8, ab: fp16, c: fp32, suffix: _w32}": "does not end in its suffix",
        "seventeen: {shape: 32x32x8, ab: fp16, c: fp32, layout: mfmas}": "did you mean 'mfma'",
        "eighteen: {shape: 32x32x8, ab: fp16, c: i32}": "both be floats, or both integers",
        "nineteen: {shape: 32x32x8, ab: fp16, c: fp8}": "16, 32 or 64 bits",
        "twenty: {shape: 32x32x8, ab: fp16, c: fp32, mnemonic: v_mfma_f32_32x32x2f32}": "differs from",
        "__builtin_amdgcn_x: {shape: 32x32x8, ab: fp16, c: fp32}": "name the row without",
    }
    found = problems(with_rows(tmp_path, *rows))
    assert [line for line, _ in found] == list(range(FIRST_ROW_LINE, FIRST_ROW_LINE + len(rows)))
    for (_, message), expected in zip(found, rows.values(), strict=True):
        assert expected in message


def test_a_bad_call_type_or_recipe_is_reported_once_and_not_at_the_rows_that_use_it(tmp_path):
    text = """\
        format: 1
        layouts:
          mfma: {recipes: {ab: lane.q}}
        matrix_types:
          fp16: {dtypes: [half]}
        matrix_calls:
          wmma: {arguments: a b c clam}
          swmmac: {arguments: a c index}
          smfmac: {c_types: {bf61: short}}
        """
    found = problems(overlay(tmp_path, textwrap.dedent(text)))
    expected = {3: "lane.AXIS", 5: "unknown dtype 'half'", 7: "did you mean 'clamp'", 8: "name 'b' once", 9: "'bf61'"}
    assert [line for line, _ in found] == list(expected)
    assert all(expected[line] in message for line, message in found)


def test_any_recipe_is_refused_or_places_each_element_once():
    chance, accepted = random.Random(3), 0
    words = [f"{place}.{axis}" for place in ("lane", "slot") for axis in ("m", "k", "block", "~k", "k:4", "m:2")]
    words += ["lane.copy", "lane.unused", "lane.set", "slot.set", "slot.unused"]
    for _ in range(1500):
        shape = (chance.choice([1, 2]), chance.choice([4, 16]), chance.choice([1, 8, 16]))
        recipe = Recipe.parse(" ".join(chance.choices(words, k=chance.randrange(2, 8))))
        try:
            layout = expand(recipe, ("block", "m", "k"), shape, chance.choice([4, 6, 16, 32]), chance.choice([32, 64]))
        except ValueError:
            continue
        accepted += 1
        where = {}
        for lane, row in enumerate(layout.map()):
            for slot, at in enumerate(row):
                where.setdefault(at, []).append((lane, slot))
        where.pop(None, None)
        assert where == {at: sorted(layout.places(*at)) for at in np.ndindex(shape)}, recipe
    assert accepted > 100


def test_a_transposing_load_needs_no_builtin(tmp_path):
    """Rows from before the field existed name none."""
    overlay = tmp_path / "loads.yaml"
    row = "{needs: [global_load_tr], bits: 8, element: [l0, l1, l2], lane: [e0, e1, l3, e2, l4]"
    texts = []
    for builtin in ("", ", builtin: global_load_tr_b64_v2i32"):
        overlay.write_text(f"format: 1\ntransposes:\n  global_load_tr_b64: {row}{builtin}}}\n")
        texts.append(render_headers(load_model([overlay]))["opus/tile.hpp"])
    assert "global_load_tr_b64" not in texts[0]
    assert (
        "__builtin_amdgcn_global_load_tr_b64_v2i32((__attribute__((address_space(1))) native_vector<int, 2>*)"
        in texts[1]
    )
