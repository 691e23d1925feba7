"""Runs a launch on an AMD GPU, through AMD's HIP Python bindings."""

import ctypes
import functools
import importlib
import weakref
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from opusgen.errors import OpusgenError
from opusgen.harness.code_object import CodeObject
from opusgen.harness.faults import KernelFault
from opusgen.harness.launch import Buffer, Launch

_KERNEL_BUGS = {"hipErrorIllegalAddress", "hipErrorLaunchFailure", "hipErrorLaunchTimeOut", "hipErrorAssert"}


@dataclass(frozen=True)
class _Runtime:
    hip: Any
    archs: tuple[str, ...] = ()
    absence: str = "HIP sees no GPU"


_loaded_modules: weakref.WeakKeyDictionary[CodeObject, Any] = weakref.WeakKeyDictionary()


@functools.cache
def _runtime() -> _Runtime:
    try:
        hip = importlib.import_module("hip").hip
    except (ImportError, AttributeError):
        return _Runtime(None, absence="HIP's Python bindings are missing; install opusgen[gpu]")
    try:
        status, count = hip.hipGetDeviceCount()
        devices = range(count if status == hip.hipError_t.hipSuccess else 0)
        names = [_checked(hip.hipGetDeviceProperties, device).gcnArchName for device in devices]
    except TypeError:
        return _Runtime(None, absence="HIP's Python bindings are too old; install opusgen[gpu]")
    except (RuntimeError, OpusgenError) as error:  # the bindings load the runtime library at their first call
        return _Runtime(None, absence=f"the HIP runtime does not work: {error}")
    # A name comes with the device's modes, as in gfx942:sramecc+:xnack-.
    return _Runtime(hip, tuple(name.partition(":")[0] for name in names))


def device_archs() -> tuple[str, ...]:
    """The archs of this machine's GPUs. Empty without a HIP runtime."""
    return _runtime().archs


def describe_devices() -> str:
    """For messages: which GPUs there are, or why none can be used."""
    return f"this machine has {', '.join(device_archs())}" if device_archs() else _runtime().absence


def run(launch: Launch) -> None:
    """Copy the arguments in, run the kernel and copy them back. After a failure the arrays are as they were."""
    runtime = _runtime()
    if launch.arch not in runtime.archs:
        raise OpusgenError(f"cannot run on a {launch.arch} GPU: {describe_devices()}")
    hip = runtime.hip
    with ExitStack() as cleanup:
        cleanup.callback(hip.hipSetDevice, _checked(hip.hipGetDevice))
        _checked(hip.hipSetDevice, runtime.archs.index(launch.arch))
        function = _checked(hip.hipModuleGetFunction, _module(hip, launch.code), launch.kernel.name.encode())
        addresses = [_upload(hip, buffer, cleanup) for buffer in launch.arguments.buffers]
        arguments = _explicit_arguments(launch, addresses)
        shape = (*launch.grid, *launch.block, launch.dynamic_lds)
        _checked(hip.hipModuleLaunchKernel, function, *shape, stream=None, kernelParams=None, extra=arguments)
        _checked(hip.hipDeviceSynchronize)
        for buffer, address in zip(launch.arguments.buffers, addresses, strict=True):
            if buffer.data.size and buffer.data.flags.writeable:
                to_host = hip.hipMemcpyKind.hipMemcpyDeviceToHost
                _checked(hip.hipMemcpy, buffer.data.ctypes.data, address, buffer.data.size, to_host)


def _module(hip: Any, code: CodeObject) -> Any:
    """Load a code object once, so that its `__device__` variables last from launch to launch."""
    if code not in _loaded_modules:
        _loaded_modules[code] = _checked(hip.hipModuleLoadData, code.data)
        # At exit the runtime may be gone already, and it frees everything anyway.
        weakref.finalize(code, hip.hipModuleUnload, _loaded_modules[code]).atexit = False
    return _loaded_modules[code]


def _upload(hip: Any, buffer: Buffer, cleanup: ExitStack) -> int:
    # Zero bytes would give a null pointer, which a kernel can tell from an empty array.
    address = int(_checked(hip.hipMalloc, max(buffer.data.size, 1)))
    cleanup.callback(hip.hipFree, address)
    if buffer.data.size:
        to_device = hip.hipMemcpyKind.hipMemcpyHostToDevice
        _checked(hip.hipMemcpy, address, buffer.data.ctypes.data, buffer.data.size, to_device)
    return address


def _explicit_arguments(launch: Launch, addresses: list[int]) -> tuple[ctypes.Structure] | None:
    """The caller's arguments as one struct, so that the bindings add no padding. HIP appends the hidden ones."""
    metadata = launch.kernel.metadata
    size = max((parameter.offset + parameter.size for parameter in metadata.parameters), default=0)
    if len(metadata.parameters) == len(metadata.args):  # raw bytes may be more than hand-written metadata lists
        size = len(launch.arguments.values)

    class Block(ctypes.Structure):
        _fields_ = (("data", ctypes.c_uint8 * size),)

    return (Block.from_buffer_copy(launch.arguments.kernarg(addresses)),) if size else None


def _checked(function: Any, *args: object, **keywords: object) -> Any:
    """Call a binding, which returns its status and then any result."""
    status, *results = function(*args, **keywords)
    if status.name in _KERNEL_BUGS:
        raise KernelFault("gpu-fault", f"the GPU reported {status.name}; OPUSGEN_BACKEND=emulator can say where")
    if status.name != "hipSuccess":
        raise OpusgenError(f"{function.__name__} failed with {status.name}")
    return results[0] if results else None
