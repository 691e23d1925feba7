"""The public headers, which the cache keeps: rendering them takes longer than all the rest of a build."""

import functools
from collections.abc import Sequence
from pathlib import Path

import msgspec

from opusgen.cache import code_stamp, digest, keep, read_kept, store_folder
from opusgen.model import Arch, Model
from opusgen.model.loading import canonical
from opusgen.spec.problems import TableError


def render_headers(model: Model, archs: Sequence[Arch] = ()) -> dict[str, str]:
    """Each public header's text, by its path below the output folder. No archs means all of them."""
    if model.drafts:
        raise TableError(list(model.drafts))
    inputs = canonical(model) + f"{[arch.name for arch in archs]} {code_stamp()}".encode()
    name = f"rendered/{digest(inputs)}"
    if kept := read_kept(name):
        return msgspec.msgpack.decode(kept, type=dict[str, str])
    from opusgen.emit.render import render  # imports Jinja and every emitter

    files = render(model, archs)
    keep(name, msgspec.msgpack.encode(files))
    return files


def include_dir(model: Model, archs: Sequence[Arch] = ()) -> Path:
    """A folder that holds opus/. It is named after its contents, so a changed table gives another path."""
    return store_folder("headers", _render(model, tuple(archs)))


@functools.lru_cache(maxsize=32)
def _render(model: Model, archs: tuple[Arch, ...]) -> dict[str, bytes]:
    return {name: text.encode() for name, text in render_headers(model, archs).items()}
