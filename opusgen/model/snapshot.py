"""Keeps the checked model on disk: reading and checking the YAML takes longer than most commands."""

import importlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, get_type_hints

import msgspec

from opusgen.cache_folder import keep, read_kept
from opusgen.model.model import Model, read_layers
from opusgen.spec.tables import Layer

_PACKAGE = Path(__file__).parents[1]


class _Snapshot(msgspec.Struct):
    """Valid for exactly these inputs, which are small enough to compare whole."""

    inputs: list[list[bytes]]
    domains: dict[str, msgspec.Raw]


class _KeptModel(Model):
    """Decodes each domain on first use."""

    def __init__(self, layers: Sequence[Layer], kept: dict[str, msgspec.Raw]) -> None:
        super().__init__(layers)
        self._kept = kept

    def domain(self, name: str) -> Any:
        if name not in self.resolved:
            resolve = importlib.import_module(f"opusgen.model.{name}").resolve
            declared = get_type_hints(resolve, localns={"Model": Model})["return"]
            self.resolved[name] = msgspec.msgpack.decode(self._kept[name], type=declared, dec_hook=_as_range)
        return self.resolved[name]

    def check(self) -> None:
        """Only a model that passed is kept."""


def load_checked_model(overlays: Sequence[Path] = ()) -> Model:
    """`load_model(overlays)`, checked. A cache that cannot be read or written only costs time."""
    layers = read_layers(overlays)
    code = sorted(path for part in ("model", "spec") for path in (_PACKAGE / part).rglob("*.py"))
    inputs = [*(list(layer.values()) for layer in layers), [path.read_bytes() for path in code]]
    file = "overlaid.msgpack" if overlays else "model.msgpack"
    if (kept := _read(file)) and kept.inputs == inputs:
        return _KeptModel(layers, kept.domains)
    model = Model(layers)
    model.check()
    if not model.matrix.drafts:  # their places are relative to the working folder
        encode = msgspec.msgpack.Encoder(enc_hook=_from_range).encode
        domains = {name: msgspec.Raw(encode(value)) for name, value in model.resolved.items()}
        keep(file, encode(_Snapshot(inputs, domains)))
    return model


def _from_range(value: range) -> tuple[int, int, int]:
    return value.start, value.stop, value.step


def _as_range(_type: type, bounds: list[int]) -> range:
    return range(*bounds)


def _read(file: str) -> _Snapshot | None:
    with suppress(msgspec.DecodeError):  # nothing is kept, or another version kept it
        return msgspec.msgpack.decode(read_kept(file) or b"", type=_Snapshot)
    return None
