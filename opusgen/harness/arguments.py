"""Packs Python values into a kernel's argument segment, checked against the code object's metadata."""

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from opusgen.errors import OpusgenError
from opusgen.harness.kernel_info import KernelMetadata, Parameter
from opusgen.harness.launch import Arguments, Buffer, Dim3, Pointer
from opusgen.harness.signatures import Given

Argument: TypeAlias = "NDArray[Any] | np.generic | bytes | Raw | tuple[Argument, ...] | None"

POINTER_BYTES = 8
MAX_STRUCT_DEPTH = 32


@dataclass(frozen=True)
class Raw:
    """Bytes, with each of `values` written over them at its offset. An array goes there as a pointer.

    It stands for one parameter, or, as the only argument, for all of them.
    """

    data: bytes
    values: dict[int, Argument] = field(default_factory=dict)


class _Reference(NamedTuple):
    """An array whose device address belongs at `position`."""

    position: int
    array: NDArray[Any]
    name: str

    @property
    def start(self) -> int:
        return self.array.ctypes.data

    @property
    def end(self) -> int:
        return self.start + self.array.nbytes


@dataclass
class _Packed:
    data: bytearray
    alignment: int = 1
    references: list[_Reference] = field(default_factory=list)
    typed: list[Given] = field(default_factory=list)

    def place(self, offset: int, member: "_Packed") -> None:
        self.data[offset : offset + len(member.data)] = member.data
        self.references += [reference._replace(position=offset + reference.position) for reference in member.references]
        self.typed += [given._replace(offset=offset + given.offset) for given in member.typed]

    def pad_to(self, alignment: int) -> None:
        self.data += bytes(-len(self.data) % alignment)


def pack_arguments(
    metadata: KernelMetadata, kernel: str, args: Sequence[Argument] | Raw
) -> tuple[Arguments, list[list[Given]]]:
    """The caller's part of the kernarg segment, and the types that each argument brings."""
    args = [args] if isinstance(args, Raw) else args
    if not isinstance(args, list | tuple):
        raise OpusgenError(f"args must be a list with one value for each parameter, not a {type(args).__name__}")
    parameters = metadata.parameters
    segment = _Packed(bytearray(max((parameter.offset + parameter.size for parameter in parameters), default=0)))
    if len(args) == 1 and isinstance(args[0], Raw):
        members = [_pack(args[0], "args[0]", len(segment.data), depth=0)]
        if len(members[0].data) < len(segment.data):
            raise OpusgenError(f"{kernel} takes {len(segment.data)} bytes of arguments, but got {len(members[0].data)}")
        segment.place(0, members[0])
    elif len(args) != len(parameters):
        expected = ", ".join(map(_describe, parameters))
        raise OpusgenError(f"{kernel} takes {len(parameters)} arguments ({expected}), but got {len(args)}")
    else:
        members = [_pack_parameter(args[i], f"args[{i}]", each, kernel) for i, each in enumerate(parameters)]
        for parameter, member in zip(parameters, members, strict=True):
            segment.place(parameter.offset, member)
    return Arguments(*_share_buffers(segment.references), bytes(segment.data)), [member.typed for member in members]


def with_hidden_arguments(values: bytes, metadata: KernelMetadata, grid: Dim3, block: Dim3, dynamic_lds: int) -> bytes:
    """A kernarg segment that starts as `values` does, with the hidden arguments that the kernel asks for."""
    segment = bytearray(values.ljust(metadata.kernarg_segment_size, b"\0"))
    hidden = _hidden_values(grid, block, dynamic_lds)
    for parameter in metadata.args:
        if parameter.value_kind in hidden:
            filled = hidden[parameter.value_kind].to_bytes(8, "little")[: parameter.size]
            segment[parameter.offset : parameter.offset + len(filled)] = filled
    return bytes(segment)


def _describe(parameter: Parameter) -> str:
    return "a pointer" if parameter.is_pointer else f"{parameter.size} bytes"


def _hidden_values(grid: Dim3, block: Dim3, dynamic_lds: int) -> dict[str, int]:
    """The hidden arguments that HIP sets. The rest stay zero."""
    values = {"hidden_grid_dims": 3, "hidden_dynamic_lds_size": dynamic_lds}
    for axis, count, size in zip("xyz", grid, block, strict=True):
        values |= {f"hidden_block_count_{axis}": count, f"hidden_group_size_{axis}": size}
    return values


def _pack_parameter(value: Argument, name: str, parameter: Parameter, kernel: str) -> _Packed:
    packed = _pack(value, name, parameter.size, depth=0)
    if parameter.is_pointer and isinstance(value, np.generic | bytes):
        raise OpusgenError(f"{name} is a scalar, but {kernel} takes a pointer; pass an array or None")
    if len(packed.data) != parameter.size:
        given = "an array, which goes as a pointer" if isinstance(value, np.ndarray) else f"{len(packed.data)} bytes"
        raise OpusgenError(f"{name} is {given}, but {kernel} takes {_describe(parameter)} there")
    return packed


def _pack(value: object, name: str, room: int, depth: int) -> _Packed:
    if value is None:
        return _Packed(bytearray(POINTER_BYTES), POINTER_BYTES)
    if isinstance(value, np.ndarray):
        _check_array(value, name)
        return _Packed(
            bytearray(POINTER_BYTES), POINTER_BYTES, [_Reference(0, value, name)], [Given(0, value.dtype, True, name)]
        )
    if isinstance(value, np.generic) and not isinstance(value, np.str_) and not value.dtype.hasobject:
        return _Packed(bytearray(value.tobytes()), value.dtype.alignment, [], [Given(0, value.dtype, False, name)])
    if isinstance(value, bytes):
        return _Packed(bytearray(value))
    if isinstance(value, tuple | Raw) and depth == MAX_STRUCT_DEPTH:
        raise OpusgenError(f"{name} nests tuples more than {MAX_STRUCT_DEPTH} deep")
    if isinstance(value, Raw):
        return _pack_raw(value, name, depth)
    if isinstance(value, tuple):
        return _pack_struct(value, name, room, depth)
    if isinstance(value, int | float):
        example = {bool: "np.bool_", float: "np.float32"}.get(type(value), "np.int32")
        raise OpusgenError(f"{name} is a Python {type(value).__name__}; give it the kernel's type, as in {example}(x)")
    raise OpusgenError(f"{name} is a {type(value).__name__}; pass a NumPy array or scalar, a tuple, bytes or None")


def _pack_raw(raw: Raw, name: str, depth: int) -> _Packed:
    if not isinstance(raw.data, bytes | bytearray) or not isinstance(raw.values, dict):
        raise OpusgenError(f"{name} must be Raw(bytes, {{offset: value}})")
    if not all(isinstance(offset, int | np.integer) and offset >= 0 for offset in raw.values):
        raise OpusgenError(f"{name} places a value at something that is no offset: {list(raw.values)}")
    packed, end = _Packed(bytearray(raw.data)), 0
    for offset in sorted(map(int, raw.values)):
        member = _pack(raw.values[offset], f"{name}[{offset}]", len(raw.data), depth + 1)
        if offset < end:
            raise OpusgenError(f"{name} places a value at byte {offset}, inside the one before it")
        end = offset + len(member.data)
        if end > len(raw.data):
            raise OpusgenError(f"{name} has {len(raw.data)} bytes, but the value at byte {offset} ends at {end}")
        packed.place(offset, member)
    return packed


def _pack_struct(members: tuple[object, ...], name: str, room: int, depth: int) -> _Packed:
    """Lay members out as a C compiler does: each at its own alignment, and the whole padded to the largest."""
    struct = _Packed(bytearray(0 if members else 1))
    for index, value in enumerate(members):
        member = _pack(value, f"{name}[{index}]", room, depth + 1)
        struct.pad_to(member.alignment)
        struct.place(len(struct.data), member)
        struct.alignment = max(struct.alignment, member.alignment)
        if len(struct.data) > room:
            raise OpusgenError(f"{name}[{index}] ends past the {room} bytes that the kernel takes there")
    struct.pad_to(struct.alignment)
    return struct


def _check_array(array: NDArray[Any], name: str) -> None:
    if array.dtype.hasobject or not array.dtype.isnative:
        raise OpusgenError(f"{name} has dtype {array.dtype}, which a kernel cannot read; convert it with astype")
    if not array.flags.c_contiguous:
        raise OpusgenError(
            f"{name} is not C-contiguous, so the kernel would see other elements than the array shows; "
            "pass np.ascontiguousarray(x), or the array that it is a view of"
        )


def _share_buffers(references: list[_Reference]) -> tuple[tuple[Buffer, ...], tuple[Pointer, ...]]:
    """Give arrays that overlap on the host one buffer, so that they overlap on the device too."""
    groups: list[list[_Reference]] = []
    group_end = 0
    for reference in sorted(references, key=lambda reference: reference.start):
        if reference.start >= group_end:
            groups.append([])
        groups[-1].append(reference)
        group_end = max(group_end, reference.end)
    # Argument order, unlike host addresses, is the same on every run.
    groups.sort(key=lambda group: min(reference.position for reference in group))
    pointers = (
        Pointer(reference.position, index, reference.start - group[0].start)
        for index, group in enumerate(groups)
        for reference in group
    )
    return tuple(map(_buffer, groups)), tuple(pointers)


def _buffer(group: list[_Reference]) -> Buffer:
    start = group[0].start
    memory = (ctypes.c_uint8 * (max(reference.end for reference in group) - start)).from_address(start)
    memory.owners = group  # type: ignore[attr-defined]  # keeps the arrays alive as long as the view
    data = np.frombuffer(memoryview(memory), np.uint8)
    data.flags.writeable = any(reference.array.flags.writeable for reference in group)
    name = " and ".join(reference.name for reference in sorted(group, key=lambda r: r.position))
    return Buffer(name, data, min(reference.array.itemsize for reference in group))
