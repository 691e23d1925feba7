"""What a code object says about one kernel: its metadata note and its 64-byte descriptor."""

import struct
from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec

_Count = Annotated[int, msgspec.Meta(ge=0, le=2**24)]


class _Note(msgspec.Struct, frozen=True, kw_only=True, rename=lambda field: f".{field}"):
    """Part of the AMDGPU metadata note, whose keys start with a dot."""


class Parameter(_Note, frozen=True):
    """One argument's place in the kernarg segment."""

    offset: _Count
    size: _Count
    value_kind: str

    @property
    def is_hidden(self) -> bool:
        """Whether the runtime supplies it rather than the caller."""
        return self.value_kind.startswith("hidden_")

    @property
    def is_pointer(self) -> bool:
        """Whether it is the address of global memory."""
        return self.value_kind == "global_buffer"


class KernelMetadata(_Note, frozen=True):
    """A kernel's resources and arguments, as LLVM's AMDGPU guide names them."""

    name: str
    symbol: str
    kernarg_segment_size: _Count
    group_segment_fixed_size: _Count
    private_segment_fixed_size: _Count
    wavefront_size: Literal[32, 64]
    max_flat_workgroup_size: int
    sgpr_count: int
    vgpr_count: int
    agpr_count: int = 0
    sgpr_spill_count: int = 0
    vgpr_spill_count: int = 0
    uses_dynamic_stack: bool = False
    args: tuple[Parameter, ...] = ()
    reqd_workgroup_size: tuple[int, int, int] | None = None
    cluster_dims: tuple[int, int, int] | None = None

    @property
    def parameters(self) -> list[Parameter]:
        """The arguments that the caller supplies."""
        return [parameter for parameter in self.args if not parameter.is_hidden]

    @property
    def explicit_bytes(self) -> int:
        """Where the last of those ends."""
        return max((parameter.offset + parameter.size for parameter in self.parameters), default=0)


@dataclass(frozen=True)
class KernelDescriptor:
    """Fields as LLVM's AMDGPU guide names them. The meaning of the rsrc words varies by generation."""

    group_segment_fixed_size: int
    private_segment_fixed_size: int
    kernarg_size: int
    kernel_code_entry_byte_offset: int
    compute_pgm_rsrc3: int
    compute_pgm_rsrc1: int
    compute_pgm_rsrc2: int
    kernel_code_properties: int
    kernarg_preload: int

    @classmethod
    def unpack(cls, image: bytes, address: int) -> "KernelDescriptor":
        """Read the descriptor at `address`."""
        return cls(*struct.unpack_from("<3I4xq20x3I2H4x", image, address))


@dataclass(frozen=True)
class KernelInfo:
    """`entry` and `end` bound the kernel's own code, relative to the start of the image."""

    metadata: KernelMetadata
    descriptor: KernelDescriptor
    entry: int
    end: int

    @property
    def name(self) -> str:
        """The linker's name."""
        return self.metadata.name

    @property
    def wave_size(self) -> int:
        """32 or 64."""
        return self.metadata.wavefront_size
