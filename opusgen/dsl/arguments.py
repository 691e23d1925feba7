"""A kernel's parameters: what they are while tracing and in C++."""

from typing import NamedTuple

from opusgen.dsl.batches import Batch, Tensor
from opusgen.dsl.dtypes import NumberType, TypeParameter
from opusgen.dsl.memory import Global, Matrix, Pointer
from opusgen.dsl.trace import Access, Trace, Traced
from opusgen.dsl.values import Value

_SPELLINGS = {
    Matrix: "tiles::global<{{const}}{}>",
    Batch: "tiles::batch<{{const}}{}>",
    Tensor: "tiles::tensor<{{const}}{}>",
    Pointer: "{{const}}{}*",
}
RANKS = {Matrix: (1, 2), Batch: (3,), Tensor: (4,)}


class Parameter(NamedTuple):
    """A number if it has no `kind`."""

    name: str
    kind: type[Global] | None
    dtype: NumberType | TypeParameter | str


def declare(trace: Trace, parameter: Parameter, dtype: NumberType) -> Traced:
    """Add a parameter to the trace, and return what the Python function gets for it."""
    node = trace.declare(parameter.name, trace.body)
    node.python_name = parameter.name
    if not parameter.kind:
        trace.parameters.append((node, dtype.cxx, None))
        return Value(node, dtype)
    access = Access()
    trace.parameters.append((node, _SPELLINGS[parameter.kind].format(dtype.cxx), access))
    return parameter.kind(node, dtype, access)
