"""Loads the model, from the cache if it can: reading and checking the YAML takes longer than most commands."""

import functools
from pathlib import Path

import msgspec

from opusgen.cache import code_stamp, keep, read_kept
from opusgen.model.model import Model
from opusgen.spec.tables import Layer, Specs, Tables, as_base, builtin_folder, digest_of, read_layer, read_layers


def load_model(overlays: Specs = (), base: Path | None = None) -> Model:
    """The built-in tables, or those in `base`, with each of `overlays` laid over them. The files are read each time."""
    layers = [*as_base(read_layer(base or builtin_folder())), *read_layers(overlays)]
    return _model_of(tuple(tuple(layer.items()) for layer in layers))


def build_model(tables: Tables) -> Model:
    """Resolve every table, or raise a TableError that lists every mistake."""
    from opusgen.model.resolve.steps import resolve_all  # a model from the cache needs none of the checks

    return resolve_all(tables)


def canonical(model: Model) -> bytes:
    """The model as bytes that are the same in each process, whatever the order of its sets."""
    return msgspec.msgpack.encode(msgspec.to_builtins(model, str_keys=True, enc_hook=_ends, order="deterministic"))


def _ends(span: range) -> tuple[int, int]:
    return span.start, span.stop


@functools.lru_cache(maxsize=8)
def _model_of(files: tuple[tuple[tuple[str, bytes], ...], ...]) -> Model:
    layers: list[Layer] = [dict(layer) for layer in files]
    name = f"models/{digest_of(layers)}-{code_stamp()}"
    if kept := read_kept(name):
        return msgspec.msgpack.decode(kept, type=Model, dec_hook=lambda _, ends: range(*ends))
    model = build_model(Tables(layers))
    keep(name, msgspec.msgpack.encode(model, enc_hook=_ends))
    return model
