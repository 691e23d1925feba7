"""Turns a launch's tensors into buffers. Tensors that overlap share one, so that they overlap in its copy too."""

import ctypes
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from opusgen.harness.launch import Arguments, Buffer, Packed, Pointer
from opusgen.harness.tensors import Tensor


class _Member(NamedTuple):
    position: int
    name: str
    tensor: Tensor


class Region(NamedTuple):
    """The memory of some tensors, on the host or on the GPU `device`."""

    device: int | None
    start: int
    size: int
    members: list[_Member]

    @property
    def name(self) -> str:
        """What messages call it."""
        return " and ".join(member.name for member in self.members)

    @property
    def writeable(self) -> bool:
        """Whether any of the tensors is."""
        return any(member.tensor.form.writeable for member in self.members)

    def host_bytes(self) -> NDArray[np.uint8]:
        """The caller's own memory, for a region on the host."""
        memory = (ctypes.c_uint8 * self.size).from_address(self.start)
        memory.owners = self.members  # type: ignore[attr-defined]  # keeps the tensors alive as long as the view
        return np.frombuffer(memoryview(memory), np.uint8)


def regions_of(packed: Packed) -> list[Region]:
    """In the order of the arguments, which unlike addresses is the same on every run."""
    members = [_Member(*place, tensor) for place, tensor in zip(packed.places, packed.tensors, strict=True)]
    regions: list[Region] = []
    for member in sorted(members, key=lambda member: (member.tensor.form.device is None, member.tensor.address)):
        start, form = member.tensor.address, member.tensor.form
        if regions and (last := regions[-1]).device == form.device and start < last.start + last.size:
            size = max(last.size, start + form.span - last.start)
            regions[-1] = last._replace(size=size, members=sorted([*last.members, member]))
        else:
            regions.append(Region(form.device, start, form.span, [member]))
    return sorted(regions, key=lambda region: region.members[0].position)


def arguments_of(values: bytes, regions: Sequence[Region], contents: Iterable[NDArray[np.uint8]]) -> Arguments:
    """The kernarg segment `values`, with a buffer for each region that holds its `contents`."""
    buffers, pointers = [], []
    for index, (region, content) in enumerate(zip(regions, contents, strict=True)):
        data = content.view()
        data.flags.writeable = region.writeable
        buffers.append(Buffer(region.name, data, min(each.tensor.form.dtype.itemsize for each in region.members)))
        pointers += [Pointer(each.position, index, each.tensor.address - region.start) for each in region.members]
    return Arguments(tuple(buffers), tuple(pointers), values)
