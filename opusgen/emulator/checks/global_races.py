"""Finds races in global memory: two waves touch a byte, one changes it, and nothing at all could have ordered them."""

from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from opusgen.emulator.checks.global_shadow import GlobalShadow
from opusgen.emulator.checks.stamps import UNCHECKED, Stamp, unordered
from opusgen.emulator.faults import Fault, first
from opusgen.emulator.memory.spaces import Span
from opusgen.emulator.state import Array

if TYPE_CHECKING:
    from opusgen.emulator.batch import Batch

_KEPT_READS = 16


class _Visit(NamedTuple):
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

    def __init__(self, name: str, size: int) -> None:
        self._name = name
        self._size = size
        self._reads: GlobalShadow | None = None
        self._writes: GlobalShadow | None = None
        self._kept_reads: deque[_Visit] = deque(maxlen=_KEPT_READS)
        self._instructions: dict[int, int] = {}  # their numbers, by address

    def read(self, b: "Batch", span: Span, size: int, verb: str) -> None:
        """An atomic counts as a read: it races only with a plain write."""
        visit = self._visit(b, span, size)
        self._kept_reads.append(visit)
        if self._writes:
            offsets, stamps = visit.by_lane()
            if (writers := self._writes.find(self._writes.cells(offsets, size))) is not None:
                self._judge(b, visit, unordered(writers, stamps), writers, verb, "write")

    def write(self, b: "Batch", span: Span, size: int, store: Callable[[], None], differs: Callable[[], Array]) -> None:
        """`differs()` tells, as [lane, 1], whose data is not what memory holds: waves may race to write one value."""
        visit = self._visit(b, span, size)
        offsets, stamps = visit.by_lane()
        if (reads := self._noted_reads()) and (readers := reads.find(reads.cells(offsets, size))) is not None:
            self._judge(b, visit, unordered(readers, stamps) & differs(), readers, "overwritten", "read or atomic")
        writes = self._writes = self._writes or GlobalShadow(self._size)
        cells = writes.cells(offsets, size)
        if (writers := writes.find(cells)) is None:
            writes.note(cells, stamps)
        else:
            changed = differs()
            self._judge(b, visit, unordered(writers, stamps) & changed, writers, "overwritten", "write")
            writes.note(cells, np.where(changed, stamps, UNCHECKED))
        store()
        if b.count > 1 and (winners := writes.rivals(cells, stamps)) is not None:  # waves met in this very step
            shared = unordered(winners, stamps)
            self._judge(b, visit, shared & differs(), winners, "overwritten", "write")
            writes.note(cells[shared], np.array(UNCHECKED))

    def _visit(self, b: "Batch", span: Span, size: int) -> _Visit:
        number = self._instructions.setdefault(b.address, len(self._instructions))
        return _Visit(span, size, b.stamps.of(b.indices, number))

    def _noted_reads(self) -> GlobalShadow | None:
        while self._kept_reads:
            visit = self._kept_reads.popleft()
            offsets, stamps = visit.by_lane()
            self._reads = self._reads or GlobalShadow(self._size)
            self._reads.note(self._reads.cells(offsets, visit.size), stamps)
        return self._reads

    def _judge(self, b: "Batch", visit: _Visit, racing: Array, others: Array, verb: str, noun: str) -> None:
        if not racing.any() or b.plan.atomic_accesses.any_in_global_memory:
            return
        row, cell = first(racing)
        _, offsets, mask = visit.span
        flat = row if mask is None else int(np.flatnonzero(mask)[row])
        wave, lane = divmod(flat, (offsets if mask is None else mask).shape[1])
        other = Stamp.unpack(int(others[row, cell]))
        if other.workgroup == Stamp.unpack(int(visit.stamps[wave])).workgroup:
            gap = f"no barrier since a {noun} by wave {other.place}"
        else:
            gap = f"nothing to order it after a {noun} by workgroup {b.plan.workgroup_id(other.workgroup)}"
        problem = f"offset {offsets.flat[row]} of {self._name} is {verb} with {gap}, {{other}}"
        raise Fault("global-race", problem, wave, lane, list(self._instructions)[other.instruction])
