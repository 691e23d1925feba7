"""Puts rendered files on disk."""

import errno
import os
from collections.abc import Mapping
from pathlib import Path


def stale_files(folder: Path, files: Mapping[str, str]) -> list[str]:
    """The files that are missing from `folder` or differ there."""
    return [name for name, text in files.items() if not _holds(folder / name, text.encode())]


def write_files(folder: Path, files: Mapping[str, str]) -> list[str]:
    """Replace the stale files and return their names. The others keep their timestamps."""
    stale = stale_files(folder, files)
    replace_files(folder, {name: files[name].encode() for name in stale})
    return stale


def replace_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """All are written aside before any is renamed, so a full disk leaves the old files whole."""
    staged: dict[Path, Path] = {}
    try:
        for name, content in files.items():
            target = folder / name
            target.parent.mkdir(parents=True, exist_ok=True)
            staged[target] = target.with_name(f".{target.name}.{os.urandom(6).hex()}")
            try:
                if target.is_dir():  # the rename would fail, after others had been made
                    raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
                staged[target].write_bytes(content)
            except OSError as error:
                error.filename = str(target)  # the user has never seen the name aside
                raise
        for target, aside in staged.items():
            aside.replace(target)
    finally:
        for aside in staged.values():
            aside.unlink(missing_ok=True)


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content
