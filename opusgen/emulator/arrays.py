"""Array operations in their quickest form. In few waves the cost of a call counts, and in many that of a branch."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Scalar = Any
"""A Python int where all the running waves agree, and otherwise an array [wave, 1]."""

BOOL, UINT32, UINT64, INT64, FLOAT64 = map(np.dtype, (np.bool_, np.uint32, np.uint64, np.int64, np.float64))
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


def alignment(offsets: Array, most: int) -> int:
    """The greatest power of two that divides them all, and `most`."""
    most &= -most
    if most == 1 or not some(offsets & filled(most - 1, (), offsets.dtype)):
        return most
    bits = int(np.bitwise_or.reduce(offsets, axis=None))
    return bits & -bits


def _for_latest(derive: Callable[[Array], Array]) -> Callable[[Array], Array]:
    """Remembers what it gave for the latest mask, which is mostly the next one too. Masks are never changed."""
    latest: tuple[Array | None, Any] = None, None

    def remembering(mask: Array) -> Array:
        nonlocal latest
        if (known := latest)[0] is not mask:
            known = latest = mask, derive(mask)
        return known[1]

    return remembering


positions = _for_latest(lambda mask: mask.ravel().nonzero()[0])
_as_ones = _for_latest(lambda mask: mask.astype(UINT32))


def chosen_from(values: Array, mask: Array | None) -> Array:
    """`values[mask]`, or all of them in their own shape."""
    return values if mask is None else values.take(positions(mask))


def placed(values: Array, mask: Array) -> Array:
    """The reverse, with zero elsewhere."""
    whole = np.zeros(mask.size, values.dtype)
    whole[positions(mask)] = values
    return whole.reshape(mask.shape)


def by_lane(by_wave: Array, mask: Array | None, lanes: int) -> Array:
    """A value of each wave, for each of its lanes in a mask."""
    return by_wave.repeat(lanes) if mask is None else by_wave.take(positions(mask) // mask.shape[1])


def blend(old: Array, new: Array, chosen: Array) -> Array:
    """Unsigned integers: `new` where chosen, and `old` elsewhere."""
    if chosen.size > FEW_LANES:  # np.where would branch for each lane
        changes = (old ^ new) * _as_ones(chosen)
        changes ^= old
        return np.asarray(changes, old.dtype)
    if not old.size == new.size == chosen.size:
        return np.where(chosen, new, old)
    blended = old.copy()
    np.putmask(blended, chosen, new)
    return blended


@lru_cache(maxsize=256)
def filled(value: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """A read-only array of one unsigned value."""
    return np.ndarray(shape, dtype, value.to_bytes(dtype.itemsize, "little") * math.prod(shape))


def as_scalar(values: Array, dtype: np.dtype[Any]) -> Scalar:
    """From the bytes of one unsigned value for each wave, or of one for all."""
    raw, size = values.tobytes(), dtype.itemsize
    if raw[size:] == raw[:-size]:
        return int.from_bytes(raw[:size], "little")
    return np.ndarray((len(raw) // size, 1), dtype, raw)
