"""Global memory: separate allocations, far apart, so that an access outside them all is caught."""

import functools
from dataclasses import dataclass

import numpy as np

from opusgen.emulator.access import Access, Span, Storage, Stream
from opusgen.emulator.checks.global_races import GlobalRaces
from opusgen.emulator.faults import Fault, first
from opusgen.emulator.registers import Array
from opusgen.emulator.state.launch_plan import LaunchPlan
from opusgen.emulator.state.spaces import Space, gather
from opusgen.emulator.state.workgroups import Workgroups
from opusgen.harness.code_object import CodeObject

_SLOT_BITS = 38  # each allocation lies in the middle of its own slot, so a stray address still tells whose it was
_FIRST_SLOT = 16
_EXACT_SCALAR_BYTES = 8  # the compiler may round a longer scalar load up


@dataclass(frozen=True)
class _Allocation:
    name: str
    base: int
    storage: Storage
    writable: range
    freed: bool = False

    @property
    def end(self) -> int:
        return self.base + len(self.storage.data)

    def allows(self, verb: str, start: int, stop: int) -> bool:
        allowed = range(len(self.storage.data)) if verb == "read" else self.writable
        return start >= self.base + allowed.start and stop <= self.base + allowed.stop

    def span(self, verb: str, addresses: Array, lanes: Array | None) -> Span:
        if verb != "read":
            self.storage.prepare_to_write()
        return Span(self.storage, addresses - self.base, lanes)


class GlobalMemory(Space):
    """The caller's arrays, in place, and what the loader adds. Addresses are int64."""

    name = "global"

    def __init__(self, plan: LaunchPlan) -> None:
        self._plan = plan
        self._residents: dict[int, _Allocation] = {}  # those that the kernel has reached, by address
        self._races: dict[Storage, GlobalRaces] = {}
        self._slots: dict[int, _Allocation] = {}
        self._last_read: dict[int, tuple[int, int]] = {}
        # What tells the scheduler a wave that works from one that waits.
        self.changes = self.polls = self.fresh_reads = 0

    def map(self, name: str, data: Array) -> int:
        base = (2 * (_FIRST_SLOT + len(self._slots)) + 1) << _SLOT_BITS - 1
        self._slots[base >> _SLOT_BITS] = self._allocation(name, base, data)
        return base

    def map_image(self, image: Array, code: CodeObject) -> None:
        start = min((segment.address for segment in code.segments if segment.writable), default=len(image))
        self._slots[code.base >> _SLOT_BITS] = self._allocation("the code object", code.base, image, start)

    def _allocation(
        self, name: str, base: int, data: Array, writable_from: int = 0, freed: bool = False
    ) -> _Allocation:
        writable = range(writable_from, len(data) * data.flags.writeable)
        allocation = _Allocation(name, base, Storage(data, borrowed=self._plan.launch.dry_run), writable, freed)
        if self._plan.checks_global_races and writable:
            self._races[allocation.storage] = GlobalRaces(
                name, len(data), self._plan.launch.grid, self._plan.atomic_accesses
            )
        return allocation

    def _near(self, address: int) -> _Allocation | None:
        """The allocation that holds an address, or else that from which it has likely strayed."""
        own = self._slots.get(address >> _SLOT_BITS)
        if own and own.base <= address < own.end:
            return own
        resident = self._plan.launch.resident_near(address)
        if resident is None:
            return own
        base, buffer, freed = resident
        if base not in self._residents:
            self._residents[base] = self._allocation(buffer.name, base, buffer.data, freed=freed)
        return self._residents[base]

    def load(self, b: Workgroups, access: Access) -> Array:
        self.count(b, access, "read")
        spans = self.spans(b, access, "read")
        if b.steers_caches and any(span.storage in self._races for span in spans):
            b.stamps.stop_checking(b.indices)
        else:
            size = min(access.size, _EXACT_SCALAR_BYTES) if access.stream is Stream.SCALAR else access.size
            self._note_use(b, spans, size, "read")
        return gather(spans, access)

    def store(self, b: Workgroups, access: Access, units: Array) -> None:
        self.count(b, access, "written")
        for span in self.spans(b, access, "written"):
            self._store(b, span, units if span.mask is None else units[span.mask])

    def _store(self, b: Workgroups, span: Span, units: Array) -> None:
        storage, offsets, _ = span
        store = functools.partial(storage.scatter, offsets, units)
        if b.steers_caches or storage not in self._races:
            return store()

        def differs() -> Array:
            return np.reshape(storage.gather(offsets, units.itemsize) != units, (-1, 1))

        races = self._races[storage]
        return races.write(races.visit(b.stamps, b.indices, b.address, span, units.itemsize), store, differs)

    def before_update(self, b: Workgroups, spans: list[Span], size: int, *, returns: bool) -> None:
        if returns:
            b.stamps.stop_checking(b.indices)
        else:
            self._note_use(b, spans, size, "updated")

    def _note_use(self, b: Workgroups, spans: list[Span], size: int, verb: str) -> None:
        for span in spans:
            if races := self._races.get(span.storage):
                races.read(races.visit(b.stamps, b.indices, b.address, span, size), verb)

    def room(self, address: int) -> int:
        """The bytes from an address to the end of its allocation."""
        found = self._near(address)
        return found.end - address if found and address >= found.base else 0

    def spans(self, b: Workgroups, access: Access, verb: str) -> list[Span]:
        mask = access.mask
        addresses = access.address if mask is None else access.address[mask]
        if not addresses.size:
            return []
        low, high = int(addresses.min()), int(addresses.max())
        if verb == "written":
            self.changes += 1
        elif self._last_read.get(b.address) == (low, high):
            self.polls += 1
        else:
            self._last_read[b.address] = (low, high)
            self.fresh_reads += 1
        found = self._near(low)
        if found and found.allows(verb, low, high + access.size):
            return [found.span(verb, addresses, mask)]
        left, spans = access.lanes, []
        while left.any():
            low = int(access.address[left].min())
            found = self._near(low)
            part = left & (access.address <= max(low, found.end - 1 if found else low))
            chosen = access.address[part]
            if not (found and found.allows(verb, low, int(chosen.max()) + access.size)):
                raise self._fault(access, verb, part, found)
            spans.append(found.span(verb, chosen, part))
            left = left & ~part
        return spans

    def _fault(self, access: Access, verb: str, lanes: Array, found: _Allocation | None) -> Fault:
        if found is None:
            wave, lane = first(lanes)
            address = int(access.address[wave, lane]) % (1 << 64)
            return Fault(
                "out-of-bounds", f"address {address:#x}, which is in no argument or allocation, is {verb}", wave, lane
            )
        offsets, size = access.address - found.base, len(found.storage.data)
        outside = lanes & ((offsets < 0) | (offsets + access.size > size))
        wave, lane = first(outside if outside.any() else lanes)
        subject = f"{access.size} bytes are {verb} at offset {offsets[wave, lane]} of {found.name}"
        if found.freed:
            return Fault("use-after-free", f"{subject}, which has been freed", wave, lane)
        if outside.any():
            return Fault("out-of-bounds", f"{subject}, which has {size} bytes", wave, lane)
        return Fault("read-only", f"{subject}, which is read-only", wave, lane)
