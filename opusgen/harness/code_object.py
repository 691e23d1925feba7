"""Reads a linked AMDGPU code object: its memory image, kernels, instructions and source lines."""

import io
import struct
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec
from elftools.common.exceptions import ELFError
from elftools.elf.constants import P_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import NoteSection, SymbolTableSection
from elftools.elf.segments import Segment as ElfSegment

from opusgen.errors import OpusgenError
from opusgen.harness.disassembly import Instruction, disassemble
from opusgen.harness.kernel_info import KernelDescriptor, KernelInfo, KernelMetadata
from opusgen.harness.source_lines import SourceLine, find_source_lines

_BUNDLE_MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
IMAGE_BASE = 0x7E00_0000_0000
_R_AMDGPU_ABS64 = 3
_R_AMDGPU_RELATIVE64 = 13


@dataclass(frozen=True)
class Segment:
    address: int
    size: int
    writable: bool
    executable: bool


class Symbol(NamedTuple):
    address: int
    size: int


class _Metadata(msgspec.Struct):
    kernels: list[KernelMetadata] = msgspec.field(name="amdhsa.kernels")
    target: str = msgspec.field(name="amdhsa.target")


def unbundle(data: bytes) -> bytes:
    """The device ELF inside an offload bundle, such as `hipcc --genco` writes. A bare ELF passes through."""
    if not data.startswith(_BUNDLE_MAGIC):
        return data
    stream = io.BytesIO(data[len(_BUNDLE_MAGIC) :])
    for _ in range(*struct.unpack("<Q", stream.read(8))):
        offset, size, name_size = struct.unpack("<3Q", stream.read(24))
        if b"amdgcn" in stream.read(name_size):
            return data[offset : offset + size]
    raise OpusgenError("the offload bundle holds no AMDGPU code")


class CodeObject:
    """A linked ELF file. Addresses count from the start of its image; all but the metadata is read on demand."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.data = path.read_bytes()
        self.base = IMAGE_BASE  # where the emulator loads it; a program of several modules moves them apart
        try:
            self._elf = ELFFile(io.BytesIO(self.data))
            notes = self._elf.get_section_by_name(".note")
        except ELFError as error:
            raise OpusgenError(f"{path} is not a code object: {error}") from None
        if self._elf["e_machine"] != "EM_AMDGPU" or not isinstance(notes, NoteSection):
            raise OpusgenError(f"{path} is not an AMDGPU code object")
        self._notes = [
            msgspec.msgpack.decode(note["n_descdata"], type=_Metadata)
            for note in notes.iter_notes()
            if note["n_name"] == "AMDGPU"
        ]

    @property
    def arch(self) -> str:
        return self._notes[0].target.partition("--")[2].partition(":")[0]

    @cached_property
    def segments(self) -> tuple[Segment, ...]:
        return tuple(
            Segment(s["p_vaddr"], s["p_memsz"], bool(s["p_flags"] & P_FLAGS.PF_W), bool(s["p_flags"] & P_FLAGS.PF_X))
            for s in self._loaded
        )

    @cached_property
    def symbols(self) -> dict[str, Symbol]:
        """Kernels, their descriptors and `__device__` variables, by linker name."""
        return {s.name: Symbol(s["st_value"], s["st_size"]) for s in self._dynamic_symbols.iter_symbols() if s.name}

    @cached_property
    def kernels(self) -> dict[str, KernelInfo]:
        image = bytes(self.image(0))
        kernels = {}
        for metadata in (kernel for note in self._notes for kernel in note.kernels):
            descriptor = KernelDescriptor.unpack(image, self.symbols[metadata.symbol].address)
            entry, size = self.symbols[metadata.name]
            kernels[metadata.name] = KernelInfo(metadata, descriptor, entry, entry + size)
        return kernels

    def image(self, base: int) -> bytearray:
        """A fresh copy of the memory image, relocated to run at address `base`."""
        image = bytearray(max(segment.address + segment.size for segment in self.segments))
        for segment in self._loaded:
            image[segment["p_vaddr"] : segment["p_vaddr"] + segment["p_filesz"]] = segment.data()
        relocations = self._elf.get_section_by_name(".rela.dyn")
        for relocation in relocations.iter_relocations() if isinstance(relocations, RelocationSection) else ():
            if relocation["r_info_type"] not in (_R_AMDGPU_ABS64, _R_AMDGPU_RELATIVE64):
                raise OpusgenError(f"{self.path} needs relocation type {relocation['r_info_type']}, which is not known")
            # A relative relocation names the null symbol, whose value is zero.
            symbol = self._dynamic_symbols.get_symbol(relocation["r_info_sym"])
            struct.pack_into("<Q", image, relocation["r_offset"], base + symbol["st_value"] + relocation["r_addend"])
        return image

    @cached_property
    def instructions(self) -> dict[int, Instruction]:
        """All code by address, in order, device functions included."""
        wave_sizes = (kernel.wave_size for kernel in self.kernels.values())
        listing = disassemble(self.path, wave_sizes, lambda address: next(self._elf.address_offsets(address)))
        return {instruction.address: instruction for instruction in listing}

    def instructions_of(self, kernel: KernelInfo) -> list[Instruction]:
        return [self.instructions[at] for at in range(kernel.entry, kernel.end, 4) if at in self.instructions]

    def source_line(self, address: int) -> SourceLine | None:
        """The user's line behind an instruction. The first call is slow: ask only to report something."""
        return self._source_lines.get(address)

    @cached_property
    def _loaded(self) -> list[ElfSegment]:
        return list(self._elf.iter_segments("PT_LOAD"))

    @cached_property
    def _source_lines(self) -> dict[int, SourceLine]:
        return find_source_lines(self.path, self.instructions)

    @cached_property
    def _dynamic_symbols(self) -> SymbolTableSection:
        table = self._elf.get_section_by_name(".dynsym")
        if not isinstance(table, SymbolTableSection):
            raise OpusgenError(f"{self.path} is not linked; drop flags such as -c and -fgpu-rdc")
        return table
