"""Where opusgen keeps what it can work out again.

Files appear by rename, so processes can share the folder. Nothing in it is believed as it stands: an entry carries a
seal made with a key that is kept elsewhere, and any other file is compared with the bytes or the digest it should have.
"""

import fcntl
import functools
import hashlib
import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from opusgen.errors import OpusgenError

T = TypeVar("T")

_DEFAULT_MEBIBYTES = 2048
_FEWEST_MEBIBYTES = 16
_BLOCK = 4096
_SEAL_BYTES = 32
_LARGEST_HASHED_INPUT = 4 << 20
_SMALL_FILE = 64 << 10
_MARK_LARGE_FILES_AFTER_NS = 300 * 10**9
_FINE_TICK_NS, _COARSE_TICK_NS = 20 * 10**6, 2 * 10**9  # of file systems with fractions of a second, and without
_ABANDONED_AFTER_SECONDS = 24 * 3600
_NO_CACHE = (OSError, RuntimeError)  # the latter where the user has no home folder


class CacheError(OpusgenError):
    """The cache cannot be written."""


class _Fingerprint(msgspec.Struct, array_like=True):
    """A file that still has this `stamp` need not be read to know its `content`."""

    content: str
    changed: int
    stamp: str


_fingerprints: dict[bytes, _Fingerprint] = {}


class _Entry(msgspec.Struct, Generic[T]):
    value: T
    fingerprints: dict[bytes, _Fingerprint | None]


def digest(data: bytes) -> str:
    """A name for `data`."""
    return hashlib.sha256(data).hexdigest()[:32]


@functools.cache
def code_stamp() -> str:
    """Changes with any file of opusgen itself, so that no version believes what another has worked out."""
    stamps = []
    for folder, below, names in os.walk(Path(__file__).parent):
        below[:] = set(below) - {"__pycache__"}
        for path in (f"{folder}/{name}" for name in names):
            status = os.lstat(path)
            stamps.append((path, status.st_size, status.st_mtime_ns))
    return digest(repr(sorted(stamps)).encode())


def read_kept(name: str) -> bytes | None:
    """What `keep` was last given under this name, unless it is gone, damaged or another's work."""
    with suppress(*_NO_CACHE):
        path = _entry_path(name)
        if path.is_file():
            content = path.read_bytes()
            if content.startswith(_seal(name, content[_SEAL_BYTES:])):
                _mark_used(path)
                return content[_SEAL_BYTES:]
    return None


def keep(name: str, payload: bytes) -> None:
    """Keep `payload` for `read_kept`. A cache that cannot be written only costs time."""
    with suppress(CacheError), _writing():
        _write(_entry_path(name), _seal(name, payload) + payload)


def store(kind: str, data: bytes, suffix: str = "", *, executable: bool = False) -> Path:
    """A file that holds `data`, and is named after it."""
    with _writing() as root:
        path = root / kind / (digest(data) + suffix)
        _ensure(path, data, executable)
        return path


def store_folder(kind: str, files: Mapping[str, bytes]) -> Path:
    """A folder that holds `files` and nothing else, and is named after them."""
    with _writing() as root:
        folder = root / kind / digest(msgspec.msgpack.encode(sorted(files.items())))
        wanted = {folder / name: data for name, data in files.items()}
        for path in list(folder.rglob("*")):
            if path not in wanted and (path.is_symlink() or not path.is_dir()):
                path.unlink(missing_ok=True)
        for path, data in wanted.items():
            _ensure(path, data)
        return folder


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder. The cache removes it even if the process is killed."""
    with _writing() as root:
        folder = root / "scratch" / os.urandom(8).hex()
        folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        _remove(folder)


def remember(key: object, value_type: type[T], compute: Callable[[], tuple[T, Iterable[str | Path]]]) -> T:
    """The value that `compute` gave for `key`, for as long as the files that it named with it stay as they were.

    A file that must stay absent counts too.
    """
    if (known := recall(key, value_type)) is not None:
        return known
    started, own = time.time_ns(), _own_files()
    value, files = compute()
    fingerprints = {file: _fingerprint(file, own) for file in map(os.fsencode, files)}
    # A file saved in the meantime may differ from the one that `compute` read. The cache's own files cannot.
    if all(found.changed < started for file, found in fingerprints.items() if found and not file.startswith(own)):
        keep(repr((value_type.__name__, key)), msgspec.msgpack.encode(_Entry(value, fingerprints)))
    return value


def recall(key: object, value_type: type[T]) -> T | None:
    """What `remember` would give without computing, or else None."""
    name, own = repr((value_type.__name__, key)), _own_files()
    try:
        entry: _Entry[T] = msgspec.msgpack.decode(read_kept(name) or b"", type=_Entry[value_type])  # type: ignore[valid-type]
    except msgspec.DecodeError:  # nothing is kept, or another version kept it
        return None
    fingerprints = {}
    for file, known in entry.fingerprints.items():
        found = fingerprints[file] = _fingerprint(file, own, known)
        if (found and found.content) != (known and known.content):
            return None
    if any(found and found.stamp and found != entry.fingerprints[file] for file, found in fingerprints.items()):
        keep(name, msgspec.msgpack.encode(_Entry(entry.value, fingerprints)))  # which saves reading them next time
    return entry.value


@contextmanager
def exclusive(key: object) -> Iterator[None]:
    """Wait until no other process or thread is inside a block with the same key."""
    with _writing() as root:
        (root / "locks").mkdir(exist_ok=True)
        lock = (root / "locks" / digest(os.fsencode(repr(key)))).open("wb")
    with lock:
        with suppress(OSError):  # some file systems have no locks, and the work is then done twice
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _own_files() -> bytes:
    with _writing() as root:
        return os.fsencode(root) + b"/"


def _fingerprint(file: bytes, own: bytes, known: _Fingerprint | None = None) -> _Fingerprint | None:
    try:
        status = os.stat(file)  # noqa: PTH116 - a build asks this of hundreds of files, and a Path doubles the cost
        is_own, is_large, now = file.startswith(own), status.st_size > _LARGEST_HASHED_INPUT, time.time_ns()
        stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        if not stat.S_ISREG(status.st_mode) or (is_large and not is_own):
            return _Fingerprint(stamp, status.st_ctime_ns, "")
        stamp += f" {status.st_ino}"
        # Marking a file changes its stamp, and a large one is slow to read again.
        if is_own and not (status.st_size > _SMALL_FILE and now - status.st_ctime_ns < _MARK_LARGE_FILES_AFTER_NS):
            _mark_used(Path(os.fsdecode(file)))
            now = 0
        if not (known and known.stamp == stamp):
            known = _fingerprints.get(file)
        content = known.content if known and known.stamp == stamp else digest(Path(os.fsdecode(file)).read_bytes())
    except (OSError, ValueError):
        return None
    tick = _FINE_TICK_NS if status.st_ctime_ns % 10**9 else _COARSE_TICK_NS
    is_settled = now - status.st_ctime_ns > tick  # until then, an edit may leave the stamp as it is
    found = _fingerprints[file] = _Fingerprint(content, status.st_ctime_ns, stamp if is_settled else "")
    return found


def _root() -> Path:
    """Each user has a folder of their own, so that none can change a file between its check and its use."""
    stated = os.environ.get("OPUSGEN_CACHE")
    base = Path(stated) if stated else Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "opusgen")
    return base.absolute() / f"user-{os.getuid()}"


@functools.cache
def _key() -> bytes:
    fresh = os.urandom(_SEAL_BYTES)
    with suppress(*_NO_CACHE):
        path = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "opusgen", "cache-key")
        if not path.is_file() or path.stat().st_size != _SEAL_BYTES:
            aside = path.with_suffix(f".{os.getpid()}")
            aside.parent.mkdir(parents=True, exist_ok=True)
            aside.touch(0o600)
            aside.write_bytes(fresh)
            aside.replace(path)
        return path.read_bytes()
    return fresh  # entries then last as long as the process


def _seal(name: str, payload: bytes) -> bytes:
    content = hashlib.sha256(os.fsencode(name)).digest() + hashlib.sha256(payload).digest()
    return hashlib.blake2b(content, key=_key(), digest_size=_SEAL_BYTES).digest()


def _entry_path(name: str) -> Path:
    return _root() / "entries" / digest(_key() + os.fsencode(name))


@contextmanager
def _writing() -> Iterator[Path]:
    root: Path | str = "the home folder"
    try:
        root = _root()
        root.mkdir(0o700, parents=True, exist_ok=True)
        if root.lstat().st_uid != os.getuid():
            raise PermissionError("it belongs to another user")
        yield root
    except _NO_CACHE as error:
        problem = f"cannot write the build cache in {root}: {getattr(error, 'strerror', None) or error}"
        raise CacheError(f"{problem}; set OPUSGEN_CACHE to another folder") from None


def _ensure(path: Path, data: bytes, executable: bool = False) -> None:
    with suppress(OSError):
        if path.is_file() and path.read_bytes() == data and (not executable or os.access(path, os.X_OK)):
            _mark_used(path)
            return
    _write(path, data, executable)


def _write(path: Path, data: bytes, executable: bool = False) -> None:
    _make_room(len(data))
    with scratch_folder() as scratch:
        (scratch / path.name).touch(0o777 if executable else 0o666)
        (scratch / path.name).write_bytes(data)
        if path.is_dir():
            _remove(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        (scratch / path.name).replace(path)


def _mark_used(path: Path) -> None:
    """Only the time of access changes, since make would take a new time of change for an edit."""
    with suppress(OSError):
        os.utime(path, ns=(time.time_ns(), path.stat().st_mtime_ns))


def _make_room(size: int) -> None:
    """Each time an eighth of the limit has been written, drop what has gone longest unused until a quarter is free."""
    root, most = _root(), limit()
    with (root / "tally").open("ab") as tally:  # a byte for each block, from any process
        tally.write(bytes(size // _BLOCK + 1))
        if tally.tell() * _BLOCK < most // 8:
            return
        tally.truncate(0)
    items = []
    for path in root.glob("*/*"):
        with suppress(OSError):  # another process may be at the same job
            made = path.lstat().st_mtime
            if path.parent.name != "scratch":
                parts = [path, *path.rglob("*")] if path.is_dir() else [path]
                statuses = [part.lstat() for part in parts]
                uses = [status.st_atime for status in statuses if stat.S_ISREG(status.st_mode)]
                items.append((max(uses, default=made), sum(s.st_size // _BLOCK + 1 for s in statuses), path))
            elif made < time.time() - _ABANDONED_AFTER_SECONDS:
                _remove(path)
    room = most * 3 // 4 - size
    for _, blocks, path in sorted(items, reverse=True):
        room -= blocks * _BLOCK
        if room < 0:
            _remove(path)


def limit() -> int:
    """The most bytes that the cache may hold."""
    stated = os.environ.get("OPUSGEN_CACHE_MIB") or str(_DEFAULT_MEBIBYTES)
    if not (stated.isdecimal() and len(stated) < 12 and int(stated) >= _FEWEST_MEBIBYTES):
        raise OpusgenError(f"OPUSGEN_CACHE_MIB must be a whole number, {_FEWEST_MEBIBYTES} or more, not '{stated}'")
    return int(stated) << 20


def _remove(path: Path) -> None:
    import shutil  # brings in three compressors, which a command that only reads should not wait for

    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()
