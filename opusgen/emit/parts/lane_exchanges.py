"""For each pattern of lanes, the ways to move a register that serve it, cheapest first."""

from collections.abc import Sequence
from typing import Any

from opusgen.emit.conditions import has_features
from opusgen.model import Arch, Model
from opusgen.model.lanes import PATTERNS


def context(model: Model, archs: Sequence[Arch]) -> dict[str, Any]:
    lanes = model.lanes
    choices = {
        pattern: [
            (way.name, f"{has_features(way.needs)} && " * bool(way.needs) + _within(way.serves[pattern]))
            for way in lanes.exchanges.values()
            if way.serves.get(pattern)
        ]
        for pattern in PATTERNS
    }
    return {"controls": lanes.dpp_controls.values(), "names": lanes.exchanges, "choices": choices}


def _within(span: range) -> str:
    return f"n == {span[0]}" if len(span) == 1 else f"n >= {span[0]} && n <= {span[-1]}"
