"""What each cell of LDS remembers: its last write, and each wave's last read.

Two things keep that cheap. Cells start 16 bytes wide and split when a narrower access comes. And while all workgroups
use the same addresses, as they mostly do, one workgroup's cells stand for all.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from opusgen.emulator.memory.access import Access
from opusgen.emulator.state import Array

_WIDEST_CELL = 16
_REMEMBERED_ACCESSES = 1024


class Cells(NamedTuple):
    """An access as cells, with one row for each lane that takes part."""

    at: Array  # [row, cell]
    wave: Array  # [row, 1]: the wave; while the shadow is folded, its place
    place: Array  # [row, 1]: the wave's number in its workgroup


class Shadow:
    def __init__(self, size: int, workgroups: int, width: int) -> None:
        self._size = -(-size // _WIDEST_CELL) * _WIDEST_CELL
        self._workgroups = workgroups
        self._width = width
        self._cell = _WIDEST_CELL
        self._remembered: dict[tuple[bytes, bytes, int], Cells] = {}
        self.is_folded = workgroups > 1
        self.time: Array = np.zeros(self._size // self._cell, np.int32)
        self.writer: Array = np.zeros(len(self.time), np.uint8)  # stream * width + place
        self.reads: dict[int, Array] = {}  # times as [cell, place], by the clock column that orders them
        self.authors: Array | None = None  # a bit for each wave that wrote a cell's present value, where several did

    def cells(self, access: Access, waves: Array) -> Cells:
        if len(access.address) == len(waves):
            self.unfold()
        elif self.is_folded:
            waves = waves[:: self._workgroups]
        else:
            access = access.unfolded(len(waves))
        if access.mask is not None or len(waves) > self._width:
            return self._find(access, waves)
        key = access.address.tobytes(), waves.tobytes(), access.size
        if key not in self._remembered:
            if len(self._remembered) > _REMEMBERED_ACCESSES:
                self._remembered.clear()
            self._remembered[key] = self._find(access, waves)
        return self._remembered[key]

    def _find(self, access: Access, waves: Array) -> Cells:
        address, mask = access.address, access.mask
        lanes = address.shape[1] if mask is None else mask.sum(axis=1)
        offset = (address.ravel() if mask is None else address[mask]).astype(np.intp)
        bits = int(np.bitwise_or.reduce(offset)) | access.size | self._cell
        if (cell := bits & -bits) < self._cell:
            self._reshape(lambda cells: np.repeat(cells, self._cell // cell, axis=0))
            self._cell = cell
        places, workgroups = np.divmod(waves, self._workgroups)
        offset += np.repeat(workgroups * self._size, lanes)
        at = (offset >> cell.bit_length() - 1)[:, None] + np.arange(access.size // cell)
        place = np.repeat(places, lanes)[:, None]
        return Cells(at, place if self.is_folded else np.repeat(waves, lanes)[:, None], place)

    def unfold(self) -> None:
        """Give each workgroup its own cells."""
        if self.is_folded:
            self._reshape(lambda cells: np.concatenate([cells] * self._workgroups))
            self.is_folded = False

    def _reshape(self, change: Callable[[Array], Array]) -> None:
        self._remembered.clear()
        self.time, self.writer = change(self.time), change(self.writer)
        self.reads = {column: change(reads) for column, reads in self.reads.items()}
        self.authors = None if self.authors is None else change(self.authors)

    def note_read(self, cells: Cells, column: int, time: int) -> None:
        if column not in self.reads:
            self.reads[column] = np.zeros((len(self.time), self._width), np.int32)
        self.reads[column][cells.at, cells.place] = time

    def note_write(self, cells: Cells, stream: int, time: int, repeated: Array | None = None) -> Array | None:
        """`repeated` tells which cells another wave has just given the same value. Gives the rows that waves share."""
        if self.authors is not None:
            self.authors[cells.at if repeated is None else cells.at[~repeated]] = 0
        if repeated is not None:
            self._add_authors(cells, repeated)
        writer = stream * self._width + cells.place
        self.time[cells.at] = time
        self.writer[cells.at] = writer
        overtaken = self.writer.take(cells.at) != writer
        if not overtaken.any():
            return None
        return np.asarray(self._add_authors(cells, overtaken)[cells.at].any(axis=1))

    def _add_authors(self, cells: Cells, chosen: Array) -> Array:
        if self.authors is None:
            self.authors = np.zeros(len(self.time), np.uint32)
        bits = 1 << cells.place | 1 << self.writer[cells.at].astype(np.intp) % self._width
        np.bitwise_or.at(self.authors, cells.at[chosen], bits[chosen].astype(np.uint32))
        return self.authors
