"""Reads a linked AMDGPU code object: its memory image, kernels, instructions and source lines."""

import io
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec
from elftools.elf.constants import P_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import NoteSection, SymbolTableSection
from elftools.elf.segments import Segment as ElfSegment

from opusgen.cache import store
from opusgen.errors import OpusgenError
from opusgen.harness.bundle import ELF_MAGIC
from opusgen.harness.disassembly import Instruction, disassemble
from opusgen.harness.kernel_info import KernelDescriptor, KernelInfo, KernelMetadata
from opusgen.harness.source_lines import SourceLine, find_source_lines
from opusgen.harness.tools import llvm_tool, tool_output

IMAGE_BASE = 0x7E00_0000_0000
_LARGEST_IN_MEMORY = 16 << 30
_R_AMDGPU_ABS64 = 3
_R_AMDGPU_RELATIVE64 = 13


@dataclass(frozen=True)
class Segment:
    """A stretch of the memory image."""

    address: int
    size: int
    writable: bool
    executable: bool


class Symbol(NamedTuple):
    """Where a function or a variable lies in the image."""

    address: int
    size: int


class _Metadata(msgspec.Struct):
    kernels: list[KernelMetadata] = msgspec.field(name="amdhsa.kernels")
    target: str = msgspec.field(name="amdhsa.target", default="")
    printf: list[msgspec.Raw] = msgspec.field(name="amdhsa.printf", default_factory=list)  # they need not be UTF-8


class CodeObject:
    """A linked ELF file. Addresses count from the start of its image.

    All that a damaged file could upset is read and checked at once. Run the constructor under `bundle.reading`.
    `symbols` has the kernels, their descriptors and the `__device__` variables, by linker name.
    `cxx` is a compiler whose LLVM reads the code if no installed llvm-objdump knows its arch.
    """

    def __init__(self, data: bytes, cxx: str | Path | None = None) -> None:
        self.data, self._cxx = data, cxx
        self.base = IMAGE_BASE  # where the emulator loads it; a program of several modules moves them apart
        self.stands_in_for: CodeObject | None = None  # a call of one of its functions runs this one's of that name
        if not data.startswith(ELF_MAGIC):
            raise OpusgenError("not a code object")
        self.elf = ELFFile(io.BytesIO(data))
        if self.elf["e_machine"] != "EM_AMDGPU":
            raise OpusgenError("not an AMDGPU code object")
        self.sections = {section.name: section for section in self.elf.iter_sections()}
        table = self.sections.get(".dynsym")
        if not isinstance(table, SymbolTableSection):
            raise OpusgenError("the code object is not linked; drop flags such as -c and -fgpu-rdc")
        symbols = [(s.name, Symbol(s["st_value"], s["st_size"])) for s in table.iter_symbols()]
        self.symbols = {name: symbol for name, symbol in symbols if name}
        self._loaded = list(self.elf.iter_segments("PT_LOAD"))
        self.segments = tuple(map(self._segment, self._loaded))
        self._size = max(segment.address + segment.size for segment in self.segments)
        self._relocations = dict(self._read_relocations([symbol for _, symbol in symbols]))
        self._notes = self._read_notes()
        self.kernels = {kernel.name: self._kernel(kernel) for note in self._notes for kernel in note.kernels}

    @property
    def path(self) -> Path:
        """A copy in the cache, for LLVM's tools to read."""
        return store("objects", self.data, ".co")

    @cached_property
    def target(self) -> str:
        """The arch and any modes, as in gfx90a:xnack+. Where the metadata is silent, LLVM reads the ELF's flags."""
        if stated := re.search(r"-(gfx.*)", self._notes[0].target):
            return stated[1]
        header = tool_output([llvm_tool("llvm-readelf"), "--file-header", self.path])
        flags = re.search(r"^ *Flags: .*?, (gfx.*)", header, re.MULTILINE)
        if not flags:
            raise OpusgenError(f"the code object names no arch that LLVM knows: its flags are {self.elf['e_flags']:#x}")
        return ":".join(word for word in flags[1].split(", ") if word.startswith("gfx") or word.endswith(("+", "-")))

    @property
    def arch(self) -> str:
        """The arch that the code was built for, which may be a generic one."""
        return self.target.partition(":")[0]

    @cached_property
    def variables(self) -> dict[str, Symbol]:
        """The `__device__` and `__constant__` variables, static ones too, by linker name."""
        return self._symbols_of("STT_OBJECT")

    @cached_property
    def functions(self) -> dict[str, Symbol]:
        """The kernels and device functions, static ones too, by linker name."""
        return self._symbols_of("STT_FUNC")

    def _symbols_of(self, kind: str) -> dict[str, Symbol]:
        tables = (table for table in self.sections.values() if isinstance(table, SymbolTableSection))
        symbols = (symbol for table in tables for symbol in table.iter_symbols())
        return {s.name: Symbol(s["st_value"], s["st_size"]) for s in symbols if s["st_info"]["type"] == kind}

    def stand_in(self, address: int) -> int | None:
        """Where its own function starts that stands in for the one at this device address, if any does."""
        other = self.stands_in_for
        names = [name for name, at in other.functions.items() if other.base + at.address == address] if other else []
        return next((self.functions[name].address for name in names if name in self.functions), None)

    @cached_property
    def rules(self) -> dict[int, str]:
        """In a checked build, the rule that each trap stands for, by its address. cxx/core/contracts.hpp lists them."""
        section = self.sections.get(".opus.rules")
        entries = re.findall(rb"(.{8})([^\0]*)\0", section.data() if section else b"", re.DOTALL)
        return {int.from_bytes(address, "little"): text.decode(errors="replace") for address, text in entries}

    @cached_property
    def printf_formats(self) -> dict[int, bytes]:
        """The formats of -mprintf-kind=buffered, by the hash that stands for each in the code."""
        packed = (bytes(raw) for note in self._notes for raw in note.printf)
        entries = (re.search(rb"0:0:([0-9a-f]+),(.*)", entry, re.DOTALL) for entry in packed)
        return {int(entry[1], 16): entry[2] for entry in entries if entry}

    def image(self, base: int) -> bytearray:
        """A fresh copy of the memory image, relocated to run at address `base`."""
        image = bytearray(self._size)
        for segment in self._loaded:
            image[segment["p_vaddr"] : segment["p_vaddr"] + segment["p_filesz"]] = segment.data()
        for place, address in self._relocations.items():
            struct.pack_into("<Q", image, place, (base + address) % 2**64)
        return image

    @cached_property
    def instructions(self) -> dict[int, Instruction]:
        """All code by address, in order, device functions included."""
        wave_sizes = (kernel.wave_size for kernel in self.kernels.values())
        listing = disassemble(self.path, self.arch, wave_sizes, self._file_offset, self._cxx)
        instructions = {instruction.address: instruction for instruction in listing}
        for kernel in self.kernels.values():
            if kernel.entry not in instructions:
                raise OpusgenError(f"the code object is damaged: no instruction starts where {kernel.name} does")
        return instructions

    def instructions_of(self, kernel: KernelInfo) -> list[Instruction]:
        """The kernel's own code, without the functions that it calls."""
        return [self.instructions[at] for at in range(kernel.entry, kernel.end, 4) if at in self.instructions]

    def source_line(self, address: int) -> SourceLine | None:
        """The user's line behind an instruction. The first call is slow: ask only to report something."""
        return self._source_lines.get(address)

    @cached_property
    def _source_lines(self) -> dict[int, SourceLine]:
        return find_source_lines(self.path, self.instructions)

    def _file_offset(self, address: int, size: int = 1) -> int:
        for segment in self._loaded:
            if 0 <= address - segment["p_vaddr"] <= segment["p_filesz"] - size:
                return int(address - segment["p_vaddr"] + segment["p_offset"])
        raise OpusgenError(f"the code object is damaged: it holds nothing at {address:#x}")

    def _segment(self, segment: ElfSegment) -> Segment:
        address, size, flags = segment["p_vaddr"], segment["p_memsz"], segment["p_flags"]
        if segment["p_filesz"] > min(size, len(self.data) - segment["p_offset"]):
            raise OpusgenError("the code object is damaged or cut short: a segment ends past its end")
        if address + size > _LARGEST_IN_MEMORY:
            raise OpusgenError(f"the code object asks for more than {_LARGEST_IN_MEMORY >> 30} GiB of memory")
        return Segment(address, size, bool(flags & P_FLAGS.PF_W), bool(flags & P_FLAGS.PF_X))

    def _read_relocations(self, symbols: list[Symbol]) -> Iterator[tuple[int, int]]:
        """Each place that holds an address, with that address. A relative relocation names the null symbol."""
        section = self.sections.get(".rela.dyn")
        for relocation in section.iter_relocations() if isinstance(section, RelocationSection) else ():
            if relocation["r_info_type"] not in (_R_AMDGPU_ABS64, _R_AMDGPU_RELATIVE64):
                raise OpusgenError(f"the code object needs relocation type {relocation['r_info_type']}, not known here")
            self._file_offset(relocation["r_offset"], 8)
            yield relocation["r_offset"], symbols[relocation["r_info_sym"]].address + relocation["r_addend"]

    def _read_notes(self) -> list[_Metadata]:
        sections = (section for section in self.sections.values() if isinstance(section, NoteSection))
        notes = [note for section in sections for note in section.iter_notes() if note["n_name"] == "AMDGPU"]
        if not notes:
            raise OpusgenError("the code object has no AMDGPU metadata; version 3 of the format or a later one is read")
        return [msgspec.msgpack.decode(note["n_descdata"], type=_Metadata) for note in notes]

    def _kernel(self, metadata: KernelMetadata) -> KernelInfo:
        if metadata.symbol not in self.symbols:
            raise OpusgenError(f"the code object lacks {metadata.symbol}, the descriptor of a kernel")
        address = self.symbols[metadata.symbol].address
        descriptor = KernelDescriptor.unpack(self.data, self._file_offset(address, 64))
        entry = address + descriptor.kernel_code_entry_byte_offset
        self._file_offset(entry, 4)
        # Hand-written assembly often gives its kernel no size. It then runs up to whatever comes next.
        ends = [segment["p_vaddr"] + segment["p_filesz"] for segment in self._loaded]
        symbol = self.symbols.get(metadata.name)
        if symbol and symbol.address == entry and symbol.size:
            ends.append(entry + symbol.size)
        else:
            ends += [each.address for each in self.symbols.values()]
        return KernelInfo(metadata, descriptor, entry, min(end for end in ends if end > entry))
