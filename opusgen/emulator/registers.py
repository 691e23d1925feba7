"""The registers of a batch of waves, and which of those waves are running.

Steps work on the running waves' registers as values, which are never changed: a write puts a new one in the old one's
place. So nothing is copied, and what was derived from a value holds for as long as that very object is in its register.
The files of all waves' registers are brought up to date only when they are asked for.
"""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any

import numpy as np

from opusgen.emulator.arrays import BOOL, FEW_LANES, UINT32, UINT64, Scalar, as_scalar, blend, every, filled
from opusgen.emulator.arrays import Array as Array
from opusgen.emulator.faults import Fault

# Scalar registers with names share the numbered file. SCC and MODE follow it, so one accessor serves them all.
FLAT_SCRATCH, VCC, TTMP, M0, EXEC, SCC, MODE = 102, 106, 108, 124, 126, 128, 129
SCALAR_ROWS = 130
# The fields of MODE that change what an instruction's words mean.
BANKS_LSB, BANKS, SKIPS_VECTORS = 12, 0xFF << 12, 1 << 28
AGPR = 256  # a0 is row 256 of the vector file: no arch with AGPRs has more VGPRs than that

_HALF = np.array(32, UINT64)
POISON = 0xFFFDFFAD  # a NaN as fp64, fp32, fp16 and bf16, so a value nobody wrote spoils what it touches


def register_bits(first: int, count: int, *, vector: bool, half: int | None = None) -> int:
    """A set of registers as an integer, with one bit for each 16-bit half."""
    halves = (1 << 2 * count) - 1 if half is None else 1 << half
    return halves << 2 * (first + SCALAR_ROWS * vector)


def unpack_lanes(words: Array) -> Array:
    """uint32 [dword, wave] to bool [wave, lane]."""
    return np.unpackbits(np.ascontiguousarray(words.T).view(np.uint8), axis=1, bitorder="little").view(np.bool_)


@lru_cache(maxsize=128)
def _lanes_in(bits: bytes, waves: int) -> Array:
    return np.unpackbits(np.frombuffer(bits, np.uint8), bitorder="little").view(BOOL).reshape(waves, -1)


def pack_lanes(lanes: Array) -> Array:
    """bool [wave, lane] to uint32 [dword, wave]."""
    return np.packbits(np.ascontiguousarray(lanes), axis=1, bitorder="little").view(np.uint32).T


class _Values(dict[int, Any]):
    """The running waves' registers by row. Each is fetched from the file when it is first read."""

    def __init__(self, file: Array, from_file: Callable[[Array], Any]) -> None:
        self.file = file  # [register, wave, lane], where a scalar has one lane
        self.rows: slice | Array = slice(None)
        self._from_file = from_file
        self._fetched: dict[int, Any] = {}
        self.blank: set[int] = set()  # rows that hold POISON, though the file has yet to be told

    def __missing__(self, row: int) -> Any:
        if row in self.blank:
            self.fill(row)
        value = self[row] = self._fetched[row] = self._from_file(self.file[row][self.rows])
        return value

    def fill(self, *rows: int) -> None:
        """Give blank rows their value in the file. Most never need it, as a kernel's waves seldom part."""
        for row in rows:
            self.file[row] = POISON
            self.blank.remove(row)

    def put_back(self) -> None:
        """Bring the file up to date, and hold nothing, so that it may be changed too."""
        for row, value in self.items():
            if self._fetched.get(row) is not value:
                if row in self.blank and len(value) < self.file.shape[1]:
                    self.fill(row)
                self.blank.discard(row)
                self.file[row, self.rows] = value
        self.clear()
        self._fetched.clear()

    def overwrite(self, run: range, values: Array) -> None:
        """Put a run of registers straight into the file."""
        if self.blank:
            self.fill(*self.blank.intersection(run))
        self.file[run.start : run.stop, self.rows] = values
        for row in run:
            self.pop(row, None)
            self._fetched.pop(row, None)


class Waves:
    """Registers for many waves. An instruction acts on the running ones, `rows`, which share a PC.

    In the shapes that steps see, `wave` counts the running waves only. `vgprs` holds uint32 [wave, lane] by row, and
    `sgprs` a Scalar.
    """

    def __init__(self, total: int, lanes: int, vector_rows: int = 512) -> None:
        self.total = total
        self.lanes = lanes
        self.vector_rows = vector_rows
        self.exact = False  # whether matrix instructions round as the chip does
        self._scalar_file = np.empty((SCALAR_ROWS, total), UINT32)
        self._scalar_file[...] = POISON
        self.sgprs = _Values(self._scalar_file[..., None], lambda values: as_scalar(values, UINT32))
        self.vgprs = _Values(np.empty((vector_rows, total, lanes), UINT32), np.ndarray.copy)
        self.lane_ids: Array = np.arange(lanes, dtype=UINT32)[None, :]
        self._high = lanes // 32 - 1  # the row of a lane mask's last dword, after its first
        self._mask_type = UINT64 if lanes == 64 else UINT32
        # By the first row: what was derived from two registers, after their values at that time.
        self._vector_pairs: dict[int, tuple[Array, Array, Array]] = {}
        self._scalar_pairs: dict[int, tuple[Scalar, Scalar, Array]] = {}
        self._masks: dict[int, tuple[Scalar, Scalar, Array]] = {}
        self.memo: dict[Hashable, tuple[int, Any]] = {}
        self.memo_registers = 0
        self.select(np.arange(total))

    @property
    def v(self) -> Array:
        """The file of VGPRs, [register, wave, lane] of all waves. Ask for it anew after any use of `vgprs`."""
        if self.vgprs or self.vgprs.blank:
            self.vgprs.fill(*self.vgprs.blank)
            self.vgprs.put_back()
        return self.vgprs.file

    @property
    def s(self) -> Array:
        """The file of SGPRs, [register, wave], likewise."""
        self.sgprs.put_back()
        return self._scalar_file

    def select(self, indices: Array) -> None:
        """Make these waves, given in rising order, the running ones."""
        self.indices = indices
        self.count = len(indices)
        self.size = self.count * self.lanes
        self.shape = (self.count, self.lanes)
        self.uniform_shape = self.shape if self.size <= FEW_LANES else (1, 1)  # the best for a value that lanes share
        first, last = indices.item(0), indices.item(-1)
        stride = indices.item(1) - first if self.count > 1 else 1
        # When dense, `v[register, rows]` is a view and may be updated in place.
        self.dense = last - first == stride * (self.count - 1) and (
            stride == 1 or every(indices[1:] - indices[:-1] == stride)
        )
        self.rows: slice | Array = slice(first, last + 1, stride) if self.dense else indices
        for values in (self.sgprs, self.vgprs):
            values.put_back()
            values.rows = self.rows
        self._masks.clear()
        self._scalar_pairs.clear()
        self.memo, self.memo_registers = {}, 0
        self.exec_changed()

    def report(self, fault: Fault) -> None:
        """Tell of a fault. If this returns, the step must go on as best it can."""
        raise fault

    def exec_changed(self) -> None:
        """Call this after any write to EXEC."""
        low, high = self.sgprs[EXEC], self.sgprs[EXEC + self._high]
        self.all_active = type(low) is type(high) is int and low == high == 0xFFFFFFFF

    @property
    def active(self) -> Array:
        """EXEC as bool [wave, lane]."""
        return self.read_mask(EXEC)

    def read_mask(self, row: int) -> Array:
        """A lane mask in SGPRs, as bool [wave, lane]."""
        low, high = self.sgprs[row], self.sgprs[row + self._high]
        known = self._masks.get(row)
        if known is None or known[0] is not low or known[1] is not high:
            bits = self.read_scalar_pair(row) if self.lanes == 64 else low
            raw = bits.to_bytes(self.lanes // 8, "little") * self.count if type(bits) is int else bits.tobytes()
            known = self._masks[row] = low, high, _lanes_in(raw, self.count)
        return known[2]

    def write_mask(self, row: int, lanes: Array) -> None:
        """Takes bool that broadcasts to [wave, lane]. Inactive lanes get 0."""
        if not self.all_active or lanes.size != self.size:
            lanes = lanes & self.read_mask(EXEC)
        sgprs, raw = self.sgprs, lanes.tobytes()
        if 1 not in raw or 0 not in raw:  # as for most carries, and most conditions of loops
            bits = raw[0] * ((1 << self.lanes) - 1)
        else:
            bits = as_scalar(np.packbits(lanes, None, "little"), self._mask_type)
        if self.lanes == 64:
            self.write_scalar_pair(row, bits)
        else:
            sgprs[row] = bits
        self._masks[row] = sgprs[row], sgprs[row + self._high], lanes
        if row == EXEC:
            self.exec_changed()

    def read_scalar_pair(self, row: int) -> Scalar:
        """Two SGPRs as 64 bits."""
        low, high = self.sgprs[row], self.sgprs[row + 1]
        if type(low) is type(high) is int:
            return low | high << 32
        known = self._scalar_pairs.get(row)
        if known is None or known[0] is not low or known[1] is not high:
            known = self._scalar_pairs[row] = low, high, _joined(self.by_wave(low, UINT32), self.by_wave(high, UINT32))
        return known[2]

    def write_scalar_pair(self, row: int, value: Scalar) -> None:
        """Takes 64 unsigned bits."""
        if type(value) is int:
            self.sgprs[row], self.sgprs[row + 1] = value & 0xFFFFFFFF, value >> 32
        else:
            self.sgprs[row], self.sgprs[row + 1], _ = self._scalar_pairs[row] = _split(value)

    def by_wave(self, value: Scalar, dtype: np.dtype[Any]) -> Array:
        """A Scalar as an array [wave, 1]."""
        return filled(value, (self.count, 1), dtype) if type(value) is int else value

    def read_vector_pair(self, row: int) -> Array:
        """Two VGPRs as uint64 [wave, lane]."""
        low, high = self.vgprs[row], self.vgprs[row + 1]
        known = self._vector_pairs.get(row)
        if known is None or known[0] is not low or known[1] is not high:
            known = self._vector_pairs[row] = low, high, _joined(low, high)
        return known[2]

    def write_vector_pair(self, row: int, value: Array) -> None:
        """Set two VGPRs in the active lanes."""
        if value.dtype is not UINT64 or value.size != self.size:
            value = self._in_every_lane(value, UINT64)
        if self.all_active:
            self.vgprs[row], self.vgprs[row + 1], _ = self._vector_pairs[row] = _split(value)
        else:
            self.write_vector(row, value.astype(UINT32))
            self.write_vector(row + 1, (value >> _HALF).astype(UINT32))

    def write_vector(self, row: int, value: Array) -> None:
        """Set a VGPR in the active lanes. The value must be no view of the file."""
        if value.dtype is not UINT32 or value.size != self.size:
            value = self._in_every_lane(value, UINT32)
        self.vgprs[row] = value if self.all_active else blend(self.vgprs[row], value, self.read_mask(EXEC))

    def _in_every_lane(self, value: Array, dtype: np.dtype[Any]) -> Array:
        if value.size == self.size:
            return value.view(dtype) if value.itemsize == dtype.itemsize else value.astype(dtype)
        whole = np.empty(self.shape, dtype)
        whole[...] = value
        return whole

    def forget(self, registers: int) -> None:
        """Drop what was memoised from these registers."""
        self.memo = {key: entry for key, entry in self.memo.items() if not entry[0] & registers}
        self.memo_registers = 0
        for sources, _ in self.memo.values():
            self.memo_registers |= sources


def _joined(low: Array, high: Array) -> Array:
    joined: Array = high.astype(UINT64)
    joined <<= _HALF
    joined |= low.astype(UINT64)
    return joined


def _split(value: Array) -> tuple[Array, Array, Array]:
    """The halves and the whole. Views of many lanes cost nothing to make, but views of few are dear to use."""
    if value.size <= FEW_LANES:
        return value.astype(UINT32), (value >> _HALF).astype(UINT32), value
    halves = np.ascontiguousarray(value).view(UINT32)
    return halves[:, ::2], halves[:, 1::2], value
