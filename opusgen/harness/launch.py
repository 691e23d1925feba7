"""What passes between `Kernel.launch` and a back end: the request and the result."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from opusgen.harness.code_object import CodeObject
from opusgen.harness.faults import FaultLog, KernelFault
from opusgen.harness.kernel_info import KernelInfo
from opusgen.harness.source_lines import SourceLine
from opusgen.harness.tensors import Tensor

if TYPE_CHECKING:
    from opusgen.model import Model

Dim3 = tuple[int, int, int]
Backend = Literal["emulator", "gpu"]


class Shape(NamedTuple):
    """What a launch asks for. `grid` counts workgroups."""

    grid: Dim3
    block: Dim3
    dynamic_lds: int


class Packed(NamedTuple):
    """The caller's part of a kernarg segment. `places` has the position and name of the pointer to each tensor."""

    values: bytes
    places: Sequence[tuple[int, str]]
    tensors: Sequence[Tensor]


@dataclass(frozen=True)
class Buffer:
    """Device memory: a flat view of the caller's bytes. Arrays that overlap share one buffer."""

    name: str
    data: NDArray[np.uint8]
    element_bytes: int = 1


class Resident(NamedTuple):
    """Memory that outlives a launch, at an address of its own. One that was `freed` has no data."""

    address: int
    buffer: Buffer
    freed: bool = False


class Pointer(NamedTuple):
    """The kernarg bytes at `position` point `offset` bytes into buffer number `buffer`."""

    position: int
    buffer: int
    offset: int


@dataclass(frozen=True)
class Arguments:
    """The kernarg segment, hidden arguments included, awaiting the addresses that a back end gives the buffers."""

    buffers: tuple[Buffer, ...]
    pointers: tuple[Pointer, ...]
    values: bytes

    def kernarg(self, addresses: Sequence[int]) -> bytes:
        """The segment, given the address of each buffer."""
        segment = bytearray(self.values)
        for position, buffer, offset in self.pointers:
            segment[position : position + 8] = (addresses[buffer] + offset).to_bytes(8, "little")
        return bytes(segment)


def _write_text(stream: int, text: bytes) -> None:
    print(text.decode(errors="replace"), end="", file=sys.stdout if stream == 1 else sys.stderr, flush=True)


@dataclass(frozen=True)
class Launch:
    """A checked request to run one kernel in the emulator. `grid` counts workgroups.

    `image` is the code object in memory. It belongs to the module, so `__device__` variables outlive a launch.
    `write` takes what the kernel prints, after the number of the stream: 1 for output and 2 for errors.
    `faults` decides which faults stop the launch, and may be shared by many.
    `max_steps` bounds the instructions of one wave; None leaves the bound to the emulator.
    `resident_near` gives the resident memory that holds an address, or else that from which it has likely strayed.
    In a `dry_run` the kernel writes to copies, so no memory changes; it prints nothing and logs only contracts.
    """

    model: "Model"
    arch: str
    code: CodeObject
    kernel: KernelInfo
    image: NDArray[np.uint8]
    grid: Dim3
    block: Dim3
    arguments: Arguments
    dynamic_lds: int = 0
    check: bool = True
    statistics: bool = False
    exact: bool = False
    max_steps: int | None = None
    resident_near: Callable[[int], Resident | None] = lambda address: None
    dry_run: bool = False
    faults: FaultLog = field(default_factory=FaultLog)
    cooperative: bool = False
    write: Callable[[int, bytes], object] = _write_text


@dataclass
class Statistics:
    """What a launch did. An instruction counts once for each wave that executes it."""

    instructions: dict[str, int] = field(default_factory=dict)
    bytes_moved: dict[str, int] = field(default_factory=dict)
    bank_conflicts: dict[SourceLine | None, int] = field(default_factory=dict)
    instructions_by_line: dict[SourceLine | None, int] = field(default_factory=dict)
    instructions_by_address: dict[int, int] = field(default_factory=dict)


@dataclass(frozen=True)
class LaunchResult:
    """A launch that ran to its end, or that a GPU has queued. It has `faults` only under `keep_going`."""

    backend: Backend
    statistics: Statistics | None = None
    faults: tuple[KernelFault, ...] = ()
    waived: tuple[KernelFault, ...] = ()
