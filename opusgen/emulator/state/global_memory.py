"""Global memory: separate allocations, far apart, so that an access outside them all is caught."""

import functools

import numpy as np

from opusgen.emulator.access import Access, Span, Storage, Stream, unit_type
from opusgen.emulator.arrays import FEW_LANES, chosen_from, greatest, least
from opusgen.emulator.checks.global_races import GlobalRaces
from opusgen.emulator.faults import Fault, first
from opusgen.emulator.registers import Array
from opusgen.emulator.state.host import HOST_BASE
from opusgen.emulator.state.launch_plan import GRID_BARRIER, GRID_RECORD, NEEDS_COOPERATION, LaunchPlan
from opusgen.emulator.state.spaces import Space, Update, gather
from opusgen.emulator.state.workgroups import Workgroups
from opusgen.harness.code_object import CodeObject
from opusgen.harness.launch import Buffer

_SLOT_BITS = 38  # each allocation lies in the middle of its own slot, so a stray address still tells whose it was
_FIRST_SLOT = 16
_EXACT_SCALAR_BYTES = 8  # the compiler may round a longer scalar load up


class _Allocation:
    def __init__(self, buffer: Buffer, base: int, storage: Storage, writable_from: int, *, freed: bool) -> None:
        self.name = buffer.name
        self.element_bytes = buffer.element_bytes
        self.storage = storage
        self.freed = freed
        self.base, self.end = base, base + len(buffer.data)
        self._base = np.array(base)  # NumPy would convert the int at each use
        self.writable = range(base + writable_from, self.end if buffer.data.flags.writeable else base)

    def allowed(self, verb: str) -> tuple[int, int]:
        """The addresses at which the bytes that may be read, or else changed, start and stop."""
        return (self.base, self.end) if verb == "read" else (self.writable.start, self.writable.stop)

    def span(self, verb: str, addresses: Array, lanes: Array | None) -> Span:
        if verb != "read":
            self.storage.prepare_to_write()
        return Span(self.storage, addresses - self._base, lanes)


class GlobalMemory(Space):
    """The caller's arrays, in place, and what the loader adds. Addresses are int64."""

    name = "global"

    def __init__(self, plan: LaunchPlan) -> None:
        self._plan = plan
        self._residents: dict[int, _Allocation] = {}  # those that the kernel has reached, by address
        self._races: dict[Storage, GlobalRaces] = {}
        self._storages: set[Storage] = set()
        self._slots: dict[int, _Allocation] = {}
        self._last_read: dict[int, tuple[int, int]] = {}
        # What tells the scheduler a wave that works from one that waits.
        self.changes = self.polls = self.fresh_reads = 0
        self.grid_arrivals = 0  # at the barrier that all workgroups share
        self.last_arrival = 0  # the time of the last of those
        self._grid_barrier: Storage | None = None

    def map(self, buffer: Buffer) -> int:
        """Give some memory an address."""
        base = (2 * (_FIRST_SLOT + len(self._slots)) + 1) << _SLOT_BITS - 1
        self._slots[base >> _SLOT_BITS] = self._allocation(buffer, base)
        return base

    def map_image(self, image: Array, code: CodeObject) -> None:
        """Put the code object where it was relocated to."""
        start = min((segment.address for segment in code.segments if segment.writable), default=len(image))
        self._slots[code.base >> _SLOT_BITS] = self._allocation(Buffer("the code object", image), code.base, start)

    def _allocation(self, buffer: Buffer, base: int, writable_from: int = 0, freed: bool = False) -> _Allocation:
        name, data = buffer.name, buffer.data
        storage = Storage(data, borrowed=self._plan.launch.dry_run)
        allocation = _Allocation(buffer, base, storage, writable_from, freed=freed)
        self._storages.add(storage)
        if name == GRID_BARRIER:
            self._grid_barrier = storage
        elif self._plan.checks_global_races and allocation.writable:
            self._races[storage] = GlobalRaces(name, base, len(data), self._plan)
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
            self._residents[base] = self._allocation(buffer, base, freed=freed)
        return self._residents[base]

    def load(self, b: Workgroups, access: Access) -> Array:
        """Also checks for races and missing fences."""
        if b.tally:
            self.count(b, access, "read")
        if b.size > FEW_LANES and (rows := self._coalesced(access, "read")):
            span, size, bounds = rows
            if not (races := self._races.get(span.storage)) or races.read_alone(b, span, size):
                self._note_reach(b, "read", *bounds)
                return span.storage.gather(span.offsets, size).view(unit_type(access.size))
        spans = self.spans(b, access, "read")
        size = min(access.size, _EXACT_SCALAR_BYTES) if access.stream is Stream.SCALAR else access.size
        for span in spans:
            if races := self._races.get(span.storage):
                races.read(b, span, size)
            elif span.storage is self._grid_barrier and b.plan.rules.intents[b.address].scope:
                b.clocks.pass_grid_barrier(b.indices, self.last_arrival)
        return gather(spans, access)

    def store(self, b: Workgroups, access: Access, units: Array) -> None:
        """Also checks for races and missing fences."""
        self.count(b, access, "written")
        if rows := self._coalesced(access, "written"):
            span, size, bounds = rows
            if not (races := self._races.get(span.storage)) or races.write_alone(b, span, size):
                self._note_reach(b, "written", *bounds)
                span.storage.scatter(span.offsets, np.ascontiguousarray(units).view(unit_type(size)))
                return
        spans = self.spans(b, access, "written")
        if spans and spans[0].storage in self._storages:  # the rest is the host's
            self.check_lanes(b, access if len(spans) > 1 else access._replace(mask=spans[0].mask), units)
        for span in spans:
            self._store(b, span, chosen_from(units, span.mask))

    def _coalesced(self, access: Access, verb: str) -> tuple[Span, int, tuple[int, int]] | None:
        """A wave mostly reaches one run of bytes, which is moved and checked as a whole. Gives size and bounds too."""
        if (rows := access.coalesced()) is None:
            return None
        low, high = least(rows.address), greatest(rows.address) + rows.size - access.size
        found = self._holder(verb, low, high + access.size)
        return (found.span(verb, rows.address, None), rows.size, (low, high)) if found else None

    def _holder(self, verb: str, start: int, stop: int) -> _Allocation | None:
        """The allocation that allows an access to all of these addresses."""
        if start < HOST_BASE and (found := self._near(start)):
            lowest, highest = found.allowed(verb)
            if lowest <= start and stop <= highest:
                return found
        return None

    def _note_reach(self, b: Workgroups, verb: str, low: int, high: int) -> None:
        if verb == "written":
            self.changes += 1
        elif self._last_read.get(b.address) == (low, high):
            self.polls += 1
        else:
            self._last_read[b.address] = (low, high)
            self.fresh_reads += 1

    def constant(self, b: Workgroups, address: int, size: int) -> bytes | None:
        """Bytes that all the running waves load, if they are in bounds and nothing need be checked or counted."""
        found = None if b.tally or b.is_rehearsing else self._holder("read", address, address + size)
        if found is None or found.storage in self._races or found.storage is self._grid_barrier:
            return None
        self._note_reach(b, "read", address, address)
        return found.storage.data[address - found.base :][:size].tobytes()

    def _store(self, b: Workgroups, span: Span, units: Array) -> None:
        storage, offsets, _ = span
        store = functools.partial(storage.scatter, offsets, units)
        if storage not in self._races:
            return store()

        def differs() -> Array:
            return np.reshape(storage.gather(offsets, units.itemsize) != units, (-1, 1))

        return self._races[storage].write(b, span, units.itemsize, store, differs)

    def update(self, b: Workgroups, access: Access, update: Update) -> Array:
        """No atomic has 16 bits, so the last such element of an array may be updated through the word around it."""
        reached = chosen_from(access.address, access.mask)
        found = self._near(greatest(reached)) if access.size == 4 and reached.size else None
        if found and found.end % 4 == 2 and found.writable and not found.freed:
            word = Storage(np.pad(found.storage.data[-2:], (0, 2)))
            if (last := access.among(access.address == found.end - 2)).any():
                seen = update(word, np.zeros(last.sum(), np.int64), last)
                if not word.data[2:].any():
                    found.storage.prepare_to_write()
                    found.storage.data[-2:] = word.data[:2]
                    old = super().update(b, access._replace(mask=access.lanes & ~last), update)
                    old[last] = seen
                    return old
        return super().update(b, access, update)

    def before_update(self, b: Workgroups, spans: list[Span], size: int) -> None:
        """Checks for races and missing fences."""
        for span in spans:
            if races := self._races.get(span.storage):
                races.update(b, span, size)
            elif span.storage is self._grid_barrier:
                self.last_arrival = b.clocks.now
                b.clocks.pass_grid_barrier(b.indices, self.last_arrival)

    def describe(self, address: int) -> str:
        """By its offset in an allocation."""
        found = self._near(address)
        return f"offset {address - found.base} of {found.name}" if found else super().describe(address)

    def holds_element(self, address: int, size: int) -> bool:
        """Whether these bytes lie in an allocation, and are enough for one of its elements."""
        found = self._near(address)
        return found is not None and found.base <= address <= found.end - size and size >= found.element_bytes

    def room(self, address: int) -> int:
        """The bytes from an address to the end of its allocation."""
        found = self._near(address)
        return found.end - address if found and address >= found.base else 0

    def spans(self, b: Workgroups, access: Access, verb: str) -> list[Span]:
        """One for each allocation that is reached. Lanes that stray are reported and left out."""
        mask = access.mask
        addresses = chosen_from(access.address, mask)
        if not addresses.size:
            return []
        low, high = least(addresses), greatest(addresses)
        if low >> _SLOT_BITS == high >> _SLOT_BITS == HOST_BASE >> _SLOT_BITS:
            self.changes += 1
            return [b.host.span(b.indices, access, verb, low, high)]
        self._note_reach(b, verb, low, high)
        if found := self._holder(verb, low, high + access.size):
            return [found.span(verb, addresses, mask)]
        spans = []
        for found, lanes in self._by_allocation(access):
            start, stop = found.allowed(verb) if found else (0, 0)
            inside = lanes & (access.address >= start) & (access.address <= stop - access.size)
            if (stray := lanes & ~inside).any():
                _report_strays(b, access, verb, stray, found)
            if found and inside.any():
                spans.append(found.span(verb, access.address[inside], inside))
        return spans

    def _by_allocation(self, access: Access) -> list[tuple[_Allocation | None, Array]]:
        """Each allocation that some lanes reach or have strayed from, with those lanes."""
        addresses = np.unique(access.address[access.lanes])
        numbers: dict[_Allocation | None, int] = {}
        owners, at = np.empty(len(addresses) + 1, np.intp), 0
        while at < len(addresses):
            found = self._near(address := int(addresses[at]))
            stop = int(addresses.searchsorted(found.end)) if found and found.base <= address < found.end else at + 1
            owners[at:stop], at = numbers.setdefault(found, len(numbers)), stop
        owner = owners[addresses.searchsorted(access.address)]
        return [(found, access.among(owner == number)) for found, number in numbers.items()]


def _report_strays(b: Workgroups, access: Access, verb: str, lanes: Array, found: _Allocation | None) -> None:
    if found is None:
        address = int(access.address[first(lanes)]) % (1 << 64)
        problem = f"address {address:#x}, which is in no argument or allocation, is {verb}"
        if address < GRID_RECORD.size and b.plan.lacks_grid_record:
            problem += f"; {NEEDS_COOPERATION}"
        b.report(Fault("out-of-bounds", problem, lanes))
        return
    offsets, size = access.address - found.base, len(found.storage.data)
    outside = lanes & ((offsets < 0) | (offsets + access.size > size))
    findings = [("out-of-bounds", outside, f"has {size} bytes"), ("read-only", lanes & ~outside, "is read-only")]
    for kind, guilty, state in [("use-after-free", lanes, "has been freed")] if found.freed else findings:
        if guilty.any():
            problem = (
                f"{access.size} bytes are {verb} at offset {offsets[first(guilty)]} of {found.name}, which {state}"
            )
            b.report(Fault(kind, problem, guilty, subject=f"{found.name} {verb}"))
