"""The number types of matrix operands, and the fields of a call's control word, as C++ constants."""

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
        "fields": {name: matrix_calls.hexadecimal(field.mask) for name, field in matrix_calls.CONTROL_FIELDS.items()},
    }
