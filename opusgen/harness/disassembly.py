"""Lists a code object's instructions with llvm-objdump or, if that is too old for the arch, with a compiler's LLVM."""

import functools
import re
import struct
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from opusgen.cache import remember, scratch_folder
from opusgen.errors import OpusgenError
from opusgen.harness.toolchain import find_toolchain
from opusgen.harness.tools import llvm_tool, run_tool, tool_output

_LISTING_LINE = re.compile(r"^\t([\w.]+)(.*?)// ([0-9A-F]+):((?: [0-9A-F]{8})+)", re.MULTILINE)
_UNDECODED = ".long"


class _Respelling(NamedTuple):
    """LLVM 22 decodes some instructions only if their unused bits are as its assembler leaves them.

    Where `first_word & mask == opcode`, the first two words lose the bits in `clear` and gain those in `set`.
    """

    mask: int
    opcode: int
    clear: tuple[int, int] = (0, 0)
    set: tuple[int, int] = (0, 0)


# Clang 23 and AMD's own assembler fill those bits otherwise. The encodings are in the CDNA5 ISA guide.
_RESPELLINGS = (
    # The two words that load a WMMA's scales have no third source, and LLVM wants v0 there.
    _Respelling(0xFFFF0000, 0xCC350000, clear=(0, 0x1FF << 18), set=(0, 0x100 << 18)),
    _Respelling(0xFFFF0000, 0xCC3A0000, clear=(0, 0x1FF << 18), set=(0, 0x100 << 18)),
    # The fp4 WMMA that follows them has no use for the last bit of op_sel_hi.
    _Respelling(0xFFFF0000, 0xCC880000, set=(1 << 14, 0)),
    # A tensor copy has neither the dim, the dmask nor the fifth address of an image instruction.
    _Respelling(0xFC3F8000, 0xD0310000, set=(1 | 1 << 22, 0x7C << 24)),
)


class Instruction(NamedTuple):
    """One line of llvm-objdump's listing. `address` is relative to the start of the image."""

    address: int
    mnemonic: str
    operands: str
    words: tuple[int, ...]

    @property
    def size(self) -> int:
        """Its length in bytes."""
        return 4 * len(self.words)

    @property
    def text(self) -> str:
        """The mnemonic and the operands, as one line of assembly."""
        return f"{self.mnemonic} {self.operands}".rstrip()


def disassemble(
    path: Path, arch: str, wave_sizes: Iterable[int], file_offset: Callable[[int], int], cxx: str | Path | None = None
) -> list[Instruction]:
    """All code in order. A word that cannot be decoded is listed as `.long`, which the emulator refuses to run."""
    # The wave size decides whether a lane mask prints as one register or as a pair.
    # Without real-true16, the halves of a register (v1.l, v1.h) are lost on the archs that have them.
    attributes = ",".join(sorted({"+real-true16", *(f"+wavefrontsize{size}" for size in wave_sizes)}))
    lister = _lister(arch, cxx)
    listing = _parsed(lister(path, attributes))
    respelled = bytearray(path.read_bytes())
    # What follows an unread word is listed out of step, so one pass may hide another such word.
    while sum(_respell(respelled, file_offset(one.address)) for one in listing if one.mnemonic == _UNDECODED):
        with scratch_folder() as scratch:
            (scratch / path.name).write_bytes(respelled)
            listing = _parsed(lister(scratch / path.name, attributes))
    return listing


def _respell(data: bytearray, offset: int) -> bool:
    """Whether the instruction at `offset` was changed."""
    words = struct.unpack_from("<2I", data, offset)
    for rule in _RESPELLINGS:
        if words[0] & rule.mask == rule.opcode:
            changed = (word & ~off | on for word, off, on in zip(words, rule.clear, rule.set, strict=True))
            struct.pack_into("<2I", data, offset, *changed)
    return words != struct.unpack_from("<2I", data, offset)


def _lister(arch: str, cxx: str | Path | None) -> Callable[[Path, str], str]:
    """What lists a file of this arch, given the attributes. conda-forge's clang brings its LLVM only as a library."""
    objdump = llvm_tool("llvm-objdump")
    if arch in _known_archs(objdump):
        return functools.partial(_objdump, objdump)
    problem = f"{objdump} does not know {arch}"
    try:
        toolchain = find_toolchain(arch, cxx)
    except OpusgenError:
        advice = "install a later LLVM, or name a clang that knows it in --cxx or OPUSGEN_CXX"
        raise OpusgenError(f"{problem}; {advice}") from None
    home, version = toolchain.clang.resolve().parent, toolchain.clang_version
    if (own := home / "llvm-objdump").exists() and arch in _known_archs(own):
        return functools.partial(_objdump, own)
    if (library := home.parent / "lib" / f"libLLVM-{version}.so").exists():
        return functools.partial(_list_with_library, library, arch)
    raise OpusgenError(
        f"{problem}, and {toolchain.name} brings neither its own nor {library}; install LLVM {version} "
        f"(Debian: llvm-{version}; in a checkout: scripts/install-clang.sh {version})"
    )


@functools.cache
def _known_archs(objdump: Path) -> list[str]:
    def ask() -> tuple[list[str], list[Path]]:
        answer = run_tool([objdump, "--triple=amdgcn-amd-amdhsa", "--mcpu=help"])
        return re.findall(r"^ +(gfx[\w-]+) +- Select", answer.stdout + answer.stderr, re.MULTILINE), [objdump]

    return remember(("archs of", objdump), list[str], ask)


def _objdump(objdump: Path, path: Path, attributes: str) -> str:
    return tool_output([objdump, "--disassemble", "--disassemble-zeroes", f"--mattr={attributes}", path.absolute()])


def _list_with_library(library: Path, arch: str, path: Path, attributes: str) -> str:
    with path.open("rb") as file:
        sections = [one for one in ELFFile(file).iter_sections() if one["sh_flags"] & SH_FLAGS.SHF_EXECINSTR]
        code = "".join(f"{one['sh_addr']:x} {one.data().hex()}\n" for one in sections if one["sh_size"])
    program = Path(__file__).with_name("library_listing.py")
    return tool_output([sys.executable, "-I", "-S", program, library, arch, attributes], stdin=code)


def _parsed(listing: str) -> list[Instruction]:
    return [
        Instruction(int(address, 16), mnemonic, operands.strip(), tuple(int(word, 16) for word in words.split()))
        for mnemonic, operands, address, words in _LISTING_LINE.findall(listing)
    ]
