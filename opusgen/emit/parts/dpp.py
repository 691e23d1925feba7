"""Which values of the DPP control operand the target has."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from opusgen.emit.conditions import has_features
from opusgen.model import Arch, Model


def context(model: Model, archs: Sequence[Arch]) -> dict[str, Any]:
    lanes = model.lanes
    values = defaultdict[str, set[int]](set)
    for control in lanes.dpp_controls.values():
        values[has_features(control.needs)].update(control.base + amount for amount in control.amounts)
    return {"tests": {condition: " || ".join(_tests(held)) for condition, held in values.items()}}


def _tests(values: set[int]) -> Iterable[str]:
    for _, run in itertools.groupby(enumerate(sorted(values)), lambda pair: pair[1] - pair[0]):
        first, *rest = (value for _, value in run)
        yield f"(N >= {first:#x} && N <= {rest[-1]:#x})" if rest else f"N == {first:#x}"
