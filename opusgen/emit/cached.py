"""Headers in the cache, for builds that keep none of their own."""

import functools
import hashlib
from collections.abc import Sequence
from pathlib import Path

from opusgen.cache_folder import cache_folder
from opusgen.emit.headers import render_headers
from opusgen.emit.output import write_files
from opusgen.errors import OpusgenError
from opusgen.model import Arch, Model


def include_dir(model: Model, archs: Sequence[Arch] = ()) -> Path:
    """A folder that holds opus/. It is named after its contents, so a changed table gives another path."""
    name, files = _render(model, tuple(archs))
    folder = cache_folder() / "headers" / name
    try:
        write_files(folder, files)
    except OSError as error:
        raise OpusgenError(f"cannot write the build cache: {error}; OPUSGEN_CACHE names another folder") from None
    return folder


@functools.lru_cache(maxsize=32)
def _render(model: Model, archs: tuple[Arch, ...]) -> tuple[str, dict[str, str]]:
    files = render_headers(model, archs)
    return hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest()[:32], files
