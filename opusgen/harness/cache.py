"""The on-disk cache. Entries appear by rename and never change in place, so processes can share it."""

import hashlib
import stat
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from opusgen.cache_folder import cache_folder
from opusgen.errors import OpusgenError

T = TypeVar("T")

_FORMAT = 1
_LARGEST_HASHED_FILE = 4 << 20


class CacheError(OpusgenError):
    """The cache cannot be written."""


class _Entry(msgspec.Struct, Generic[T]):
    value: T
    fingerprints: dict[str, str | None]


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


@contextmanager
def writing_cache() -> Iterator[None]:
    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        problem = f"cannot write the build cache in {cache_folder()}: {error.strerror or error}"
        raise CacheError(f"{problem}; set OPUSGEN_CACHE to another folder") from None


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder on the cache's file system, from which a rename into the cache is atomic."""
    with writing_cache(), tempfile.TemporaryDirectory(prefix="scratch-", dir=cache_folder()) as folder:
        yield Path(folder)


def store(kind: str, data: bytes, suffix: str) -> Path:
    """Keep `data` in a file that is named after it."""
    path = cache_folder() / kind / (digest(data) + suffix)
    if not path.is_file() or path.read_bytes() != data:
        _write(path, data)
    return path


def remember(key: object, value_type: type[T], compute: Callable[[], tuple[T, Iterable[Path]]]) -> T:
    """The value that `compute` gave for `key`, for as long as the files that it named with it stay as they were.

    A file that must stay absent counts too.
    """
    path = cache_folder() / "entries" / f"{digest(repr((_FORMAT, value_type.__name__, key)).encode())}.json"
    with suppress(OSError, msgspec.DecodeError):
        entry: _Entry[T] = msgspec.json.decode(path.read_bytes(), type=_Entry[value_type])  # type: ignore[valid-type]
        if all(_fingerprint(Path(file)) == known for file, known in entry.fingerprints.items()):
            return entry.value
    started = time.time_ns()
    value, files = compute()
    fingerprints = {str(file): _fingerprint(file) for file in files}
    # A file saved in the meantime may differ from the one that `compute` read. The cache's own files cannot.
    inputs = [Path(file) for file, known in fingerprints.items() if known and not file.startswith(f"{cache_folder()}/")]
    with suppress(FileNotFoundError):
        if all(file.stat().st_ctime_ns < started for file in inputs):
            _write(path, msgspec.json.encode(_Entry(value, fingerprints)))
    return value


def _fingerprint(path: Path) -> str | None:
    try:
        status = path.stat()
        if stat.S_ISREG(status.st_mode) and status.st_size <= _LARGEST_HASHED_FILE:
            return digest(path.read_bytes())
    except OSError:
        return None
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _write(path: Path, data: bytes) -> None:
    with scratch_folder() as scratch:
        (scratch / path.name).write_bytes(data)
        path.parent.mkdir(exist_ok=True)
        (scratch / path.name).replace(path)
