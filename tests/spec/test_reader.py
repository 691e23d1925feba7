"""Tables as people type them, and as nobody should."""

import pytest

from opusgen.emit import render_headers
from opusgen.errors import OpusgenError
from opusgen.model import load_model
from opusgen.spec.composer import MAX_DEPTH, parse
from opusgen.spec.nodes import MAX_FILE_BYTES
from opusgen.spec.problems import MAX_PROBLEMS, Problems, TableError
from opusgen.spec.tables import SECTIONS, Tables, read_layer
from tests.support.cli import GFX960, write
from tests.support.overlays import overlaid, problems
from tests.support.paths import ROOT

FROZEN = ROOT / "tests/spec/format1"


def records(section, content):
    """One section of one file, with no other table read."""
    tables = Tables([{"t.yaml": content if isinstance(content, bytes) else content.encode()}])
    tables.problems.raise_if_any()
    return {name: row.record for name, row in tables.rows(SECTIONS[section]).items()}


def test_every_bad_row_is_reported_at_once_with_its_place():
    assert problems("""archs:
  gfx960: {extends: GFX950}
  gfx961: {extends: gfx950, lds_byte: 1}
  gfx962: {extends: gfx950, lds_bytes: big}
  gfx963: {extends: gfx950, add: [mfma]}
  gfx964: {extends: gfx965}
  gfx965: {extends: gfx964}
  gfx966: {extends: gfx950, vgprs: 1, vgprs: 2}
  gfx967: {extends: gfx950, add: [fp8_fnuz]}
  gfx968: {extends: gfx950, products: [mi-300x]}
matrx: {}
descriptors:
  mine: {needs: [tdm], dwords: 1, fields: {low: {bits: 7..0}, high: {bits: 15..7}}}
  rival: {needs: [tdm], role: mine, dwords: 1, fields: {}}
""") == [
        "t.yaml:3:21: unknown arch 'GFX950'; did you mean 'gfx950'?",
        "t.yaml:4:29: unknown field 'lds_byte'; did you mean 'lds_bytes'?",
        "t.yaml:5:40: bad value 'big'; write a whole number, such as 65536 or 0x10000",
        "t.yaml:6:35: gfx950 already has 'mfma'; drop it from 'add'",
        "t.yaml:8:21: gfx965 extends gfx964, which leads back to it; break the loop",
        "t.yaml:9:39: 'vgprs' also stands on line 9; keep one",
        "t.yaml:10:34: gfx967 has fp8_fnuz and fp8_ocp as its fp8_flavour; it needs exactly one of fp8_fnuz, fp8_ocp",
        "t.yaml:11:40: mi-300x is also a gfx942; keep one",
        "t.yaml:12:1: unknown section 'matrx'; did you mean 'matrix'?",
        "t.yaml:14:63: high (15..7) overlaps low (7..0, line 14); move or narrow one",
        "t.yaml:15:18: gfx1250 has both mine and rival as its mine descriptor; narrow 'needs'",
    ]


def test_the_column_decides_what_a_scalar_means():
    about = records("features", "format: 1\nfeatures: {a: {about: no}, on: {about: 7.10}, c: {about: 31:16}}")
    assert {name: row.about for name, row in about.items()} == {"a": "no", "on": "7.10", "c": "31:16"}
    text = "format: 1\ndescriptors: {d: {needs: x, dwords: 010, fields: {f: {bits: 31:16, default: 0x10}}}}"
    row = records("descriptors", text)["d"]
    assert (row.needs, row.dwords, str(row.fields["f"].bits), row.fields["f"].default) == (("x",), 10, "31..16", 16)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + GFX960,
        GFX960.replace("\n", "\r\n"),
        GFX960.encode("utf-16"),
        f"%YAML 1.2\n---\n{GFX960}...\n",
        f"---\n{GFX960}---\n",
        "# über\n" + GFX960.replace("\n", "  # note\n\n"),
        GFX960.replace("262144", "262_144").replace("gfx950", "'gfx950'").replace("format: 1", 'format: "1"'),
        '{"format": 1, "archs": {"gfx960": {"extends": "gfx950", "lds_bytes": 262144}}}',
        "format: 1\narchs:\n- extends: gfx950\n  rows:\n    gfx960:\n      lds_bytes: 0x40000",
    ],
)
def test_other_spellings_give_the_same_rows(content):
    assert records("archs", content) == records("archs", GFX960) != {}


def test_a_folder_gives_its_tables_in_any_case_and_depth_but_no_hidden_ones(tmp_path):
    for name in ("a.yaml", "deep/b.yml", "C.YAML", ".#a.yaml", ".git/d.yaml", "notes.txt", "folder.yaml/e.yaml"):
        write(tmp_path / name, "")
    found = {name.removeprefix(f"{tmp_path}/") for name in read_layer(tmp_path)}
    assert found == {"a.yaml", "deep/b.yml", "C.YAML", "folder.yaml/e.yaml"}


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))
WIDE_GROUP = f"format: 1\narchs:\n- add: [{'x,' * 2000}]\n  rows: {{{''.join(f'gfx{i}: ,' for i in range(600))}}}"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"#" * (MAX_FILE_BYTES + 1), "larger than 8 MiB"),
        ("[" * 1_000_000, "nested more than 32"),
        (BOMB, "more than 1000000 values"),
        (WIDE_GROUP, "over 1000000 values"),
        ("a: &a [*a]", r"\*a names no anchor"),
        ("format: 1\narchs: {gfx1: {vgprs: 0x" + "f" * 9000 + "}}", "no table needs so long a number"),
        ("format: 1\narchs:\n\tgfx1: {}", "3:1: .*indent with spaces"),
        ("format: 1\n# é\n".encode("latin-1"), "2:1: .*save the file as UTF-8"),
        ("format: 1\n---\nformat: 1", "3:1: a second YAML document"),
        ("```yaml\nformat: 1\n```", "drop the Markdown fence"),
        ("format:\u00a01\narchs: {}", "no-break spaces"),
        ("format: 2", "unknown format '2'"),
        ("archs: {}", "states no format"),
        ("format: 1\narchs: {gfx1: {vgprs:1}}", "put a space after the colon"),
    ],
    ids=lambda value: value if len(value) < 40 else "file",
)
def test_a_file_is_refused_with_its_cause(content, message):
    with pytest.raises(TableError, match=message):
        records("archs", content)


def test_nesting_up_to_the_limit_is_read():
    assert parse(b"[" * MAX_DEPTH + b"]" * MAX_DEPTH, "t.yaml", Problems())


def test_a_flood_of_mistakes_is_cut_off():
    with pytest.raises(TableError) as caught:
        records("archs", "format: 1\narchs:\n" + "".join(f"  gfx{i}: {{vgprs: x}}\n" for i in range(2000)))
    assert len(caught.value.problems) == MAX_PROBLEMS + 1
    assert "stopped here" in caught.value.problems[-1].message


def test_a_message_is_one_printable_line():
    (line,) = problems('archs: {gfx960: {"\\e[2J\\nforged' + "x" * 900 + '": 1}}')
    assert line.isprintable() and len(line) < 700


def test_an_overlay_replaces_only_the_fields_that_it_states():
    arch = overlaid("archs: {gfx942: {lds_bytes: 1, vgprs: 2}}", "archs: {gfx942: {vgprs: 3}}").arch("gfx942")
    assert (arch.lds_bytes, arch.vgprs, arch.features) == (1, 3, load_model().arch("gfx942").features)


def test_an_overlay_adds_to_and_removes_from_the_features_below():
    model = overlaid("archs: {gfx950: {add: [tdm, mfma_xf32], remove: [mfma_scale, agprs]}}")
    expected = load_model().arch("gfx950").features - {"mfma_scale", "agprs"} | {"tdm", "mfma_xf32"}
    assert model.arch("gfx950").features == expected


def test_an_overlay_changes_some_fields_of_a_descriptor_or_replaces_them_all():
    def fields(model, name):
        return {key: (one.lsb, one.width, one.default) for key, one in model.descriptors.by_name[name].fields.items()}

    some = overlaid("descriptors: {tdm_group1: {fields: {pad_amount: {bits: 30..25}, tile_dim2: {default: 1}}}}")
    changed = {"pad_amount": (25, 6, 0), "tile_dim2": (144, 16, 1)}
    assert fields(some, "tdm_group1") == fields(load_model(), "tdm_group1") | changed
    buffer = load_model().descriptors.of(load_model().arch("gfx942"))["buffer"].name
    whole = "{base: {bits: 47..0}, stride: {bits: 61..48}, num_records: {bits: 95..64}}"
    assert len(fields(overlaid(f"descriptors: {{{buffer}: {{fields: {whole}}}}}"), buffer)) == 3


def test_a_new_descriptor_needs_the_fields_that_the_header_uses():
    (line,) = problems(
        "descriptors: {mine: {role: cache_policy, needs: [mfma], dwords: 1, fields: {scope: {bits: 1..0}}}}"
    )
    assert line == "t.yaml:2:15: mine lacks temporal_hint, non_volatile, which every cache_policy has; add it"


def test_a_row_may_stand_only_once_in_a_folder(tmp_path):
    write(tmp_path / "a.yaml", GFX960)
    write(tmp_path / "b.yaml", GFX960)
    with pytest.raises(TableError, match=r"b.yaml:3:3: 'gfx960' also stands at .*a.yaml:3:3"):
        load_model([tmp_path])


def test_an_empty_or_missing_folder_is_refused(tmp_path):
    with pytest.raises(OpusgenError, match=r"holds no \.yaml table"):
        load_model([tmp_path])
    with pytest.raises(OpusgenError, match="No such file"):
        load_model([tmp_path / "absent"])


def test_an_overlay_that_adds_a_feature_which_was_split_keeps_both_parts(tmp_path):
    rows = "format: 1\narchs: {gfx1290: {extends: gfx1201, wave_sizes: [32], add: [wmma_wide_k], remove: [wmma_rdna4]}}"
    (tmp_path / "old.yaml").write_text(rows)
    model = load_model([tmp_path / "old.yaml"])
    assert "swmmac_f32_16x16x64_f16" in [row.name for row in model.matrix.on(model.arch("gfx1290"))]


def test_the_frozen_format_1_overlay_still_opens():
    model = load_model([FROZEN])
    arch = model.arch("FZ100")
    assert (arch.name, arch.lds_bytes, arch.has("frozen_unit", "mfma_fp8")) == ("gfx7f0", 131072, True)
    assert model.dtypes["frozen8"].on(arch).bias == 4
    assert model.conversions["cvt_pk_frozen_f32"].parts == 2
    row = model.matrix.by_mnemonic(arch, 64)["v_mfma_f32_16x16x64_frozen"]
    assert (row.cycles, row.a.registers, row.d.layout.at(17, 2)) == (8, 8, (0, 6, 1))
    assert model.waits.of(arch).instructions["s_waitcnt"].encode({"vmcnt": 17}) == 0x5F01
    assert model.descriptors.of(arch)["buffer"].pack(num_records=9) == (0, 0, 9, 0x20000)
    assert "__builtin_amdgcn_mfma_f32_16x16x64_frozen" in render_headers(model, [arch])["opus/matrix.hpp"]


def test_the_frozen_overlay_has_a_row_in_every_section_of_its_release():
    tables = Tables([read_layer(FROZEN)])
    assert [section for section in SECTIONS if not tables.names(section)] == [
        "bare_conversions",
        "codes",
        "lds_phases",
        "memory_models",
        "roundings",
        "instruction_classes",
        "wait_states",
    ]
