"""Where opusgen keeps what it can work out again."""

import functools
import hashlib
import os
import zlib
from contextlib import suppress
from pathlib import Path

_CHECKSUM_BYTES = 4
_NO_CACHE = (OSError, RuntimeError)  # the latter where the user has no home folder


def cache_folder() -> Path:
    if stated := os.environ.get("OPUSGEN_CACHE"):
        return Path(stated).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "opusgen").absolute()


@functools.cache
def code_stamp() -> str:
    """Changes with any file of opusgen itself, so that no version believes what another has worked out."""
    stamps = []
    for folder, below, names in os.walk(Path(__file__).parent):
        below[:] = set(below) - {"__pycache__"}
        for path in (f"{folder}/{name}" for name in names):
            status = os.lstat(path)
            stamps.append((path, status.st_size, status.st_mtime_ns))
    return hashlib.sha256(repr(sorted(stamps)).encode()).hexdigest()[:32]


def read_kept(name: str) -> bytes | None:
    """What `keep` was last given under this name, unless it is gone or damaged."""
    with suppress(*_NO_CACHE):
        content = (cache_folder() / name).read_bytes()
        payload = content[_CHECKSUM_BYTES:]
        if content.startswith(_checksum(payload)):
            return payload
    return None


def keep(name: str, payload: bytes) -> None:
    """Write in place, if the cache can be written: the checksum turns away a reader who comes in the middle."""
    with suppress(*_NO_CACHE):
        path = cache_folder() / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(_checksum(payload) + payload)


def _checksum(payload: bytes) -> bytes:
    return zlib.crc32(payload).to_bytes(_CHECKSUM_BYTES)
