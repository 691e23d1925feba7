"""Bytes that are gathered and scattered in units of any size."""

import numpy as np

from opusgen.emulator.state import Array

_FEW = 128  # for so few units, finding their alignment costs more than it saves


def unit_type(size: int) -> np.dtype:
    return np.dtype(f"u{size}" if size <= 4 else f"V{size}")


class Storage:
    def __init__(self, data: Array) -> None:
        self.data = data
        self._views: dict[tuple[int, int], Array] = {}

    def _view(self, size: int, step: int) -> Array:
        """Units of `size` bytes, one every `step` bytes."""
        if (size, step) not in self._views:
            count = (len(self.data) - size) // step + 1
            self._views[size, step] = np.ndarray((count,), unit_type(size), self.data, strides=(step,))
        return self._views[size, step]

    @staticmethod
    def _is_aligned(offsets: Array, size: int) -> bool:
        return offsets.size > _FEW and size & size - 1 == 0 and not np.bitwise_or.reduce(offsets, axis=None) & size - 1

    def gather(self, offsets: Array, size: int) -> Array:
        units: Array
        if self._is_aligned(offsets, size):
            units = self._view(size, size).take(offsets >> size.bit_length() - 1)
        else:
            units = self._view(size, 1)[offsets]
        return units

    def scatter(self, offsets: Array, units: Array) -> None:
        size = units.itemsize
        if self._is_aligned(offsets, size):
            self._view(size, size)[offsets >> size.bit_length() - 1] = units
        else:
            self._view(size, 1)[offsets] = units
