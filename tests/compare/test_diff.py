"""`opusgen diff` and `archs`. The expected facts are the ISA guides'."""

import itertools
import subprocess

import pytest

from opusgen.compare.archs import diff_archs
from opusgen.model import load_model
from tests.support.cli import GFX960, data, output, refusal, run, write
from tests.support.kernels import ARCHS, PRELUDE
from tests.support.manual import follow
from tests.support.oracle import confirmed

MODEL = load_model()


def changes(old, new):
    found = [one for one in data(f"diff {old} {new}")["differences"] if "aspect" in one]
    return {(one["name"], one["aspect"]): (one.get("before"), one.get("after"), one["silent"]) for one in found}


def test_the_manuals_example(tmp_path):
    assert follow("comparing.md", "Two archs", tmp_path) == [0]


def test_silent_changes_are_marked():
    found = changes("gfx942", "gfx1100") | changes("gfx1100", "gfx1201") | changes("gfx90a", "gfx942")
    assert found["wave", "size"] == (64, 32, True)
    assert found["vmcnt", "bits"] == ("3..0 and 15..14", "15..10", True)
    assert found["v_mfma_f32_32x32x8f16", "name"] == ("v_mfma_f32_32x32x8f16", "v_mfma_f32_32x32x8_f16", False)
    assert found["v_mfma_f32_32x32x8f16", "denormals"] == ("flushed", "kept", True)
    before, after, silent = found["v_wmma_f32_16x16x16_f16", "layout"]
    assert silent and "copy" in before and "copy" not in after
    assert changes("gfx950", "gfx1250")["buffer.num_records", "bits"] == ("95..64", "101..57", True)


def test_every_pair_is_ordered_short_and_the_reverse_of_its_reverse():
    for old, new in itertools.combinations(ARCHS, 2):
        there, back = (diff_archs(MODEL, *map(MODEL.arch, pair)) for pair in ((old, new), (new, old)))
        assert [one.silent for one in there] == sorted((one.silent for one in there), reverse=True)
        assert {one.name for one in there if one.kind == "lost"} == {one.name for one in back if one.kind == "gained"}
        lines = output(f"diff {old} {new}").splitlines()
        assert len(lines) <= 100 and max(map(len, lines)) <= 120


def test_gained_and_lost_mnemonics_are_the_oracles():
    matrix = {name: facts.keys() for name, facts in confirmed("builtins").items() if "mfma" in name}
    found = [one for one in data("diff gfx942 gfx950")["differences"] if one["topic"] == "matrix"]
    for kind, has, lacks in (("gained", "gfx950", "gfx942"), ("lost", "gfx942", "gfx950")):
        named = {one["api"].removeprefix("matrix::id::") for one in found if one["kind"] == kind}
        assert named == {name for name, archs in matrix.items() if has in archs and lacks not in archs} != set()


@pytest.mark.parametrize(
    ("line", "code"),
    [("gfx942 gfx950", 1), ("MI300X gfx942:xnack-", 0), ("gfx1100 gfx1101", 0), ("", 0), ("gfx942 gxf950", 2)],
)
def test_exit_codes(line, code):
    assert run(f"diff {line} --exit-code").exit_code == code
    assert run(f"diff {line}").exit_code == code & 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("gfx942 gxf950", "did you mean 'gfx950'"),
        ("gfx942", "compare it with another"),
        ("no-such-thing", "no folder or git revision"),
        ("-- --output=x", "no folder or git revision"),
        (f"--source '{__file__}'", "needs two archs"),
    ],
)
def test_mistakes_are_explained(line, message):
    assert message in refusal(f"diff {line}")


def test_markdown_keeps_a_tables_text_as_text(tmp_path):
    rows = 'features: {odd: {about: "<b>[x](y)|", silent: true}}\narchs: {gfx950: {add: odd}}'
    text = output("diff gfx942 gfx950 --format markdown --specs", write(tmp_path / "t.yaml", f"format: 1\n{rows}"))
    assert "## Results can change without an error\n\n- **dtypes**:\n  - fp8" in text
    assert r"\<b\>\[x\](y)\|" in text


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def test_two_folders_name_the_apis_that_change(tables):
    replace(tables / "archs.yaml", "format: 1", "# a comment\nformat:   1")
    assert run("diff --exit-code builtin", tables).exit_code == 0
    replace(tables / "archs.yaml", "lds_bytes: 327680", "lds_bytes: 4096")
    replace(tables / "matrix/mfma.yaml", "mfma_f32_32x32x4_xf32:", "#")
    replace(tables / "layouts.yaml", "c:  lane.n lane.block lane.m slot.m", "c:  lane.n lane.m lane.block slot.m")
    found = data("diff builtin", tables)
    assert {(one["kind"], one["api"], one["silent"], *one.get("archs", ())) for one in found["differences"]} == {
        ("changed", "matrix::id::mfma_f64_4x4x4f64", True, "gfx90a", "gfx9-4-generic", "gfx942", "gfx950"),
        ("changed", "get_smem_size()", False, "gfx1250", "gfx1251", "gfx12-5-generic"),
        ("lost", "matrix::id::mfma_f32_32x32x4_xf32", False),
        ("lost", "matrix::id::mfma_f32_32x32x4_xf32", False, "gfx942"),
    }
    assert {"kind": "changed", "section": "archs", "name": "gfx1250", "fields": ["lds_bytes"]} in found["rows"]
    assert {"opus/matrix.hpp", "opus/opus.hpp"} <= set(found["headers"])
    assert "opus/hip_minimal.hpp" not in found["headers"]


def test_git_revisions(tables, monkeypatch):
    def commit():
        subprocess.run(["git", "add", "-A"], check=True)
        subprocess.run(["git", "-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-qm", "t"], check=True)

    monkeypatch.chdir(tables.parent)
    subprocess.run(["git", "init", "-q"], check=True)
    write(tables.parent / "my tables/t.yml", GFX960)
    commit()
    replace(tables / "archs.yaml", "lds_bytes: 163840", "lds_bytes: 4096")
    write(tables.parent / "my tables/t.yml", GFX960.replace("262144", "1"))
    commit()
    assert "get_smem_size() (LDS): bytes 163840 -> 4096 [on gfx950]" in output("diff HEAD~1 HEAD")
    assert "no difference" in output("diff HEAD specs")
    assert "bytes 262144 -> 1 [on gfx960]" in output("diff 'HEAD~1:my tables' 'my tables' --overlays")
    assert "add --overlays" in refusal("diff 'my tables'")
    assert "has no table in absent/" in refusal("diff HEAD:absent")


def findings(tmp_path, archs, *lines):
    """By verdict and line of `lines`, counted from 0: the messages."""
    source = write(tmp_path / "k.hip", PRELUDE + "\n".join(lines))
    found = {}
    for finding in data(f"diff {archs} --source", source)["findings"]:
        for place in finding["lines"]:
            number = int(place.rpartition(":")[2]) - PRELUDE.count("\n") - 1 if place[-1].isdigit() else None
            found[finding["verdict"], number] = found.get((finding["verdict"], number), "") + finding["message"]
    return found


def kernel(name, parameters, statement):
    return f'extern "C" __global__ void {name}({parameters}) {{ const int i = thread_id_x(); {statement}; }}'


def test_a_kernel_is_told_what_changes_meaning_and_what_falls_back(tmp_path):
    found = findings(
        tmp_path,
        "gfx950 gfx942",
        kernel("add", "int* x", "x[i] += 1"),
        kernel("quantise", "fp32x4_t* x, fp8x4_t* y", "y[i] = cast<fp8_t>(x[i])"),
        kernel("limit", "float* x", "x[i] = finfo<fp8_t>::max()"),
        kernel("narrow", "fp32x2_t* x, bf16x2_t* y", "y[i] = cast<bf16_t>(x[i])"),
    )
    assert found.keys() == {("meaning", 1), ("meaning", 2), ("software", 3)}
    assert "max 448" in found["meaning", 1] and "v_cvt_pk_bf16_f32" in found["software", 3]


def test_a_bf16_default_matters_only_to_a_kernel_that_sets_it(tmp_path):
    source = write(tmp_path / "k.hip", PRELUDE + kernel("k", "float* x, bf16_t* y", "y[i] = cast<bf16_t>(x[i])"))
    assert run("diff gfx942 gfx950 --exit-code --source", source).exit_code == 0
    result = run("diff gfx942 gfx950 --exit-code --flag=-DOPUS_FP32_to_BF16_DEFAULT=2 --source", source)
    assert result.exit_code == 1 and "OPUS_FP32_to_BF16_DEFAULT has no effect" in result.stdout


def test_a_kernel_is_told_what_fails_and_what_it_encodes_by_hand(tmp_path):
    found = findings(
        tmp_path,
        "gfx942 gfx1100",
        kernel("add", "int* x", "x[i] += 1"),
        kernel("wait", "", "__builtin_amdgcn_s_waitcnt(0xF70)"),
        kernel("swap", "int* x", "x[i] = __builtin_amdgcn_ds_bpermute(4 * (i ^ 32), x[i])"),
        kernel("m", "fp16x4_t* a, fp32x4_t* c", "c[i] = mfma<fp16_t, fp16_t, fp32_t, 16, 16, 16>{}(a[i], a[i], c[i])"),
    )
    assert "gfx1100" in found["fails", 3]
    assert "vmcnt" in found["meaning", 1] and "size 64 -> 32" in found["meaning", 2]
    assert not any(number == 0 for _, number in found)


def test_the_support_matrix():
    rows = {row["name"]: (row["fp8_format"], row["fp8_casts"], row["matrix"], row["sparse"]) for row in data("archs")}
    assert list(rows) == list(MODEL.archs)
    assert (rows["gfx90a"], rows["gfx942"]) == (("OCP", "software", 27, 0), ("fnuz", "hardware", 46, 14))
    assert "gfx908,CDNA1,64,64,OCP,software,no,20,0,0,fp32 fp16 bf16 i8" in output("archs --format csv").splitlines()
    products = output("archs --products --format csv").splitlines()
    assert {"RX 9060 XT,gfx1200,RDNA4", "RX 9070 XT,gfx1201,RDNA4", "8060S,gfx1151,RDNA3.5"} <= set(products)
    assert "mfma_xf32,yes,-" in output("archs --features --arch gfx942,gfx950 --format csv").splitlines()
