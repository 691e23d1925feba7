"""DPP controls, and the ways to move a register between lanes."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from opusgen.emit.conditions import has_features
from opusgen.model import Arch, Model
from opusgen.model.lanes import PATTERNS


def dpp_context(model: Model, archs: Sequence[Arch]) -> dict[str, Any]:
    """For each condition, a test of the DPP control values that it allows."""
    values = defaultdict[str, set[int]](set)
    for control in model.lanes.dpp_controls.values():
        values[has_features(control.needs)].update(control.base + amount for amount in control.amounts)
    return {"tests": {condition: " || ".join(_tests(held)) for condition, held in values.items()}}


def _tests(values: set[int]) -> Iterable[str]:
    for _, run in itertools.groupby(enumerate(sorted(values)), lambda pair: pair[1] - pair[0]):
        first, *rest = (value for _, value in run)
        yield f"(N >= {first:#x} && N <= {rest[-1]:#x})" if rest else f"N == {first:#x}"


def lane_exchanges_context(model: Model, archs: Sequence[Arch]) -> dict[str, Any]:
    """For each pattern of lanes, the exchanges that serve it, cheapest first."""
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
