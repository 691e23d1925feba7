"""What an array in global memory remembers of its accesses, in a bounded room."""

import numpy as np

from opusgen.emulator.checks.stamps import UNCHECKED
from opusgen.emulator.state import Array

_EMPTY = -1
_WIDEST_CELL = 16
_MOST_SLOTS = 1 << 17


class GlobalShadow:
    """The last stamp of each cell. Cells share slots as a cache's lines do, so those of a large array are forgotten.

    Cells start 16 bytes wide and split when a narrower access comes.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._clear(_WIDEST_CELL)

    def _clear(self, cell_bytes: int) -> None:
        self._cell_bytes = cell_bytes
        slots = min(_MOST_SLOTS, 1 << (self._size // cell_bytes).bit_length())
        self._cells: Array = np.full(slots, _EMPTY, np.int64)
        self._stamps: Array = np.empty(slots, np.int64)

    def cells(self, offsets: Array, size: int) -> Array:
        """[lane, cell] of an access. They hold until the next call."""
        bits = int(np.bitwise_or.reduce(offsets)) | size | self._cell_bytes
        if (cell_bytes := bits & -bits) < self._cell_bytes:
            held = self._cells != _EMPTY
            starts, stamps, width = self._cells[held] * self._cell_bytes, self._stamps[held], self._cell_bytes
            self._clear(cell_bytes)
            self.note(self.cells(starts, width), stamps[:, None])
        cells: Array = (offsets >> cell_bytes.bit_length() - 1)[:, None]
        return cells if size == cell_bytes else cells + np.arange(size // cell_bytes)

    def find(self, cells: Array) -> Array | None:
        """Each cell's stamp, or UNCHECKED. None if no cell has one."""
        slots = cells & len(self._cells) - 1
        held = self._cells.take(slots) == cells
        return np.where(held, self._stamps.take(slots), UNCHECKED) if held.any() else None

    def rivals(self, cells: Array, stamps: Array) -> Array | None:
        """Like `find`, but None, and sooner, if each cell has the stamp that is given for it."""
        return None if (self._stamps.take(cells & len(self._cells) - 1) == stamps).all() else self.find(cells)

    def note(self, cells: Array, stamps: Array) -> None:
        # Flat, so that where cells share a slot both assignments leave the last one's.
        slots = cells.ravel() & len(self._cells) - 1
        self._cells[slots] = cells.ravel()
        self._stamps[slots] = np.broadcast_to(stamps, cells.shape).ravel()
