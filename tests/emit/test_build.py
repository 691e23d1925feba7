"""`opusgen build` and `check`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from opusgen.emit.output import write_files
from opusgen.harness import CompileError, build_source
from tests.support.cli import GFX960, output, refusal, write
from tests.support.paths import ROOT


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def timestamps(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.rglob("*.hpp")}


@pytest.fixture
def out(tmp_path):
    output("build --arch gfx950 --out", tmp_path / "out")
    for path in (tmp_path / "out").rglob("*.hpp"):
        os.utime(path, ns=(1, 1))
    return tmp_path / "out"


def test_the_committed_headers_are_what_any_process_builds(tmp_path):
    for seed in ("1", "2"):  # the first fills the cache, and the second reads it
        settings = {"PYTHONHASHSEED": seed, "OPUSGEN_CACHE": str(tmp_path / "cache"), "PYTHONPATH": str(ROOT)}
        command = [sys.executable, "-m", "opusgen", "build", "--out", seed]
        subprocess.run(command, cwd=tmp_path, env=os.environ | settings | {"LC_ALL": "C"}, check=True)
        assert contents(tmp_path / seed) == contents(ROOT / "generated/all")


def test_only_changed_headers_get_a_new_timestamp(out, tmp_path):
    assert " 0 written" in output("build --arch gfx950 --out", out)
    assert set(timestamps(out).values()) == {1}
    overlay = write(tmp_path / "t.yaml", "format: 1\narchs: {gfx950: {lds_banks: 16}}")
    output("build --arch gfx950 --out", out, "--specs", overlay)
    assert [name for name, time in timestamps(out).items() if time != 1] == ["opus.hpp"]


@pytest.mark.parametrize("row", ["{extends: nothing}", "{extends: gfx950, draft: true}"])
def test_a_bad_table_or_a_draft_leaves_the_old_output_whole(out, tmp_path, row):
    before = contents(out)
    overlay = write(tmp_path / "t.yaml", f"format: 1\narchs: {{gfx960: {row}}}")
    assert "t.yaml:2:" in refusal("build --out", out, "--specs", overlay)
    assert contents(out) == before


def test_a_write_that_fails_half_way_leaves_the_old_output_whole(tmp_path, monkeypatch):
    write_files(tmp_path, {"a": "old", "b": "old"})
    write_bytes = Path.write_bytes

    def disk_fills(path, content):
        write_bytes(path, content[:1])
        if content == b"second":
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", disk_fills)
    with pytest.raises(OSError, match="No space"):
        write_files(tmp_path, {"a": "first", "b": "second"})
    assert contents(tmp_path) == {Path("a"): b"old", Path("b"): b"old"}


def test_check_names_each_stale_file_and_writes_nothing(out):
    assert "up to date" in output("check --arch gfx950 --out", out)
    (out / "opus/matrix.hpp").unlink()
    write(out / "opus/opus.hpp", "edited")
    before, message = contents(out), refusal("check --arch gfx950 --out", out)
    assert "matrix.hpp is missing" in message and "opus.hpp differs" in message and "wave.hpp" not in message
    assert contents(out) == before


def test_a_target_that_the_header_does_not_cover_is_told_both_names(out):
    with pytest.raises(CompileError) as caught:
        build_source("#include <opus/opus.hpp>", "gfx942", include=out)
    assert "covers gfx950, not gfx942" in caught.value.messages[0]


HOSTILE = [
    "x\n#error escaped",
    "x\r#error escaped\u2028#error escaped",
    "x */ static_assert(false); /*",
    'x"; static_assert(false); "',
    "{{ 7 * 7 }} {% raise %}",
    '\n#include "core/config.hpp"\n',
    "swallows the next line \\",
    "swallows the next line \\ \t",
    "swallows the next line ??/",
]


def test_text_from_a_table_stays_text_in_the_headers(tmp_path):
    tables = {
        "format": 1,
        "features": {f"odd{i}": {"about": text} for i, text in enumerate(HOSTILE)},
        "compiler_gates": {f"odd{i}": {"about": text, "since": 1} for i, text in enumerate(HOSTILE)},
        "archs": {"gfx950": {"family": " ".join(HOSTILE)}},
        "layouts": {"mfma": {"doubt": " ".join(HOSTILE)}},
        "matrix_controls": {"cbsz": {"means": " ".join(HOSTILE)}},
    }
    overlay = write(tmp_path / "t.yaml", json.dumps(tables))
    checks = "".join(f"static_assert(OPUS_CLANG_ODD{i} && !OPUS_HAS_ODD{i});\n" for i in range(len(HOSTILE)))
    build_source(f"#include <opus/matrix.hpp>\n{checks}", "gfx950", specs=overlay, flags=["-trigraphs"])
    output("build --out", tmp_path, "--specs", overlay)
    assert "// {{ 7 * 7 }} {% raise %}\n" in (tmp_path / "opus/opus.hpp").read_text()


@pytest.mark.parametrize(
    "rows",
    [
        {"archs": {'gfx1"x': {"extends": "gfx950"}}},
        {"features": {"a\n": {"about": "x"}}},
        {"dtypes": {"fp32": {"cxx": ["float; int x"]}}},
        {"memory": {"buffer_atomic_add_i32": {"intrinsic": 'x")'}}},
        {"conversions": {"f(); g": {}}},
        {"wait_families": {"gfx10": {"as_assembly": {"s_waitcnt_vscnt": '"); x("'}}}},
    ],
)
def test_what_becomes_code_must_be_a_name(tmp_path, rows):
    overlay = write(tmp_path / "t.yaml", json.dumps({"format": 1} | rows))
    assert ": bad " in refusal("build --out", tmp_path, "--specs", overlay)


@pytest.mark.parametrize(
    ("names", "folder"),
    [
        (["GFX950"], "gfx950"),
        (["gfx942:sramecc+:xnack-"], "gfx942"),
        (["gfx950;gfx942;"], "gfx942+gfx950"),
        (["gfx950, gfx942:xnack-", "gfx942"], "gfx942+gfx950"),
        (["gfx90a gfx942"], "gfx90a+gfx942"),
        (["MI300X,AMD Instinct mi-355x", "Radeon RX 9070 XT"], "gfx942+gfx950+gfx1201"),
        (["native"], "gfx90a+gfx1100"),
        (["gfx960"], "gfx960"),
    ],
)
def test_archs_are_taken_as_people_type_them(tmp_path, monkeypatch, names, folder):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("opusgen.model.archs._TOPOLOGY", tmp_path / "nodes")
    for node, version in enumerate((0, 90010, 110000, 90010)):
        write(tmp_path / f"nodes/{node}/properties", f"simd_count 4\ngfx_target_version {version}\nvendor_id 4098\n")
    output("build --specs", write(tmp_path / "t.yml", GFX960), *(f"--arch={name}" for name in names))
    assert [path.name for path in (tmp_path / "generated").iterdir()] == [folder]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("build --arch gxf950", "did you mean 'gfx950'"),
        ("build --arch MI355", "did you mean 'MI355X'"),
        ("build --arch gfx960", "--specs can add"),
        ("build --arch ''", "unknown arch ''"),
        ("build --arch native", "needs an AMD GPU"),
        ("list --arch gfx942,gfx950", "choose one"),
    ],
)
def test_a_wrong_arch_is_told_what_would_work(tmp_path, monkeypatch, line, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("opusgen.model.archs._TOPOLOGY", tmp_path / "nodes")
    assert message in refusal(line)


def test_a_mistyped_command_gets_the_nearest():
    assert "did you mean 'build'" in refusal("biuld")
