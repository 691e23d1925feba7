"""Global memory: separate allocations, far apart, so that an access outside them all is caught."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from opusgen.emulator.checks.counters import Stream
from opusgen.emulator.checks.global_races import GlobalRaces
from opusgen.emulator.faults import Fault, first
from opusgen.emulator.memory.access import Access
from opusgen.emulator.memory.spaces import Space, Span, gather
from opusgen.emulator.memory.storage import Storage
from opusgen.emulator.state import Array
from opusgen.harness.code_object import CodeObject
from opusgen.harness.launch import Resident

if TYPE_CHECKING:
    from opusgen.emulator.batch import Batch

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


class GlobalMemory(Space):
    """The caller's arrays, in place, and what the loader adds. Addresses are int64."""

    name = "global"

    def __init__(self, resident_near: Callable[[int], Resident | None], *, checks_races: bool) -> None:
        self._resident_near = resident_near
        self._residents: dict[int, _Allocation] = {}  # those that the kernel has reached, by address
        self._checks_races = checks_races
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
        allocation = _Allocation(name, base, Storage(data), writable, freed)
        if self._checks_races and writable:
            self._races[allocation.storage] = GlobalRaces(name, len(data))
        return allocation

    def _near(self, address: int) -> _Allocation | None:
        """The allocation that holds an address, or else that from which it has likely strayed."""
        own = self._slots.get(address >> _SLOT_BITS)
        if own and own.base <= address < own.end:
            return own
        resident = self._resident_near(address)
        if resident is None:
            return own
        base, buffer, freed = resident
        if base not in self._residents:
            self._residents[base] = self._allocation(buffer.name, base, buffer.data, freed=freed)
        return self._residents[base]

    def load(self, b: "Batch", access: Access) -> Array:
        self.count(b, access, "read")
        spans = self.spans(b, access, "read")
        if b.steers_caches and any(span.storage in self._races for span in spans):
            b.stamps.stop_checking(b.indices)
        else:
            size = min(access.size, _EXACT_SCALAR_BYTES) if access.stream is Stream.SCALAR else access.size
            self._note_use(b, spans, size, "read")
        return gather(spans, access)

    def store(self, b: "Batch", access: Access, units: Array) -> None:
        self.count(b, access, "written")
        for span in self.spans(b, access, "written"):
            self._store(b, span, units if span.mask is None else units[span.mask])

    def _store(self, b: "Batch", span: Span, units: Array) -> None:
        storage, offsets, _ = span
        store = functools.partial(storage.scatter, offsets, units)
        if b.steers_caches or storage not in self._races:
            return store()

        def differs() -> Array:
            return np.reshape(storage.gather(offsets, units.itemsize) != units, (-1, 1))

        return self._races[storage].write(b, span, units.itemsize, store, differs)

    def before_update(self, b: "Batch", spans: list[Span], size: int, *, returns: bool) -> None:
        if returns:
            b.stamps.stop_checking(b.indices)
        else:
            self._note_use(b, spans, size, "updated")

    def _note_use(self, b: "Batch", spans: list[Span], size: int, verb: str) -> None:
        for span in spans:
            if races := self._races.get(span.storage):
                races.read(b, span, size, verb)

    def room(self, address: int) -> int:
        """The bytes from an address to the end of its allocation."""
        found = self._near(address)
        return found.end - address if found and address >= found.base else 0

    def spans(self, b: "Batch", access: Access, verb: str) -> list[Span]:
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
        if found and high < found.end:
            return [self._checked(found, access, verb, addresses, mask, low, high)]
        left, spans = access.among(np.ones(access.address.shape, np.bool_)), []
        while left.any():
            low = int(access.address[left].min())
            found = self._near(low)
            part = left & (access.address <= max(low, found.end - 1 if found else low))
            chosen = access.address[part]
            spans.append(self._checked(found, access, verb, chosen, part, low, int(chosen.max())))
            left = left & ~part
        return spans

    def _checked(
        self,
        found: _Allocation | None,
        access: Access,
        verb: str,
        addresses: Array,
        mask: Array | None,
        low: int,
        high: int,
    ) -> Span:
        if found:
            allowed = range(len(found.storage.data)) if verb == "read" else found.writable
            if low >= found.base + allowed.start and high + access.size <= found.base + allowed.stop:
                return Span(found.storage, addresses - found.base, mask)
        raise self._fault(access, verb, mask, found)

    def _fault(self, access: Access, verb: str, mask: Array | None, found: _Allocation | None) -> Fault:
        everyone = np.ones(access.address.shape, np.bool_) if mask is None else mask
        if found is None:
            wave, lane = first(everyone)
            address = int(access.address[wave, lane]) % (1 << 64)
            return Fault(
                "out-of-bounds", f"address {address:#x}, which is in no argument or allocation, is {verb}", wave, lane
            )
        offsets, size = access.address - found.base, len(found.storage.data)
        outside = everyone & ((offsets < 0) | (offsets + access.size > size))
        wave, lane = first(outside if outside.any() else everyone)
        subject = f"{access.size} bytes are {verb} at offset {offsets[wave, lane]} of {found.name}"
        if found.freed:
            return Fault("use-after-free", f"{subject}, which has been freed", wave, lane)
        if outside.any():
            return Fault("out-of-bounds", f"{subject}, which has {size} bytes", wave, lane)
        return Fault("read-only", f"{subject}, which is read-only", wave, lane)
