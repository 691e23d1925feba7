"""Array operations in their quickest form. In few waves the cost of a call counts, and in many that of a branch."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Scalar = Any
"""A Python int where all the running waves agree, and otherwise an array [wave, 1]."""

BOOL, UINT32, UINT64, INT64 = map(np.dtype, (np.bool_, np.uint32, np.uint64, np.int64))
FEW_LANES = 2048  # up to so many, an operand that must be broadcast costs more than one of full size


def some(values: Array) -> bool:
    """`values.any()`, at a quarter of its cost for a call."""
    return bool(np.count_nonzero(values))


def every(values: Array) -> bool:
    """`values.all()`, likewise."""
    return bool(np.count_nonzero(values) == values.size)


def least(values: Array) -> int:
    """`values.min()`, likewise."""
    return values.item(values.argmin())  # type: ignore[no-any-return]


def greatest(values: Array) -> int:
    """`values.max()`, likewise."""
    return values.item(values.argmax())  # type: ignore[no-any-return]


def blend(old: Array, new: Array, chosen: Array) -> Array:
    """Unsigned integers: `new` where chosen, and `old` elsewhere."""
    if chosen.size > FEW_LANES:  # np.where would branch for each lane
        return np.asarray(old ^ (old ^ new) * chosen)
    if not old.size == new.size == chosen.size:
        return np.where(chosen, new, old)
    blended = old.copy()
    np.putmask(blended, chosen, new)
    return blended


@lru_cache(maxsize=256)
def filled(value: int, shape: tuple[int, int], dtype: np.dtype[Any]) -> Array:
    """A read-only array of one unsigned value."""
    return np.ndarray(shape, dtype, value.to_bytes(dtype.itemsize, "little") * (shape[0] * shape[1]))


def as_scalar(values: Array, dtype: np.dtype[Any]) -> Scalar:
    """From the bytes of one unsigned value for each wave, or of one for all."""
    raw, size = values.tobytes(), dtype.itemsize
    if raw[size:] == raw[:-size]:
        return int.from_bytes(raw[:size], "little")
    return np.ndarray((len(raw) // size, 1), dtype, raw)
