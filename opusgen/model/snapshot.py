"""Keeps the checked model on disk: reading and checking the YAML takes longer than most commands.

Each domain is a pickle, which stores once the layouts that rows share. The cache is the user's own, and holds code.
"""

import pickle
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from opusgen.cache_folder import keep, read_kept
from opusgen.collector import collector_paused
from opusgen.model.model import Model, read_layers
from opusgen.spec.tables import Layer

_PACKAGE = Path(__file__).parents[1]
_CODE_FOLDERS = ("model", "spec", "spec/records")


class _Snapshot(msgspec.Struct):
    """Valid for exactly these inputs, which are small enough to compare whole."""

    inputs: list[list[bytes]]
    domains: dict[str, bytes]


class _KeptModel(Model):
    """Decodes each domain on first use."""

    def __init__(self, layers: Sequence[Layer], kept: dict[str, bytes]) -> None:
        super().__init__(layers)
        self._kept = kept

    def domain(self, name: str) -> Any:
        if name not in self.resolved:
            self.resolved[name] = pickle.loads(self._kept[name])
        return self.resolved[name]

    def check(self) -> None:
        """Only a model that passed is kept."""


@collector_paused()
def load_checked_model(overlays: Sequence[Path] = ()) -> Model:
    """`load_model(overlays)`, checked. A cache that cannot be read or written only costs time."""
    layers = read_layers(overlays)
    inputs = [*(list(layer.values()) for layer in layers), _code()]
    file = "overlaid.snapshot" if overlays else "model.snapshot"
    if (kept := _read(file)) and kept.inputs == inputs:
        return _KeptModel(layers, kept.domains)
    model = Model(layers)
    model.check()
    if not model.matrix.drafts:  # their places are relative to the working folder
        domains = {name: pickle.dumps(value) for name, value in model.resolved.items()}
        keep(file, msgspec.msgpack.encode(_Snapshot(inputs, domains)))
    return model


def _code() -> list[bytes]:
    paths = (path for folder in _CODE_FOLDERS for path in sorted((_PACKAGE / folder).iterdir(), key=str))
    return [path.read_bytes() for path in paths if path.suffix == ".py"]


def _read(file: str) -> _Snapshot | None:
    with suppress(msgspec.DecodeError):  # nothing is kept, or another version kept it
        return msgspec.msgpack.decode(read_kept(file) or b"", type=_Snapshot)
    return None
