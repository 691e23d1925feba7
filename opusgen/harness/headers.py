"""The tables that a build's headers come from."""

import functools
from collections.abc import Sequence
from pathlib import Path

from opusgen.model import Model
from opusgen.model.snapshot import load_checked_model
from opusgen.spec.tables import read_layer


def model_with(overlays: Sequence[Path]) -> Model:
    """The tables with `overlays` on top. They are read again only when an overlay has changed."""
    return _load(tuple(overlays), tuple(tuple(read_layer(overlay).items()) for overlay in overlays))


@functools.lru_cache(maxsize=8)
def _load(overlays: tuple[Path, ...], _contents: object) -> Model:
    return load_checked_model(overlays)
