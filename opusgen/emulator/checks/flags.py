"""The clocks that flags, locks and tickets in global memory carry from the waves that write them to those that read."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from opusgen.emulator.checks.clocks import STORED, Clocks, Level
from opusgen.emulator.checks.intents import Intent
from opusgen.emulator.registers import Array

_SLOTS = 4093  # a prime, so that flags at any stride spread over them
_MOST_FLAGS = 1024  # in one step


class Touch(NamedTuple):
    """The lanes of one step. `latest` is the event that last changed each lane's word, or 0."""

    waves: Array
    addresses: Array
    latest: Array

    def distinct(self, most: int = _MOST_FLAGS) -> "Touch | None":
        """One lane for each word and wave, by word and then in the order of taking effect. None if too many."""
        changes = np.flatnonzero(np.diff(self.addresses, prepend=-1) | np.diff(self.waves, prepend=-1))
        if len(changes) > most:
            return None
        order = changes[np.argsort(self.addresses[changes], kind="stable")]
        return Touch(*(column[order] for column in self))


class Flags:
    """Words share slots, as a cache's lines do. One whose clock was not kept counts as releasing all before it."""

    def __init__(self, buckets: int, width: int) -> None:
        self._shape = (int(Level.ACQUIRED), buckets, width)

    @cached_property
    def _clocks(self) -> Array:
        return np.zeros((_SLOTS, *self._shape), np.int32)

    @cached_property
    def _owners(self) -> Array:
        """The address and the event to which each slot's clock belongs."""
        return np.zeros((2, _SLOTS), np.int64)

    def read(self, clocks: Clocks, touch: Touch) -> None:
        """Waves make an atomic load."""
        touch = Touch(*(column[touch.latest != 0] for column in touch))
        if not len(touch.waves):
            return
        few = touch.distinct() if clocks.buckets else None
        if few is None:
            _assume(clocks, touch)
        else:
            _observe(clocks, few.waves, self._carried(clocks, few, assumes=True))

    def write(self, clocks: Clocks, touch: Touch, intent: Intent) -> None:
        """Waves store, or update. An update passes on what its word carried, and may return it."""
        # A plain store of a word for each lane is data, or else so rare a flag that its clock need not be kept.
        few = touch.distinct(_MOST_FLAGS if intent.scope else 2 * (int(touch.waves[-1] - touch.waves[0]) + 1))
        if few is None:
            if intent.returns:
                earlier_lanes = np.full(len(touch.latest), clocks.now << clocks.timeline.seat_bits)
                _assume(clocks, touch._replace(latest=earlier_lanes))
            return
        waves, wave_of = np.unique(few.waves, return_inverse=True)
        released, now = clocks.release(waves), clocks.now
        stored = released[:, STORED]
        own = np.arange(len(waves)), clocks.seats[waves] % clocks.width
        stored[own] += stored[own] == now - 1  # who sees the flag sees at least this store
        clocks.publish(waves, released)
        carried = clocks.exported(waves, released)[wave_of]
        if intent.updates:
            np.maximum(carried, self._carried(clocks, few, assumes=intent.returns), out=carried)
        for row in np.flatnonzero(few.addresses[1:] == few.addresses[:-1]).tolist():  # far quicker than accumulate
            np.maximum(carried[row], carried[row + 1], out=carried[row + 1])
        if intent.returns:
            _observe(clocks, few.waves, carried)
        last = np.flatnonzero(np.append(few.addresses[1:] != few.addresses[:-1], True))
        slots = few.addresses[last] % _SLOTS
        self._clocks[slots] = carried[last]
        self._owners[:, slots] = few.addresses[last], clocks.timeline.events(clocks.seats[few.waves[last]], now)

    def _carried(self, clocks: Clocks, touch: Touch, *, assumes: bool) -> Array:
        slots = touch.addresses % _SLOTS
        is_kept = (self._owners[:, slots] == (touch.addresses, touch.latest)).all(axis=0)
        carried: Array = self._clocks[slots]
        carried[~is_kept] = clocks.timeline.times(touch.latest[~is_kept])[:, None, None, None]
        if assumes and (lost := ~is_kept & (touch.latest != 0)).any():
            _assume(clocks, Touch(*(column[lost] for column in touch)))
        return carried


def _observe(clocks: Clocks, waves: Array, carried: Array) -> None:
    order = np.argsort(waves, kind="stable")
    distinct, starts = np.unique(waves[order], return_index=True)
    merged = carried[order]
    if len(distinct) < len(waves):
        merged = np.array([part.max(axis=0) for part in np.split(merged, starts[1:])])
    clocks.observe(distinct, merged)


def _assume(clocks: Clocks, touch: Touch) -> None:
    times = np.zeros(len(clocks.known), touch.latest.dtype)
    np.maximum.at(times, touch.waves, clocks.timeline.times(touch.latest))
    waves = np.flatnonzero(times)
    clocks.assume(waves, times[waves])
