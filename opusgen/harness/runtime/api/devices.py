"""Asking about the one device, choosing it and resetting it."""

from opusgen.harness.runtime.api.allocation import release
from opusgen.harness.runtime.calls import Int, Unsigned, exported
from opusgen.harness.runtime.channel import TOTAL_BYTES
from opusgen.harness.runtime.process import Caller
from opusgen.harness.runtime.properties import attributes, binary_version, device_name, packed
from opusgen.harness.runtime.status import Status, require

_ATTRIBUTES = range(92), range(10_000, 10_020)  # those that CUDA has too, and AMD's own
_LIMITS = {0: 1024, 1: 1 << 20, 2: 8 << 20}  # a lane's stack, printf's buffer and malloc's heap, in bytes
_CONTEXT = 0x80


@exported("hipInit")
def _start(caller: Caller, flags: Unsigned) -> None:
    require(flags == 0)


@exported("hipRuntimeGetVersion hipDriverGetVersion", gives="i")
def _version(caller: Caller) -> int:
    return caller.hip_version * 10_000_000


@exported("hipGetDeviceCount", gives="i")
def _count(caller: Caller) -> int:
    return 1


@exported("hipGetDevice hipCtxGetDevice", gives="i")
def _current(caller: Caller) -> int:
    return 0


@exported("hipChooseDevice hipChooseDeviceR0000 hipChooseDeviceR0600", gives="i")
def _choose(caller: Caller, wanted: int) -> int:
    require(wanted)
    return 0


@exported("hipSetDevice hipDevicePrimaryCtxRelease")
def _check(caller: Caller, device: Int) -> None:
    require(device == 0, Status.InvalidDevice)


@exported("hipDeviceGet", gives="i")
def _by_ordinal(caller: Caller, device: Int) -> int:
    _check(caller, device)
    return 0


@exported("hipGetDeviceProperties hipGetDevicePropertiesR0000 hipGetDevicePropertiesR0600")
def _properties(caller: Caller, out: int, device: Int) -> None:
    require(out)
    _check(caller, device)
    caller.channel.write(out, packed(caller.process.device, since_hip_6=caller.name.endswith("R0600")))


@exported("hipDeviceGetAttribute", gives="i")
def _attribute(caller: Caller, attribute: Int, device: Int) -> int:
    _check(caller, device)
    require(any(attribute in known for known in _ATTRIBUTES))
    return attributes(caller.process.device).get(attribute, 0)


@exported("hipDeviceGetName hipDeviceGetPCIBusId")
def _name(caller: Caller, out: int, room: Int, device: Int) -> None:
    require(room > 0)
    _check(caller, device)
    name = device_name(caller.process.device) if "Name" in caller.name else b"0000:00:00.0"
    caller.put(out, f"{min(len(name), room - 1)}sx", name)


@exported("hipDeviceGetUuid", gives=["16s"])
def _uuid(caller: Caller, device: Int) -> bytes:
    _check(caller, device)
    return caller.process.device.arch.name.encode()


@exported("hipDeviceTotalMem", gives="Q")
def _total_memory(caller: Caller, device: Int) -> int:
    _check(caller, device)
    return TOTAL_BYTES


@exported("hipDeviceComputeCapability", gives="ii")
def _capability(caller: Caller, device: Int) -> tuple[int, int]:
    _check(caller, device)
    return divmod(binary_version(caller.process.device), 10)


@exported("hipDeviceCanAccessPeer", gives="i")
def _has_peer(caller: Caller, device: Int, peer: Int) -> int:
    _check(caller, device | peer)
    return False


@exported("hipDeviceEnablePeerAccess hipDeviceDisablePeerAccess")
def _use_peer(caller: Caller) -> None:
    require(False, Status.InvalidDevice)


@exported("hipSetDeviceFlags hipDeviceSetCacheConfig hipDeviceSetSharedMemConfig")
def _keep_setting(caller: Caller, value: Unsigned) -> None:
    """These steer only speed."""
    caller.process.settings[caller.name.replace("Set", "Get")] = value


@exported("hipGetDeviceFlags hipDeviceGetCacheConfig hipDeviceGetSharedMemConfig", gives="I")
def _setting(caller: Caller) -> int:
    return caller.process.settings.get(caller.name, 0)


@exported("hipDeviceGetLimit", gives="Q")
def _limit(caller: Caller, limit: Int) -> int:
    require(limit in _LIMITS, Status.UnsupportedLimit)
    return caller.process.settings.get(limit, _LIMITS[limit])


@exported("hipDeviceSetLimit")
def _set_limit(caller: Caller, limit: Int, size: int) -> None:
    _limit(caller, limit)
    caller.process.settings[limit] = size


@exported("hipCtxGetCurrent hipCtxPopCurrent", gives="Q")
def _context(caller: Caller) -> int:
    """In HIP, every context of a device is its primary one."""
    return _CONTEXT


@exported("hipDevicePrimaryCtxRetain", gives="Q")
def _primary_context(caller: Caller, device: Int) -> int:
    _check(caller, device)
    return _CONTEXT


@exported("hipCtxCreate", gives="Q")
def _create_context(caller: Caller, flags: Unsigned, device: Int) -> int:
    return _primary_context(caller, device)


@exported("hipCtxSetCurrent hipCtxPushCurrent hipCtxDestroy")
def _check_context(caller: Caller, context: int) -> None:
    require(context in (0, _CONTEXT), Status.InvalidContext)


@exported("hipDeviceReset")
def _reset(caller: Caller) -> None:
    process = caller.process
    variables = set(process.managed_variables.values())
    for allocation in [*process.memory.allocations]:
        if allocation.freed_at is None and allocation.address not in variables:
            release(caller, allocation)
    for table in process.binaries, process.modules, process.functions, process.streams, process.events:
        table.clear()
    process.settings.clear()
