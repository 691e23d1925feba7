"""One access by the running waves, and the bytes that it reaches."""

from enum import IntEnum
from functools import cache
from typing import NamedTuple

import numpy as np

from opusgen.emulator.arrays import every, placed
from opusgen.emulator.registers import Array

_FEW = 512  # for so few units, finding their alignment costs more than it saves


class Stream(IntEnum):
    """Operations that complete in order among themselves. Scalar loads alone do not."""

    LDS = 0
    LOAD = 1
    STORE = 2
    ASYNC_LOAD = 3
    ASYNC_STORE = 4
    TENSOR = 5
    SCALAR = 6


class Access(NamedTuple):
    """`address` and `mask` are [wave, lane]. `stream` is the counter on which the access completes.

    An LDS access that is alike in all workgroups may be folded: it then lists the waves of the first workgroup only.
    """

    address: Array
    mask: Array | None
    size: int
    stream: Stream

    @property
    def lanes(self) -> Array:
        """The mask, even where every lane takes part."""
        return np.ones(self.address.shape, np.bool_) if self.mask is None else self.mask

    def among(self, lanes: Array) -> Array:
        """Those of these lanes that take part."""
        return lanes if self.mask is None else lanes & self.mask

    def folded(self, workgroups: int) -> "Access":
        """The folded access, or this one if the workgroups differ."""
        address, mask = fold(self.address, workgroups), None if self.mask is None else fold(self.mask, workgroups)
        if address is self.address or (mask is not None and mask is self.mask):
            return self
        return Access(address, mask, self.size, self.stream)

    def coalesced(self) -> "Access | None":
        """The same bytes as one wide unit for each wave, if each lane's unit follows the last one's."""
        address, mask, size, stream = self
        lanes = address.shape[1]
        if mask is not None or lanes == 1 or address.item(lanes - 1) - address.item(0) != size * (lanes - 1):
            return None
        flat = address.ravel()
        follows = flat[1:] - flat[:-1] == size
        follows[lanes - 1 :: lanes] = True
        return Access(address[:, :1].copy(), None, size * lanes, stream) if every(follows) else None

    def unfolded(self, waves: int) -> "Access":
        """The same access with a row for each of the running waves."""
        if len(self.address) == waves:
            return self
        copies = waves // len(self.address)
        mask = None if self.mask is None else self.mask.repeat(copies, axis=0)
        return Access(self.address.repeat(copies, axis=0), mask, self.size, self.stream)


def fold(values: Array, workgroups: int) -> Array:
    """The first workgroup's rows if every workgroup has the same, else all of them."""
    if workgroups == 1:
        return values
    by_workgroup = values.reshape(-1, workgroups, values.shape[1])
    return by_workgroup[:, 0].copy() if every(by_workgroup == by_workgroup[:, :1]) else values


@cache
def unit_type(size: int) -> np.dtype:
    """The NumPy type that moves `size` bytes as one item."""
    return np.dtype(f"u{size}" if size <= 4 else f"V{size}")


def lanes_of(rows: Array, mask: Array | None, shape: tuple[int, ...]) -> Array:
    """From a bool for each lane that takes part to [wave, lane]."""
    return rows.reshape(shape) if mask is None else placed(rows, mask)


class Storage:
    """Bytes that are gathered and scattered in units of any size."""

    def __init__(self, data: Array, *, borrowed: bool = False) -> None:
        self.data = data
        self._borrowed = borrowed
        self._views: dict[tuple[int, int], Array] = {}

    def prepare_to_write(self) -> None:
        """Borrowed bytes must stay as they are, so the first write takes a copy."""
        if self._borrowed:
            self.data, self._views, self._borrowed = self.data.copy(), {}, False

    def _view(self, size: int, step: int) -> Array:
        """Units of `size` bytes, one every `step` bytes."""
        if (view := self._views.get((size, step))) is None:
            count = (len(self.data) - size) // step + 1
            view = self._views[size, step] = np.ndarray((count,), unit_type(size), self.data, strides=(step,))
        return view

    @staticmethod
    def _is_aligned(offsets: Array, size: int) -> bool:
        return offsets.size > _FEW and size & size - 1 == 0 and not np.bitwise_or.reduce(offsets, axis=None) & size - 1

    def gather(self, offsets: Array, size: int) -> Array:
        """The unit of `size` bytes at each offset."""
        if self._is_aligned(offsets, size):
            return self._view(size, size).take(offsets >> size.bit_length() - 1)
        return np.asarray(self._view(size, 1)[offsets])

    def scatter(self, offsets: Array, units: Array) -> None:
        """Write each unit at its offset. Where they meet, the last wins."""
        size = units.itemsize
        if self._is_aligned(offsets, size):
            self._view(size, size)[offsets >> size.bit_length() - 1] = units
        else:
            self._view(size, 1)[offsets] = units


class Span(NamedTuple):
    """Where some lanes' data lies. With a mask, `offsets` lists the masked lanes only."""

    storage: Storage
    offsets: Array
    mask: Array | None
