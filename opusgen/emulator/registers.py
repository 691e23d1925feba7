"""The registers of a batch of waves, and which of those waves are running."""

from collections.abc import Hashable
from functools import lru_cache
from typing import Any

import numpy as np

from opusgen.emulator.arrays import BOOL, FEW_LANES, UINT32, UINT64, Scalar, as_scalar, blend, every, filled
from opusgen.emulator.arrays import Array as Array
from opusgen.emulator.faults import Fault
from opusgen.emulator.values import POISON as POISON
from opusgen.emulator.values import Values

# Scalar registers with names share the numbered file. SCC and MODE follow it, so one accessor serves them all.
FLAT_SCRATCH, VCC, TTMP, M0, EXEC, SCC, MODE = 102, 106, 108, 124, 126, 128, 129
SCALAR_ROWS = 130
# The fields of MODE that change what an instruction's words mean.
BANKS_LSB, BANKS, SKIPS_VECTORS = 12, 0xFF << 12, 1 << 28
AGPR = 256  # a0 is row 256 of the vector file: no arch with AGPRs has more VGPRs than that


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
        self.sgprs = Values(self._scalar_file[..., None], lambda values: as_scalar(values, UINT32))
        self.vgprs = Values(np.empty((vector_rows, total, lanes), UINT32), np.ndarray.copy)
        self.lane_ids: Array = np.arange(lanes, dtype=UINT32)[None, :]
        self._mask_type, self._all_lanes = UINT64 if lanes == 64 else UINT32, (1 << lanes) - 1
        self._get_mask = self.sgprs.pair if lanes == 64 else self.sgprs.__getitem__
        self._set_mask = self.sgprs.set_pair if lanes == 64 else self.sgprs.__setitem__
        self._masks: dict[int, tuple[Scalar, Array]] = {}  # by row: the bits that were last there, and their lanes
        self.memo: dict[Hashable, tuple[int, Any]] = {}
        self.memo_registers = 0
        self.select(np.arange(total))

    @property
    def v(self) -> Array:
        """The file of VGPRs, [register, wave, lane] of all waves. Ask for it anew after any use of `vgprs`."""
        return self.vgprs.whole_file()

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
        self.memo, self.memo_registers = {}, 0
        self.exec_changed()

    def report(self, fault: Fault) -> None:
        """Tell of a fault. If this returns, the step must go on as best it can."""
        raise fault

    def exec_changed(self) -> None:
        """Call this after any write to EXEC."""
        self.all_active = type(bits := self._get_mask(EXEC)) is int and bits == self._all_lanes

    @property
    def active(self) -> Array:
        """EXEC as bool [wave, lane]."""
        return self.read_mask(EXEC)

    def read_mask(self, row: int) -> Array:
        """A lane mask in SGPRs, as bool [wave, lane]."""
        bits, known = self._get_mask(row), self._masks.get(row)
        if known is None or not (known[0] is bits or (type(known[0]) is type(bits) is int and known[0] == bits)):
            raw = bits.to_bytes(self.lanes // 8, "little") * self.count if type(bits) is int else bits.tobytes()
            known = self._masks[row] = bits, _lanes_in(raw, self.count)
        return known[1]

    def write_mask(self, row: int, lanes: Array) -> None:
        """Takes bool that broadcasts to [wave, lane]. Inactive lanes get 0."""
        if not self.all_active or lanes.size != self.size:
            lanes = lanes & self.read_mask(EXEC)
        raw = lanes.tobytes()
        if 1 not in raw or 0 not in raw:  # as for most carries, and most conditions of loops
            bits = raw[0] * self._all_lanes
        else:
            bits = as_scalar(np.packbits(lanes, None, "little"), self._mask_type)
        self._set_mask(row, bits)
        self._masks[row] = bits, lanes
        if row == EXEC:
            self.exec_changed()

    def by_wave(self, value: Scalar, dtype: np.dtype[Any]) -> Array:
        """A Scalar as an array [wave, 1]."""
        return filled(value, (self.count, 1), dtype) if type(value) is int else value

    def write_vector_pair(self, row: int, value: Array) -> None:
        """Set two VGPRs in the active lanes."""
        if value.dtype is not UINT64 or value.size != self.size:
            value = self._in_every_lane(value, UINT64)
        if self.all_active:
            self.vgprs.set_pair(row, value)
        else:
            self.write_vector(row, value.astype(UINT32))
            self.write_vector(row + 1, (value >> 32).astype(UINT32))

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
