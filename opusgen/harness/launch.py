"""What passes between `Kernel.launch` and a back end: the request, the result and the failures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from opusgen.errors import OpusgenError
from opusgen.harness.code_object import CodeObject
from opusgen.harness.kernel_info import KernelInfo
from opusgen.harness.source_lines import SourceLine

if TYPE_CHECKING:
    from opusgen.model import Model

Dim3 = tuple[int, int, int]
Backend = Literal["emulator", "gpu"]


@dataclass(frozen=True)
class Buffer:
    """Device memory: a flat view of the caller's bytes. Arrays that overlap share one buffer."""

    name: str
    data: NDArray[np.uint8]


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
        segment = bytearray(self.values)
        for position, buffer, offset in self.pointers:
            segment[position : position + 8] = (addresses[buffer] + offset).to_bytes(8, "little")
        return bytes(segment)


@dataclass(frozen=True)
class Launch:
    """A checked request to run one kernel. `grid` counts workgroups.

    `image` is the code object in memory. It belongs to the module, so `__device__` variables outlive a launch.
    `max_steps` bounds the instructions of one wave; None leaves the bound to the emulator.
    `resident_near` gives the resident memory that holds an address, or else that from which it has likely strayed.
    In a `dry_run` the kernel writes to copies, so no memory changes.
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
    max_steps: int | None = None
    resident_near: Callable[[int], Resident | None] = lambda address: None
    dry_run: bool = False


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
    backend: Backend
    statistics: Statistics | None = None


class FaultSite(NamedTuple):
    workgroup: Dim3
    wave: int
    lane: int | None
    instruction: str
    source: SourceLine | None

    def __str__(self) -> str:
        lane = "" if self.lane is None else f", lane {self.lane}"
        source = self.source or "an unknown source line"
        return f"  in workgroup {self.workgroup}, wave {self.wave}{lane}\n  at {source}: {self.instruction}"


class KernelFault(OpusgenError):
    """A bug in the kernel. `kind` is a short stable name, such as "lds-race". A GPU cannot give a `site`."""

    def __init__(self, kind: str, problem: str, site: FaultSite | None = None) -> None:
        super().__init__(kind, problem, site)
        self.kind = kind
        self.problem = problem
        self.site = site
        self.workgroup = site.workgroup if site else None
        self.wave = site.wave if site else None
        self.lane = site.lane if site else None
        self.instruction = site.instruction if site else None
        self.source = site.source if site else None

    def __str__(self) -> str:
        return f"{self.kind}: {self.problem}" + (f"\n{self.site}" if self.site else "")


class UnsupportedInstruction(OpusgenError):
    """The emulator lacks an opcode or modifier, which the message names. The kernel may well be right."""
