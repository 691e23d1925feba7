"""Finds LDS accesses that nothing orders: races between waves, and data used before its wait.

Each cell of LDS remembers its last write, and each wave's last read. Two things keep that cheap. Cells start 16 bytes
wide and split when a narrower access comes. And while all workgroups use the same addresses, one's cells stand for all.
Besides, nothing can race with what lies behind the clocks' horizon, so a read is noted only if a write comes sooner.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from opusgen.emulator.access import Access, Stream, lanes_of
from opusgen.emulator.arrays import alignment, by_lane, chosen_from, every, some
from opusgen.emulator.checks.clocks import ISSUED, Clocks
from opusgen.emulator.checks.counters import Counters
from opusgen.emulator.checks.intents import Intent
from opusgen.emulator.checks.rules import Rules
from opusgen.emulator.faults import Fault, first, groups
from opusgen.emulator.registers import Array, Waves

_WIDEST_CELL = 16
_REMEMBERED_ACCESSES = 1024
_MOST_UNNOTED = 32
_ATOMIC = Stream.STORE  # vector stores never touch LDS, so this stream's number marks what an atomic wrote

# The clock column that orders a later access after a write of each stream.
_COLUMN = np.array([Stream.LDS if stream is _ATOMIC else stream for stream in Stream])


class Cells(NamedTuple):
    """An access as cells, with one row for each lane that takes part."""

    at: Array  # [row, cell]
    wave: Array  # [row, 1]: the wave; while the shadow is folded, its place
    place: Array  # [row, 1]: the wave's number in its workgroup


class Shadow:
    """The last write of each cell, and each wave's last read of it."""

    def __init__(self, size: int, workgroups: int, width: int) -> None:
        self._size = -(-size // _WIDEST_CELL) * _WIDEST_CELL
        self._workgroups = workgroups
        self._width = width
        self._cell = _WIDEST_CELL
        self._remembered: dict[tuple[bytes, bytes, bytes, int], Cells] = {}
        self.is_all_written = False
        self.is_folded = workgroups > 1
        self.time: Array = np.zeros(self._size // self._cell, np.int32)
        self.writer: Array = np.zeros(len(self.time), np.uint8)  # stream * width + place
        self.reads: dict[int, Array] = {}  # times as [cell, place], by the clock column that orders them
        self.authors: Array | None = None  # a bit for each wave that wrote a cell's present value, where several did

    def cells(self, access: Access, waves: Array) -> Cells:
        """The cells that an access reaches. Asking may split or unfold the shadow."""
        if len(access.address) == len(waves):
            self.unfold()
        elif self.is_folded:
            waves = waves[:: self._workgroups]
        else:
            access = access.unfolded(len(waves))
        if len(waves) > self._width:
            return self._find(access, waves)
        key = (
            access.address.tobytes(),
            b"" if access.mask is None else access.mask.tobytes(),
            waves.tobytes(),
            access.size,
        )
        if key not in self._remembered:
            if len(self._remembered) > _REMEMBERED_ACCESSES:
                self._remembered.clear()
            self._remembered[key] = self._find(access, waves)
        return self._remembered[key]

    def _find(self, access: Access, waves: Array) -> Cells:
        address, mask = access.address, access.mask
        offset = chosen_from(address, mask).ravel().astype(np.intp)
        if (cell := alignment(offset, access.size | self._cell)) < self._cell:
            self._reshape(lambda cells: np.repeat(cells, self._cell // cell, axis=0))
            self._cell = cell
        wave = place = by_lane(waves, mask, address.shape[1])
        if self.is_folded:
            wave = place = wave // self._workgroups
        elif self._workgroups > 1:
            place = wave // self._workgroups
            offset += (wave - place * self._workgroups) * self._size
        at = (offset >> cell.bit_length() - 1)[:, None]
        return Cells(at if access.size == cell else at + np.arange(access.size // cell), wave[:, None], place[:, None])

    def unfold(self) -> None:
        """Give each workgroup its own cells."""
        if self.is_folded:
            self.is_all_written = every(self.time)
            self._reshape(lambda cells: np.concatenate([cells] * self._workgroups))
            self.is_folded = False

    def _reshape(self, change: Callable[[Array], Array]) -> None:
        self._remembered.clear()
        self.time, self.writer = change(self.time), change(self.writer)
        self.reads = {column: change(reads) for column, reads in self.reads.items()}
        self.authors = None if self.authors is None else change(self.authors)

    def written_bytes(self) -> Array:
        """A bool for each byte of each workgroup."""
        return np.tile(np.repeat(self.time != 0, self._cell), self._workgroups if self.is_folded else 1)

    def note_read(self, cells: Cells, column: int, time: int) -> None:
        """Remember a read, which the clocks' `column` orders."""
        if column not in self.reads:
            self.reads[column] = np.zeros((len(self.time), self._width), np.int32)
        self.reads[column].ravel()[cells.at * self._width + cells.place] = time

    def overlaps_itself(self, cells: Cells) -> bool:
        """Whether two lanes of a write share a cell. It spoils the cells' times, so `note_write` must follow."""
        rows = np.arange(len(cells.at), dtype=self.time.dtype)[:, None]
        self.time[cells.at] = rows
        return some(self.time.take(cells.at) != rows)

    def note_write(self, cells: Cells, stream: int, time: int, repeated: Array | None = None) -> None:
        """`repeated` tells which cells another wave has just given the same value."""
        if self.authors is not None:
            self.authors[cells.at if repeated is None else cells.at[~repeated]] = 0
        if repeated is not None:
            self._add_authors(cells, repeated)
        self.time[cells.at] = time
        self.writer[cells.at] = self._writers(cells, stream)

    def shared_rows(self, cells: Cells, stream: int) -> Array | None:
        """Of a write that has been noted, the rows in whose cells several waves met."""
        if not some(overtaken := self.writer.take(cells.at) != self._writers(cells, stream)):
            return None
        return np.asarray(self._add_authors(cells, overtaken)[cells.at].any(axis=1))

    def _writers(self, cells: Cells, stream: int) -> Array:
        return (cells.place + stream * self._width if stream else cells.place).astype(np.uint8)

    def _add_authors(self, cells: Cells, chosen: Array) -> Array:
        if self.authors is None:
            self.authors = np.zeros(len(self.time), np.uint32)
        bits = 1 << cells.place | 1 << self.writer[cells.at].astype(np.intp) % self._width
        np.bitwise_or.at(self.authors, cells.at[chosen], bits[chosen].astype(np.uint32))
        return self.authors


class _Earlier(NamedTuple):
    """Reads or writes that an access may overtake: the row of its cells that each meets, and its own clock entry."""

    noun: str
    row: Array
    column: Array
    place: Array
    time: Array


class LdsRaces:
    """Each method takes an access and the waves that make it."""

    def __init__(self, size: int, workgroups: int, rules: Rules, clocks: Clocks, counters: Counters) -> None:
        self._rules = rules
        self._clocks = clocks
        self._counters = counters
        self._workgroups = workgroups
        self._width = width = clocks.width
        self._shadow = Shadow(size, workgroups, width)
        self._positions = (_COLUMN[:, None] * width + np.arange(width)).ravel()  # in a clock, of each writer
        self._unnoted: list[tuple[Access, Array, int]] = []  # reads, each with its waves and its time
        self._last_write = self._last_plain_write = self._last_read = 0  # times, of what has been noted

    def read(self, access: Access, w: Waves, on_unwritten: Callable[[], object]) -> None:
        """Check a load, and remember it. `on_unwritten` is called if nobody wrote some of its bytes."""
        intent, stream = self._intent(self._clocks.now), access.stream
        if intent.polls:
            self._shadow.unfold()
        elif stream is Stream.LDS and self._last_write <= self._clocks.horizon():
            if not self._shadow.is_all_written:
                self._look_for_unwritten(self._shadow.cells(access, w.indices), on_unwritten)
            self._unnoted.append((access, w.indices, self._clocks.now))
            if len(self._unnoted) > _MOST_UNNOTED:
                self._note_reads()
            return
        self._note_reads()
        cells, suspect = self._examine(access, w.indices, lambda cells: self._meets_writes(cells, stream))
        self._look_for_unwritten(cells, on_unwritten)
        if intent.polls:
            self._acquire_from_writers(cells)
            return
        if suspect:
            early = self._not_own_value(cells, self._unseen_writes(cells, stream))
            if intent.seeds:
                early &= ~self._by_atomic(cells)
            if early.any():
                self._report_writes(w, access.unfolded(w.count), cells, early, "read")
        self._shadow.note_read(cells, stream, self._clocks.now)
        self._last_read = self._clocks.now

    def _look_for_unwritten(self, cells: Cells, on_unwritten: Callable[[], object]) -> None:
        if not (self._shadow.is_all_written or every(self._shadow.time.take(cells.at))):
            on_unwritten()

    def _note_reads(self) -> None:
        """Note the reads that a later write could still overtake."""
        horizon = self._clocks.horizon() if self._width > 1 or self._rules.keeps_lds_order else 0
        for access, waves, time in self._unnoted:
            if time > horizon:
                self._shadow.note_read(self._shadow.cells(access, waves), Stream.LDS, time)
                self._last_read = time
        self._unnoted.clear()

    def _meets_writes(self, cells: Cells, stream: Stream) -> bool:
        return self._last_write > self._clocks.horizon() and some(self._unseen_writes(cells, stream))

    def write(
        self,
        access: Access,
        w: Waves,
        store: Callable[[], None],
        differs: Callable[[], Array],
        on_overlap: Callable[[], None],
    ) -> None:
        """`differs()` tells which lanes' data is not what LDS holds: waves may race to write one value.

        `on_overlap` is called if two lanes reach one byte.
        """

        def is_suspect(cells: Cells) -> bool:
            return self._meets_writes(cells, access.stream) or (
                self._last_read > self._clocks.horizon()
                and any(some(self._unseen_reads(cells, column, access.stream)) for column in self._shadow.reads)
            )

        self._note_reads()
        cells, suspect = self._examine(access, w.indices, is_suspect)
        self._last_write = self._last_plain_write = self._clocks.now
        repeated = self._repeated_cells(w, access.unfolded(w.count), cells, differs()) if suspect else None
        store()
        overlaps = self._shadow.overlaps_itself(cells)
        self._shadow.note_write(cells, access.stream, self._clocks.now, repeated)
        if not overlaps:
            return
        on_overlap()
        if (shared := self._shadow.shared_rows(cells, access.stream)) is not None:
            whole, copies = access.unfolded(w.count), self._workgroups if self._shadow.is_folded else 1
            lanes = whole.lanes[::copies].copy()
            lanes[lanes.copy()] = shared
            if (lost := differs() & np.repeat(lanes, copies, axis=0)).any():
                problem = f"two waves write different values to LDS address {whole.address[first(lost)]:#x}"
                w.report(Fault("lds-race", problem, lost))

    def atomic(self, access: Access, w: Waves, on_unwritten: Callable[[], object]) -> None:
        """Atomics never race with each other. One that returns a value may be a lock or a ticket, so it orders."""
        clocks, shadow, waves = self._clocks, self._shadow, w.indices
        self._note_reads()
        cells, intent = shadow.cells(access, waves), self._intent(clocks.now)
        self._look_for_unwritten(cells, on_unwritten)
        clocks.catch_up()
        if intent.polls:  # a plain store frees a lock
            self._acquire_from_writers(cells, ~self._by_atomic(cells))
        if self._last_plain_write > clocks.horizon():
            early = self._not_own_value(cells, self._unseen_writes(cells, Stream.LDS) & ~self._by_atomic(cells))
            if some(early):
                self._report_writes(w, access, cells, early, "updated")
        if self._last_read > clocks.horizon():
            self._check_reads(w, access, cells, "updated", lambda read: read.seeds)
        shadow.time[cells.at] = self._last_write = clocks.now
        shadow.writer[cells.at] = (_ATOMIC * self._width + cells.place).astype(np.uint8)
        if not (clocks.buckets or self._rules.waits_on_lds):
            return
        if access.mask is not None:
            waves = waves[access.mask.any(axis=1)]
        released = clocks.release(waves)
        released[np.arange(len(waves)), Stream.LDS, waves // self._workgroups] = (
            clocks.now
        )  # LDS serves a wave in order
        published = clocks.publish(waves, released)
        if intent.returns:
            clocks.acquire(waves, published)

    def written_bytes(self) -> Array:
        """Whether anything has written each byte of each workgroup's LDS."""
        return self._shadow.written_bytes()

    def _acquire_from_writers(self, cells: Cells, chosen: Array | None = None) -> None:
        """A read that a wave spins on is how it waits for another: it acquires what came before the write."""
        seen = np.broadcast_arrays(cells.wave, self._shadow.writer[cells.at], self._shadow.time[cells.at])
        columns = (column.ravel() if chosen is None else column[chosen] for column in seen)
        for wave, writer, time in set(zip(*(column.tolist() for column in columns), strict=True)):
            (stream, place), workgroup = divmod(writer, self._width), wave % self._workgroups
            if stream == _ATOMIC:
                self._clocks.acquire(np.array([wave]), self._clocks.published[workgroup])
            elif stream == Stream.LDS and time > self._clocks.known[wave, Stream.LDS, place]:
                released = self._clocks.release(np.array([place * self._workgroups + workgroup]))
                released[0, Stream.LDS, place] = time
                self._clocks.acquire(np.array([wave]), np.minimum(released, time))

    def _intent(self, time: int) -> Intent:
        return self._rules.intents[int(self._clocks.timeline.origins[time])]

    def _made_by(self, times: Array, is_wanted: Callable[[Intent], bool]) -> Array:
        """Which of these accesses were made by such an instruction."""
        return np.isin(times, [time for time in np.unique(times).tolist() if time and is_wanted(self._intent(time))])

    def _by_atomic(self, cells: Cells) -> Array:
        return np.asarray(self._shadow.writer[cells.at] // self._width == _ATOMIC)

    def _not_own_value(self, cells: Cells, early: Array) -> Array:
        """Leave out the cells to which the wave itself gave the value that they hold."""
        authors = self._shadow.authors
        return early if authors is None else early & (authors[cells.at] >> cells.place & 1 == 0)

    def _examine(self, access: Access, waves: Array, is_suspect: Callable[[Cells], object]) -> tuple[Cells, bool]:
        """Stale clocks and folded cells can only raise doubts. Cells come back as suspect once neither is to blame."""
        cells = self._shadow.cells(access, waves)
        if not is_suspect(cells):
            return cells, False
        self._clocks.catch_up()
        if not is_suspect(cells):
            return cells, False
        self._shadow.unfold()
        return self._shadow.cells(access, waves), True

    def _known(self, stream: Stream) -> Array:
        """The clocks by which an access of this stream is judged."""
        clocks = self._clocks
        if stream is not Stream.LDS and self._rules.overtakes(stream, Stream.LDS):
            known = clocks.without_lds_order()
            return clocks.in_every_workgroup(known) if self._shadow.is_folded else known
        return clocks.least() if self._shadow.is_folded else clocks.known

    def _unseen_writes(self, cells: Cells, stream: Stream) -> Array:
        known, writer = self._known(stream), self._shadow.writer.take(cells.at)
        position = self._positions.take(writer) + cells.wave * (known.size // len(known))
        early: Array = self._shadow.time.take(cells.at) > known.take(position)
        if stream is not Stream.LDS and not self._rules.overtakes(stream, stream):
            early &= writer != stream * self._width + cells.place
        return early

    def _unseen_reads(self, cells: Cells, column: int, stream: Stream) -> Array:
        known = self._known(stream)[:, column].take(cells.wave, axis=0)
        late: Array = self._shadow.reads[column].take(cells.at, axis=0) > known
        if column == stream != Stream.LDS:
            late &= np.arange(self._width) != cells.place[..., None]
        return late

    def _check_reads(
        self, w: Waves, access: Access, cells: Cells, verb: str, is_excused: Callable[[Intent], bool]
    ) -> None:
        for column, reads in self._shadow.reads.items():
            if (late := self._unseen_reads(cells, column, access.stream)).any():
                times = reads.take(cells.at, axis=0)
                if (late := late & ~self._made_by(times * late, is_excused)).any():
                    rows, _, readers = np.nonzero(late)
                    earlier = _Earlier("read", rows, np.full(len(rows), column), readers, times[late])
                    self._report(w, access, cells, verb, earlier)

    def _repeated_cells(self, w: Waves, access: Access, cells: Cells, differs: Array) -> Array:
        """Judge a suspect write. It passes if all that it does out of order is to write the same values again."""
        self._check_reads(w, access, cells, "overwritten", lambda read: False)
        early = self._unseen_writes(cells, access.stream)
        if self._intent(self._clocks.now).is_narrow:  # it may free a lock that others are trying to take
            early &= ~self._made_by(self._shadow.time[cells.at] * early, lambda write: write.polls)
        changed = early & (differs if access.mask is None else differs[access.mask]).reshape(-1, 1)
        if changed.any():
            self._report_writes(w, access, cells, changed, "overwritten")
        return np.asarray(early & ~changed)

    def _report_writes(self, w: Waves, access: Access, cells: Cells, early: Array, verb: str) -> None:
        at = cells.at[early]
        streams, places = np.divmod(self._shadow.writer[at], self._width)
        earlier = _Earlier("write", np.nonzero(early)[0], _COLUMN[streams], places, self._shadow.time[at])
        self._report(w, access, cells, verb, earlier)

    def _report(self, w: Waves, access: Access, cells: Cells, verb: str, earlier: _Earlier) -> None:
        """One fault for each earlier instruction and kind, so that none hides another."""
        noun, rows, columns, places, times = earlier
        unordered = self._clocks.known[cells.wave[rows, 0], ISSUED, places] < times
        others = self._clocks.timeline.origins[times]
        for chosen in groups(2 * others + unordered):
            guilty = lanes_of(np.isin(np.arange(len(cells.at)), rows[chosen]), access.mask, access.address.shape)
            one, subject = chosen.argmax(), f"LDS address {access.address[first(guilty)]:#x} is {verb}"
            by_other = f"{noun} by wave {places[one]}, {{other}}"
            if unordered[one]:
                kind, problem = "lds-race", f"{subject} with no barrier since a {by_other}"
            else:
                is_own = places[one] == cells.place[rows[one], 0]
                what = f"its {noun}, {{other}}" if is_own else f"the {by_other}; that wait must come before the barrier"
                counter = self._counters.name(Stream(columns[one]))
                kind, problem = "missing-wait", f"{subject} before a wait on {counter} covers {what}"
            w.report(Fault(kind, problem, guilty, int(others[one]), "LDS"))
