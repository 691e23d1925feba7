"""A kernel's parameters: what they are while tracing, in C++, and at a launch."""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from opusgen.dsl.batches import Batch, Tensor
from opusgen.dsl.dtypes import NumberType, TypeParameter
from opusgen.dsl.memory import Global, Matrix, Pointer
from opusgen.dsl.trace import Access, Trace, Traced
from opusgen.dsl.values import Value
from opusgen.errors import OpusgenError
from opusgen.harness.arguments import Argument
from opusgen.model import Arch

_SPELLINGS = {
    Matrix: "tiles::global<{{const}}{}>",
    Batch: "tiles::batch<{{const}}{}>",
    Tensor: "tiles::tensor<{{const}}{}>",
    Pointer: "{{const}}{}*",
}
_RANKS = {Matrix: (1, 2), Batch: (3,), Tensor: (4,)}
_LARGEST_SIZE = 2**31 - 1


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


def pack(parameter: Parameter, dtype: NumberType, given: object, arch: Arch) -> Argument:
    """What the harness passes for `given`, which must have the parameter's type and rank."""
    name, wanted = parameter.name, dtype.numpy(arch)
    if not parameter.kind:
        return _number(name, given, dtype, wanted)
    if not isinstance(given, np.ndarray) or given.dtype != wanted:
        found = f"an array of {given.dtype}" if isinstance(given, np.ndarray) else type(given).__name__
        raise OpusgenError(f"'{name}' holds {dtype}, which on {arch.name} is an array of {wanted}, not {found}")
    if parameter.kind is Pointer:
        return given
    if given.ndim not in _RANKS[parameter.kind]:
        ranks = " or ".join(map(str, _RANKS[parameter.kind]))
        raise OpusgenError(f"'{name}' is a {parameter.kind.__name__}, so it has {ranks} dimensions, not {given.ndim}")
    array = np.atleast_2d(given)
    packing = 2 if dtype.bits < 8 else 1
    *outer, stride, _ = (step * packing for step in _steps(name, array))
    sizes = [*array.shape[:-1], array.shape[-1] * packing, stride]
    if max(sizes) > _LARGEST_SIZE:
        raise OpusgenError(f"'{name}' has a size or stride above {_LARGEST_SIZE}")
    return (_span(array), *map(np.int32, sizes), *map(np.int64, outer))


def _steps(name: str, array: NDArray[Any]) -> list[int]:
    """Strides in elements. Along an axis of one element any would do, so it gets that of a packed array."""
    steps = [1]
    for axis in reversed(range(array.ndim)):
        step, rest = divmod(array.strides[axis], array.itemsize)
        if array.shape[axis] <= 1 or not array.size:
            step = steps[0] * (array.shape[axis + 1] if axis + 1 < array.ndim else 1)
        elif rest or step < 0 or (axis == array.ndim - 1 and step != 1):
            raise OpusgenError(
                f"'{name}' must have contiguous rows in rising order; pass a copy, or use .T in the kernel"
            )
        steps.insert(0, step)
    return steps[:-1]


def _span(array: NDArray[Any]) -> NDArray[Any] | None:
    """The memory from the array's first element to its last."""
    if not array.size:
        return None
    reach = sum((size - 1) * stride for size, stride in zip(array.shape, array.strides, strict=True))
    as_bytes = array.view(f"u{array.itemsize}")
    return as_strided(as_bytes, (reach // array.itemsize + 1,), (array.itemsize,), writeable=array.flags.writeable)


def _number(name: str, given: Any, dtype: NumberType, wanted: np.dtype[Any]) -> Argument:
    accepted = (int, np.integer, np.bool_, float, np.floating) if dtype.is_float else (int, np.integer, np.bool_)
    if not issubclass(type(given), (*accepted, wanted.type)):
        raise OpusgenError(f"'{name}' is a {dtype}, not {type(given).__name__}")
    try:
        number: np.generic = wanted.type(float(given) if dtype.is_float else int(given))
    except OverflowError:
        raise OpusgenError(f"'{name}' is a {dtype}, which cannot hold {given}") from None
    return number
