"""The buffer resource, the tensor DMA groups and the cache policies."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from opusgen.emit.conditions import has_features
from opusgen.model import Arch, Model
from opusgen.model.codes import ENUMS
from opusgen.model.descriptors import BUFFER, BUFFER_UNKNOWN, Descriptor


class Variant(NamedTuple):
    """One of a role's rows, and the directive that selects it."""

    directive: str
    """Empty where the role has one row, which then serves every target that asks."""
    descriptor: Descriptor
    defaults: tuple[int, ...]


def variants(model: Model, roles: Iterable[str]) -> list[list[Variant]]:
    """For each role its rows. The last also serves the host pass."""
    by_role = [[row for row in model.descriptors.by_name.values() if row.role == role] for role in roles]
    return [[Variant(_directive(rows, row), row, row.pack()) for row in rows] for rows in by_role]


def _directive(rows: Sequence[Descriptor], row: Descriptor) -> str:
    if row is rows[-1]:
        return "#else" if len(rows) > 1 else ""
    return f"#{'if' if row is rows[0] else 'elif'} {has_features(row.needs)}"


def buffer_context(model: Model, archs: Sequence[Arch]) -> dict[str, Any]:
    """Each buffer's default config by its condition, and the fields of an atomic's cache policy."""
    buffers = [model.descriptors.of(arch).get(BUFFER) for arch in archs]
    return {
        "configs": {has_features(one.needs): one.config.read(one.pack()) for one in buffers if one and one.config},
        "unknown": has_features([BUFFER_UNKNOWN]) if None in buffers else "",
        "policies": variants(model, ["atomic_policy"])[0],
        "scopes": _enumerators(model, "scope"),
    }


def tdm_context(model: Model, archs: Sequence[Arch]) -> dict[str, Any]:
    """The rows of the four tensor DMA groups and of their cache policy, and that policy's enums."""
    return {
        "roles": variants(model, ("tdm_group0", "tdm_group1", "tdm_group2", "tdm_group3", "cache_policy")),
        "enums": {name: _enumerators(model, name) for name in ENUMS},
    }


def _enumerators(model: Model, name: str) -> list[str]:
    return [f"{meaning} = {value}" for value, meaning in model.codes[name].items()]
