"""Finds races in global memory: two waves touch a byte, one changes it, and nothing at all could have ordered them.

The emulator has no caches, so it does not judge whether a kernel's synchronisation is enough. Any barrier in between
clears two waves of a workgroup, and a workgroup that may have read a flag or a ticket is no longer checked.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from opusgen.emulator.access import Span, lanes_of
from opusgen.emulator.checks.atomic_accesses import AtomicAccesses
from opusgen.emulator.faults import Fault, first, groups
from opusgen.emulator.registers import Array, Waves
from opusgen.harness.launch import Dim3

UNCHECKED = -1

# The lowest bit of each field, above the instruction's number. An epoch counts the workgroup's barriers.
_PLACE, _EPOCH, _WORKGROUP = 16, 21, 37
_EMPTY = -1
_WIDEST_CELL = 16
_MOST_SLOTS = 1 << 17
_KEPT_READS = 16


class Stamp(NamedTuple):
    """Which wave made an access, with what instruction and when. In arrays it is one integer."""

    workgroup: int
    place: int
    instruction: int

    @classmethod
    def unpack(cls, bits: int) -> "Stamp":
        """From the integer."""
        return cls(bits >> _WORKGROUP, bits % (1 << _EPOCH) >> _PLACE, bits % (1 << _PLACE))


def unordered(earlier: Array, later: Array) -> Array:
    """Whether the two are of different workgroups, or of two waves of one workgroup with no barrier between."""
    unlike = earlier ^ later
    apart = (unlike >> _WORKGROUP != 0) | ((unlike >> _PLACE != 0) & (unlike >> _EPOCH == 0))
    return np.asarray(apart & ((earlier | later) >= 0))


class Stamps:
    """The present stamp of each wave of a batch. `workgroups` are their numbers in the grid."""

    def __init__(self, workgroups: Array, width: int) -> None:
        self._count = len(workgroups)
        self._stamps = workgroups << _WORKGROUP | np.arange(width)[:, None] << _PLACE  # [place, workgroup]
        self._epochs = 0

    def of(self, waves: Array, instruction: int) -> Array:
        """The stamps of these waves' accesses by the instruction with this number."""
        if (instruction | self._epochs) >> _PLACE:  # a field has run over
            return np.full(len(waves), UNCHECKED)
        return self._stamps.take(waves) | instruction

    def pass_barrier(self, waves: Array | None = None) -> None:
        """These waves, or all, have waited for others of their workgroup in some way."""
        self._epochs += 1
        chosen = slice(None) if waves is None else waves % self._count
        self._stamps[:, chosen] += (self._stamps[:, chosen] >= 0) << _EPOCH

    def stop_checking(self, waves: Array) -> None:
        """These waves may have learnt what other workgroups did, and may tell the rest of their own."""
        self._stamps[:, waves % self._count] = UNCHECKED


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
        """Give these cells these stamps."""
        # Flat, so that where cells share a slot both assignments leave the last one's.
        slots = cells.ravel() & len(self._cells) - 1
        self._cells[slots] = cells.ravel()
        self._stamps[slots] = np.broadcast_to(stamps, cells.shape).ravel()


class Visit(NamedTuple):
    """One instruction's access to the array. `stamps` has one for each running wave."""

    span: Span
    size: int
    stamps: Array

    def by_lane(self) -> tuple[Array, Array]:
        """The offset [lane] and the stamp [lane, 1] of each lane that takes part."""
        _, offsets, mask = self.span
        counts = offsets.shape[1] if mask is None else mask.sum(axis=1)
        return offsets.ravel(), np.repeat(self.stamps, counts)[:, None]


class GlobalRaces:
    """Watches one array. Most are never written, so the latest reads are merely kept until a write comes."""

    def __init__(self, name: str, size: int, grid: Dim3, atomics: AtomicAccesses) -> None:
        self._grid = grid
        self._atomics = atomics
        self._name = name
        self._size = size
        self._reads: GlobalShadow | None = None
        self._writes: GlobalShadow | None = None
        self._kept_reads: deque[Visit] = deque(maxlen=_KEPT_READS)
        self._instructions: dict[int, int] = {}  # their numbers in stamps, by address

    def read(self, w: Waves, visit: Visit, verb: str) -> None:
        """An atomic counts as a read: it races only with a plain write."""
        self._kept_reads.append(visit)
        if self._writes:
            offsets, stamps = visit.by_lane()
            if (writers := self._writes.find(self._writes.cells(offsets, visit.size))) is not None:
                self._judge(w, visit, unordered(writers, stamps), writers, verb, "write")

    def write(self, w: Waves, visit: Visit, store: Callable[[], None], differs: Callable[[], Array]) -> None:
        """`differs()` tells, as [lane, 1], whose data is not what memory holds: waves may race to write one value."""
        offsets, stamps = visit.by_lane()
        if (reads := self._noted_reads()) and (readers := reads.find(reads.cells(offsets, visit.size))) is not None:
            self._judge(w, visit, unordered(readers, stamps) & differs(), readers, "overwritten", "read or atomic")
        writes = self._writes = self._writes or GlobalShadow(self._size)
        cells = writes.cells(offsets, visit.size)
        if (writers := writes.find(cells)) is None:
            writes.note(cells, stamps)
        else:
            changed = differs()
            self._judge(w, visit, unordered(writers, stamps) & changed, writers, "overwritten", "write")
            writes.note(cells, np.where(changed, stamps, UNCHECKED))
        store()
        if w.count > 1 and (winners := writes.rivals(cells, stamps)) is not None:  # waves met in this very step
            shared = unordered(winners, stamps)
            self._judge(w, visit, shared & differs(), winners, "overwritten", "write")
            writes.note(cells[shared], np.array(UNCHECKED))

    def visit(self, stamps: Stamps, waves: Array, address: int, span: Span, size: int) -> Visit:
        """The access that these waves make with the instruction at `address`."""
        return Visit(span, size, stamps.of(waves, self._instructions.setdefault(address, len(self._instructions))))

    def _noted_reads(self) -> GlobalShadow | None:
        while self._kept_reads:
            visit = self._kept_reads.popleft()
            offsets, stamps = visit.by_lane()
            self._reads = self._reads or GlobalShadow(self._size)
            self._reads.note(self._reads.cells(offsets, visit.size), stamps)
        return self._reads

    def _judge(self, w: Waves, visit: Visit, racing: Array, others: Array, verb: str, noun: str) -> None:
        if not racing.any() or self._atomics.any_in_global_memory:
            return
        _, offsets, mask = visit.span
        rows, stamps = np.nonzero(racing)[0], others[racing]
        for chosen in groups(stamps % (1 << _PLACE)):  # by the other instruction
            guilty = lanes_of(np.isin(np.arange(len(racing)), rows[chosen]), mask, offsets.shape)
            other = Stamp.unpack(int(stamps[chosen][0]))
            if other.workgroup == Stamp.unpack(int(visit.stamps[first(guilty)[0]])).workgroup:
                gap = f"no barrier since a {noun} by wave {other.place}"
            else:
                workgroup = tuple(map(int, np.unravel_index(other.workgroup, self._grid, order="F")))
                gap = f"nothing to order it after a {noun} by workgroup {workgroup}"
            problem = f"offset {offsets.flat[rows[chosen][0]]} of {self._name} is {verb} with {gap}, {{other}}"
            w.report(Fault("global-race", problem, guilty, list(self._instructions)[other.instruction], self._name))
