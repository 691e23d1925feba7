"""The values of the DPP control operand, and which of them the target has."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from opusgen.emit.conditions import has_features
from opusgen.model import Arch, Model
from opusgen.model.lanes import DppControl, Lanes


def context(model: Model, archs: Sequence[Arch]) -> dict[str, Any]:
    lanes: Lanes = model.domain("lanes")
    tests = defaultdict(list)
    for control in lanes.dpp_controls.values():
        tests[has_features(control.needs)].append(_test(control))
    return {"controls": lanes.dpp_controls.values(), "tests": tests}


def _test(control: DppControl) -> str:
    if len(control.amounts) == 1:
        return f"value == {control.base + control.amounts[0]:#05x}"
    return f"value >= {control.base + control.amounts[0]:#05x} && value <= {control.base + control.amounts[-1]:#05x}"
