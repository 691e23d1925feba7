"""Checks that rows which are alternatives give each arch one choice."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from opusgen.spec.records.archs import ArchRow
from opusgen.spec.types import Row

if TYPE_CHECKING:
    from opusgen.model.model import Model


def check_coverage(model: Model, section: str, what: str, rows: Sequence[Row[Any]], *, required: bool) -> None:
    """Report a row that serves an arch which an earlier row serves and, if `required`, an arch that none serves."""
    owners: dict[str, str] = {}
    for row in rows:
        served = [arch.name for arch in model.archs_with(row.record.needs)]
        if taken := next((name for name in served if name in owners), None):
            model.problems.add(
                row.at("needs"), f"{taken} has both {owners[taken]} and {row.name} as its {what}; narrow 'needs'"
            )
        owners = dict.fromkeys(served, row.name) | owners
    # A row with a fault of its own may be the missing one.
    sound = all(model.refers(section, name, rows[0].at()) for name in model.tables.names(section)) if rows else True
    known = all(set(row.record.needs) <= set(model.tables.names("features")) for row in rows)
    if required and sound and known and model.tables.complete:
        for arch in model.archs.values():
            if arch.name not in owners and (arch.parent is None or arch.parent in owners):
                at = model.tables.rows("archs", ArchRow)[arch.name].at()
                model.problems.add(at, f"{arch.name} has no {what}; add a row to '{section}' whose 'needs' it meets")
