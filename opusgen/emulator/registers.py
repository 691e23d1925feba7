"""The registers of a batch of waves, and which of those waves are running."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opusgen.emulator.faults import Fault

Array = NDArray[Any]

# Scalar registers with names share the numbered file. SCC and MODE follow it, so one accessor serves them all.
FLAT_SCRATCH, VCC, TTMP, M0, EXEC, SCC, MODE = 102, 106, 108, 124, 126, 128, 129
SCALAR_ROWS = 130
# The fields of MODE that change what an instruction's words mean.
BANKS_LSB, BANKS, SKIPS_VECTORS = 12, 0xFF << 12, 1 << 28
AGPR = 256  # a0 is row 256 of the vector file: no arch with AGPRs has more VGPRs than that

POISON = 0xFFFDFFAD  # a NaN as fp64, fp32, fp16 and bf16, so a value nobody wrote spoils what it touches


def register_bits(first: int, count: int, *, vector: bool, half: int | None = None) -> int:
    """A set of registers as an integer, with one bit for each 16-bit half."""
    halves = (1 << 2 * count) - 1 if half is None else 1 << half
    return halves << 2 * (first + SCALAR_ROWS * vector)


def unpack_lanes(words: Array) -> Array:
    """uint32 [dword, wave] to bool [wave, lane]."""
    return np.unpackbits(np.ascontiguousarray(words.T).view(np.uint8), axis=1, bitorder="little").view(np.bool_)


def pack_lanes(lanes: Array) -> Array:
    """bool [wave, lane] to uint32 [dword, wave]."""
    return np.packbits(np.ascontiguousarray(lanes), axis=1, bitorder="little").view(np.uint32).T


class Waves:
    """Register files for many waves. An instruction acts on the running ones, `rows`, which share a PC.

    In the shapes that steps see, `wave` counts the running waves only.
    """

    def __init__(self, total: int, lanes: int, vector_rows: int = 512) -> None:
        self.total = total
        self.lanes = lanes
        self.exact = False  # whether matrix instructions round as the chip does
        self.v: Array = np.empty((vector_rows, total, lanes), np.uint32)
        self.s: Array = np.full((SCALAR_ROWS, total), POISON, np.uint32)
        self.lane_ids: Array = np.arange(lanes, dtype=np.uint32)[None, :]
        self._exec_rows = slice(EXEC, EXEC + lanes // 32)
        self.memo: dict[Hashable, tuple[int, Any]] = {}
        self.memo_registers = 0
        self.select(np.arange(total))

    def select(self, indices: Array) -> None:
        """Make these waves, given in rising order, the running ones."""
        self.indices = indices
        self.count = len(indices)
        first, last = int(indices[0]), int(indices[-1])
        stride = int(indices[1]) - first if self.count > 1 else 1
        # When dense, `v[register, rows]` is a view and may be updated in place.
        self.dense = last - first == stride * (self.count - 1) and (
            stride == 1 or bool((np.diff(indices) == stride).all())
        )
        self.rows: slice | Array = slice(first, last + 1, stride) if self.dense else indices
        self.exec_changed()
        self.forget(-1)

    def report(self, fault: Fault) -> None:
        """Tell of a fault. If this returns, the step must go on as best it can."""
        raise fault

    def exec_changed(self) -> None:
        """Call this after any write to EXEC."""
        self._active: Array | None = None
        self._all_active: bool | None = None

    @property
    def active(self) -> Array:
        """EXEC as bool [wave, lane]. Read-only."""
        if self._active is None:
            self._active = unpack_lanes(self.s[self._exec_rows, self.rows])
        return self._active

    @property
    def all_active(self) -> bool:
        """Whether every lane of every running wave is active."""
        if self._all_active is None:
            self._all_active = bool(self.s[self._exec_rows, self.rows].min() == 0xFFFFFFFF)
        return self._all_active

    def write_vector(self, where: int | slice, value: Array) -> None:
        """Set a VGPR, or a run of them, in the active lanes."""
        if self.all_active:
            self.v[where, self.rows] = value
        elif self.dense:
            np.copyto(self.v[where, self.rows], value, where=self.active, casting="unsafe")
        else:
            self.v[where, self.rows] = np.where(self.active, value, self.v[where, self.rows])

    def forget(self, registers: int) -> None:
        """Drop what was memoised from these registers."""
        self.memo = {key: entry for key, entry in self.memo.items() if not entry[0] & registers}
        self.memo_registers = 0
        for sources, _ in self.memo.values():
            self.memo_registers |= sources
