"""Which scale types go with which operands, for matrix.hpp."""

from collections.abc import Iterable, Sequence
from typing import Any

from opusgen.emit import matrix_calls
from opusgen.model import Arch, Model

_SCALES = "scale8"  # what scale_type_a and scale_type_b of cxx/matrix/modifiers.hpp choose from


def context(model: Model, archs: Sequence[Arch]) -> dict[str, Any]:
    scales = model.matrix.types[_SCALES]
    operands = {dtype.name for dtype in matrix_calls.dtypes_of(model)}

    def any_of(variable: str, dtypes: Iterable[str]) -> str:
        return " || ".join(f"{variable} == type({name})" for name in dtypes if name in operands) or "false"

    limited = {name: scales.only_for[name] for name in scales.dtypes if name in scales.only_for}
    rules = [f"{name} scales are only for {' and '.join(dtypes)} operands" for name, dtypes in limited.items()]
    if scales.alike_for:
        rules.append(f"two {' or '.join(scales.alike_for)} operands need scales of one type")
    return {
        "limits": {scales.dtypes.index(name): any_of("operand", dtypes) for name, dtypes in limited.items()},
        "alike": any_of("operand", scales.alike_for),
        "rules": "; ".join(rules),
    }
