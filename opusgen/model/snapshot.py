"""Keeps the built-in archs, dtypes and matrix catalog on disk: their YAML takes a third of a look-up's time."""

import zlib
from contextlib import suppress
from pathlib import Path

import msgspec

from opusgen.cache_folder import cache_folder
from opusgen.model.archs import Arch
from opusgen.model.dtypes import Dtype
from opusgen.model.matrix import Catalog, Instruction
from opusgen.model.model import Model, load_model
from opusgen.spec.records.matrix import MatrixTypeRow

_PACKAGE = Path(__file__).parents[1]
_FILE = "catalog.msgpack"
_CHECKSUM_BYTES = 4
_NO_CACHE = (OSError, RuntimeError)  # the latter where the user has no home folder


class _Snapshot(msgspec.Struct):
    """Valid for exactly these inputs, which are small enough to compare whole."""

    inputs: list[bytes]
    archs: dict[str, Arch]
    dtypes: dict[str, Dtype]
    instructions: tuple[Instruction, ...]
    types: dict[str, MatrixTypeRow]


def load_catalog_model() -> Model:
    """`load_model()`, with those three domains resolved. A cache that cannot be read or written only costs time."""
    model = load_model()
    code = sorted(path for part in ("model", "spec") for path in (_PACKAGE / part).rglob("*.py"))
    inputs = [*(table for layer in model.layers for table in layer.values()), *(path.read_bytes() for path in code)]
    if (kept := _read()) and kept.inputs == inputs:
        catalog = Catalog(kept.instructions, kept.types, drafts={})
        return Model(model.layers, {"archs": kept.archs, "dtypes": kept.dtypes, "matrix": catalog})
    catalog = model.matrix
    if not catalog.drafts:  # their places are relative to the working folder
        _write(_Snapshot(inputs, model.archs, model.dtypes, catalog.instructions, catalog.types))
    return model


def _checksum(payload: bytes) -> bytes:
    return zlib.crc32(payload).to_bytes(_CHECKSUM_BYTES)


def _read() -> _Snapshot | None:
    with suppress(*_NO_CACHE, msgspec.DecodeError):
        content = (cache_folder() / _FILE).read_bytes()
        payload = content[_CHECKSUM_BYTES:]
        if content.startswith(_checksum(payload)):
            return msgspec.msgpack.decode(payload, type=_Snapshot)
    return None


def _write(snapshot: _Snapshot) -> None:
    """In place: the checksum turns away a reader who comes in the middle."""
    payload = msgspec.msgpack.encode(snapshot)
    with suppress(*_NO_CACHE):
        cache_folder().mkdir(parents=True, exist_ok=True)
        (cache_folder() / _FILE).write_bytes(_checksum(payload) + payload)
