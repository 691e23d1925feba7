"""What the emulator takes from the tables for one arch."""

from typing import NamedTuple

from opusgen.emulator.access import Stream
from opusgen.emulator.registers import BANKS, SKIPS_VECTORS
from opusgen.model import Model
from opusgen.model.descriptors import Descriptor
from opusgen.model.waits import WaitFamily
from opusgen.spec.records import Event

_EVENTS: dict[Stream, Event] = {
    Stream.LDS: "lds",
    Stream.LOAD: "load",
    Stream.STORE: "store",
    Stream.ASYNC_LOAD: "copy",
    Stream.ASYNC_STORE: "copy",
    Stream.TENSOR: "tensor",
    Stream.SCALAR: "scalar",
}


class Counter(NamedTuple):
    """A wait counter."""

    name: str
    most: int  # a wave stalls rather than count past this


class Target:
    """An arch, with its descriptors and the counter on which each stream completes."""

    def __init__(self, model: Model, arch: str) -> None:
        self.model = model
        self.arch = model.arch(arch)
        self.descriptors: dict[str, Descriptor] = model.descriptors.of(self.arch)
        self._waits: WaitFamily = model.waits.of(self.arch)
        self.variant_bits = BANKS * self.arch.has("vgpr_banks") | SKIPS_VECTORS * self.arch.has("vector_skip")
        loads = self._waits.counter_of("load")
        # Whatever shares the counter of loads also completes in order with them.
        self.stream = {s: Stream.LOAD if self._waits.counter_of(event) is loads else s for s, event in _EVENTS.items()}
        self.counters: dict[Stream, Counter] = {
            stream: Counter(counter.name, counter.limit)
            for stream in self.stream.values()
            if (counter := self._waits.counter_of(_EVENTS[stream]))
        }
        self.ordering = model.memory_models.of(self.arch)
        passed = self.ordering.overtakes.items() if self.ordering else ()
        self.overtakes = {
            (later, earlier)
            for event, events in passed
            for later in Stream
            for earlier in Stream
            if _EVENTS[later] == event and _EVENTS[earlier] in events
        }

    def wait_limits(self, opcode: str, immediate: int) -> list[tuple[Stream, int]] | None:
        """How many operations of each stream a wait leaves in flight; None if it is no wait that is known."""
        if opcode not in self._waits.instructions:
            # Where each counter has its own instruction, the old s_waitcnt waits for them all.
            return [(stream, 0) for stream in self.counters] if opcode in ("s_waitcnt", "s_wait_idle") else None
        limits = self._waits.instructions[opcode].decode(immediate)
        return [
            (stream, limits[counter.name])
            for stream, counter in self.counters.items()
            if limits.get(counter.name, counter.most) < counter.most
        ]
