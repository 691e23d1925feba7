"""One description of an array in memory, whichever library made it and wherever it lies."""

import functools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

REMEMBERED_FORMS = 4096


class Unusable(Exception):
    """Why a kernel cannot take a tensor. The message goes after the argument's name."""


@dataclass(frozen=True, eq=False)
class Form:
    """All about a tensor but its address. A launch meets the same object again, so what follows from it can be kept.

    `strides` count bytes. `device` is the number of its GPU, or None on the host. Values narrower than a byte count as
    the bytes that hold them, and `packed` then has NumPy's name for their type.
    """

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    device: int | None
    writeable: bool
    packed: str | None = None

    @functools.cached_property
    def span(self) -> int:
        """The bytes from the start of its first element to the end of its last."""
        reach = sum((size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True))
        return reach + self.dtype.itemsize if all(self.shape) else 0

    @functools.cached_property
    def is_contiguous(self) -> bool:
        """Whether its elements follow one another in C's order."""
        dense = (math.prod(self.shape[axis + 1 :]) * self.dtype.itemsize for axis in range(len(self.shape)))
        axes = zip(self.shape, self.strides, dense, strict=True)
        return not all(self.shape) or all(size == 1 or stride == wanted for size, stride, wanted in axes)


class Tensor(NamedTuple):
    """`source` is what the caller passed. It, or else the `export` that its library made, keeps the memory alive."""

    address: int
    form: Form
    source: object
    export: object = None


def of_numpy(array: NDArray[Any]) -> Tensor:
    """NumPy's own DLPack lacks the types of ml_dtypes, and structured ones."""
    return Tensor(array.ctypes.data, _host_form(array.dtype, array.shape, array.strides, array.flags.writeable), array)


@functools.lru_cache(maxsize=REMEMBERED_FORMS)
def _host_form(dtype: np.dtype[Any], shape: tuple[int, ...], strides: tuple[int, ...], writeable: bool) -> Form:
    if dtype.hasobject or not dtype.isnative:
        raise Unusable(f"has dtype {dtype}, which a kernel cannot read; convert it with astype")
    return Form(dtype, shape, strides, None, writeable)
