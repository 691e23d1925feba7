"""What is remembered of an array in global memory: an event for each of its cells."""

import numpy as np

from opusgen.emulator.arrays import alignment
from opusgen.emulator.registers import Array

_WIDEST_CELL = 256


class Shadow:
    """Cells start wide and split when a narrower access comes. Pages that nothing reaches cost no memory."""

    def __init__(self, size: int) -> None:
        self._cell_bytes = _WIDEST_CELL
        self.is_blank = True
        self.events: Array = np.zeros(-(-size // _WIDEST_CELL), np.int32)  # 0 where there is none

    def cells(self, offsets: Array, size: int) -> Array:
        """[lane, cell] of an access. They hold until the next call."""
        if (cell_bytes := alignment(offsets, size | self._cell_bytes)) < self._cell_bytes:
            parts, self._cell_bytes = self._cell_bytes // cell_bytes, cell_bytes
            split = np.zeros((len(self.events), parts), self.events.dtype)
            if not self.is_blank:
                np.copyto(split, self.events[:, None], where=self.events[:, None] != 0)
            self.events = split.ravel()
        cells: Array = (offsets >> cell_bytes.bit_length() - 1)[:, None]
        return cells if size == cell_bytes else cells + np.arange(size // cell_bytes)

    def find(self, offsets: Array, size: int) -> Array:
        """The events [lane, cell] under an access."""
        cells = self.cells(offsets, size)
        return self.events.take(cells)

    def note(self, cells: Array, events: Array) -> None:
        """Give these cells these events. Where lanes meet, the last wins."""
        if events.itemsize > self.events.itemsize:
            self.events = self.events.astype(events.dtype)
        self.events[cells] = events
        self.is_blank = False
