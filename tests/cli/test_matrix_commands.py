"""`opusgen list`, `select` and `show`, as a user runs them."""

import csv
import random
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from opusgen.cli.matrix.formulas import element_formulas, place_formulas
from opusgen.model import load_model
from tests.support.cli import data, output, refusal, run
from tests.support.kernels import build_kernels
from tests.support.oracle import confirmed, digest
from tests.support.paths import ROOT

MODEL = load_model()


def places(line):
    return [(hit["element"], hit["lane"], hit["location"]) for hit in data(line)["hits"]]


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ("", 178),
        ("--arch gfx908", 20),
        ("--arch GFX942:xnack-", 46),
        ("--arch gfx950", 66),
        ("--arch gfx1100", 16),
        ("--arch gfx1201", 44),
        ("--arch gfx1201 --wave 64 --sparse", 11),
        ("--arch gfx1250", 43),
        ("--arch gfx1030", 0),
        ("--scaled", 6),
        ("--arch gfx950 --dtype fp6", 2),
        ("--arch gfx942 --dtype fp8 --dtype bf8 --dense", 4),
        ("--arch gfx942 --dtype float8_e4m3fnuz --shape 32x32 --sparse", 3),
        ("--arch gfx942 --dtype fp32", 5),
        ("--dtype xf32", 2),
        ("--arch gfx1100 --dtype int8", 2),
        ("--arch gfx1250 --acc f16 --shape 16X16X64 --dense --unscaled", 4),
        ("_4B_", 5),
    ],
)
def test_list_filters(options, count):
    assert len(data(f"list {options}")) == count


def test_list_spells_mnemonics_as_the_arch_does():
    builtin = "__builtin_amdgcn_mfma_f32_32x32x4bf16_1k"
    names = [data(f"list --arch {arch} {builtin}")[0]["name"] for arch in ("gfx90a", "gfx942")]
    assert names == ["v_mfma_f32_32x32x4bf16_1k", "v_mfma_f32_32x32x4_2b_bf16"]
    assert "gfx908" not in data(f"list {builtin}")[0]["archs"]


def test_list_has_the_same_rows_in_every_format():
    names = [row["builtin"].removeprefix("__builtin_amdgcn_") for row in data("list --arch gfx90a")]
    assert [line.split()[0] for line in output("list --arch gfx90a").splitlines()[1:]] == names
    assert re.findall(r"^\| `(\w+)`", output("list --arch gfx90a --format markdown"), re.MULTILINE) == names
    assert [row["builtin"] for row in csv.DictReader(output("list --arch gfx90a --format csv").splitlines())] == names


def test_looking_up_imports_neither_numpy_nor_jinja():
    script = (
        "import sys; from opusgen.cli import main\n"
        "for line in 'list', 'show v_mfma_f32_4x4x1f32 --format svg', 'select --arch gfx950 --dtype fp8':\n"
        "    main(line.split(), standalone_mode=False)\n"
        "sys.exit(' '.join({'numpy', 'jinja2'} & sys.modules.keys()) or None)"
    )
    result = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


# The MFMA cases are the choices of Composable Kernel's MfmaSelector.
@pytest.mark.parametrize(
    ("options", "mnemonic", "issues"),
    [
        ("gfx90a --dtype fp64 --shape 16x16", "v_mfma_f64_16x16x4f64", 1),
        ("gfx908 --dtype fp32 --shape 64x64", "v_mfma_f32_32x32x1f32", 2),
        ("gfx908 --dtype fp32 --shape 32x64", "v_mfma_f32_32x32x1f32", 1),
        ("gfx908 --dtype fp16 --shape 16x64", "v_mfma_f32_16x16x4f16", 1),
        ("gfx908 --dtype fp16 --shape 8x64", "v_mfma_f32_4x4x4f16", 2),
        ("gfx908 --dtype bf16 --shape 32x32", "v_mfma_f32_32x32x4bf16", 1),
        ("gfx90a --dtype bf16 --shape 32x32", "v_mfma_f32_32x32x8bf16_1k", 1),
        ("gfx942 --dtype fp32 --shape 32x32", "v_mfma_f32_32x32x2_f32", 1),
        ("gfx942 --dtype xf32 --shape 32x32", "v_mfma_f32_32x32x4_xf32", 1),
        ("gfx942 --dtype i8 --shape 16x16", "v_mfma_i32_16x16x32_i8", 1),
        ("gfx950 --dtype fp16 --shape 32x32", "v_mfma_f32_32x32x16_f16", 1),
        ("gfx950 --dtype fp16 --shape 32x32 --single-rate", "v_mfma_f32_32x32x8_f16", 1),
        ("gfx950 --dtype fp16 --shape 32x32x24", "v_mfma_f32_32x32x8_f16", 1),
        ("gfx950 --dtype fp8,bf8 --shape 16x16", "v_mfma_f32_16x16x128_f8f6f4", 1),
        ("gfx950 --dtype fp8 --dtype bf8 --shape 16x16 --single-rate", "v_mfma_f32_16x16x32_fp8_bf8", 1),
        ("gfx950 --dtype fp4 --shape 32x32 --scaled", "v_mfma_scale_f32_32x32x64_f8f6f4", 1),
        ("gfx950 --dtype bf16_t --sparse", "v_smfmac_f32_16x16x64_bf16", 1),
        ("gfx1100 --dtype fp16", "v_wmma_f32_16x16x16_f16", 1),
        ("gfx1100 --dtype f16,f16,f16 --wave 64", "v_wmma_f16_16x16x16_f16", 1),
        ("gfx1201 --dtype i4,u4", "v_wmma_i32_16x16x32_iu4", 1),
        ("gfx1250 --dtype bf16 --acc bf16", "v_wmma_bf16_16x16x32_bf16", 1),
        ("gfx1250 --dtype fp8", "v_wmma_f32_16x16x128_fp8_fp8", 1),
        ("gfx1250 --dtype fp4 --scale-block 16", "v_wmma_scale16_f32_32x16x128_f4", 1),
    ],
)
def test_select_picks(options, mnemonic, issues):
    best = data(f"select --arch {options}")[0]
    assert (best["name"], best["issues"]) == (mnemonic, issues)


def test_select_says_why():
    rows = data("select --arch gfx950 --dtype fp4 --scaled")
    assert [(row["why"], row["cycles"]) for row in rows] == [("widest K", 16), ("behind 1: narrower K", 32)]
    assert "-mwavefrontsize64" in output("select --arch gfx1201 --dtype fp16 --wave 64")
    assert "Sources conflict" in output("select --arch gfx1250 --dtype fp16 --sparse")


@pytest.mark.parametrize(
    ("name", "mnemonic", "arch", "wave"),
    [
        ("V_MFMA_F32_32X32X8_F16", "v_mfma_f32_32x32x8_f16", "gfx942", 64),
        ("v_mfma_f32_32x32x8f16", "v_mfma_f32_32x32x8f16", "gfx908", 64),
        ("__builtin_amdgcn_mfma_f32_32x32x8f16 --arch gfx950", "v_mfma_f32_32x32x8_f16", "gfx950", 64),
        ("v_mfma_f32_16x16x128_f8f6f4", "v_mfma_f32_16x16x128_f8f6f4", "gfx950", 64),
        ("wmma_f32_16x16x16_f16_w64_gfx12", "v_wmma_f32_16x16x16_f16", "gfx1201", 64),
        ("v_wmma_f32_16x16x16_f16 --arch gfx1151", "v_wmma_f32_16x16x16_f16", "gfx1151", 32),
        ("v_wmma_f32_16x16x16_f16 --wave 64", "v_wmma_f32_16x16x16_f16", "gfx1100", 64),
    ],
)
def test_show_takes_any_spelling(name, mnemonic, arch, wave):
    shown = data(f"show {name}")
    assert (shown["name"], shown["arch"], shown["wave"]) == (mnemonic, arch, wave)
    assert mnemonic in output(f"show {name} --grid none")


def test_shows_json_has_the_oracles_form(arch):
    rows = {row: facts for row, facts in confirmed("matrix").items() if row.startswith(f"{arch} ")}
    for row in random.Random(arch).sample(list(rows), 6):
        _, mnemonic, wave, *formats = row.split()
        options = ["--dtype", ",".join(formats)] if formats else []
        shown = data(f"show {mnemonic} --arch {arch} --wave {wave.removeprefix('wave')}", *options)["operands"]
        for name in rows[row].keys() & {"A", "B", "C", "D", "index", "scale_A", "scale_B"}:
            assert digest([shown[name][key] for key in ("map", "bits", "regs")]) == rows[row][name], (row, name)


# Worked out from the ISA guides' layout tables.
@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("v_mfma_f32_32x32x8_f16 --element D[5][7]", [("D[5][7]", 39, "v1")]),
        ("v_mfma_f32_32x32x8_f16 --element b[7,2]", [("B[7][2]", 34, "v1[31:16]")]),
        ("v_mfma_f32_16x16x1_4b_f32 --element D[5][7] --block 2", [("D[2][5][7]", 23, "v9")]),
        ("v_mfma_f32_16x16x1_4b_f32 --element A[3][5][0] --cbsz 1", [("A[3][5][0]", 37, "v0")]),
        ("v_mfma_f32_16x16x1_4b_f32 --element B[3][0][5] --blgp 3", [("B[3][0][5]", 5, "v0")]),
        ("v_mfma_f64_16x16x4_f64 --element C[9][2] --blgp 4", [("-C[9][2]", 18, "v[4:5]")]),
        ("v_mfma_f32_16x16x128_f8f6f4 --dtype bf6 --element A[1][37]", [("A[1][37]", 17, "v[0:1][35:30]")]),
        (
            "v_mfma_scale_f32_32x32x64_f8f6f4 --element scale_b[40][3] --opsel 2",
            [("scale_B[32..63][3]", 35, "v0[23:16]")],
        ),
        ("v_wmma_f16_16x16x16_f16 --element D[3][1] --opsel 1", [("D[3][1]", 17, "v1[31:16]")]),
        (
            "v_wmma_f32_16x16x16_f16 --element A[3][2] --neg 1",
            [("-A[3][2]", 3, "v1[15:0]"), ("-A[3][2]", 19, "v1[15:0]")],
        ),
        (
            "v_smfmac_f32_16x16x32_f16 --element index[2][13] --abid 3",
            [("index[2][12..15]", 18, "v0[29:28]"), ("index[2][12..15]", 18, "v0[31:30]")],
        ),
        (
            "v_mfma_f32_16x16x4_f32 --lane 41 --register 0",
            [("A[9][2]", 41, "v0"), ("B[2][9]", 41, "v0"), ("D[8][9]", 41, "v0")],
        ),
        ("v_mfma_f64_16x16x4_f64 --lane 0 --register 3", [("D[4][0]", 0, "v[2:3]")]),
        ("v_mfma_f32_32x32x1_2b_f32 --lane 9 --operand A --cbsz 1", [("A[0][9][0]", 9, "v0"), ("A[1][9][0]", 9, "v0")]),
        ("v_mfma_f32_32x32x1_2b_f32 --lane 9 --operand A --cbsz 1 --abid 1", []),
    ],
)
def test_show_answers_where_and_what(query, expected):
    assert places(f"show {query}") == expected


def test_show_lists_what_is_summed_into_a_result():
    (hit,) = data("show v_mfma_f32_32x32x2_f32 --element D[5][7] --inputs --blgp 1")["hits"]
    assert hit["inputs"] == [
        {"k": "0", "A": "v0{5}", "B": "v0{7}"},
        {"k": "1", "A": "v0{37}", "B": "v0{7}"},
        {"C": "v1{39}"},
    ]


def test_grids_hold_what_the_queries_answer():
    def grid(options):
        return list(csv.reader(output(f"show v_mfma_f32_32x32x8_f16 --format csv {options}").splitlines()))

    assert (grid("--operand D")[0][2], grid("--operand D")[40][:3]) == ("v1", ["39", "4,7", "5,7"])
    assert grid("--operand A")[34] == ["33", "1,4..5", "1,6..7"]
    assert grid("--operand D --grid matrix")[6][8] == "v1{39}" == grid("--operand D --grid matrix --transpose")[8][6]


def test_formulas_give_the_maps():
    layouts = {layout for row in MODEL.matrix.instructions for op in row.operands.values() for layout in op.layouts}
    chance = random.Random(5)
    for layout in sorted(layouts, key=repr):
        forward, back = element_formulas(layout), place_formulas(layout)
        for _ in range(8):
            place = {"lane": chance.randrange(layout.wave), "slot": chance.randrange(layout.elements)}
            found = {name: eval(text.replace("/", "//"), place.copy()) for name, text in forward.items()}
            at = layout.at(*place.values(), found.get("set", 0))
            assert at == (None if found.get("unused") else tuple(found.get(axis, 0) for axis in layout.axes))
            if at:
                again = [eval(text.replace("/", "//"), found | {"copy": 0}) for text in back.values()]
                assert tuple(again) == layout.places(*at, found.get("set", 0))[0]


def test_show_states_its_doubts():
    assert "sources conflict" in output("show v_swmmac_f32_16x16x64_f16")
    assert "contradicts itself" in output("show v_swmmac_f32_16x16x64_f16 --lane 3")
    assert "sources conflict" in output("show v_swmmac_f32_16x16x64_f16 --format svg")
    assert output("show v_swmmac_f32_16x16x128_fp8_fp8 --format markdown").count("only 32 of the 64 index bits") == 1
    assert "IREE" in data("show v_mfma_scale_f32_16x16x128_f8f6f4")["doubt"]


def test_svg_names_the_lane_and_register_of_each_cell():
    svg = ElementTree.fromstring(output("show v_mfma_f32_32x32x8_f16 --operand D --format svg"))
    (panel,) = svg.iterfind("{*}g")
    parts = list(panel)
    cells = {
        (int(part.get("y")), int(part.get("x"))): (parts[at + 1].text, parts[at + 2].text)
        for at, part in enumerate(parts)
        if part.tag.endswith("rect")
    }
    assert len(cells) == 32 * 32
    assert cells[sorted(cells)[5 * 32 + 7]] == ("39", "v1")


def test_a_tables_text_stays_text_in_markdown(tmp_path):
    (tmp_path / "doubt.yaml").write_text('format: 1\nlayouts:\n  mfma: {doubt: "<script> | [a](b) `c`"}\n')
    shown = output("show v_mfma_f32_4x4x1f32 --format markdown --specs", str(tmp_path))
    assert r"\<script\> \| \[a\](b) \`c\`" in shown


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("list --arch gfx952", "see `opusgen archs`"),
        ("list --dtype bfp16", "did you mean '(bf|fp)16'"),
        ("list --shape 32", "write MxN or MxNxK"),
        ("list --arch gfx942 --wave 32", "gfx942 has no wave32"),
        ("select --arch gfx942 --dtype fp4", "gfx950, gfx1250 can do it"),
        ("select --arch gfx942 --dtype fp8 --shape 8x8", "its shapes are 32x32x16, 16x16x32"),
        ("select --arch gfx942 --dtype fp16 --acc fp16", "it can accumulate in fp32; gfx1100"),
        ("select --arch gfx942 --dtype fp8 --scaled", "one fits without scales; gfx950"),
        ("select --arch gfx1100 --dtype iu8", "choose from u8, i8"),
        ("select --arch gfx1100 --dtype i8,i8,i32,i32", "at most 3"),
        ("select --arch gfx1100 --dtype fp16,fp16,fp16 --acc fp32", "name one type"),
        ("show v_mfma_f32_32x32x9_f16", "did you mean 'v_mfma_f32_32x32x8_f16'"),
        ("show v_mfma_scale_f32_16x16x128_f8f6f4 --arch gfx942", r"needs mfma_scale \(gfx950\)"),
        ("show wmma_f32_16x16x16_f16_w64 --wave 32", "is for wave64"),
        ("show v_mfma_f32_32x32x8_f16 --element D[32][0]", "m goes from 0 to 31"),
        ("show v_mfma_f32_32x32x8_f16 --element D[1][0][0]", "block goes from 0 to 0"),
        ("show v_mfma_f32_32x32x8_f16 --element D5", r"write D\[ROW\]\[COLUMN\]"),
        ("show v_mfma_f32_32x32x8_f16 --operand index", "unknown operand 'index'"),
        ("show v_mfma_f32_32x32x8_f16 --lane 64", "lanes go from 0 to 63"),
        ("show v_mfma_f32_32x32x8_f16 --register 2 --operand A", "registers go from 0 to 1"),
        ("show v_mfma_f32_32x32x8_f16 --blgp 1", "drop --blgp"),
        ("show v_mfma_f32_32x32x8_f16 --opsel 1", "must be below 1"),
        ("show v_mfma_f32_32x32x8_f16 --dtype bf16", "is fp16, not bf16"),
        ("show v_mfma_f32_32x32x8_f16 --inputs", "name one"),
        ("show v_mfma_f32_32x32x1_2b_f32 --cbsz 2", "2 blocks allow 0 to 1"),
        ("show v_wmma_f32_16x16x32_f16 --neg 1", "to be zero"),
    ],
)
def test_mistakes_say_what_would_work(line, message):
    result = run(line)
    assert (result.exit_code, result.stdout) == (1, "")
    assert re.search(message, result.stderr), result.stderr


def test_no_mix_of_options_gives_a_traceback():
    chance = random.Random(11)
    numbers = ["lane", "register", "block", "cbsz", "abid", "blgp", "opsel", "neg", "neg-hi"]
    options = [f"--{name} {value}" for name in numbers for value in (0, 1, 3, 4)]
    options += [f"--element {name}[{i}][{j}]" for name in ("A", "D", "index", "scale_B") for i, j in ((1, 0), (3, 31))]
    options += [f"--dtype {name}" for name in ("fp6", "i8", "iu4", "f8f6f4", "xf32", "fp4,bf8", "e8m0", ",")]
    options += ["--inputs", "--transpose", "--grid matrix", "--operand c,B", "--wave 64"] * 3
    answered = 0
    for row in MODEL.matrix.instructions:
        form = chance.choice(["text", "json", "markdown", "csv", "svg"])
        result = run(f"show {row.name} --format {form} {' '.join(chance.sample(options, chance.randrange(3)))}")
        assert result.exit_code == 0 or (result.exit_code == 1 and result.stderr)
        answered += result.exit_code == 0
    assert answered > 80


@pytest.mark.parametrize(
    ("arch", "requests"),
    [
        ("gfx942", ["xf32", "fp16 --shape 8x64", "fp8,bf8 --sparse", "bf16 --shape 32x32x16"]),
        ("gfx950", ["fp8", "fp4,bf6 --scaled", "i8 --single-rate", "fp16 --shape 32x32x24", "fp64"]),
        ("gfx1100", ["fp16,fp16,fp16", "u4,i4"]),
        ("gfx1250", ["fp4 --scale-block 16", "fp8 --single-rate", "bf16 --sparse", "fp6,fp8"]),
    ],
)
def test_the_printed_cxx_compiles_and_the_selector_agrees(arch, requests):
    checks = []
    for request in requests:
        best = data(f"select --arch {arch} --dtype {request}")[0]
        checks.append(f'static_assert(__is_same({best["selector"]}::instruction, {best["cxx"]}), "{request}");')
    body = "\n".join(checks)
    assert build_kernels(f'#include "opus/matrix.hpp"\nKERNEL agreed() {{\n{body}\n}}', arch).kernels


@pytest.mark.parametrize(
    ("dtypes", "cycles"), [("fp8", 64), ("fp4", 32), ("bf6", 32), ("fp4,fp6", 32), ("fp4,fp8", 64), ("bf8,fp6", 64)]
)
def test_cycles_follow_the_dtypes(dtypes, cycles):
    """By the CDNA4 guide, the f8f6f4 instructions take twice as long if A or B has 8 bits."""
    name, options = "mfma_scale_f32_32x32x64_f8f6f4", f"--arch gfx950 --dtype {dtypes}"
    lines = (
        f"list {name} {options}",
        f"list {name} {dtypes.replace(',', ' ')}",
        f"select {options} --shape 32x32 --scaled",
    )
    answers = [data(f"show {name} {options}"), *(data(line)[0] for line in lines)]
    assert [answer["cycles"] for answer in answers] == [cycles] * 4
    text = output(f"list {name} {options}")
    assert f" {cycles}  v_{name}" in text and ("fewer than 8 bits: 32" in text) == (cycles == 64)


@pytest.mark.parametrize(
    ("words", "options"), [("fp16", "--dtype fp16"), ("bfloat16 sparse", "--dtype bf16 --sparse"), ("e8m0", "--scaled")]
)
def test_list_finds_dtypes_by_their_names(words, options):
    assert data(f"list --arch gfx950 {words}") == data(f"list --arch gfx950 {options}") != []


@pytest.mark.parametrize("word", ["GFX90A", "MI250X", "cdna2"])
def test_list_takes_an_arch_as_a_word(word):
    assert len(data(f"list {word}")) == 27


def test_show_takes_an_element_as_it_names_it():
    line = "show smfmac_f32_32x32x32_bf16 --element"
    assert output(line, "A[3][8..11]") == output(line, "A[3][9]")
    assert "such as A[3][8..11]" in refusal(line, "A[3][8..15]")
    assert "such as B[8][3]" in refusal(line, "B[8..11][3]")


def test_list_finds_four_mnemonics_by_the_name_that_diff_gives_them():
    assert len(data("list v_smfmac_f32_32x32x64_{fp8,bf8}_{fp8,bf8}")) == 4
