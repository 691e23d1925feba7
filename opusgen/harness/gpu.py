"""Runs a launch on an AMD GPU, through AMD's HIP Python bindings."""

import ctypes
import functools
import importlib
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opusgen.errors import OpusgenError
from opusgen.harness.buffers import Region, arguments_of, regions_of
from opusgen.harness.dlpack import current_stream
from opusgen.harness.faults import KernelFault
from opusgen.harness.kernel_info import KernelMetadata
from opusgen.harness.launch import Packed, Shape

_KERNEL_BUGS = {"hipErrorIllegalAddress", "hipErrorLaunchFailure", "hipErrorLaunchTimeOut", "hipErrorAssert"}


@dataclass(frozen=True)
class _Runtime:
    hip: Any
    archs: tuple[str, ...] = ()
    absence: str = "HIP sees no GPU"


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


def device_of(packed: Packed) -> int | None:
    """The GPU that holds some of the tensors, if any does."""
    devices = {tensor.form.device for tensor in packed.tensors} - {None}
    if len(devices) > 1:
        named = zip(packed.places, packed.tensors, strict=True)
        places = [f"{name} is on GPU {each.form.device}" for (_, name), each in named if each.form.device is not None]
        raise OpusgenError(f"a launch runs on one GPU, but {', and '.join(places)}")
    return devices.pop() if devices else None


def arch_of(device: int) -> str:
    """The arch of a GPU that holds a tensor."""
    if not 0 <= device < len(device_archs()):
        raise OpusgenError(f"a tensor is on GPU {device}, but {describe_devices()}")
    return device_archs()[device]


class Image:
    """A code object. Each GPU loads it once, so its `__device__` variables last from launch to launch."""

    def __init__(self, data: bytes, arch: str) -> None:
        self.arch = arch
        self._data = data
        self._modules: dict[int, Any] = {}

    def module(self, device: int) -> Any:
        """The `hipModule_t` of a GPU, which must be the current one."""
        if device not in self._modules:
            hip = _runtime().hip
            self._modules[device] = _checked(hip.hipModuleLoadData, self._data)
            # At exit the runtime may be gone already, and it frees everything anyway.
            weakref.finalize(self, hip.hipModuleUnload, self._modules[device]).atexit = False
        return self._modules[device]


class Function:
    """One kernel of an image."""

    def __init__(self, image: Image, metadata: KernelMetadata) -> None:
        self._image = image
        self._metadata = metadata
        self._handles: dict[int, Any] = {}
        # HIP appends the hidden arguments. Without any, raw bytes may be more than hand-written metadata lists.
        self._size = metadata.explicit_bytes if len(metadata.parameters) < len(metadata.args) else None

    def run(self, shape: Shape, packed: Packed, device: int | None, stream: int | None) -> bool:
        """Queue the kernel if all its tensors are on the GPU `device`, and say whether it has been left to run.

        Otherwise copy those of the host in, wait for it, and copy them back. After a failure they are as they were.
        """
        waits = (device is None and stream is None) or None in [tensor.form.device for tensor in packed.tensors]
        device, stream = self._place(packed, device, stream)
        with _Selected(device):
            if not waits:
                self._queue(device, shape, packed.values, stream)
                return True
            with _uploaded(packed, stream) as (values, download):
                self._queue(device, shape, values, stream)
                _checked(_runtime().hip.hipStreamSynchronize, stream)
                download()
                return False

    def times(
        self, shape: Shape, packed: Packed, device: int | None, stream: int | None, warmup: int, repeats: int
    ) -> list[float]:
        """The milliseconds of each of `repeats` launches. Tensors of the host are copied in once, and not back."""
        hip = _runtime().hip
        device, stream = self._place(packed, device, stream)
        with _Selected(device), _uploaded(packed, stream) as (values, _), ExitStack() as cleanup:
            events = []
            for _turn in range(2 * repeats):
                events.append(_checked(hip.hipEventCreate))
                cleanup.callback(hip.hipEventDestroy, events[-1])
            pairs = list(zip(events[::2], events[1::2], strict=True))
            self._handle(device)  # so that loading is never timed
            for _turn in range(warmup):
                self._queue(device, shape, values, stream)
            for start, stop in pairs:
                _checked(hip.hipEventRecord, start, stream)
                self._queue(device, shape, values, stream)
                _checked(hip.hipEventRecord, stop, stream)
            _checked(hip.hipEventSynchronize, events[-1])
            return [_checked(hip.hipEventElapsedTime, start, stop) for start, stop in pairs]

    def _place(self, packed: Packed, device: int | None, stream: int | None) -> tuple[int, int]:
        """The tensors' GPU, or else the current one if it fits, or else the first that does. And the stream."""
        runtime, arch = _runtime(), self._image.arch
        if device is None:
            if arch not in runtime.archs:
                raise OpusgenError(f"cannot run on a {arch} GPU: {describe_devices()}")
            current = _checked(runtime.hip.hipGetDevice)
            return current if runtime.archs[current] == arch else runtime.archs.index(arch), stream or 0
        if device not in self._handles and arch_of(device) != arch:
            raise OpusgenError(
                f"the kernel is built for {arch}, but its tensors are on GPU {device}, a {arch_of(device)}"
            )
        return device, current_stream(packed.tensors, device) if stream is None else stream

    def _handle(self, device: int) -> Any:
        if device not in self._handles:
            module, name = self._image.module(device), self._metadata.name.encode()
            self._handles[device] = _checked(_runtime().hip.hipModuleGetFunction, module, name)
        return self._handles[device]

    def _queue(self, device: int, shape: Shape, values: bytes, stream: int) -> None:
        values = (
            values.ljust(self._metadata.kernarg_segment_size, b"\0") if self._size is None else values[: self._size]
        )
        extra = (_block_type(len(values)).from_buffer_copy(values),) if values else None
        launch, (grid, block, dynamic_lds) = _runtime().hip.hipModuleLaunchKernel, shape
        _checked(launch, self._handle(device), *grid, *block, dynamic_lds, stream or None, None, extra)


@contextmanager
def on_host(
    packed: Packed, regions: Sequence[Region], device: int | None, stream: int | None
) -> Iterator[list[NDArray[np.uint8]]]:
    """The bytes of each region, for the emulator. Those of a GPU are copied here, and back if they have changed."""
    if device is None:
        yield [region.host_bytes() for region in regions]
        return
    arch_of(device)
    stream = current_stream(packed.tensors, device) if stream is None else stream
    with _Selected(device):
        on_gpu = {index: region for index, region in enumerate(regions) if region.device is not None}
        fetched = {index: _read(region.start, region.size, stream) for index, region in on_gpu.items()}
        contents = [fetched[i].copy() if i in on_gpu else region.host_bytes() for i, region in enumerate(regions)]
        yield contents
        for index, before in fetched.items():
            if not np.array_equal(before, contents[index]):
                _copy(regions[index].start, contents[index].ctypes.data, before.size, stream)


class _Selected:
    """Makes a GPU the thread's current one for a while. A class, since a generator would cost each launch more."""

    def __init__(self, device: int) -> None:
        self._device = device

    def __enter__(self) -> None:
        self._before = _checked(_runtime().hip.hipGetDevice)
        if self._before != self._device:
            _checked(_runtime().hip.hipSetDevice, self._device)

    def __exit__(self, *_: object) -> None:
        if self._before != self._device:
            _runtime().hip.hipSetDevice(self._before)


@contextmanager
def _uploaded(packed: Packed, stream: int) -> Iterator[tuple[bytes, Callable[[], None]]]:
    """The arguments with copies of the host's tensors, and a function that copies those back."""
    hip = _runtime().hip
    regions = [region for region in regions_of(packed) if region.device is None]
    addresses: list[int] = []

    def download() -> None:
        for region, address in zip(regions, addresses, strict=True):
            if not region.writeable and not np.array_equal(_read(address, region.size, stream), region.host_bytes()):
                raise KernelFault("gpu-fault", f"the kernel wrote to {region.name}, which is read-only")
        for region, address in zip(regions, addresses, strict=True):
            if region.writeable:
                _copy(region.start, address, region.size, stream)

    with ExitStack() as cleanup:
        for region in regions:
            # Zero bytes would give a null pointer, which a kernel can tell from an empty array.
            addresses.append(int(_checked(hip.hipMalloc, max(region.size, 1))))
            cleanup.callback(hip.hipFree, addresses[-1])
            _copy(addresses[-1], region.start, region.size, stream)
        yield arguments_of(packed.values, regions, map(Region.host_bytes, regions)).kernarg(addresses), download


def _read(address: int, size: int, stream: int) -> NDArray[np.uint8]:
    data = np.empty(size, np.uint8)
    _copy(data.ctypes.data, address, size, stream)
    return data


def _copy(to: int, source: int, size: int, stream: int) -> None:
    """It comes after the stream's earlier work, and is done when this returns."""
    if size:
        hip = _runtime().hip
        _checked(hip.hipMemcpyWithStream, to, source, size, hip.hipMemcpyKind.hipMemcpyDefault, stream)


@functools.cache
def _block_type(size: int) -> type[ctypes.Structure]:
    """All the arguments as one struct, so that the bindings add no padding."""

    class Block(ctypes.Structure):
        _fields_ = (("data", ctypes.c_uint8 * size),)

    return Block


def _checked(function: Any, *args: object) -> Any:
    """Call a binding, which returns its status and then any result."""
    results = function(*args)
    if status := results[0]:
        if status.name in _KERNEL_BUGS:
            raise KernelFault("gpu-fault", f"the GPU reported {status.name}; OPUSGEN_BACKEND=emulator can say where")
        raise OpusgenError(f"{function.__name__} failed with {status.name}")
    return results[-1]
