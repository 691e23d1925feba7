"""Wait counters: which memory operations of each wave may still be in flight.

A step moves its data at once. What hardware would deliver later is queued here until a wait covers it.
Sets of waves and of registers are Python integers, so the check before each instruction is one `&`.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from opusgen.emulator.access import Stream
from opusgen.emulator.decode.target import Counter
from opusgen.emulator.faults import Fault
from opusgen.emulator.registers import AGPR, SCALAR_ROWS, Array, Waves

_FEW_WAVES = 16


@dataclass(slots=True)
class InFlight:
    """An operation that some waves have issued, and no wait has covered."""

    waves: int
    registers: int
    address: int
    lds_time: int  # when it began to use LDS; 0 if it does not
    store_time: int  # when it began to change global memory; 0 if it does not


def wave_set(indices: Array, total: int) -> int:
    """These waves as the bits of an integer."""
    if len(indices) <= _FEW_WAVES:
        return sum(1 << wave for wave in indices.tolist())
    chosen = np.zeros(total, np.bool_)
    chosen[indices] = True
    return int.from_bytes(np.packbits(chosen, bitorder="little").tobytes(), "little")


def flags(members: int, total: int) -> Array:
    """A set held as an integer, as an array of bools."""
    packed = np.frombuffer(members.to_bytes(-(-total // 8), "little"), np.uint8)
    return np.unpackbits(packed, count=total, bitorder="little").view(np.bool_)


class Counters:
    """A queue for each stream, which the waves of a batch share."""

    def __init__(self, counters: Mapping[Stream, Counter], total: int, *, has_agprs: bool) -> None:
        self._counters = counters
        self._total = total
        self._has_agprs = has_agprs
        self._queues: dict[Stream, list[InFlight]] = {stream: [] for stream in counters}
        self._stores = self._queues.get(Stream.STORE, self._queues[Stream.LOAD])
        self._loading = [queue for stream, queue in self._queues.items() if stream is not Stream.STORE]
        self._running = self._everyone = (1 << total) - 1
        self.busy = 0  # registers that a running wave still awaits

    def select(self, indices: Array) -> None:
        """Make these waves the running ones."""
        self._running = self._everyone if len(indices) == self._total else wave_set(indices, self._total)
        self._find_busy()

    def issue(self, stream: Stream, registers: int, address: int, lds_time: int, store_time: int = 0) -> None:
        """Queue an operation of the running waves, which will fill `registers`."""
        queue = self._queues[stream]
        queue.append(InFlight(self._running, registers, address, lds_time, store_time))
        self.busy |= registers
        if len(queue) > (most := self._counters[stream].most):
            self.wait(stream, most)

    def wait(self, stream: Stream, allowed: int) -> None:
        """Retire all but the newest `allowed` operations of each running wave."""
        queue, running = self._queues[stream], self._running
        if len(queue) <= allowed or (allowed and stream is Stream.SCALAR):
            return
        if not allowed and running == self._everyone:
            queue.clear()
            if not any(self._loading):
                self.busy = 0
                return
        elif all(entry.waves == running for entry in queue):
            del queue[: len(queue) - allowed]
        else:
            cohorts = {allowed: running}  # waves by how many more operations they may keep
            for entry in reversed(queue):
                members = entry.waves
                entry.waves &= ~cohorts.get(0, 0)
                if members & running:
                    cohorts = _after_keeping(cohorts, members)
            queue[:] = [entry for entry in queue if entry.waves]
        self._find_busy()

    def drain(self) -> None:
        """Retire all that the running waves have in flight."""
        for stream in self._queues:
            self.wait(stream, 0)

    def _find_busy(self) -> None:
        busy, running = 0, self._running
        for queue in self._loading:
            for entry in queue:
                if entry.waves & running:
                    busy |= entry.registers
        self.busy = busy

    def check(self, w: Waves, reads: int, writes: int, streams: tuple[Stream, ...]) -> None:
        """Report it if an instruction uses a register too early. A load may overwrite one that it cannot overtake."""
        for stream, queue in self._queues.items():
            used = reads if stream in streams and stream is not Stream.SCALAR else reads | writes
            for entry in queue:
                if (early := entry.registers & used) and (waves := entry.waves & self._running):
                    verb = "read" if early & reads else "overwritten"
                    problem = (
                        f"{self._register_name(early & reads or early)} is {verb} before a wait on "
                        f"{self._counters[stream].name} covers its load, {{other}}"
                    )
                    w.report(Fault("missing-wait", problem, flags(waves, self._total)[w.indices], entry.address))

    def _register_name(self, registers: int) -> str:
        row = ((registers & -registers).bit_length() - 1) // 2
        if row < SCALAR_ROWS:
            return f"s{row}"
        row -= SCALAR_ROWS
        return f"a{row - AGPR}" if self._has_agprs and row >= AGPR else f"v{row}"

    def name(self, stream: Stream) -> str:
        """What the arch calls this stream's counter."""
        return self._counters[stream].name

    def is_idle(self, *, stores_too: bool) -> bool:
        """Whether no wave has an LDS instruction in flight, nor, if that is asked, a store."""
        if any(entry.lds_time for entry in self._queues[Stream.LDS]):
            return False
        return not (stores_too and any(entry.store_time for entry in self._stores))

    def completed(self, stream: Stream, now: int) -> Array:
        """For each wave, the time up to which this stream's LDS accesses are complete."""
        return self._before_oldest(((entry.waves, entry.lds_time) for entry in self._queues.get(stream, ())), now)

    def stored(self, now: int) -> Array:
        """For each wave, the time up to which its stores and atomics in global memory are complete."""
        return self._before_oldest(((entry.waves, entry.store_time) for entry in self._stores), now)

    def _before_oldest(self, pending: Iterable[tuple[int, int]], now: int) -> Array:
        times, unseen = np.empty(self._total, np.int32), self._everyone
        times.fill(now)
        for waves, time in pending:
            if time and (fresh := waves & unseen):
                times[... if fresh == self._everyone else flags(fresh, self._total)] = time - 1
                if not (unseen := unseen & ~fresh):
                    break
        return times


def _after_keeping(cohorts: dict[int, int], members: int) -> dict[int, int]:
    after: dict[int, int] = {}
    for room, waves in cohorts.items():
        for left, part in ((max(room - 1, 0), waves & members), (room, waves & ~members)):
            if part:
                after[left] = after.get(left, 0) | part
    return after
