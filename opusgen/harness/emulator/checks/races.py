"""Finds LDS accesses that nothing orders: races between waves, and data used before its wait.

Each cell of LDS remembers its last write and each wave's last read. Two things keep that cheap. Cells start 16 bytes
wide and split when a narrower access comes. And while all workgroups use the same addresses, as they mostly do, one
workgroup's cells stand for all; they are copied out at the first difference or suspicion.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, NoReturn

import numpy as np

from opusgen.harness.emulator.checks.clocks import ISSUED
from opusgen.harness.emulator.checks.counters import Stream
from opusgen.harness.emulator.faults import Fault, first
from opusgen.harness.emulator.state import Array

if TYPE_CHECKING:
    from opusgen.harness.emulator.batch import Batch

_WIDEST_CELL = 16
_ATOMIC = Stream.STORE  # vector stores never touch LDS, so this stream's number marks what an atomic wrote


class Access(NamedTuple):
    """`address` and `mask` are [wave, lane]. `stream` is the counter on which the access completes."""

    address: Array
    mask: Array | None
    size: int
    stream: Stream


class _Cells(NamedTuple):
    """An access as cells: one row for each lane that takes part."""

    at: Array  # [row, cell]
    wave: Array  # [row, 1]: the row of `known` that applies
    place: Array  # [row, 1]: the wave's number in its workgroup
    known: Array


class Races:
    def __init__(self, size: int, workgroups: int, width: int) -> None:
        self._size = -(-size // _WIDEST_CELL) * _WIDEST_CELL
        self._workgroups = workgroups
        self._width = width
        self._copies = 1
        self._cell = _WIDEST_CELL
        self._time: Array = np.zeros(self._size // self._cell, np.int32)
        self._writer: Array = np.zeros(len(self._time), np.uint8)  # stream * width + place
        self._reads: dict[int, Array] = {}  # [cell, place], by the clock column that orders them
        self._authors: Array | None = None  # a bit for each wave that wrote a cell's present value, where several did
        self._flags: Array | None = None  # what each workgroup's atomics have released

    def read(self, b: "Batch", access: Access) -> None:
        cells = self._cells(b, access)
        early = self._unordered_writes(cells)
        if early.any():
            if self._look_closer(b, access, lambda again: self._unordered_writes(again).any()):
                return self.read(b, access)
            early = self._unordered_writes(cells := self._cells(b, access))
            if self._authors is not None:
                early &= self._authors[cells.at] >> cells.place & 1 == 0
            if early.any():
                self._report_write(b, access, cells, early, "read")
        column = ISSUED if access.stream is Stream.LDS else access.stream
        if column not in self._reads:
            self._reads[column] = np.zeros((len(self._time), self._width), np.int32)
        self._reads[column][cells.at, cells.place] = b.clocks.now
        return None

    def poll(self, b: "Batch", access: Access) -> None:
        """A read that a wave spins on is how it waits for another: it acquires what came before the write."""
        self._unfold()
        cells = self._cells(b, access)
        time, writer = self._time[cells.at], self._writer[cells.at]
        waves = np.broadcast_to(cells.wave, time.shape)
        for wave, agent, when in np.unique(np.stack([waves, writer, time]).reshape(3, -1), axis=1).T:
            stream, place = divmod(agent, self._width)
            if stream == _ATOMIC and self._flags is not None:
                b.clocks.acquire(np.array([wave]), self._flags[wave % self._workgroups])
            elif stream == Stream.LDS:
                released = b.clocks.release(np.array([place * self._workgroups + wave % self._workgroups]))
                released[0, Stream.LDS, place] = when
                b.clocks.acquire(np.array([wave]), np.minimum(released, when))

    def write(self, b: "Batch", access: Access, differs: Callable[[], Array], store: Callable[[], None]) -> None:
        """`differs()` tells which lanes' data is not what LDS holds: waves may race to write one value."""
        cells = self._cells(b, access)
        overwrites = self._check_write(b, access, cells, differs)
        if overwrites is None:
            return self.write(b, access, differs, store)
        store()
        writer = (access.stream * self._width + cells.place).astype(np.uint8)
        earlier = self._writer[cells.at] if overwrites.any() else None
        if self._authors is not None:
            self._authors[cells.at[~overwrites]] = 0
        self._time[cells.at] = b.clocks.now
        self._writer[cells.at] = writer
        if earlier is not None:
            self._share(cells, overwrites, earlier % self._width)
        together = self._writer[cells.at] != writer
        if together.any():
            rival = self._writer[cells.at] % self._width
            self._share(cells, together, rival)
            if (lost := differs() & self._shared_lanes(b, access, cells)).any():
                wave, lane = first(lost)
                problem = (
                    f"LDS address {access.address[wave, lane]:#x} is written by two waves at once, with other values"
                )
                raise Fault("lds-race", problem, wave, lane)
        return None

    def atomic(self, b: "Batch", access: Access, *, acquires: bool) -> None:
        """Atomics never race with each other. One that returns a value may be a lock or a ticket, so it orders."""
        self._unfold()
        if self._flags is None:
            self._flags = np.zeros((self._workgroups, *b.clocks.known.shape[1:]), np.int32)
        waves = b.indices if access.mask is None else b.indices[access.mask.any(axis=1)]
        released = b.clocks.release(waves)
        released[np.arange(len(waves)), Stream.LDS, waves // self._workgroups] = b.clocks.now
        np.maximum.at(self._flags, waves % self._workgroups, released)
        cells = self._cells(b, access)
        early = self._unordered_writes(cells, overwriting=Stream.LDS) & (
            self._writer[cells.at] // self._width != _ATOMIC
        )
        if early.any():
            self._report_write(b, access, cells, early, "updated")
        self._time[cells.at] = b.clocks.now
        self._writer[cells.at] = _ATOMIC * self._width + cells.place
        if acquires:
            b.clocks.acquire(waves, self._flags[waves % self._workgroups])

    def _check_write(self, b: "Batch", access: Access, cells: _Cells, differs: Callable[[], Array]) -> Array | None:
        """The cells whose unordered write has the same value, or None if the caller must start again."""

        def suspect(cells: _Cells) -> bool:
            return bool(self._unordered_writes(cells, access.stream).any()) or any(
                self._unordered_reads(cells, column, access.stream).any() for column in self._reads
            )

        if not suspect(cells):
            return np.zeros(cells.at.shape, np.bool_)
        if self._look_closer(b, access, suspect):
            return None
        for column, reads in self._reads.items():
            if (late := self._unordered_reads(cells, column, access.stream)).any():
                row, cell, reader = first(late)
                when = reads[cells.at[row, cell], reader]
                self._report(b, access, cells, row, "overwritten", "read", column, reader, when)
        early = self._unordered_writes(cells, access.stream)
        changed = differs().reshape(-1, 1) if access.mask is None else differs()[access.mask][:, None]
        if (early & changed).any():
            self._report_write(b, access, cells, early & changed, "overwritten")
        return early

    def _look_closer(self, b: "Batch", access: Access, suspect: Callable[[_Cells], object]) -> bool:
        """Bring the clocks up to date and, if that does not clear the access, give each workgroup its own cells.

        True if the check must be made again; after False, what is still suspect is exact.
        """
        b.clocks.catch_up()
        if not suspect(self._cells(b, access)):
            return True
        return self._unfold()

    def _unordered_writes(self, cells: _Cells, overwriting: Stream | None = None) -> Array:
        writer = self._writer[cells.at]
        stream, place = np.divmod(writer, self._width)
        column = (_READ_COLUMN if overwriting is None else _WRITE_COLUMN)[stream]
        early: Array = self._time[cells.at] > cells.known[cells.wave, column, place]
        if overwriting is not None:
            early &= writer != overwriting * self._width + cells.place
        return early

    def _unordered_reads(self, cells: _Cells, column: int, stream: Stream) -> Array:
        late: Array = self._reads[column][cells.at] > cells.known[cells.wave, column]
        if column == stream:
            late &= np.arange(self._width) != cells.place[..., None]
        return late

    def _cells(self, b: "Batch", access: Access) -> _Cells:
        address, mask, waves = access.address, access.mask, b.indices
        if self._copies < self._workgroups:
            if (
                b.whole_places
                and _repeats(address, self._workgroups)
                and (mask is None or _repeats(mask, self._workgroups))
            ):
                every = slice(None, None, self._workgroups)
                address, mask, waves = address[every], None if mask is None else mask[every], waves[every]
            else:
                self._unfold()
        wave = np.repeat(waves, address.shape[1] if mask is None else mask.sum(axis=1))[:, None]
        offset = (address.ravel() if mask is None else address[mask]).astype(np.intp)[:, None]
        bits = int(np.bitwise_or.reduce(offset, axis=None)) | access.size | self._cell
        self._split(bits & -bits)
        place, workgroup = np.divmod(wave, self._workgroups)
        index = (offset + workgroup * self._size) // self._cell + np.arange(access.size // self._cell)
        if self._copies < self._workgroups:
            return _Cells(index, place, place, b.clocks.least())
        return _Cells(index, wave, place, b.clocks.known)

    def _split(self, cell: int) -> None:
        if cell < self._cell:
            self._reshape(lambda cells: np.repeat(cells, self._cell // cell, axis=0))
            self._cell = cell

    def _unfold(self) -> bool:
        folded = self._copies < self._workgroups
        if folded:
            self._reshape(lambda cells: np.concatenate([cells] * self._workgroups))
            self._copies = self._workgroups
        return folded

    def _reshape(self, change: Callable[[Array], Array]) -> None:
        self._time, self._writer = change(self._time), change(self._writer)
        self._reads = {column: change(reads) for column, reads in self._reads.items()}
        self._authors = None if self._authors is None else change(self._authors)

    def _share(self, cells: _Cells, chosen: Array, other_place: Array) -> None:
        if self._authors is None:
            self._authors = np.zeros(len(self._time), np.int64)
        bits = 1 << cells.place | 1 << other_place.astype(np.int64)
        np.bitwise_or.at(self._authors, cells.at[chosen], bits[chosen])

    def _shared_lanes(self, b: "Batch", access: Access, cells: _Cells) -> Array:
        """The lanes, as [wave, lane], that wrote a cell along with another wave."""
        assert self._authors is not None
        shared = self._authors[cells.at].any(axis=1)
        step = self._workgroups // self._copies
        mask = np.ones(access.address.shape, np.bool_) if access.mask is None else access.mask
        lanes = np.zeros_like(mask[::step])
        lanes[mask[::step]] = shared
        return np.repeat(lanes, step, axis=0)

    def _report_write(self, b: "Batch", access: Access, cells: _Cells, early: Array, verb: str) -> NoReturn:
        row, cell = first(early)
        index = cells.at[row, cell]
        stream, place = divmod(int(self._writer[index]), self._width)
        self._report(b, access, cells, row, verb, "write", _READ_COLUMN[stream], place, self._time[index])

    def _report(
        self,
        b: "Batch",
        access: Access,
        cells: _Cells,
        row: int,
        verb: str,
        noun: str,
        column: int,
        place: int,
        when: int,
    ) -> NoReturn:
        flat = row if access.mask is None else np.flatnonzero(access.mask)[row]
        wave, lane = divmod(int(flat), access.address.shape[1])
        subject = f"LDS address {access.address[wave, lane]:#x} is {verb}"
        other = b.clocks.origins[when]
        if column != ISSUED and cells.known[cells.wave[row, 0], ISSUED, place] >= when:
            own = place == cells.place[row, 0]
            whose = f"its {noun}" if own else f"the {noun} by wave {place}"
            problem = f"{subject} before a wait on {b.counters.name(Stream(column))} covers {whose}, {{other}}"
            advice = "" if own else "; that wait must come before the barrier"
            raise Fault("missing-wait", problem + advice, wave, lane, other)
        raise Fault(
            "lds-race", f"{subject} with no barrier since a {noun} by wave {place}, {{other}}", wave, lane, other
        )


def _repeats(values: Array, workgroups: int) -> bool:
    by_workgroup = values.reshape(-1, workgroups, values.shape[1])
    return bool((by_workgroup == by_workgroup[:, :1]).all())


# The clock column that orders a later access after a write of each stream. An unwaited LDS store is reported where it
# is read; overwriting it only has to come later.
_READ_COLUMN = np.array([Stream.LDS if stream is _ATOMIC else stream for stream in Stream])
_WRITE_COLUMN = np.where(_READ_COLUMN == Stream.LDS, ISSUED, _READ_COLUMN)
