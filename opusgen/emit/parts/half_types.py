"""The number types whose spelling depends on the compiler, which opus/dtypes.hpp gives on their own."""

from collections.abc import Sequence
from typing import Any

from opusgen.emit.conditions import clang_range
from opusgen.model import Arch, Model


def context(model: Model, archs: Sequence[Arch]) -> dict[str, Any]:
    """Each such dtype, with the condition for its first spelling."""
    gates = [(dtype, model.compiler_gates[dtype.gate]) for dtype in model.dtypes.values() if dtype.gate]
    return {"gated": [(dtype, clang_range(gate.since, gate.before)) for dtype, gate in gates]}
