"""Real updates, made with commands and table edits alone."""

import json

import msgspec
import numpy as np
import pytest
import yaml

from opusgen.errors import OpusgenError
from opusgen.model import load_model
from tests.support.cli import GFX960, data, output, run, write
from tests.support.kernels import CLANGS, assert_refused, build_kernels
from tests.support.manual import follow, opusgen

MODEL = load_model()
needs_clang22 = pytest.mark.skipif(not CLANGS[22], reason="clang 22 is not installed")
needs_clang23 = pytest.mark.skipif(not (CLANGS[22] and CLANGS[23]), reason="clang 22 or 23 is not installed")


def edit(path, change):
    table = yaml.safe_load(path.read_text())
    change(table)
    path.write_text(yaml.safe_dump(table, sort_keys=False))


def succeed(line, folder, tables):
    result = opusgen(line, folder, tables)
    assert result.returncode == 0, result.stdout
    return result.stdout


def test_the_manuals_arch_in_one_row(tmp_path):
    assert follow("updating.md", "An arch in one row", tmp_path) == [0, 0, 0]


def test_that_row_shows_in_every_command(tmp_path):
    specs = ("--specs", write(tmp_path / "t.yaml", GFX960))
    assert output("list --arch gfx960", *specs) == output("list --arch gfx950")
    assert output("select --arch gfx960 --dtype fp8", *specs) == output("select --arch gfx950 --dtype fp8")
    assert data("show v_mfma_f32_32x32x16_f16 --arch gfx960", *specs)["arch"] == "gfx960"
    assert data("archs --arch gfx960", *specs)[0]["lds_bytes"] == 262144
    output("report --arch gfx960 --out", tmp_path / "r.html", *specs)
    assert "<td>256</td>" in (tmp_path / "r.html").read_text()
    assert "does not know gfx960" in run("verify --arch gfx960", *specs).stderr


def test_every_command_reads_specs(tmp_path):
    bad, source = write(tmp_path / "t.yaml", "format: 1\narchs: {gfx960: {extends: x}}"), write(tmp_path / "k.hip", "")
    needed = {"run": f"{source} --arch gfx950 --grid 1 --block 1", "select": "--arch gfx950 --dtype fp8", "show": "x"}
    needed["emit"] = f"{write(tmp_path / 'k.py', '')} --arch gfx950"
    needed["exec"] = "--arch gfx950 true"
    commands = [line.split()[0] for line in output("--help").partition("Commands:\n")[2].split("\n\n")[0].splitlines()]
    assert {"build", "diff", "import", "include-dir", "schema"} <= set(commands)
    commands.remove("compile")  # it only runs a compiler, and reads no table
    for command in commands:
        assert "t.yaml:2:" in run(f"{command} --specs {bad} {needed.get(command, '')}").stderr, command


def test_a_kernel_on_the_new_arch_has_its_lds(tmp_path):
    source = """KERNEL k(int* out) {
        extern __shared__ volatile int lds[];
        constexpr int last = get_smem_size() / 4 - 1;
        lds[last] = get_smem_size();
        *out = lds[last];
    }"""
    module, out = build_kernels(source, "gfx960", specs=write(tmp_path / "t.yaml", GFX960)), np.zeros(1, np.int32)
    module.kernel("k").launch(1, 1, [out], dynamic_lds=262144)
    assert out[0] == 262144
    assert "the code is gfx950's" in module.warnings


def test_no_ancestor_stands_in_for_other_features_or_for_a_later_clang(tmp_path):
    rows = "gfx960: {extends: gfx950, remove: [agprs]}, gfx961: {extends: gfx950, since_clang: 99}"
    specs = write(tmp_path / "t.yaml", f"format: 1\narchs: {{{rows}}}")
    with pytest.raises(OpusgenError, match=r"does not know gfx960.* differ in agprs"):
        build_kernels("", "gfx960", specs=specs)
    with pytest.raises(OpusgenError, match="found no compiler for gfx961"):
        build_kernels("", "gfx961", specs=specs)


@pytest.fixture
def before_clang23(tables):
    def forget(table):
        for call in table["matrix_calls"].values():
            call["c_types"] = call.get("c_types", {}) | call.get("c_types_before", {}).pop(23, {})

    edit(tables / "matrix/calls.yaml", forget)
    edit(tables / "compilers.yaml", lambda table: table["compiler_gates"].pop("tdm_fifth_group"))
    return tables


@needs_clang23
def test_the_manuals_update_to_clang23(tmp_path, before_clang23):
    assert opusgen("test --cxx clang++-23 --arch gfx1250 -k descriptors/", tmp_path, before_clang23).returncode == 1
    assert follow("updating.md", "Clang 23's changed builtins", tmp_path, before_clang23) == [1, 0, 1, 0, 0, 0, 0]
    drafted, finished = (yaml.safe_load((tmp_path / name).read_text()) for name in ("draft.yaml", "clang23.yaml"))
    assert drafted["matrix_calls"] == finished["matrix_calls"]
    updated = load_model([tmp_path / "clang23.yaml"], base=before_clang23)
    assert [row.signatures for row in updated.matrix.instructions] == [r.signatures for r in MODEL.matrix.instructions]


@pytest.fixture
def without_new_targets(tables):
    def forget(table):
        archs = table["archs"]
        for name in [name for name, arch in MODEL.archs.items() if arch.since_clang == 23 or arch.family == "RDNA1"]:
            del archs[name]
        archs["gfx11-generic"]["covers"].remove("gfx1154")

    edit(tables / "archs.yaml", forget)
    return tables


@needs_clang23
def test_the_manuals_new_targets_of_clang23(tmp_path, without_new_targets):
    assert follow("updating.md", "Clang 23's new targets", tmp_path, without_new_targets) == [0, 0, 0, 0]
    updated = load_model([tmp_path / "gfx117.yaml"], base=without_new_targets).arch("gfx1170")
    ours = MODEL.arch("gfx1170")
    assert msgspec.structs.replace(updated, parent=ours.parent, features=ours.features) == ours
    assert MODEL.matrix.on(updated) == MODEL.matrix.on(ours)


@needs_clang23
@pytest.mark.exhaustive
@pytest.mark.skipif(not CLANGS[19], reason="clang 19 is not installed")
def test_clang23_drafts_borrow_nothing_in_silence(tmp_path, without_new_targets):
    archs = "gfx1010,gfx1012,gfx1310"
    succeed(f"import --cxx clang++-23 --arch {archs} --out draft.yaml", tmp_path, without_new_targets)
    model = load_model([tmp_path / "draft.yaml"], base=without_new_targets)
    rdna1, gfx13 = model.arch("gfx1012"), model.arch("gfx1310")
    assert (rdna1.since_clang, rdna1.parent, rdna1.features) == (19, "gfx1010", MODEL.arch("gfx1030").features)
    assert (gfx13.since_clang, gfx13.lds_banks, gfx13.simds) == (23, None, None)
    assert gfx13.has("buffer_unknown", "wait_gfx13") and not model.matrix.on(gfx13)
    assert "7 rows of cvt_fp8 build" in (tmp_path / "draft.yaml").read_text()


@needs_clang23
def test_the_f64_draft_of_clang23_lacks_only_a_layout(tmp_path):
    """No guide gives the layout, so this borrows one. That shows that the row builds, not that the layout is right."""
    assert "wmma_f64_16x16x4_f64" not in [row.name for row in MODEL.matrix.instructions]
    text = output("import --arch gfx1251 --cxx", CLANGS[23]).replace("draft: true", "layout: wmma_wide")
    specs = write(tmp_path / "t.yaml", text)
    body = """#include <opus/matrix.hpp>
        using Op = matrix::instruction<matrix::id::wmma_f64_16x16x4_f64>;
        KERNEL k(Op::a::vtype* a, Op::d::vtype* d) { int i = thread_id_x(); d[i] = Op{}(a[i], a[i + 32], d[i]); }"""
    assert_refused(body, "gfx1250", "lacks this", specs=specs, cxx=CLANGS[23])
    found = data("verify --arch gfx1251 --specs", specs, "--cxx", CLANGS[23])
    assert (found["failures"], found["missing_builtins"]) == ([], [])
    assert build_kernels(body, "gfx1251", specs=specs, cxx=CLANGS[23]).kernel("k").vgprs >= 24


# What a person reads in the CDNA4 guide, where the draft says TODO.
GUIDE_LAYOUTS = {
    "mfma": {"layout": "mfma"},
    "mfma_wide": {"layout": "mfma"},
    "smfmac": {"layout": "smfmac_wide"},
    "smfmac_wide": {"layout": "smfmac_wide"},
    "mfma_scale": {"layout": "mfma_f8f6f4", "scale": "e8m0", "scale_block": 32},
}


@needs_clang22
def test_gfx950_is_recovered_after_its_rows_are_deleted(tmp_path, tables):
    own = {"mfma_wide_k", "mfma_scale"}

    def delete_rows(table):
        table["matrix"] = [group for group in table["matrix"] if own.isdisjoint(group["needs"])]

    edit(tables / "archs.yaml", lambda table: table["archs"].pop("gfx950"))
    edit(tables / "archs.yaml", lambda table: table["archs"]["gfx9-4-generic"]["covers"].remove("gfx950"))
    edit(tables / "matrix/mfma.yaml", delete_rows)
    edit(tables / "matrix/smfmac.yaml", delete_rows)
    original, deleted = MODEL.arch("gfx950"), [row for row in MODEL.matrix.instructions if own & row.needs]

    found = json.loads(succeed("verify --cxx clang++-22 --arch gfx906 --format json", tmp_path, tables))
    assert "gfx950" in found["missing_targets"]
    assert sorted(found["missing_builtins"]) == sorted(row.name for row in deleted)

    succeed("import --cxx clang++-22 --arch gfx950 --out draft.yaml", tmp_path, tables)
    refused = opusgen("build --specs draft.yaml", tmp_path, tables)
    assert (refused.returncode, refused.stdout.count("is a draft")) == (1, len(deleted) + 1)
    drafted = load_model([tmp_path / "draft.yaml"], base=tables).arch("gfx950")
    assert (drafted.parent, drafted.lds_bytes, drafted.wave_sizes) == ("gfx942", 163840, (64,))
    assert drafted.features - original.features == {"fp8_fnuz", "mfma_cut_sums", "mfma_new1"}
    assert drafted.has("cvt_scale_pk", "cvt_pk_bf16", "buffer_load_lds_wide", "ds_read_tr", "permlane32_swap")

    def complete(table):
        arch = table["archs"]["gfx950"]
        arch |= {"draft": False, "family": "CDNA4", "lds_banks": 64, "remove": [*arch["remove"], "fp8_fnuz"]}
        arch["add"] += sorted(original.features - drafted.features - own)
        for group in table["matrix"]:
            group |= {"draft": False, **GUIDE_LAYOUTS[group["call"]]}

    edit(tmp_path / "draft.yaml", complete)
    recovered = load_model([tmp_path / "draft.yaml"], base=tables)
    for row in deleted:
        fields = ("mnemonic", "unscaled_mnemonic", "shape", "blocks", "wave", "operands", "signatures")
        assert [getattr(recovered.matrix[row.name], field) for field in fields] == [getattr(row, f) for f in fields]
    succeed("verify --cxx clang++-22 --arch gfx950 --specs draft.yaml", tmp_path, tables)
    picked = "-k mfma_f32_32x32x16_bf16 -k smfmac_i32_16x16x128_i8 -k 16x16x128_f8f6f4.fp4-fp8"
    assert "passed, 0 failed" in succeed(f"test --arch gfx950 --specs draft.yaml -j 1 {picked}", tmp_path, tables)
