"""The running waves' registers as values, in front of the file that holds those of all waves.

A value is never changed: a write puts a new one in the old one's place. So nothing is copied, and what was derived from
a value holds for as long as that very object is in its register.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from opusgen.emulator.arrays import UINT32, UINT64, Array, filled

POISON = 0xFFFDFFAD  # a NaN as fp64, fp32, fp16 and bf16, so a value nobody wrote spoils what it touches
_HALF = np.array(32, UINT64)


class Values(dict[int, Any]):
    """Registers by row. Each is fetched from the file, or split from a pair, when it is first read."""

    def __init__(self, file: Array, from_file: Callable[[Array], Any]) -> None:
        self.file = file  # [register, wave, lane], where a scalar has one lane
        self.rows: slice | Array = slice(None)  # the running waves
        self.blank: set[int] = set()  # rows that hold POISON, though the file has yet to be told
        self._from_file = from_file
        self._fetched: dict[int, Any] = {}
        self._unsplit: dict[int, Array] = {}  # pairs by their first row: they fill whichever of their rows has no value
        self._joined: dict[int, tuple[Any, Any, Array]] = {}  # likewise: two values, and the pair that they make

    def __missing__(self, row: int) -> Any:
        if row in self._unsplit or row - 1 in self._unsplit:
            self._split(row if row in self._unsplit else row - 1)
            return self[row]
        if row in self.blank:
            self._fill(row)
        value = self[row] = self._fetched[row] = self._from_file(self.file[row][self.rows])
        return value

    def pair(self, row: int) -> Any:
        """Two registers as 64 bits: an int if both are."""
        if row in self._unsplit and row not in self and row + 1 not in self:
            return self._unsplit[row]
        low, high = self[row], self[row + 1]
        if type(low) is type(high) is int:
            return low | high << 32
        known = self._joined.get(row)
        if known is None or known[0] is not low or known[1] is not high:
            known = self._joined[row] = low, high, _widened(high) << _HALF | _widened(low)
        return known[2]

    def set_pair(self, row: int, value: Any) -> None:
        """Takes 64 unsigned bits. Most pairs are only ever read whole."""
        if type(value) is int:
            self[row], self[row + 1] = value & 0xFFFFFFFF, value >> 32
            return
        if row - 1 in self._unsplit:
            self._split(row - 1)
        if row + 1 in self._unsplit:
            self._split(row + 1)
        self.pop(row, None)
        self.pop(row + 1, None)
        self._unsplit[row] = value

    def overwrite(self, run: range, values: Array) -> None:
        """Put a run of registers straight into the file."""
        for row in [row for row in self._unsplit if run.start - 1 <= row < run.stop]:
            self._split(row)
        for row in run:
            if row in self.blank:
                self._fill(row)
            self.pop(row, None)
            self._fetched.pop(row, None)
        self.file[run.start : run.stop, self.rows] = values

    def put_back(self) -> None:
        """Move the values into the file."""
        for row in list(self._unsplit):
            self._split(row)
        for row, value in self.items():
            if self._fetched.get(row) is not value:
                if row in self.blank and len(value) < self.file.shape[1]:
                    self._fill(row)
                self.blank.discard(row)
                self.file[row, self.rows] = value
        self.clear()
        self._fetched.clear()
        self._joined.clear()

    def whole_file(self) -> Array:
        """The file, up to date. It may be changed until the next value is read or written."""
        if self or self._unsplit or self.blank:
            self.put_back()
            for row in list(self.blank):
                self._fill(row)
        return self.file

    def _fill(self, row: int) -> None:
        self.file[row] = POISON
        self.blank.remove(row)

    def _split(self, row: int) -> None:
        whole = self._unsplit.pop(row)
        if row not in self or row + 1 not in self:
            low, high, _ = self._joined[row] = whole.astype(UINT32), (whole >> _HALF).astype(UINT32), whole
            self.setdefault(row, low)
            self.setdefault(row + 1, high)


def _widened(half: Any) -> Array:
    return filled(half, (), UINT64) if type(half) is int else half.astype(UINT64)
