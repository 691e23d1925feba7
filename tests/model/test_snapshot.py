"""The model's snapshot may save time, and may change nothing else."""

import shutil

import pytest

from opusgen.model import load_model, snapshot
from tests.support.paths import ROOT

NAME = "mfma_f32_32x32x2f32"


@pytest.fixture
def kept(tmp_path, monkeypatch):
    monkeypatch.setenv("OPUSGEN_CACHE", str(tmp_path / "cache"))
    snapshot.load_checked_model()
    return tmp_path / "cache/model.snapshot"


def read_tables(model):
    return "tables" in vars(model)


def test_it_gives_what_the_tables_give_without_reading_them(kept):
    quick, fresh = snapshot.load_checked_model(), load_model()
    fresh.check()
    others = fresh.resolved.keys() - {"matrix"}
    assert others >= {"archs", "dtypes", "lanes", "waits"}
    assert {name: quick.domain(name) for name in others} == {name: fresh.domain(name) for name in others}
    assert (quick.matrix.instructions, quick.matrix.types) == (fresh.matrix.instructions, fresh.matrix.types)
    assert not read_tables(quick)


def test_an_edited_table_shows_at_once(kept, tmp_path, monkeypatch):
    specs = shutil.copytree(ROOT / "specs", tmp_path / "specs")
    monkeypatch.setattr("opusgen.model.model.builtin_folder", lambda: specs)
    table = specs / "matrix/mfma.yaml"
    table.write_text(table.read_text().replace("opcode: 68", "opcode: 67"))
    assert snapshot.load_checked_model().matrix[NAME].opcode == 67


def test_an_overlay_counts_only_while_it_is_named_and_as_it_is_now(kept, tmp_path):
    overlay = tmp_path / "more.yaml"
    for banks in (16, 16, 8):
        overlay.write_text(f"format: 1\narchs: {{gfx950: {{lds_banks: {banks}}}}}")
        assert snapshot.load_checked_model([overlay]).arch("gfx950").lds_banks == banks
    assert not read_tables(snapshot.load_checked_model([overlay]))
    assert snapshot.load_checked_model().arch("gfx950").lds_banks == 64


def test_changed_code_reads_the_tables_again(kept, tmp_path, monkeypatch):
    for part in ("model", "spec"):
        shutil.copytree(ROOT / "opusgen" / part, tmp_path / "package" / part)
    monkeypatch.setattr(snapshot, "_PACKAGE", tmp_path / "package")
    snapshot.load_checked_model()
    assert not read_tables(snapshot.load_checked_model())
    (tmp_path / "package/model/matrix_layout.py").write_text("")
    assert read_tables(snapshot.load_checked_model())


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda data: data[:-9], lambda data: data.replace(b"32x32x2f32", b"32x32x3f32")]
)
def test_a_damaged_snapshot_is_replaced(kept, damage):
    whole = kept.read_bytes()
    assert damage(whole) != whole
    kept.write_bytes(damage(whole))
    assert snapshot.load_checked_model().matrix[NAME].opcode == 68
    assert not read_tables(snapshot.load_checked_model())


def test_a_cache_that_cannot_be_written_is_done_without(kept, monkeypatch):
    monkeypatch.setenv("OPUSGEN_CACHE", str(kept / "below-a-file"))
    assert snapshot.load_checked_model().matrix[NAME].opcode == 68
