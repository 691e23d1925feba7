"""The cache may save time in loading the model and rendering the headers, and may change nothing else."""

import os
import shutil
import subprocess
import sys

import msgspec
import pytest

from opusgen.emit import render_headers
from opusgen.model import load_model
from tests.support.cli import write
from tests.support.paths import ROOT

NAME = "mfma_f32_32x32x2f32"
# Whether the YAML was parsed, and then all that the model and the headers hold.
DESCRIBE = """
import sys
from opusgen.emit import render_headers
from opusgen.model import load_model
model = load_model(sys.argv[1:])
headers = render_headers(model, [model.arch("gfx942")])
print("yaml" in sys.modules, "jinja2" in sys.modules)
print(list(model.archs), model.matrix["mfma_f32_32x32x2f32"].d, model.dtypes, model.lanes.exchanges["swizzle"], headers)
"""


def describe(cache, *overlays, root=ROOT):
    env = os.environ | {"OPUSGEN_CACHE": str(cache)}
    command = [sys.executable, "-c", DESCRIBE, *map(str, overlays)]
    return subprocess.run(command, cwd=root, env=env, capture_output=True, text=True, check=True).stdout.split("\n", 1)


def test_the_cache_gives_what_the_tables_give_and_is_done_without_if_damaged_or_unwritable(tmp_path):
    worked, fresh = describe(tmp_path)
    assert worked == "True True"
    assert describe(tmp_path) == ["False False", fresh]
    entries = [path for path in tmp_path.rglob("*") if path.is_file() and b"32x32x2f32" in path.read_bytes()]
    assert len(entries) >= 2
    for entry in entries:
        entry.write_bytes(entry.read_bytes().replace(b"32x32x2f32", b"32x32x3f32"))
    assert describe(tmp_path) == ["True True", fresh]
    assert describe(entries[0] / "below-a-file") == ["True True", fresh]


def test_an_edit_to_opusgen_itself_shows_at_once(tmp_path):
    for name in ("opusgen", "specs"):
        shutil.copytree(ROOT / name, tmp_path / name)
    write(tmp_path / "pyproject.toml", "")
    assert "an edit" not in describe(tmp_path / "cache", root=tmp_path)[1]
    with (tmp_path / "opusgen/cxx/opus.hpp").open("a") as header:
        header.write("// an edit\n")
    assert "an edit" in describe(tmp_path / "cache", root=tmp_path)[1]


def test_an_edited_table_shows_at_once(tables):
    assert load_model(base=tables).matrix[NAME].opcode == 68
    table = tables / "matrix/mfma.yaml"
    table.write_text(table.read_text().replace("opcode: 68", "opcode: 67"))
    assert load_model(base=tables).matrix[NAME].opcode == 67


def test_an_overlay_counts_only_while_it_is_named_and_as_it_is_now(tmp_path):
    for banks in (16, 16, 8):
        overlay = write(tmp_path / "more.yaml", f"format: 1\narchs: {{gfx950: {{lds_banks: {banks}}}}}")
        assert load_model([overlay]).arch("gfx950").lds_banks == banks
    assert load_model().arch("gfx950").lds_banks == 64


def test_a_model_cannot_be_changed_and_a_changed_copy_gets_its_own_headers():
    model = load_model()
    with pytest.raises(AttributeError):
        model.archs = {}
    arch = msgspec.structs.replace(model.arch("gfx942"), lds_bytes=123456)
    assert "123456" not in render_headers(model, [arch])["opus/opus.hpp"]
    changed = msgspec.structs.replace(model, archs={**model.archs, arch.name: arch})
    assert "123456" in render_headers(changed, [arch])["opus/opus.hpp"]


def test_a_lookup_imports_no_numpy_and_with_a_cached_model_no_checks(tmp_path):
    def imports():
        command = [sys.executable, "-X", "importtime", "-m", "opusgen", "diff", "gfx942", "gfx950"]
        env = os.environ | {"OPUSGEN_CACHE": str(tmp_path)}
        return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True, check=True).stderr

    first, second = imports(), imports()
    assert "numpy" not in first and "opusgen.model.resolve" in first and "opusgen.model.resolve" not in second
