"""The public headers, which the cache keeps: compiling the templates takes longer than all the rest of a build."""

import functools
import hashlib
from collections.abc import Sequence
from pathlib import Path

import msgspec

from opusgen.cache_folder import cache_folder, code_stamp, keep, read_kept
from opusgen.emit.output import write_files
from opusgen.errors import OpusgenError
from opusgen.model import Arch, Model
from opusgen.model.loading import canonical
from opusgen.spec.problems import TableError


def render_headers(model: Model, archs: Sequence[Arch] = ()) -> dict[str, str]:
    """Each public header's text, by its path below the output folder. No archs means all of them."""
    if model.drafts:
        raise TableError(list(model.drafts))
    inputs = canonical(model) + f"{[arch.name for arch in archs]} {code_stamp()}".encode()
    name = f"rendered/{hashlib.sha256(inputs).hexdigest()}"
    if kept := read_kept(name):
        return msgspec.msgpack.decode(kept, type=dict[str, str])
    from opusgen.emit.render import render  # imports Jinja and every emitter

    files = render(model, archs)
    keep(name, msgspec.msgpack.encode(files))
    return files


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
