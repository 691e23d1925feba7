"""The number types of matrix operands, as C++ constants."""

from collections.abc import Sequence
from typing import Any

from opusgen.emit import matrix_calls
from opusgen.model import Arch, Model


def context(model: Model, archs: Sequence[Arch]) -> dict[str, Any]:
    types = model.matrix.types
    return {
        "dtypes": matrix_calls.dtypes_of(model),
        "reduced": [name for name, row in types.items() if row.mantissa],
        "choices": {
            name: " | ".join(f"{dtype} << {8 * code}" for code, dtype in enumerate(row.dtypes))
            for name, row in types.items()
            if name not in model.dtypes and not row.mantissa
        },
    }
