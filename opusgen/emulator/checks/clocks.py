"""Vector clocks: how far each wave may rely on the LDS accesses of each wave in its workgroup.

Time counts the batch's LDS instructions. Each wave keeps a time for each stream, as a copy into LDS completes on its
own counter. A barrier passes on only what had completed when the wave signalled it.
"""

from array import array

import numpy as np

from opusgen.emulator.access import Stream
from opusgen.emulator.checks.counters import Counters
from opusgen.emulator.checks.global_races import Stamps
from opusgen.emulator.registers import Array

# Scalar loads never touch LDS, so their column holds the time of issue. LDS serves its own instructions in order: a
# read issued before a barrier cannot see a write issued after it.
ISSUED = int(Stream.SCALAR)
_ALWAYS = np.iinfo(np.int32).max


class Clocks:
    """`known` is [wave, stream, place]: the time up to which a wave may rely on each other's accesses."""

    def __init__(self, counters: Counters, stamps: Stamps, workgroups: int, waves_per_workgroup: int) -> None:
        self._counters = counters
        self._stamps = stamps
        self._workgroups = workgroups
        self.width = waves_per_workgroup
        self._waves = np.arange(workgroups * waves_per_workgroup)
        self._places = self._waves // workgroups
        self.known: Array = np.zeros((len(self._waves), len(Stream), waves_per_workgroup), np.int32)
        self.known[self._waves, Stream.LDS, self._places] = _ALWAYS
        self.known[self._waves, ISSUED, self._places] = _ALWAYS
        self.now = 0
        self.origins = array("q", [0])  # the instruction's address, by time
        self.copy_streams: set[Stream] = set()
        self._least: Array | None = None

    def tick(self, address: int) -> int:
        """Give the LDS instruction at `address` its time."""
        self.now += 1
        self.origins.append(address)
        return self.now

    def catch_up(self) -> None:
        """Let each wave know which of its own copies have completed."""
        for stream in self.copy_streams:
            self.known[self._waves, stream, self._places] = self._counters.completed(stream, self.now)
            self._least = None

    def release(self, waves: Array) -> Array:
        """What these waves can vouch for, as [wave, stream, place]."""
        self.catch_up()
        clocks = self.known[waves]
        own = np.arange(len(waves)), self._places[waves]
        clocks[own[0], Stream.LDS, own[1]] = self._counters.completed(Stream.LDS, self.now)[waves]
        clocks[own[0], ISSUED, own[1]] = self.now
        return clocks

    def acquire(self, waves: Array, clocks: Array) -> None:
        """Let these waves know what others have released."""
        self.known[waves] = np.maximum(self.known[waves], clocks)
        self._least = None
        self._stamps.pass_barrier(waves)

    def synchronise(self) -> None:
        """A barrier that every wave reaches at once: each learns all that has completed in its workgroup."""
        by_workgroup = self.known.reshape(self.width, self._workgroups, -1, self.width)
        for stream in (Stream.LDS, *self.copy_streams):
            completed = self._counters.completed(stream, self.now).reshape(self.width, -1).T
            np.maximum(by_workgroup[:, :, stream], completed, out=by_workgroup[:, :, stream])
        self.known[:, ISSUED] = self.now
        self.known[self._waves, ISSUED, self._places] = _ALWAYS
        self._least = None
        self._stamps.pass_barrier()

    def least(self) -> Array:
        """What the wave at each place knows in every workgroup."""
        if self._least is None:
            self._least = self.known.reshape(self.width, self._workgroups, -1, self.width).min(axis=1)
        return self._least
