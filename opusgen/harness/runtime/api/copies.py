"""Copies and sets. As in AMD's runtime, the pointers and not the `kind` say which way a copy goes."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from opusgen.errors import OpusgenError
from opusgen.harness.runtime.api.allocation import memory_types
from opusgen.harness.runtime.api.modules import variable
from opusgen.harness.runtime.calls import Extent, Int, PitchedPointer, exported
from opusgen.harness.runtime.channel import Bytes
from opusgen.harness.runtime.memory import Kind
from opusgen.harness.runtime.process import Caller
from opusgen.harness.runtime.status import HostFault, Status, require

_HOST_TO_HOST, _HOST_TO_DEVICE, _DEVICE_TO_HOST, _DEVICE_TO_DEVICE, _DEFAULT = range(5)
_DEVICE_TO_DEVICE_BY_DMA = 1024


class _Box(NamedTuple):
    """Planes of rows of bytes. `extent` starts with the width, as HIP's does."""

    address: int
    extent: tuple[int, int, int]
    row_pitch: int
    plane_pitch: int

    @staticmethod
    def flat(address: int, size: int) -> "_Box":
        return _Box(address, (size, 1, 1), size, size)

    @staticmethod
    def pitched(pointer: PitchedPointer, extent: Extent, x: int = 0, y: int = 0, z: int = 0) -> "_Box":
        address, pitch, _, rows = pointer
        require(address or not math.prod(extent))
        require(x + extent[0] <= pitch, Status.InvalidPitchValue)
        require(extent[2] <= 1 or y + extent[1] <= rows)
        return _Box(address + x + pitch * (y + rows * z), extent, pitch, pitch * rows)

    @property
    def span(self) -> int:
        width, height, depth = self.extent
        return (depth - 1) * self.plane_pitch + (height - 1) * self.row_pitch + width

    def within(self, data: Bytes) -> Bytes:
        return np.ndarray(self.extent[::-1], np.uint8, data, strides=(self.plane_pitch, self.row_pitch, 1))


def _read(caller: Caller, box: _Box) -> Bytes:
    data = caller.process.memory.device_bytes(box.address, box.span, "read")
    return box.within(caller.channel.read(box.address, box.span) if data is None else data)


def _write(caller: Caller, box: _Box, values: Callable[[], Bytes]) -> None:
    """`values` is asked for only once the box is known to fit, since a wrong size may be huge."""
    dense = box.span == math.prod(box.extent)
    data = caller.process.memory.device_bytes(box.address, box.span, "written", whole=dense)
    if data is not None:
        box.within(data)[...] = values()
    elif dense:
        caller.channel.write(box.address, np.broadcast_to(values(), box.extent[::-1]).ravel())
    else:
        old = caller.channel.read(box.address, box.span)
        new = old.copy()
        box.within(new)[...] = values()
        caller.channel.merge(box.address, old, new)


def _copy_box(caller: Caller, to: _Box, source: _Box, kind: int) -> None:
    require(_HOST_TO_HOST <= kind <= _DEFAULT or kind == _DEVICE_TO_DEVICE_BY_DMA, Status.InvalidMemcpyDirection)
    if math.prod(to.extent):
        require(to.address and source.address)
        _write(caller, to, lambda: _read(caller, source))


@exported("hipMemcpy", on_stream="hipMemcpyAsync hipMemcpyWithStream")
def _copy(caller: Caller, to: int, source: int, size: int, kind: Int) -> None:
    _copy_box(caller, _Box.flat(to, size), _Box.flat(source, size), kind)


@exported(
    "hipMemcpyHtoD hipMemcpyDtoH hipMemcpyDtoD", on_stream="hipMemcpyHtoDAsync hipMemcpyDtoHAsync hipMemcpyDtoDAsync"
)
def _copy_any_way(caller: Caller, to: int, source: int, size: int) -> None:
    _copy(caller, to, source, size, _DEFAULT)


@exported("hipMemcpyPeer", on_stream="hipMemcpyPeerAsync")
def _copy_between_devices(caller: Caller, to: int, to_device: Int, source: int, source_device: Int, size: int) -> None:
    require(to_device == source_device == 0, Status.InvalidDevice)
    _copy_any_way(caller, to, source, size)


@exported("hipMemcpy2D", on_stream="hipMemcpy2DAsync")
def _copy_rows(
    caller: Caller, to: int, to_pitch: int, source: int, pitch: int, width: int, height: int, kind: Int
) -> None:
    extent = (width, height, 1)
    boxes = _Box.pitched((to, to_pitch, width, height), extent), _Box.pitched((source, pitch, width, height), extent)
    _copy_box(caller, *boxes, kind)


@exported("hipMemcpyParam2D hipDrvMemcpy2DUnaligned", on_stream="hipMemcpyParam2DAsync")
def _copy_described_rows(caller: Caller, description: int) -> None:
    require(description)
    *fields, width, height = caller.channel.unpack("2Qi4Q" * 2 + "2Q", description)
    source, to = (
        _Box.pitched((_chosen(caller, *place), pitch or x + width, 0, 0), (width, height, 1), x, y)
        for x, y, *place, pitch in (fields[:7], fields[7:])
    )
    _copy_box(caller, to, source, _DEFAULT)


@exported("hipDrvMemcpy3D", on_stream="hipDrvMemcpy3DAsync")
def _copy_described_volume(caller: Caller, description: int) -> None:
    require(description)
    size = "I" if caller.hip_version < 6 else "Q"
    *fields, width, height, depth = caller.channel.unpack(f"4{size}i3Q2{size}" * 2 + f"3{size}", description)
    source, to = (
        _Box.pitched((_chosen(caller, *place), pitch or x + width, 0, rows or height), (width, height, depth), x, y, z)
        for x, y, z, _, *place, pitch, rows in (fields[:10], fields[10:])
    )
    _copy_box(caller, to, source, _DEFAULT)


def _chosen(caller: Caller, memory_type: int, host: int, device: int, array: int) -> int:
    _refuse_arrays(caller, array and not (host or device))
    return host if memory_type == memory_types(caller)[Kind.PINNED] else device


@exported("hipMemcpy3D", on_stream="hipMemcpy3DAsync")
def _copy_volume(caller: Caller, description: int) -> None:
    require(description)
    *fields, width, height, depth, kind = caller.channel.unpack("19Qi", description)
    _refuse_arrays(caller, fields[0] or fields[8])
    source, to = (
        _Box.pitched((address, pitch, columns, rows), (width, height, depth), x, y, z)
        for _, x, y, z, address, pitch, columns, rows in (fields[:8], fields[8:])
    )
    _copy_box(caller, to, source, kind)


def _refuse_arrays(caller: Caller, array: object) -> None:
    if array:
        raise OpusgenError(f"opusgen exec lacks texture arrays, and the program passes one to {caller.name}")


@exported("hipMemcpyToSymbol", on_stream="hipMemcpyToSymbolAsync")
def _copy_to_variable(caller: Caller, symbol: int, source: int, size: int, offset: int, kind: Int) -> None:
    require(kind not in (_HOST_TO_HOST, _DEVICE_TO_HOST), Status.InvalidMemcpyDirection)
    _copy(caller, _part_of_variable(caller, symbol, size, offset, "written"), source, size, kind)


@exported("hipMemcpyFromSymbol", on_stream="hipMemcpyFromSymbolAsync")
def _copy_from_variable(caller: Caller, to: int, symbol: int, size: int, offset: int, kind: Int) -> None:
    require(kind not in (_HOST_TO_HOST, _HOST_TO_DEVICE), Status.InvalidMemcpyDirection)
    _copy(caller, to, _part_of_variable(caller, symbol, size, offset, "read"), size, kind)


def _part_of_variable(caller: Caller, symbol: int, size: int, offset: int, verb: str) -> int:
    name, address, room = variable(caller, symbol)
    if offset + size > room:
        raise HostFault(
            "out-of-bounds", f"{size} bytes are {verb} at offset {offset} of {name}, which has {room} bytes"
        )
    return address + offset


def _set_box(caller: Caller, box: _Box, value: int) -> None:
    if math.prod(box.extent):
        require(caller.process.memory.near(box.address))  # HIP sets only memory that it knows
        unit = _unit(caller)
        pattern = np.array([value % 2 ** (8 * unit)], f"u{unit}").view(np.uint8)
        _write(caller, box, lambda: pattern if unit == 1 else np.tile(pattern, box.extent[0] // unit))


def _unit(caller: Caller) -> int:
    """The size of a value, which the name of the call gives in bits."""
    return next((bits // 8 for bits in (16, 32, 64) if str(bits) in caller.name), 1)


@exported(
    "hipMemset hipMemsetD8 hipMemsetD16 hipMemsetD32",
    on_stream="hipMemsetAsync hipMemsetD8Async hipMemsetD16Async hipMemsetD32Async",
)
def _set(caller: Caller, address: int, value: Int, count: int) -> None:
    _set_box(caller, _Box.flat(address, count * _unit(caller)), value)


@exported(
    "hipMemset2D hipMemsetD2D8 hipMemsetD2D16 hipMemsetD2D32",
    on_stream="hipMemset2DAsync hipMemsetD2D8Async hipMemsetD2D16Async hipMemsetD2D32Async",
)
def _set_rows(caller: Caller, address: int, pitch: int, value: Int, width: int, height: int) -> None:
    _set_volume(caller, (address, pitch, width, height), value, (width * _unit(caller), height, 1))


@exported("hipMemset3D", on_stream="hipMemset3DAsync")
def _set_volume(caller: Caller, pointer: PitchedPointer, value: Int, extent: Extent) -> None:
    require(extent[0] <= pointer[1])
    _set_box(caller, _Box.pitched(pointer, extent), value)


@exported("hipStreamWriteValue32 hipStreamWriteValue64")
def _write_value(caller: Caller, stream: int, address: int, value: int) -> None:
    caller.process.stream(stream)
    _set(caller, address, value, 1)
