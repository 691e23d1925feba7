"""Every way to launch a kernel. The launch is over when the call returns."""

import math

from opusgen.errors import OpusgenError
from opusgen.harness.module import Kernel
from opusgen.harness.runtime.api.functions import resident_workgroups
from opusgen.harness.runtime.api.modules import kernel
from opusgen.harness.runtime.api.streams import record
from opusgen.harness.runtime.calls import Dim3, Sizes, Unsigned, exported
from opusgen.harness.runtime.launcher import Request
from opusgen.harness.runtime.process import Caller, Configuration
from opusgen.harness.runtime.properties import MAX_BLOCK
from opusgen.harness.runtime.status import Status, require

_BUFFER, _BUFFER_SIZE, _END = 1, 2, 3  # HIP_LAUNCH_PARAM_*


@exported("__hipPushCallConfiguration")
def _push(caller: Caller, grid: Dim3, block: Dim3, dynamic_lds: int, stream: int) -> None:
    caller.configurations.append(Configuration(grid, block, dynamic_lds, stream, caller.site))


@exported("__hipPopCallConfiguration", gives=["3I", "3I", "Q", "Q"])
def _pop(caller: Caller) -> tuple[Dim3, Dim3, int, int]:
    require(caller.configurations, Status.MissingConfiguration)
    grid, block, dynamic_lds, stream, caller.launch_site = caller.configurations.pop()
    return grid, block, dynamic_lds, stream


@exported("", on_stream="hipLaunchKernel hipLaunchCooperativeKernel")
def _launch(caller: Caller, function: int, grid: Dim3, block: Dim3, pointers: int, dynamic_lds: Unsigned) -> None:
    # The call comes from a stub of the compiler's, so the `<<<` is the place to name.
    caller.site, caller.launch_site = caller.launch_site or caller.site, 0
    found = kernel(caller, function)
    _check_shape(caller, found, grid, block, dynamic_lds, Status.InvalidConfiguration)
    _run(caller, Request(found, grid, block, dynamic_lds, _gathered(caller, found, pointers)))


@exported("hipExtLaunchKernel")
def _launch_between_events(
    caller: Caller, function: int, grid: Dim3, block: Dim3, pointers: int, lds: int, stream: int, start: int, stop: int
) -> None:
    caller.process.stream(stream)
    _record(caller, start)
    _launch(caller, function, grid, block, pointers, lds)
    _record(caller, stop)


@exported("hipModuleLaunchKernel")
def _launch_function(
    caller: Caller, function: int, grid: Sizes, block: Sizes, lds: Unsigned, stream: int, pointers: int, extra: int
) -> None:
    caller.process.stream(stream)
    require(function in caller.process.functions, Status.InvalidHandle)
    require(not (pointers and extra))
    found = kernel(caller, function)
    _check_shape(caller, found, grid, block, lds, Status.InvalidValue)
    values = _buffered(caller, found, extra) if extra else _gathered(caller, found, pointers)
    _run(caller, Request(found, grid, block, lds, values))


@exported("hipModuleLaunchCooperativeKernel")
def _launch_function_cooperatively(
    caller: Caller, function: int, grid: Sizes, block: Sizes, lds: Unsigned, stream: int, pointers: int
) -> None:
    _launch_function(caller, function, grid, block, lds, stream, pointers, 0)


@exported(
    "hipExtModuleLaunchKernel hipHccModuleLaunchKernel "
    "_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j "
    "_Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_"
)
def _launch_threads(
    caller: Caller,
    function: int,
    threads: Sizes,
    block: Sizes,
    lds: int,
    stream: int,
    pointers: int,
    extra: int,
    start: int,
    stop: int,
) -> None:
    require(all(block) and all(threads))
    block = (min(block[0], threads[0]), min(block[1], threads[1]), min(block[2], threads[2]))
    if any(total % size for total, size in zip(threads, block, strict=True)):
        raise OpusgenError(f"opusgen exec lacks partial workgroups, which {threads} threads in blocks of {block} need")
    grid = (threads[0] // block[0], threads[1] // block[1], threads[2] // block[2])
    _record(caller, start)
    _launch_function(caller, function, grid, block, lds, stream, pointers, extra)
    _record(caller, stop)


def _record(caller: Caller, event: int) -> None:
    if event:
        record(caller, event)


def _check_shape(caller: Caller, found: Kernel, grid: Dim3, block: Dim3, dynamic_lds: int, otherwise: Status) -> None:
    metadata = found.info.metadata
    require(all(0 < count * size < 2**32 for count, size in zip(grid, block, strict=True)), otherwise)
    require(math.prod(block) <= MAX_BLOCK, otherwise)
    require(found.lds_bytes + dynamic_lds <= caller.process.device.arch.lds_bytes)
    require(math.prod(block) <= metadata.max_flat_workgroup_size, Status.LaunchFailure)
    require(metadata.reqd_workgroup_size in (None, block))


def _gathered(caller: Caller, found: Kernel, pointers: int) -> bytes:
    """The kernel's arguments, of which the program gives a pointer to each."""
    parameters = found.info.metadata.parameters
    require(pointers or not parameters)
    values = bytearray(found.info.metadata.kernarg_segment_size)
    for parameter, address in zip(parameters, caller.channel.unpack(f"{len(parameters)}Q", pointers), strict=True):
        values[parameter.offset : parameter.offset + parameter.size] = caller.channel.read(address, parameter.size).data
    return bytes(values)


def _buffered(caller: Caller, found: Kernel, extra: int) -> bytes:
    """The kernel's arguments, which the program has laid out itself."""
    first, address, second, size_address, last = caller.channel.unpack("5Q", extra)
    require((first, second, last) == (_BUFFER, _BUFFER_SIZE, _END) and size_address)
    # Programs pass a pointer to an int as often as one to a size_t, and AMD's runtime takes both.
    size = min(caller.channel.unpack("I", size_address)[0], found.info.metadata.kernarg_segment_size)
    return caller.channel.read(address, size).tobytes().ljust(found.info.metadata.kernarg_segment_size, b"\0")


def _run(caller: Caller, request: Request) -> None:
    device, memory = caller.process.device, caller.process.memory
    caller.launched = request.kernel
    if "Cooperative" in caller.name:
        room = resident_workgroups(device, request.kernel, math.prod(request.block), request.dynamic_lds)
        require(math.prod(request.grid) <= room * device.compute_units, Status.CooperativeLaunchTooLarge)
        request = request._replace(cooperative=True)
    device.launcher.run(request, memory, caller.channel)
