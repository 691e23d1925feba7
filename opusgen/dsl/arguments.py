"""A kernel's parameters: what they are while tracing and in C++."""

from typing import NamedTuple

from opusgen.dsl.batches import Batch, Tensor
from opusgen.dsl.dtypes import NumberType, TypeParameter
from opusgen.dsl.memory import Global, Matrix, Pointer
from opusgen.dsl.trace import Access, Trace, Traced
from opusgen.dsl.values import Value

_SPELLINGS = {Matrix: "tiles::global<{}>", Batch: "tiles::batch<{}>", Tensor: "tiles::tensor<{}>", Pointer: "{}*"}
RANKS = {Matrix: (1, 2), Batch: (3,), Tensor: (4,)}


class Parameter(NamedTuple):
    """A number if it has no `kind`."""

    name: str
    kind: type[Global] | None
    dtype: NumberType | TypeParameter | str


class Declared(NamedTuple):
    """A parameter in one trace. `element` is C++ for its `dtype`, and `traced` is what the Python function gets."""

    parameter: Parameter
    dtype: NumberType
    element: str
    access: Access
    traced: Traced

    def spelling(self, written: bool) -> str:
        """Its type in C++."""
        kind = self.parameter.kind
        return _SPELLINGS[kind].format("const " * (not written) + self.element) if kind else self.element


def declare(trace: Trace, parameter: Parameter, dtype: NumberType) -> Declared:
    """Give a parameter its place in the trace."""
    node, access = trace.declare(parameter.name, trace.body), Access()
    node.python_name = parameter.name
    traced = parameter.kind(node, dtype, access) if parameter.kind else Value(node, dtype)
    return Declared(parameter, dtype, dtype.cxx, access, traced)
