"""Descriptor rows, as the templates list them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from opusgen.emit.conditions import has_features
from opusgen.model import Model
from opusgen.model.descriptors import Descriptor


class Variant(NamedTuple):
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
