"""Generates the headers that a build needs, into the cache."""

import functools
from collections.abc import Sequence
from pathlib import Path

from opusgen.cache_folder import cache_folder
from opusgen.emit import render_headers
from opusgen.emit.output import write_files
from opusgen.harness.cache import digest, writing_cache
from opusgen.model import Model, load_model
from opusgen.spec.tables import read_layer


def model_with(overlays: Sequence[Path]) -> Model:
    """The tables with `overlays` on top. They are read again only when an overlay has changed."""
    return _load(tuple(overlays), tuple(tuple(read_layer(overlay).items()) for overlay in overlays))


@functools.lru_cache(maxsize=8)
def _load(overlays: tuple[Path, ...], _contents: object) -> Model:
    return load_model(overlays)


def header_folder(model: Model, arch: str) -> Path:
    """A folder that holds opus/opus.hpp and the other headers for `arch`."""
    name, files = _render(model, arch)
    folder = cache_folder() / "headers" / name
    with writing_cache():
        write_files(folder, files)
    return folder


@functools.lru_cache(maxsize=32)
def _render(model: Model, arch: str) -> tuple[str, dict[str, str]]:
    files = render_headers(model, [model.arch(arch)])
    return digest(repr(sorted(files.items())).encode()), files
