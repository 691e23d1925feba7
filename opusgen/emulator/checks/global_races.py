"""Finds the accesses of different waves that meet in an array, and reports those that `global_order` faults.

Each cell remembers its last store, and two of the waves that have read it and two that have updated it.
"""

from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from opusgen.emulator.access import Span, lanes_of
from opusgen.emulator.arrays import by_lane, chosen_from, every, least, placed, some
from opusgen.emulator.checks.clocks import Clocks
from opusgen.emulator.checks.flags import Flags, Touch
from opusgen.emulator.checks.global_order import Pairs, judge
from opusgen.emulator.checks.intents import Intent
from opusgen.emulator.checks.rules import Rules
from opusgen.emulator.checks.shadow import Shadow
from opusgen.emulator.checks.timeline import Timeline
from opusgen.emulator.faults import Fault
from opusgen.emulator.registers import Array

_KEPT_BYTES = 1 << 20  # of reads that wait to be noted, besides as many as the array has
_VISIT_BYTES = 512
_TELLING_TRIES = 2  # by then each wave at a word has heard from all the others, so a further try changes no order


class Grid(Protocol):
    """What the check needs to know of a launch."""

    rules: Rules
    timeline: Timeline
    flags: Flags
    cluster_size: int

    def workgroup_ids(self, numbers: Array) -> Array:
        """[workgroup, xyz] of the workgroups that start in these turns."""


class Running(Protocol):
    """The waves that make an access."""

    indices: Array
    seats: Array
    address: int
    clocks: Clocks

    def report(self, fault: Fault) -> None:
        """Tell of a fault."""


class Visit(NamedTuple):
    """One instruction's access to the array. `seats` are those of the running waves."""

    span: Span
    size: int
    seats: Array
    time: int

    @property
    def offsets(self) -> Array:
        """Of each lane that takes part."""
        return self.span.offsets.ravel()

    def by_lane(self, by_wave: Array) -> Array:
        """A value of each running wave, for each of its lanes that takes part."""
        _, offsets, mask = self.span
        return by_lane(by_wave, mask, offsets.shape[-1])

    def events(self, timeline: Timeline) -> Array:
        """[lane, 1]."""
        return self.by_lane(timeline.events(self.seats, self.time))[:, None]


class _Visitors:
    """The latest wave to use each cell, and another. Most arrays are never written, so visits wait until one is."""

    def __init__(self, size: int, timeline: Timeline) -> None:
        self._size = size
        self._timeline = timeline
        self._kept: deque[Visit] = deque()
        self._room = size + _KEPT_BYTES
        self._shadows: list[Shadow] = []

    def __bool__(self) -> bool:
        return bool(self._kept or self._shadows)

    def add(self, visit: Visit) -> None:
        self._kept.append(visit)
        self._room -= visit.span.offsets.nbytes + _VISIT_BYTES
        while self._room < 0:
            oldest = self._pop()
            other = self._shadows[1]
            other.note(other.cells(oldest.offsets, oldest.size), oldest.events(self._timeline))

    def shadows(self) -> list[Shadow]:
        """The latest visitors first, with every visit noted."""
        while self._kept:
            visit = self._pop()
            latest, offsets, events = self._shadows[0], visit.offsets, visit.events(self._timeline)
            cells = latest.cells(offsets, visit.size)
            before = latest.events.take(cells)
            latest.note(cells, events)
            if some(before):
                self._keep(
                    visit, before, (before != 0) & (self._timeline.waves(before) != self._timeline.waves(events))
                )
            if len(visit.seats) > 1 and some(lost := latest.events.take(cells) != events):
                self._keep(visit, np.broadcast_to(events, lost.shape), lost)
        return [shadow for shadow in self._shadows if not shadow.is_blank]

    def _keep(self, visit: Visit, events: Array, chosen: Array) -> None:
        """Move displaced events to the second shadow. The first of them stays, as it is the least like the latest."""
        lanes, cells = (index[::-1] for index in np.nonzero(chosen))
        if len(lanes):
            other, size = self._shadows[1], visit.size // chosen.shape[1]
            other.note(other.cells(visit.offsets[lanes] + size * cells, size), events[lanes, cells][:, None])

    def _pop(self) -> Visit:
        self._shadows = self._shadows or [Shadow(self._size), Shadow(self._size)]
        visit = self._kept.popleft()
        self._room += visit.span.offsets.nbytes + _VISIT_BYTES
        return visit


class GlobalRaces:
    """Watches one array. A store's event is negative where several waves, in no order, have stored one value."""

    def __init__(self, name: str, base: int, size: int, grid: Grid) -> None:
        self._grid = grid
        self._name = name
        self._base = base
        self._size = size
        self._reads = _Visitors(size, grid.timeline)
        self._updates = _Visitors(size, grid.timeline)
        self._stores: Shadow | None = None
        self._last_update: Visit | None = None
        self._tries = 0

    def read(self, w: Running, span: Span, size: int) -> None:
        """Check a load, and remember it."""
        visit, intent = self._visit(w, span, size)
        if self._stores or self._updates:
            writers = [shadow.find(visit.offsets, size) for shadow in self._writers()]
            if any(map(some, writers)):
                for events in writers:
                    self._judge(w, visit, intent, events)
                if intent.scope or intent.polls:
                    self._grid.flags.read(w.clocks, self._touch(w, visit, writers))
        self._reads.add(visit)

    def read_alone(self, w: Running, span: Span, size: int) -> bool:
        """Remember a load that meets nothing that was written. If it does, give False and leave it to `read`."""
        visit, _ = self._visit(w, span, size)
        if any(some(shadow.find(visit.offsets, size)) for shadow in self._writers()):
            return False
        self._reads.add(visit)
        return True

    def write_alone(self, w: Running, span: Span, size: int) -> bool:
        """Likewise for a store of one unit from each wave, which may meet only that wave's own loads and stores."""
        visit, intent = self._visit(w, span, size)
        ordered = np.sort(offsets := visit.offsets)
        may_be_flag = w.clocks.buckets and intent.is_narrow
        if may_be_flag or self._updates or (len(ordered) > 1 and least(ordered[1:] - ordered[:-1]) < size):
            return False
        stores = self._stores = self._stores or Shadow(self._size)
        for shadow in (*self._reads.shadows(), stores):
            cells = shadow.cells(offsets, size)
            events = shadow.events.take(cells)
            if some(events) and (least(events) < 0 or some(self._are_foreign(w, visit, events))):
                return False
        stores.note(cells, visit.events(self._grid.timeline))
        return True

    def update(self, w: Running, span: Span, size: int) -> None:
        """Check an atomic, and remember it."""
        visit, intent = self._visit(w, span, size)
        if intent.returns and self._count_tries(visit) > _TELLING_TRIES:
            return
        if self._stores:
            self._judge(w, visit, intent, self._stores.find(visit.offsets, size))
        for shadow in self._reads.shadows():
            self._judge(w, visit, intent, shadow.find(visit.offsets, size))
        if w.clocks.buckets:
            writers = [shadow.find(visit.offsets, size) for shadow in self._writers()]
            self._grid.flags.write(w.clocks, self._touch(w, visit, writers), intent)
        self._updates.add(visit)

    def write(self, w: Running, span: Span, size: int, store: Callable[[], None], differs: Callable[[], Array]) -> None:
        """`differs()` tells, as [lane, 1], whose data is not what memory holds: waves may race to write one value."""
        visit, intent = self._visit(w, span, size)
        offsets, events = visit.offsets, visit.events(self._grid.timeline)
        for shadow in (*self._reads.shadows(), *self._updates.shadows()):
            self._judge(w, visit, intent, shadow.find(offsets, size), differs)
        for shadow in self._updates.shadows():
            shadow.note(shadow.cells(offsets, size), np.zeros(1, np.int32))
        stores = self._stores = self._stores or Shadow(self._size)
        cells = stores.cells(offsets, size)
        if some(before := stores.events.take(cells)):
            changed = differs()
            repeated = ~changed & (before != 0)
            self._judge(w, visit, intent, before, lambda: changed)
            if some(repeated):
                events = np.where(repeated & ((before < 0) | self._are_foreign(w, visit, before)), -events, events)
        stores.note(cells, events)
        store()
        if len(visit.seats) > 1 and some(shared := (winners := stores.events.take(cells)) != events):
            self._judge(w, visit, intent, np.abs(winners), differs)  # waves met in this very step
            stores.note(cells[shared], -np.abs(winners[shared]))
        if w.clocks.buckets and intent.is_narrow:
            self._grid.flags.write(w.clocks, self._touch(w, visit, []), intent)

    def _count_tries(self, visit: Visit) -> int:
        """How often in a row these lanes have made this atomic, with no other access in between."""
        last, origins, (_, offsets, mask) = self._last_update, self._grid.timeline.origins, visit.span
        is_retry = False
        if last and last.time + 1 == visit.time and last.seats is visit.seats:
            earlier = last.span.offsets + 1 if last.span.mask is None else placed(last.span.offsets + 1, last.span.mask)
            is_retry = origins[last.time] == origins[visit.time] and every(chosen_from(earlier, mask) == offsets + 1)
        self._last_update, self._tries = visit, self._tries * is_retry + 1
        return self._tries

    def _visit(self, w: Running, span: Span, size: int) -> tuple[Visit, Intent]:
        return Visit(span, size, w.seats, self._grid.timeline.now), self._grid.rules.intents[w.address]

    def _writers(self) -> list[Shadow]:
        return [*([self._stores] if self._stores else []), *self._updates.shadows()]

    def _touch(self, w: Running, visit: Visit, writers: list[Array]) -> Touch:
        waves, timeline = visit.by_lane(w.indices), self._grid.timeline
        latest = np.zeros(len(waves), np.int64)
        for found in writers:  # of one step's events, the first shadow has the last
            events = np.abs(found).max(axis=1)
            latest = np.where(timeline.times(events) > timeline.times(latest), events, latest)
        return Touch(waves, self._base + visit.offsets, latest)

    def _are_foreign(self, w: Running, visit: Visit, events: Array) -> Array:
        first_wave = w.clocks.first_wave
        own = visit.by_lane(w.seats.astype(np.int64) + first_wave if first_wave else w.seats)[:, None]
        return np.asarray((events > 0) & (self._grid.timeline.waves(np.abs(events)) != own))

    def _judge(
        self, w: Running, visit: Visit, intent: Intent, events: Array, differs: Callable[[], Array] | None = None
    ) -> None:
        """Report what is wrong between the visit and the earlier `events` under it."""
        if not some(events) or not some(foreign := self._are_foreign(w, visit, events)):
            return
        if differs and not (foreign := foreign & differs()).any():
            return
        grid, lanes, events = self._grid, np.nonzero(foreign)[0], events[foreign]
        for earlier, chosen in self._by_instruction(events):
            times, met = grid.timeline.times(events[chosen]), lanes[chosen]
            was_cached = (
                self._was_cached(w, visit, met, times) if intent.loads and grid.rules.workgroup.acquire else None
            )
            pairs = Pairs(visit.by_lane(w.indices)[met], grid.timeline.waves(events[chosen]), times, was_cached)
            for kind, problem, guilty in judge(grid.rules, w.clocks, grid.cluster_size, pairs, earlier, intent):
                one, (_, offsets, mask) = guilty.argmax(), visit.span
                verb = "read" if intent.loads else "updated" if intent.updates else "overwritten"
                noun = "a read" if earlier.loads else "an atomic" if earlier.updates else "a write"
                who = self._describe(w, int(pairs.waves[one]), int(pairs.others[one]))
                text = problem.format(noun=noun, who=who, other="{other}")
                culprits = lanes_of(np.isin(np.arange(offsets.size), met[guilty]), mask, offsets.shape)
                subject = f"offset {offsets.flat[met[one]]} of {self._name}"
                w.report(Fault(kind, f"{subject} is {verb} {text}", culprits, earlier.address, self._name))

    def _by_instruction(self, events: Array) -> Iterator[tuple[Intent, Array]]:
        origins = self._grid.timeline.origins.take(self._grid.timeline.times(events))
        left = np.ones(len(origins), np.bool_)
        while left.any():
            origin = int(origins[left.argmax()])
            yield self._grid.rules.intents[origin], (chosen := origins == origin)
            left &= ~chosen

    def _was_cached(self, w: Running, visit: Visit, lanes: Array, written: Array) -> Array | None:
        """Whether the lanes' workgroup read their places before those were written, and has not invalidated since."""
        clocks, timeline, waves = w.clocks, self._grid.timeline, visit.by_lane(w.indices)[lanes]
        if (clocks.invalidated[waves] >= written).all():
            return None
        own, cached = (clocks.numbers(waves)) // clocks.width, np.zeros(len(lanes), np.bool_)
        for shadow in self._reads.shadows():
            reads = shadow.find(visit.offsets[lanes], visit.size)[:, 0]
            in_time = (clocks.invalidated[waves] < timeline.times(reads)) & (timeline.times(reads) < written)
            cached |= in_time & (timeline.waves(reads) // clocks.width == own)
        return cached

    def _describe(self, w: Running, wave: int, other: int) -> str:
        workgroup, place = divmod(other, w.clocks.width)
        if workgroup == (w.clocks.first_wave + int(w.clocks.seats[wave])) // w.clocks.width:
            return f"wave {place}"
        return f"workgroup {tuple(self._grid.workgroup_ids(np.array([workgroup]))[0].tolist())}"
