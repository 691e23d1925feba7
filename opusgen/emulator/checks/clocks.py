"""Vector clocks: how far each wave may rely on the accesses of other waves.

A clock is [column, place]. The local columns are of the wave's own workgroup: one for each stream, as each completes
on its own counter. A barrier or a flag passes on only what had completed when the wave reached it.

Only a kernel that can learn what other workgroups did has far columns: one for each level and bucket. In a large grid
several workgroups share a bucket, which can hide a fault but never invent one.
"""

from enum import IntEnum

import numpy as np

from opusgen.emulator.access import Stream
from opusgen.emulator.arrays import least
from opusgen.emulator.checks.counters import Counters
from opusgen.emulator.checks.rules import Rules
from opusgen.emulator.checks.timeline import Timeline
from opusgen.emulator.registers import Array

ISSUED = int(Stream.SCALAR)  # scalar loads order nothing, so their column holds the time of issue
STORED = int(Stream.STORE)  # stores to global memory, whichever counter the arch gives them
FLUSHED = len(Stream)  # those that have been written back for other workgroups to see
LOCAL_COLUMNS = FLUSHED + 1
_ALWAYS = np.iinfo(np.int32).max


class Level(IntEnum):
    """How far another workgroup's access has come. A flag carries all but the last."""

    ISSUED = 0
    STORED = 1
    FLUSHED = 2
    ACQUIRED = 3


class Clocks:
    """The clocks of the waves of one batch."""

    def __init__(
        self, counters: Counters, timeline: Timeline, rules: Rules, workgroups: range, width: int, buckets: int
    ) -> None:
        self._counters = counters
        self._rules = rules
        self._workgroups = count = len(workgroups)
        self.timeline = timeline
        self.width = width
        self.buckets = buckets
        self._waves = np.arange(count * width)
        self._places, workgroup = np.divmod(self._waves, count)
        self.first_wave = workgroups.start * width
        self.seats = (workgroup * width + self._places).astype(np.int32)
        self._own_bucket = (workgroups.start + workgroup) % buckets if buckets else workgroup
        self._known: Array = np.zeros((len(self._waves), LOCAL_COLUMNS + len(Level) * buckets, width), np.int32)
        self._by_workgroup = self._known.reshape(width, count, -1, width)  # [place, workgroup, column, place]
        self._own = np.einsum("pwcp->cpw", self._by_workgroup)  # a view of what each wave knows of itself
        self._own[Stream.LDS] = self._own[ISSUED] = _ALWAYS
        self.far = self._known[:, LOCAL_COLUMNS:].reshape(len(self._waves), len(Level), buckets, width)
        self.invalidated = np.zeros(len(self._waves), np.int32)  # when each wave last emptied its nearest cache
        self.published: Array = np.zeros((count, *self._known.shape[1:]), np.int32)  # by each workgroup's flags
        self.copy_streams: set[Stream] = set()
        self._least: Array | None = None
        self._horizon: int | None = None
        self.settled_columns = [Stream.LDS, ISSUED, *[STORED] * rules.is_spread]
        self._settled = 0  # a time up to which all waves know all, and of which `_known` has yet to be told

    @property
    def known(self) -> Array:
        """[wave, column, place]."""
        self._apply_settled()
        return self._known

    def _apply_settled(self) -> None:
        if self._settled:
            clock = np.zeros(self._known.shape[1:], np.int32)
            for column in self.settled_columns:
                clock[column] = self._settled
            np.maximum(self._known, clock, out=self._known)
            self._settled = 0

    @property
    def is_idle(self) -> bool:
        """Whether a barrier that all reached now would pass on all that has happened, so that one time says it all."""
        return not (self.buckets or self.copy_streams) and self._counters.is_idle(stores_too=self._rules.is_spread)

    def settle(self, time: int) -> None:
        """Every wave passes a barrier that all reached at this time, when the clocks were idle."""
        self._settled, self._least = time, None
        self._horizon = time if self.width > 1 else _ALWAYS

    @property
    def now(self) -> int:
        """The time of the latest memory instruction."""
        return self.timeline.now

    def numbers(self, waves: Array) -> Array:
        """Of these waves in the launch."""
        return np.asarray(self.seats[waves].astype(np.int64) + self.first_wave)

    def catch_up(self) -> None:
        """Let each wave know which of its own copies have completed."""
        for stream in self.copy_streams:
            self.known[self._waves, stream, self._places] = self._counters.completed(stream, self.now)
            self._least = self._horizon = None

    def release(self, waves: Array) -> Array:
        """What these waves can vouch for."""
        self.catch_up()
        clocks, now = self.known[waves], self.now
        rows, places = np.arange(len(waves)), self._places[waves]
        clocks[rows, Stream.LDS, places] = self._counters.completed(Stream.LDS, now)[waves]
        clocks[rows, STORED, places] = np.maximum(clocks[rows, STORED, places], self._counters.stored(now)[waves])
        clocks[rows, ISSUED, places] = now
        return clocks

    def acquire(self, waves: Array, clocks: Array) -> None:
        """Let these waves know what others have released."""
        self.known[waves] = np.maximum(self.known[waves], clocks)
        self._least = self._horizon = None

    def release_together(self) -> Array:
        """What the waves of each workgroup can vouch for between them: [workgroup, column, place]."""
        self.catch_up()
        self._apply_settled()
        now, shape, own = self.now, (self.width, -1), self._own
        own[Stream.LDS], own[ISSUED] = self._counters.completed(Stream.LDS, now).reshape(shape), now
        clocks: Array = np.maximum.reduce(self._by_workgroup)
        own[Stream.LDS] = own[ISSUED] = _ALWAYS
        np.maximum(clocks[:, STORED], self._counters.stored(now).reshape(shape).T, out=clocks[:, STORED])
        return clocks

    def acquire_together(self, clocks: Array) -> None:
        """Let every wave know what its workgroup has released."""
        np.maximum(self._by_workgroup, clocks, out=self._by_workgroup)
        self._least = self._horizon = None

    def synchronise(self) -> None:
        """A barrier that every wave reaches at once: each learns all that has completed in its workgroup."""
        if self.is_idle:
            self.settle(self.now)
        else:
            self.acquire_together(self.release_together())

    def horizon(self) -> int:
        """The time up to which every wave may rely on all LDS instructions of its workgroup. Copies spoil that."""
        if self._horizon is None:
            self._horizon = least(self.known[:, Stream.LDS])
        return 0 if self.copy_streams else self._horizon

    def least(self) -> Array:
        """The local columns that the wave at each place knows in every workgroup."""
        if self._least is None:
            self._least = self.in_every_workgroup(self.known[:, :LOCAL_COLUMNS])
        return self._least

    def in_every_workgroup(self, known: Array) -> Array:
        """The least of each place's clocks."""
        return np.asarray(known.reshape(self.width, self._workgroups, -1, self.width).min(axis=1))

    def without_lds_order(self) -> Array:
        """The local columns for an access that may pass its own wave's LDS instructions."""
        known = self.known[:, :LOCAL_COLUMNS].copy()
        known[self._waves, Stream.LDS, self._places] = self._counters.completed(Stream.LDS, self.now)
        return known

    def publish(self, waves: Array, clocks: Array) -> Array:
        """These waves write flags in turn. Gives, for each, all that its workgroup has published up to then."""
        places, workgroups = np.divmod(waves, self._workgroups)
        so_far = np.empty_like(clocks)
        for place in range(places.item(0), places.item(-1) + 1) if len(places) else ():
            turn = places == place
            so_far[turn] = self.published[workgroups[turn]] = np.maximum(self.published[workgroups[turn]], clocks[turn])
        return so_far

    def exported(self, waves: Array, clocks: Array) -> Array:
        """Released clocks as another workgroup sees them: [wave, level, bucket, place]."""
        rules, rows, own = self._rules, np.arange(len(waves)), self._places[waves]
        stored = clocks[:, STORED]
        if not rules.is_spread and not rules.device.release:  # one queue serves all the waves, in order
            stored = np.where(np.arange(self.width) == own[:, None], stored, clocks[:, ISSUED])
        far = clocks[:, LOCAL_COLUMNS:].reshape(len(waves), *self.far.shape[1:])[:, : Level.ACQUIRED].copy()
        local = np.stack([clocks[:, ISSUED], stored, clocks[:, FLUSHED]], axis=1)
        far[rows, :, self._own_bucket[waves]] = np.maximum(far[rows, :, self._own_bucket[waves]], local)
        return far

    def for_cluster(self, waves: Array, clocks: Array) -> Array:
        """Released clocks as a cluster's barrier passes them on, since local columns mean nothing in another."""
        passed = np.zeros_like(clocks)
        if self.buckets:
            far = self.exported(waves, clocks).reshape(len(waves), -1, self.width)
            passed[:, LOCAL_COLUMNS:] = clocks[:, LOCAL_COLUMNS:]
            passed[:, LOCAL_COLUMNS : LOCAL_COLUMNS + far.shape[1]] = far
        return passed

    def observe(self, waves: Array, far: Array) -> None:
        """These waves have read flags in global memory that carry `far`, which may tell of their own workgroup."""
        own = far[np.arange(len(waves)), Level.ISSUED, self._own_bucket[waves]]
        clocks = self.published[waves % self._workgroups]
        clocks[:, :LOCAL_COLUMNS] = np.minimum(clocks[:, :LOCAL_COLUMNS], own[:, None])
        clocks[:, LOCAL_COLUMNS:] = 0
        clocks[:, LOCAL_COLUMNS : LOCAL_COLUMNS + Level.ACQUIRED * self.buckets] = far.reshape(
            len(waves), -1, self.width
        )
        self.acquire(waves, clocks)

    def assume(self, waves: Array, times: Array) -> None:
        """These waves have read flags whose clocks were not kept, so all that came before may have been released."""
        carried = self.known[waves, : LOCAL_COLUMNS + Level.ACQUIRED * self.buckets]
        self.known[waves, : carried.shape[1]] = np.maximum(carried, times[:, None, None])
        self._least = self._horizon = None

    def pass_grid_barrier(self, waves: Array, time: int) -> None:
        """The runtime's barrier orders all that came before the last arrival, whichever fences its library has."""
        self.acquire(waves, np.array(time))
        self.invalidated[np.isin(self._waves % self._workgroups, waves % self._workgroups)] = self.now

    def write_back(self, waves: Array) -> None:
        """A release to the device. It takes along the stores of other waves that have reached the same cache."""
        rows, places = np.arange(len(waves)), self._places[waves]
        reached = self.known[waves, STORED if self._rules.is_spread else ISSUED]
        reached[rows, places] = 0
        self.known[waves, STORED] = np.maximum(self.known[waves, STORED], reached)
        reached[rows, places] = self.now
        self.known[waves, FLUSHED] = np.maximum(self.known[waves, FLUSHED], reached)

    def invalidate(self, waves: Array) -> None:
        """An acquire from the device: later loads fetch anew all that these waves know of."""
        self.far[waves, Level.ACQUIRED] = self.far[waves, Level.ISSUED]
