"""Puts rendered files on disk."""

import os
from collections.abc import Mapping
from pathlib import Path


def stale_files(folder: Path, files: Mapping[str, str]) -> list[str]:
    """The files that are missing from `folder` or differ there."""
    return [name for name, text in files.items() if not _holds(folder / name, text.encode())]


def write_files(folder: Path, files: Mapping[str, str]) -> list[str]:
    """Replace the stale files and return their names. The others keep their timestamps.

    All are written aside before any is renamed, so a full disk leaves the old output whole.
    """
    stale = stale_files(folder, files)
    staged: dict[Path, Path] = {}
    try:
        for name in stale:
            target = folder / name
            target.parent.mkdir(parents=True, exist_ok=True)
            staged[target] = target.with_name(f".{target.name}.{os.urandom(6).hex()}")
            try:
                staged[target].write_bytes(files[name].encode())
            except OSError as error:
                error.filename = str(target)  # the user has never seen the name aside
                raise
        for target, aside in staged.items():
            aside.replace(target)
    finally:
        for aside in staged.values():
            aside.unlink(missing_ok=True)
    return stale


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content
