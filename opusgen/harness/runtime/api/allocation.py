"""Allocating and freeing device, pinned and managed memory, and asking about a pointer."""

import mmap

from opusgen.harness.runtime.calls import Extent, Int, Unsigned, exported
from opusgen.harness.runtime.channel import TOTAL_BYTES
from opusgen.harness.runtime.memory import Allocation, Kind
from opusgen.harness.runtime.process import Caller
from opusgen.harness.runtime.properties import PITCH_ALIGNMENT
from opusgen.harness.runtime.status import HostFault, Refused, Status, require

_ATTACH_GLOBAL, _ATTACH_HOST = 1, 2
_COHERENT_AND_NOT = 0xC000_0000
_CPU = -1
# hipMemoryType, which HIP 6 numbered anew.
_MEMORY_TYPES_OF_HIP_5 = {Kind.DEVICE: 1, Kind.MODULE: 1, Kind.PINNED: 0, Kind.REGISTERED: 0, Kind.MANAGED: 0}
_MEMORY_TYPES = {Kind.DEVICE: 2, Kind.MODULE: 2, Kind.PINNED: 1, Kind.REGISTERED: 1, Kind.MANAGED: 3}


@exported("hipMalloc", on_stream="hipMallocAsync", gives="Q")
def _allocate(caller: Caller, size: int) -> int:
    return caller.process.memory.add(caller.name, Kind.DEVICE, size, caller.site).address if size else 0


@exported("hipExtMallocWithFlags", gives="Q")
def _allocate_with_flags(caller: Caller, size: int, flags: Unsigned) -> int:
    """The flags choose how memory is cached, and the emulator has no caches."""
    return _allocate(caller, size)


@exported("hipMallocPitch hipMemAllocPitch", gives="QQ")
def _allocate_rows(caller: Caller, width: int, height: int) -> tuple[int, int]:
    pitch = width + -width % PITCH_ALIGNMENT
    require(pitch <= TOTAL_BYTES, Status.OutOfMemory)
    return _allocate(caller, pitch * height), pitch


@exported("hipMalloc3D", gives=["4Q"])
def _allocate_volume(caller: Caller, extent: Extent) -> tuple[int, ...]:
    width, height, depth = extent
    return *_allocate_rows(caller, width, height * depth), width, height


def allocate_on_host(caller: Caller, kind: Kind, size: int, flags: int = 0) -> int:
    """Pages of the program's, which kernels may reach."""
    if not size:
        return 0
    require(size <= TOTAL_BYTES, Status.OutOfMemory)
    address = caller.channel.map(size + mmap.PAGESIZE)
    if address is None:
        raise Refused(Status.OutOfMemory)
    caller.channel.unmap(address + size + -size % mmap.PAGESIZE, mmap.PAGESIZE)  # keeps the next allocation apart
    return caller.process.memory.add(caller.name, kind, size, caller.site, address, flags).address


@exported("hipHostMalloc hipHostAlloc", gives="Q")
def _allocate_pinned_with_flags(caller: Caller, size: int, flags: Unsigned) -> int:
    require(flags & _COHERENT_AND_NOT != _COHERENT_AND_NOT)
    return allocate_on_host(caller, Kind.PINNED, size, flags)


@exported("hipMallocHost hipMemAllocHost", gives="Q")
def _allocate_pinned(caller: Caller, size: int) -> int:
    return allocate_on_host(caller, Kind.PINNED, size)


@exported("hipMallocManaged", gives="Q")
def _allocate_managed(caller: Caller, size: int, flags: Unsigned) -> int:
    require(size and flags in (_ATTACH_GLOBAL, _ATTACH_HOST))
    return allocate_on_host(caller, Kind.MANAGED, size, flags)


@exported("hipFree hipHostFree hipFreeHost", on_stream="hipFreeAsync")
def _free(caller: Caller, address: int) -> None:
    if not address:
        return
    found = caller.process.memory.near(address)
    if not found or found.address != address or found.kind in (Kind.MODULE, Kind.REGISTERED):
        raise Refused(Status.InvalidValue)
    if found.freed_at is not None:
        raise HostFault("use-after-free", f"{found.name} is freed a second time")
    release(caller, found)


def release(caller: Caller, allocation: Allocation) -> None:
    """Free an allocation, and take its pages from the program if it has any."""
    if allocation.kind in (Kind.PINNED, Kind.MANAGED):
        caller.channel.unmap(allocation.address, allocation.size)
    caller.process.memory.free(allocation, caller.site)


@exported("hipHostRegister")
def _register(caller: Caller, address: int, size: int, flags: Unsigned) -> None:
    require(address and 0 < size <= TOTAL_BYTES)
    memory = caller.process.memory
    overlaps = any(other.address < address + size and address < other.end for other in memory.neighbours(address))
    require(not overlaps, Status.HostMemoryAlreadyRegistered)
    memory.add(caller.name, Kind.REGISTERED, size, caller.site, address, flags)


@exported("hipHostUnregister")
def _unregister(caller: Caller, address: int) -> None:
    require(address)
    found = _holding(caller, address, Status.HostMemoryNotRegistered)
    require(found.kind is Kind.REGISTERED and found.address == address, Status.HostMemoryNotRegistered)
    release(caller, found)


@exported("hipHostGetDevicePointer", gives="Q")
def _device_pointer(caller: Caller, address: int, flags: Unsigned) -> int:
    require(_holding(caller, address).on_host and not flags)
    return address


@exported("hipHostGetFlags", gives="I")
def _host_flags(caller: Caller, address: int) -> int:
    found = _holding(caller, address)
    require(found.on_host)
    return found.flags


@exported("hipMemGetInfo")
def _free_and_total(caller: Caller, free: int, total: int) -> None:
    for out, size in (free, TOTAL_BYTES - caller.process.memory.used_bytes), (total, TOTAL_BYTES):
        if out:
            caller.put(out, "Q", size)


@exported("hipMemGetAddressRange")
def _address_range(caller: Caller, base: int, size: int, address: int) -> None:
    found = _holding(caller, address, Status.NotFound)
    for out, value in (base, found.address), (size, found.size):
        if out:
            caller.put(out, "Q", value)


@exported("hipMemPtrGetInfo")
def _size(caller: Caller, address: int, out: int) -> None:
    caller.put(out, "Q", _holding(caller, address).size)


def memory_types(caller: Caller) -> dict[Kind, int]:
    """The `hipMemoryType` of each kind of memory, as the program's headers number them."""
    return _MEMORY_TYPES_OF_HIP_5 if caller.hip_version < 6 else _MEMORY_TYPES


@exported("hipPointerGetAttributes", gives=["2i2QiI"])
def _attributes(caller: Caller, address: int) -> tuple[int, ...]:
    types = memory_types(caller)
    if types is _MEMORY_TYPES and address and not caller.process.memory.holding(address):
        return 0, -2, 0, 0, False, 0  # hipMemoryTypeUnregistered, on hipInvalidDeviceId
    found = _holding(caller, address)
    return types[found.kind], 0, address, address * found.on_host, found.kind is Kind.MANAGED, found.flags


@exported("hipPointerGetAttribute")
def _attribute(caller: Caller, out: int, attribute: Int, address: int) -> None:
    found = _holding(caller, address)
    memory_type, device, on_device, on_host, managed, _ = _attributes(caller, address)
    answers = {2: ("I", memory_type), 3: ("Q", on_device), 4: ("Q", on_host), 8: ("?", managed), 9: ("i", device)}
    answers |= {11: ("Q", found.address), 12: ("I", found.size % 2**32), 13: ("?", True)}  # by hipPointer_attribute
    require(attribute in answers, Status.NotSupported)
    caller.put(out, *answers[attribute])


@exported("", on_stream="hipMemPrefetchAsync")
def _prefetch(caller: Caller, address: int, size: int, device: Int) -> None:
    """A hint, which changes no result."""
    require(size and address + size <= _holding(caller, address).end)
    require(device in (_CPU, 0), Status.InvalidDevice)


@exported("hipMemAdvise")
def _advise(caller: Caller, address: int, size: int, advice: Int, device: Int) -> None:
    _prefetch(caller, address, size, device)


@exported("hipStreamAttachMemAsync")
def _attach(caller: Caller, stream: int, address: int, size: int, flags: Unsigned) -> None:
    caller.process.stream(stream)
    _holding(caller, address)


def _holding(caller: Caller, address: int, otherwise: Status = Status.InvalidValue) -> Allocation:
    found = caller.process.memory.holding(address)
    if not found:
        raise Refused(otherwise)
    return found
