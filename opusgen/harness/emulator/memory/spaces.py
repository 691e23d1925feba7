"""Global memory, LDS and scratch. Each turns the lanes' addresses into offsets in its storage, and checks them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from opusgen.harness.code_object import Segment
from opusgen.harness.emulator.checks.counters import Stream
from opusgen.harness.emulator.checks.races import Access
from opusgen.harness.emulator.faults import Fault, first
from opusgen.harness.emulator.memory.storage import Storage, unit_type
from opusgen.harness.emulator.state import POISON, Array
from opusgen.harness.launch import IMAGE_BASE

if TYPE_CHECKING:
    from opusgen.harness.emulator.batch import Batch

SCRATCH_BUFFER = 0x7D00_0000_0000  # the base in the buffer descriptor through which older archs reach scratch
_SLOT_BITS = 38  # each allocation lies in the middle of its own slot, so a stray address still tells whose it was
_FIRST_SLOT = 16

Update = Callable[[Storage, Array, Array | None], Array]
"""Applies an atomic at some offsets for the lanes in a mask, and gives the old values."""


class Span(NamedTuple):
    """Where some lanes' data lies. With a mask, `offsets` lists the masked lanes only."""

    storage: Storage
    offsets: Array
    mask: Array | None


class Space:
    """Data is an array [wave, lane] of units of the access's size."""

    name: str

    def spans(self, b: "Batch", access: Access, verb: str) -> list[Span]:
        raise NotImplementedError

    def load(self, b: "Batch", access: Access) -> Array:
        self._count(b, access, "read")
        return _gather(self.spans(b, access, "read"), access)

    def store(self, b: "Batch", access: Access, units: Array) -> None:
        self._count(b, access, "written")
        _scatter(self.spans(b, access, "written"), units)

    def update(self, b: "Batch", access: Access, update: Update, *, returns: bool) -> Array:
        misaligned = _among(access.address % access.size != 0, access.mask)
        if misaligned.any():
            wave, lane = first(misaligned)
            problem = f"an atomic of {access.size} bytes is at {self.name} address {access.address[wave, lane]:#x}"
            raise Fault("misaligned-atomic", problem, wave, lane)
        self._count(b, access, "updated")
        old = np.zeros(access.address.shape, unit_type(access.size))
        for storage, offsets, mask in self.spans(b, access, "updated"):
            old[mask if mask is not None else ...] = update(storage, offsets.ravel(), mask).reshape(offsets.shape)
        return old

    def _count(self, b: "Batch", access: Access, verb: str) -> None:
        if b.tally:
            name = "scalar" if access.stream is Stream.SCALAR else self.name.lower()
            b.tally.moved(f"{name}_{verb}", access.address, access.mask, access.size)


def _gather(spans: list[Span], access: Access) -> Array:
    if spans and spans[0].mask is None:
        return spans[0].storage.gather(spans[0].offsets, access.size)
    units = np.zeros(access.address.shape, unit_type(access.size))
    for storage, offsets, mask in spans:
        units[mask] = storage.gather(offsets, access.size)
    return units


def _scatter(spans: list[Span], units: Array) -> None:
    for storage, offsets, mask in spans:
        storage.scatter(offsets, units if mask is None else units[mask])


def _among(lanes: Array, mask: Array | None) -> Array:
    return lanes if mask is None else lanes & mask


def _span(storage: Storage, offsets: Array, mask: Array | None) -> list[Span]:
    chosen = offsets if mask is None else offsets[mask]
    return [Span(storage, chosen, mask)] if chosen.size else []


def _poisoned(size: int) -> Storage:
    return Storage(np.full(size // 4, POISON, np.uint32).view(np.uint8))


@dataclass(frozen=True)
class _Allocation:
    name: str
    base: int
    storage: Storage
    writable: range


class GlobalMemory(Space):
    """The caller's arrays, in place, and what the loader adds. Addresses are int64."""

    name = "global"

    def __init__(self) -> None:
        self._allocations: dict[int, _Allocation] = {}
        self._last_read: dict[int, tuple[int, int]] = {}
        # What tells the scheduler a wave that works from one that waits.
        self.changes = self.polls = self.fresh_reads = 0

    def map(self, name: str, data: Array) -> int:
        base = (2 * (_FIRST_SLOT + len(self._allocations)) + 1) << _SLOT_BITS - 1
        self._add(_Allocation(name, base, Storage(data), range(len(data) * data.flags.writeable)))
        return base

    def map_image(self, image: Array, segments: Iterable[Segment]) -> None:
        start = min((segment.address for segment in segments if segment.writable), default=len(image))
        self._add(_Allocation("the code object", IMAGE_BASE, Storage(image), range(start, len(image))))

    def _add(self, allocation: _Allocation) -> None:
        self._allocations[allocation.base >> _SLOT_BITS] = allocation

    def room(self, address: int) -> int:
        """The bytes from an address to the end of its allocation."""
        found = self._allocations.get(address >> _SLOT_BITS)
        return found.base + len(found.storage.data) - address if found and address >= found.base else 0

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
        if low >> _SLOT_BITS == high >> _SLOT_BITS:
            return [self._checked(access, verb, addresses, mask, low, high)]
        slots, spans = access.address >> _SLOT_BITS, []
        for slot in np.unique(addresses >> _SLOT_BITS):
            part = _among(slots == slot, mask)
            chosen = access.address[part]
            spans.append(self._checked(access, verb, chosen, part, int(chosen.min()), int(chosen.max())))
        return spans

    def _checked(self, access: Access, verb: str, addresses: Array, mask: Array | None, low: int, high: int) -> Span:
        found = self._allocations.get(low >> _SLOT_BITS)
        if found:
            allowed = range(len(found.storage.data)) if verb == "read" else found.writable
            if low >= found.base + allowed.start and high + access.size <= found.base + allowed.stop:
                return Span(found.storage, addresses - found.base, mask)
        raise self._fault(access, verb, mask, found)

    def _fault(self, access: Access, verb: str, mask: Array | None, found: _Allocation | None) -> Fault:
        everyone = _among(np.ones(access.address.shape, np.bool_), mask)
        if found is None:
            wave, lane = first(everyone)
            address = int(access.address[wave, lane]) % (1 << 64)
            return Fault("out-of-bounds", f"address {address:#x}, which is in no argument, is {verb}", wave, lane)
        offsets, size = access.address - found.base, len(found.storage.data)
        outside = everyone & ((offsets < 0) | (offsets + access.size > size))
        wave, lane = first(outside if outside.any() else everyone)
        subject = f"{access.size} bytes are {verb} at offset {offsets[wave, lane]} of {found.name}"
        if outside.any():
            return Fault("out-of-bounds", f"{subject}, which has {size} bytes", wave, lane)
        return Fault("read-only", f"{subject}, which is read-only", wave, lane)


class Scratch(Space):
    name = "scratch"

    def __init__(self, size: int, waves: int, lanes: int) -> None:
        self._size = -(-size // 16) * 16
        self.bytes = _poisoned(self._size * waves * lanes)
        self._starts = np.arange(waves * lanes).reshape(waves, lanes) * self._size if size else None

    def spans(self, b: "Batch", access: Access, verb: str) -> list[Span]:
        outside = _among(access.address > self._size - access.size, access.mask)
        if outside.any():
            wave, lane = first(outside)
            problem = f"scratch address {access.address[wave, lane]:#x} is {verb}, and a lane has {self._size} bytes"
            raise Fault("out-of-bounds", problem, wave, lane)
        if self._starts is None:
            return []
        return _span(self.bytes, self._starts[b.rows] + access.address, access.mask)


class Lds(Space):
    """Addresses are uint32. Past the workgroup's share a load gives zeros, as the guides say; a store is a fault."""

    name = "LDS"

    def __init__(self, size: int, workgroups: int) -> None:
        self._declared = size
        self._size = -(-size // 16) * 16
        self.bytes = _poisoned(self._size * workgroups)

    def spans(self, b: "Batch", access: Access, verb: str) -> list[Span]:
        return _span(self.bytes, access.address + (b.workgroup_of * self._size)[:, None], access.mask)

    def _inside(self, b: "Batch", access: Access, verb: str) -> Access:
        if b.tally and access.stream is Stream.LDS:
            b.tally.lds_access(b.address, access.address, access.mask, access.size)
        if int(access.address.max()) + access.size <= self._size:
            return access
        outside = _among(access.address > self._size - access.size, access.mask)
        if verb != "read" and b.checked and outside.any():
            wave, lane = first(outside)
            problem = (
                f"LDS address {access.address[wave, lane]:#x} is {verb}, and the workgroup has {self._declared} bytes"
            )
            raise Fault("out-of-bounds", problem + "; an extern __shared__ array needs dynamic_lds", wave, lane)
        return access._replace(mask=_among(~outside, access.mask))

    def load(self, b: "Batch", access: Access) -> Array:
        access = self._inside(b, access, "read")
        if b.races and b.address in b.plan.lds_polls:
            b.memory.polls += 1
            b.memory.fresh_reads += 1  # no other batch can end this wait
            b.races.poll(b, access)
        elif b.races:
            b.races.read(b, access)
        return super().load(b, access)

    def store(self, b: "Batch", access: Access, units: Array) -> None:
        access = self._inside(b, access, "written")
        self._count(b, access, "written")
        spans = self.spans(b, access, "written")
        if b.races:
            b.races.write(b, access, lambda: _gather(spans, access) != units, lambda: _scatter(spans, units))
        else:
            _scatter(spans, units)

    def update(self, b: "Batch", access: Access, update: Update, *, returns: bool) -> Array:
        access = self._inside(b, access, "updated")
        if b.races:
            b.races.atomic(b, access, acquires=returns)
        return super().update(b, access, update, returns=returns)
