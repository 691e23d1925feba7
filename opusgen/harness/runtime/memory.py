"""A program's allocations. No address is given out twice, so every use after free is seen."""

import mmap
from bisect import bisect_right, insort
from dataclasses import dataclass
from enum import Enum, auto
from operator import attrgetter

import numpy as np

from opusgen.emulator.registers import POISON
from opusgen.errors import OpusgenError
from opusgen.harness.runtime.channel import TOTAL_BYTES, Bytes, check_host_range
from opusgen.harness.runtime.status import HostFault, Status, require

# Linux puts nothing of a program's here, so a pointer tells which side it belongs to.
_DEVICE_ADDRESSES = range(0x2000_0000_0000, 0x5000_0000_0000)
_ALIGNMENT = 4096
_GAP = 4099 * _ALIGNMENT  # no power of two, so that a wrong stride seldom lands in the next allocation

_by_address = attrgetter("address")


class Kind(Enum):
    """Where memory came from."""

    DEVICE = auto()
    MODULE = auto()
    PINNED = auto()
    MANAGED = auto()
    REGISTERED = auto()


@dataclass(eq=False)
class Allocation:
    """`made_at` and `freed_at` are addresses in the program's code. Only the device's own memory has its bytes here."""

    name: str
    kind: Kind
    address: int
    size: int
    made_at: int = 0
    flags: int = 0
    freed_at: int | None = None
    content: Bytes | None = None

    @property
    def end(self) -> int:
        """The first address past it."""
        return self.address + self.size

    @property
    def on_host(self) -> bool:
        """Whether its bytes are in the program's own memory."""
        return self.kind not in (Kind.DEVICE, Kind.MODULE)

    def data(self, overwritten: bool = False) -> Bytes:
        """Its bytes. They start as NaNs, which a GPU does not promise to clear, unless all are to be `overwritten`."""
        if self.content is None:
            words = np.empty(-(-self.size // 4), np.uint32)
            if not overwritten:
                words.fill(POISON)
            self.content = words.view(np.uint8)[: self.size]
        return self.content


class Memory:
    """All that a process has allocated, what it has freed included."""

    def __init__(self) -> None:
        self.allocations: list[Allocation] = []
        self.used_bytes = 0
        self._next_address = _DEVICE_ADDRESSES.start + _GAP
        self._count = 0

    def add(
        self, maker: str, kind: Kind, size: int, site: int, address: int | None = None, flags: int = 0
    ) -> Allocation:
        """Note an allocation, at the next device address unless it has one."""
        if address is None:
            require(size <= TOTAL_BYTES - self.used_bytes, Status.OutOfMemory)
            address = self._next_address
            self._next_address += size + -size % _ALIGNMENT + _GAP
            if self._next_address not in _DEVICE_ADDRESSES:
                raise OpusgenError(f"the device has run out of fresh addresses after {self._count} allocations")
        self._count += 1
        self.used_bytes += size * (kind is Kind.DEVICE)
        allocation = Allocation(f"allocation {self._count} ({maker})", kind, address, size, site, flags)
        insort(self.allocations, allocation, key=_by_address)
        return allocation

    def free(self, allocation: Allocation, site: int) -> None:
        """Registered memory is the program's again; any other is remembered as freed."""
        self.used_bytes -= allocation.size * (allocation.kind is Kind.DEVICE)
        allocation.freed_at, allocation.content = site, None
        if allocation.kind is Kind.REGISTERED:
            del self.allocations[bisect_right(self.allocations, allocation.address, key=_by_address) - 1]

    def neighbours(self, address: int) -> list[Allocation]:
        """The last allocation that starts at or before an address, and the one after it."""
        after = bisect_right(self.allocations, address, key=_by_address)
        return self.allocations[max(after - 1, 0) : after + 1]

    def holding(self, address: int) -> Allocation | None:
        """The live allocation that an address lies in."""
        return next((a for a in self.neighbours(address) if a.address <= address < a.end and a.freed_at is None), None)

    def near(self, address: int) -> Allocation | None:
        """The allocation, live or freed, that holds an address or from which it has likely strayed."""

        def distance(allocation: Allocation) -> int:
            return max(allocation.address - address, address - allocation.end + 1)

        nearest = min(self.neighbours(address), key=distance, default=None)
        return nearest if nearest and distance(nearest) <= (mmap.PAGESIZE if nearest.on_host else _GAP) else None

    def device_bytes(self, address: int, size: int, verb: str, *, whole: bool = False) -> Bytes | None:
        """The device's bytes that a copy names, or None for the host's. With `whole`, each of them is to be written."""
        found = self.near(address)
        on_device = address in _DEVICE_ADDRESSES
        if found is None and on_device:
            raise HostFault("out-of-bounds", f"address {address:#x}, which is in no allocation, is {verb}")
        # The program's own memory goes on around what it has registered.
        if found is None or found.kind is Kind.REGISTERED or not (on_device or found.address <= address < found.end):
            check_host_range(address, size, verb)
            return None
        offset = address - found.address
        subject = f"{size} bytes are {verb} at offset {offset} of {found.name}"
        if found.freed_at is not None:
            raise HostFault("use-after-free", f"{subject}, which has been freed")
        if offset < 0 or offset + size > found.size:
            raise HostFault("out-of-bounds", f"{subject}, which has {found.size} bytes")
        return None if found.on_host else found.data(whole and size == found.size)[offset : offset + size]
