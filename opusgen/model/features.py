"""What an arch may have."""

from __future__ import annotations

from typing import TYPE_CHECKING

from opusgen.spec.records.archs import FeatureRow

if TYPE_CHECKING:
    from opusgen.model.model import Model


def resolve(model: Model) -> dict[str, FeatureRow]:
    return {name: row.record for name, row in model.tables.rows("features", FeatureRow).items()}
