"""The cache believes only its own entries, and stays within its size."""

import os
import random
import subprocess
import sys

import pytest

from opusgen.cache import CacheError, keep, read_kept, remember, store, store_folder
from opusgen.errors import OpusgenError
from tests.support.paths import ROOT


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("OPUSGEN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def entries(cache):
    return sorted(cache.glob("*/entries/*"))


def test_any_damage_to_an_entry_is_a_miss(cache):
    keep("name", b"the payload")
    (entry,) = entries(cache)
    whole = entry.read_bytes()
    assert read_kept("name") == b"the payload"
    for at in range(len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            entry.write_bytes(damaged)
            assert read_kept("name") is None
    entry.unlink()
    entry.mkdir()
    keep("name", b"mended")
    assert read_kept("name") == b"mended"


def test_an_entry_from_another_name_or_another_key_is_a_miss(cache, tmp_path):
    keep("name", b"mine")
    (mine,) = entries(cache)
    keep("other", b"misplaced")
    stranger = os.environ | {"XDG_STATE_HOME": str(tmp_path / "stranger")}
    script = "from opusgen.cache import keep; keep('name', b'planted')"
    subprocess.run([sys.executable, "-c", script], env=stranger, cwd=ROOT, check=True)
    assert (tmp_path / "stranger/opusgen/cache-key").stat().st_mode & 0o077 == 0
    assert (len(entries(cache)), read_kept("name")) == (3, b"mine")
    for entry in set(entries(cache)) - {mine}:
        mine.write_bytes(entry.read_bytes())
        assert read_kept("name") is None


def test_a_swapped_program_is_made_again():
    content = random.Random(1).randbytes(5 << 20)

    def make():
        program = store("programs", content, executable=True)
        return str(program), [program]

    program = store("programs", content, executable=True)
    remember("key", str, make)
    program.write_bytes(content[::-1])
    assert remember("key", str, make) == str(program)
    assert program.read_bytes() == content
    assert os.access(program, os.X_OK)


def test_a_folder_holds_only_its_own_files_and_keeps_their_times():
    files = {"opus/a.hpp": b"a", "opus/b.hpp": b"b"}
    folder = store_folder("headers", files)
    written = (folder / "opus/a.hpp").stat().st_mtime_ns
    (folder / "opus/b.hpp").write_text("changed")
    (folder / "cstdint").write_text("planted")
    assert store_folder("headers", files) == folder
    assert {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()} == files
    assert (folder / "opus/a.hpp").stat().st_mtime_ns == written


def test_a_folder_of_another_user_is_refused(monkeypatch):
    monkeypatch.setattr(os, "getuid", lambda: 54321)
    with pytest.raises(CacheError, match="belongs to another user"):
        store("objects", b"")


def test_the_size_is_bounded_and_what_is_in_use_stays(cache, monkeypatch):
    monkeypatch.setenv("OPUSGEN_CACHE_MIB", "16")
    generator = random.Random(2)
    keep("used", b"often")
    unused = store_folder("headers", {"opus/a.hpp": b"once"})
    for _ in range(80):
        newest = store("objects", generator.randbytes(generator.randrange(1 << 20)))
        assert (newest.exists(), read_kept("used")) == (True, b"often")
        assert sum(path.stat().st_size for path in cache.rglob("*")) <= 16 << 20
    assert not unused.exists()


@pytest.mark.parametrize("limit", ["2G", "-1", "1"])
def test_a_bad_limit_is_named(limit, monkeypatch):
    monkeypatch.setenv("OPUSGEN_CACHE_MIB", limit)
    with pytest.raises(OpusgenError, match="OPUSGEN_CACHE_MIB must be"):
        store("objects", b"")
