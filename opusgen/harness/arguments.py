"""Packs Python values into a kernel's argument segment, checked against the code object's metadata.

Where each value goes, and whether it may, follows from the arguments' kinds alone, so that is worked out only once.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from opusgen.errors import OpusgenError
from opusgen.harness.dlpack import reader_of
from opusgen.harness.kernel_info import KernelMetadata, Parameter
from opusgen.harness.launch import Dim3, Packed
from opusgen.harness.signatures import Given
from opusgen.harness.tensors import Tensor, Unusable

Argument: TypeAlias = "SupportsDLPack | Strided | np.generic | bytes | Raw | tuple[Argument, ...] | None"

POINTER_BYTES = 8
MAX_STRUCT_DEPTH = 32

_MOST_STRUCTS = 10_000


class SupportsDLPack(Protocol):
    """An array of NumPy, or a tensor of torch, JAX, CuPy or the like."""

    def __dlpack__(self) -> object: ...


@dataclass(frozen=True)
class Raw:
    """Bytes, with each of `values` written over them at its offset. An array goes there as a pointer.

    It stands for one parameter, or, as the only argument, for all of them.
    """

    data: bytes
    values: dict[int, Argument] = field(default_factory=dict)


@dataclass(frozen=True)
class Strided:
    """A view with gaps, as a pointer to its first element. The kernel must be told its strides in other arguments."""

    view: SupportsDLPack


# The kind of a scalar is its dtype, that of bytes their count, that of a struct a tuple of kinds, and None is its own.
@dataclass(frozen=True)
class _Array:
    dtype: np.dtype[Any]


@dataclass(frozen=True)
class _RawKind:
    size: int
    values: tuple[tuple[int, Hashable], ...]


@dataclass(frozen=True)
class _Refused:
    problem: str


class Values:
    """A launch's arguments, taken apart: their `kinds`, the `pieces` that go into the segment, and the `tensors`."""

    def __init__(self, args: Sequence[Argument] | Raw, stream: int | None) -> None:
        if not isinstance(args, (list, tuple, Raw)):
            raise OpusgenError(f"args must be a list with one value for each parameter, not a {type(args).__name__}")
        self.pieces: list[bytes] = []
        self.tensors: list[Tensor] = []
        self._stream = stream
        self._room = _MOST_STRUCTS
        self.kinds = tuple([self._take(value, 0) for value in ([args] if isinstance(args, Raw) else args)])

    def _take(self, value: Any, depth: int) -> Hashable:
        if isinstance(value, np.generic) and not isinstance(value, np.str_) and not value.dtype.hasobject:
            self.pieces.append(value.tobytes())
            return value.dtype
        is_strided = isinstance(value, Strided)
        view = value.view if is_strided else value
        if read := reader_of(view):
            try:
                return self._take_tensor(read(view, self._stream), is_strided)
            except Unusable as reason:
                return _Refused(str(reason))
        if value is None:
            self.pieces.append(bytes(POINTER_BYTES))
            return None
        if isinstance(value, bytes):
            self.pieces.append(value)
            return len(value)
        if not isinstance(value, (tuple, Raw)):
            return _Refused(_wrong_type(value))
        if depth == MAX_STRUCT_DEPTH:
            return _Refused(f"nests tuples more than {MAX_STRUCT_DEPTH} deep")
        self._room -= 1
        if self._room < 0:
            return _Refused(f"comes after {_MOST_STRUCTS} structs, which is more than any kernel takes")
        if isinstance(value, Raw):
            return self._take_raw(value, depth)
        return tuple([self._take(member, depth + 1) for member in value])

    def _take_tensor(self, tensor: Tensor, is_strided: bool) -> Hashable:
        form = tensor.form
        if not form.is_contiguous:
            if not is_strided:
                raise Unusable(
                    "is not C-contiguous, so the kernel would see other elements than the array shows; "
                    "pass a contiguous copy, or Strided(x) if the kernel is given the strides"
                )
            if any(stride < 0 < size - 1 for size, stride in zip(form.shape, form.strides, strict=True)):
                raise Unusable("has a negative stride; pass a copy, or the array that it is a view of")
        self.pieces.append(tensor.address.to_bytes(POINTER_BYTES, "little"))
        self.tensors.append(tensor)
        return _Array(form.dtype)

    def _take_raw(self, raw: Raw, depth: int) -> Hashable:
        if not isinstance(raw.data, bytes | bytearray) or not isinstance(raw.values, dict):
            return _Refused("must be Raw(bytes, {offset: value})")
        if not all(isinstance(offset, int | np.integer) and offset >= 0 for offset in raw.values):
            return _Refused(f"places a value at something that is no offset: {list(raw.values)}")
        self.pieces.append(raw.data)
        offsets = sorted(map(int, raw.values))
        return _RawKind(len(raw.data), tuple((at, self._take(raw.values[at], depth + 1)) for at in offsets))


@dataclass
class _Block:
    """Where the pieces of a value go, in the order in which `Values` takes them."""

    size: int
    alignment: int = 1
    pieces: list[int] = field(default_factory=list)
    typed: list[Given] = field(default_factory=list)

    def place(self, offset: int, member: "_Block") -> None:
        self.size = max(self.size, offset + member.size)
        self.pieces += [offset + position for position in member.pieces]
        self.typed += [given._replace(offset=offset + given.offset) for given in member.typed]


class Layout(NamedTuple):
    """Where arguments of some kinds go in a kernel's segment, and the `types` that each argument brings."""

    size: int
    positions: list[int]
    places: list[tuple[int, str]]
    types: list[list[Given]]

    def pack(self, values: Values) -> Packed:
        """Lay out values of those kinds."""
        segment = bytearray(self.size)
        for position, piece in zip(self.positions, values.pieces, strict=True):
            segment[position : position + len(piece)] = piece
        return Packed(bytes(segment), self.places, values.tensors)


def lay_out(metadata: KernelMetadata, kernel: str, kinds: Sequence[Hashable]) -> Layout:
    """The caller's part of the kernarg segment, for the `kinds` of some `Values`."""
    parameters = metadata.parameters
    segment = _Block(metadata.explicit_bytes)
    if len(kinds) == 1 and isinstance(kinds[0], _RawKind | _Refused):
        members = [_block(kinds[0], "args[0]", segment.size)]
        if members[0].size < segment.size:
            raise OpusgenError(f"{kernel} takes {segment.size} bytes of arguments, but got {members[0].size}")
        segment.place(0, members[0])
    elif len(kinds) != len(parameters):
        expected = ", ".join(map(_describe, parameters))
        raise OpusgenError(f"{kernel} takes {len(parameters)} arguments ({expected}), but got {len(kinds)}")
    else:
        members = [_parameter_block(kinds[i], f"args[{i}]", each, kernel) for i, each in enumerate(parameters)]
        for parameter, member in zip(parameters, members, strict=True):
            segment.place(parameter.offset, member)
    places = [(given.offset, given.name) for given in segment.typed if given.is_array]
    return Layout(segment.size, segment.pieces, places, [member.typed for member in members])


def with_hidden_arguments(values: bytes, metadata: KernelMetadata, grid: Dim3, block: Dim3, dynamic_lds: int) -> bytes:
    """A kernarg segment that starts as `values` does, with the hidden arguments that the kernel asks for."""
    segment = bytearray(values.ljust(metadata.kernarg_segment_size, b"\0"))
    hidden = _hidden_values(grid, block, dynamic_lds)
    for parameter in metadata.args:
        if parameter.value_kind in hidden:
            filled = hidden[parameter.value_kind].to_bytes(8, "little")[: parameter.size]
            segment[parameter.offset : parameter.offset + len(filled)] = filled
    return bytes(segment)


def _wrong_type(value: object) -> str:
    if isinstance(value, int | float):
        example = {bool: "np.bool_", float: "np.float32"}.get(type(value), "np.int32")
        return f"is a Python {type(value).__name__}; give it the kernel's type, as in {example}(x)"
    if isinstance(value, Strided):
        return f"is Strided of a {type(value.view).__name__}, which is no array or DLPack tensor"
    return f"is a {type(value).__name__}; pass an array or DLPack tensor, a NumPy scalar, a tuple, bytes or None"


def _describe(parameter: Parameter) -> str:
    return "a pointer" if parameter.is_pointer else f"{parameter.size} bytes"


def _hidden_values(grid: Dim3, block: Dim3, dynamic_lds: int) -> dict[str, int]:
    """The hidden arguments that HIP sets. The rest stay zero."""
    values = {"hidden_grid_dims": 3, "hidden_dynamic_lds_size": dynamic_lds}
    for axis, count, size in zip("xyz", grid, block, strict=True):
        values |= {f"hidden_block_count_{axis}": count, f"hidden_group_size_{axis}": size}
    return values


def _parameter_block(kind: Hashable, name: str, parameter: Parameter, kernel: str) -> _Block:
    block = _block(kind, name, parameter.size)
    if parameter.is_pointer and isinstance(kind, np.dtype | int):
        raise OpusgenError(f"{name} is a scalar, but {kernel} takes a pointer; pass an array or None")
    if block.size != parameter.size:
        given = "an array, which goes as a pointer" if isinstance(kind, _Array) else f"{block.size} bytes"
        raise OpusgenError(f"{name} is {given}, but {kernel} takes {_describe(parameter)} there")
    return block


def _block(kind: Hashable, name: str, room: int) -> _Block:
    match kind:
        case _Refused(problem):
            raise OpusgenError(f"{name} {problem}")
        case _Array(dtype):
            return _Block(POINTER_BYTES, POINTER_BYTES, [0], [Given(0, dtype, True, name)])
        case np.dtype():
            return _Block(kind.itemsize, kind.alignment, [0], [Given(0, kind, False, name)])
        case int():
            return _Block(kind, 1, [0])
        case _RawKind():
            return _raw_block(kind, name)
        case tuple():
            return _struct_block(kind, name, room)
    return _Block(POINTER_BYTES, POINTER_BYTES, [0])


def _raw_block(raw: _RawKind, name: str) -> _Block:
    block, end = _Block(raw.size, 1, [0]), 0
    for offset, kind in raw.values:
        member = _block(kind, f"{name}[{offset}]", raw.size)
        if offset < end:
            raise OpusgenError(f"{name} places a value at byte {offset}, inside the one before it")
        end = offset + member.size
        if end > raw.size:
            raise OpusgenError(f"{name} has {raw.size} bytes, but the value at byte {offset} ends at {end}")
        block.place(offset, member)
    return block


def _struct_block(members: tuple[Hashable, ...], name: str, room: int) -> _Block:
    """Lay members out as a C compiler does: each at its own alignment, and the whole padded to the largest."""
    struct = _Block(0 if members else 1)
    for index, kind in enumerate(members):
        member = _block(kind, f"{name}[{index}]", room)
        struct.place(struct.size + -struct.size % member.alignment, member)
        struct.alignment = max(struct.alignment, member.alignment)
        if struct.size > room:
            raise OpusgenError(f"{name}[{index}] ends past the {room} bytes that the kernel takes there")
    struct.size += -struct.size % struct.alignment
    return struct
