"""Turns the arguments of a launch into the bytes that an emitted kernel takes."""

import functools
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from opusgen.dsl.arguments import RANKS, Parameter
from opusgen.dsl.dtypes import NumberType
from opusgen.dsl.memory import Pointer
from opusgen.dsl.trace import model_in_force
from opusgen.errors import OpusgenError
from opusgen.harness.dlpack import reader_of
from opusgen.harness.kernel_info import KernelMetadata
from opusgen.harness.launch import Packed
from opusgen.harness.tensors import REMEMBERED_FORMS, Form, Tensor, Unusable
from opusgen.model import Arch

_LARGEST_SIZE = 2**31 - 1
_INTEGERS = (int, np.integer, np.bool_)


class Values(NamedTuple):
    """The arguments of a launch, each kind in the order of its parameters."""

    tensors: list[Tensor]
    numbers: list[object]


def read_values(kernel: str, parameters: Sequence[Parameter], args: Sequence[object], stream: int | None) -> Values:
    """Describe each array or DLPack tensor among `args`, for use on a stream."""
    if not isinstance(args, (list, tuple)) or len(args) != len(parameters):
        names = ", ".join(parameter.name for parameter in parameters)
        raise OpusgenError(f"{kernel} takes a list of {len(parameters)} arguments: {names}")
    tensors, numbers = [], []
    for parameter, given in zip(parameters, args, strict=True):
        if not parameter.kind:
            numbers.append(given)
        elif read := reader_of(given):
            try:
                tensors.append(read(given, stream))
            except Unusable as reason:
                raise OpusgenError(f"'{parameter.name}' {reason}") from None
        else:
            raise OpusgenError(f"'{parameter.name}' is an array or a DLPack tensor, not {type(given).__name__}")
    return Values(tensors, numbers)


class Slot:
    """A parameter of a built kernel. Make it while the kernel's tables are in force."""

    def __init__(self, parameter: Parameter, dtype: NumberType, arch: Arch, written: bool) -> None:
        self.name, self.kind = parameter.name, parameter.kind
        self._dtype, self._arch, self._written = dtype, arch, written
        self._bits, self._is_float, self._wanted = dtype.bits, dtype.is_float, dtype.numpy(arch)
        self._packed_as = model_in_force().dtypes[dtype.name].numpy_name if dtype.bits < 8 else None
        self._accepted = (*_INTEGERS, self._wanted.type, *(float, np.floating) * dtype.is_float)
        self.sizes = functools.lru_cache(maxsize=REMEMBERED_FORMS)(self._sizes)

    def number(self, given: Any) -> bytes:
        """The bytes of a number in the parameter's type."""
        if not isinstance(given, self._accepted):
            raise OpusgenError(f"'{self.name}' is a {self._dtype}, not {type(given).__name__}")
        try:
            return bytes(self._wanted.type(float(given) if self._is_float else int(given)).tobytes())
        except OverflowError:
            raise OpusgenError(f"'{self.name}' is a {self._dtype}, which cannot hold {given}") from None

    def _sizes(self, form: Form) -> bytes:
        """What follows the pointer in the parameter's struct. The tensor must have the parameter's type and rank."""
        name, kind = self.name, self.kind
        if form.dtype != self._wanted or (form.packed and self._packed_as not in (None, form.packed)):
            raise OpusgenError(
                f"'{name}' holds {self._dtype}, which on {self._arch.name} is an array of {self._wanted}, "
                f"not an array of {form.packed or form.dtype}"
            )
        if self._written and not form.writeable and form.device is not None:  # on the host, the write is what fails
            raise OpusgenError(f"'{name}' is read-only, but the kernel writes to it")
        if kind is None or kind is Pointer:
            if not form.is_contiguous:
                raise OpusgenError(f"'{name}' is a Pointer, so it must be C-contiguous; pass a copy, or use a Matrix")
            return b""
        if len(form.shape) not in RANKS[kind]:
            ranks = " or ".join(map(str, RANKS[kind]))
            raise OpusgenError(f"'{name}' is a {kind.__name__}, so it has {ranks} dimensions, not {len(form.shape)}")
        shape, strides = form.shape, form.strides
        if len(shape) == 1:
            shape, strides = (1, *shape), (0, *strides)
        *outer, stride, _ = self._steps(shape, strides)
        sizes = [*shape[:-1], self._elements(shape[-1]), self._elements(stride)]
        if max(sizes) > _LARGEST_SIZE:
            raise OpusgenError(f"'{name}' has a size or stride above {_LARGEST_SIZE}")
        return struct.pack(f"{len(sizes)}i{len(outer)}q", *sizes, *map(self._elements, outer))

    def _elements(self, cells: int) -> int:
        """How many elements lie in that many of the array's own, which are bytes where elements are narrower."""
        count, rest = divmod(cells * max(self._bits, 8), self._bits)
        if rest:
            raise OpusgenError(f"'{self.name}' has rows or strides of {cells} bytes, which end inside a {self._dtype}")
        return count

    def _steps(self, shape: tuple[int, ...], strides: tuple[int, ...]) -> list[int]:
        """Strides in the array's elements. Along an axis of one any would do, so it gets that of a packed array."""
        steps = [1]
        for axis in reversed(range(len(shape))):
            step, rest = divmod(strides[axis], self._wanted.itemsize)
            if shape[axis] <= 1 or not all(shape):
                step = steps[0] * (shape[axis + 1] if axis + 1 < len(shape) else 1)
            elif rest or step < 0 or (axis == len(shape) - 1 and step != 1):
                raise OpusgenError(
                    f"'{self.name}' must have contiguous rows in rising order; pass a copy, or use .T in the kernel"
                )
            steps.insert(0, step)
        return steps[:-1]


class Packer:
    """Lays out the arguments of one built kernel."""

    def __init__(self, slots: Sequence[Slot], metadata: KernelMetadata) -> None:
        placed = [(slot, parameter.offset) for slot, parameter in zip(slots, metadata.parameters, strict=True)]
        self._views = [(slot.sizes, offset) for slot, offset in placed if slot.kind]
        self._numbers = [(slot.number, offset) for slot, offset in placed if not slot.kind]
        self._places = [(offset, f"'{slot.name}'") for slot, offset in placed if slot.kind]
        self._size = metadata.explicit_bytes

    def pack(self, values: Values) -> Packed:
        """The kernarg segment for these values."""
        segment = bytearray(self._size)
        for (sizes, offset), tensor in zip(self._views, values.tensors, strict=True):
            view = tensor.address.to_bytes(8, "little") + sizes(tensor.form)
            segment[offset : offset + len(view)] = view
        for (convert, offset), given in zip(self._numbers, values.numbers, strict=True):
            number = convert(given)
            segment[offset : offset + len(number)] = number
        return Packed(bytes(segment), self._places, values.tensors)
