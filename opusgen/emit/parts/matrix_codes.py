"""The names that matrix rows are written in: number types and controls."""

from collections.abc import Sequence
from typing import Any

from opusgen.emit import matrix_rows
from opusgen.model import Arch, Model


def context(model: Model, archs: Sequence[Arch]) -> dict[str, Any]:
    """What matrix_codes.hpp.j2 lists."""
    types, controls = model.matrix.types, model.matrix.controls.values()
    return {
        "dtypes": matrix_rows.dtypes_of(model),
        "choices": {
            name: "reduced" if row.mantissa else matrix_rows.one_of(row.dtypes)
            for name, row in types.items()
            if name not in model.dtypes
        },
        "fields": [control for control in controls if control.field == control.name],
        "changing_c": " | ".join(control.field for control in controls if control.changes_c) or "0",
    }
