"""Lists a code object's instructions with llvm-objdump, which may be older than the compiler that made them."""

import re
import struct
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from opusgen.cache import scratch_folder
from opusgen.harness.tools import llvm_tool, tool_output

_LISTING_LINE = re.compile(r"^\t([\w.]+)(.*?)// ([0-9A-F]+):((?: [0-9A-F]{8})+)", re.MULTILINE)
_UNDECODED = ".long"

# A scaled WMMA starts with two words that load its scales ("VOP3PX2" in the CDNA5 ISA guide). They have no third
# source. Clang 23 fills that field with the constant 0; LLVM 22 decodes nothing but v0 there.
_LOAD_SCALE_OPCODES = (0xCC35, 0xCC3A)
_THIRD_SOURCE_LSB, _SOURCE_MASK = 18, 0x1FF
_CONSTANT_0, _V0 = 0x080, 0x100


class Instruction(NamedTuple):
    """One line of llvm-objdump's listing. `address` is relative to the start of the image."""

    address: int
    mnemonic: str
    operands: str
    words: tuple[int, ...]

    @property
    def size(self) -> int:
        return 4 * len(self.words)

    @property
    def text(self) -> str:
        return f"{self.mnemonic} {self.operands}".rstrip()


def disassemble(path: Path, wave_sizes: Iterable[int], file_offset: Callable[[int], int]) -> list[Instruction]:
    """All code in order. A word that cannot be decoded is listed as `.long`, which the emulator refuses to run."""
    # The wave size decides whether a lane mask prints as one register or as a pair.
    # Without real-true16, the halves of a register (v1.l, v1.h) are lost on the archs that have them.
    attributes = ",".join(sorted({"+real-true16", *(f"+wavefrontsize{size}" for size in wave_sizes)}))
    listing = _objdump(path, attributes)
    unread = [i for i in listing if i.mnemonic == _UNDECODED and i.words[0] >> 16 in _LOAD_SCALE_OPCODES]
    if not unread:
        return listing
    respelled = bytearray(path.read_bytes())
    for instruction in unread:
        _respell_unused_source(respelled, file_offset(instruction.address) + 4)
    with scratch_folder() as scratch:
        (scratch / path.name).write_bytes(respelled)
        return _objdump(scratch / path.name, attributes)


def _respell_unused_source(data: bytearray, offset: int) -> None:
    (word,) = struct.unpack_from("<I", data, offset)
    if word >> _THIRD_SOURCE_LSB & _SOURCE_MASK == _CONSTANT_0:
        struct.pack_into("<I", data, offset, word ^ (_CONSTANT_0 ^ _V0) << _THIRD_SOURCE_LSB)


def _objdump(path: Path, attributes: str) -> list[Instruction]:
    options = ["--disassemble", "--disassemble-zeroes", f"--mattr={attributes}"]
    listing = tool_output([llvm_tool("llvm-objdump"), *options, path.absolute()])
    return [
        Instruction(int(address, 16), mnemonic, operands.strip(), tuple(int(word, 16) for word in words.split()))
        for mnemonic, operands, address, words in _LISTING_LINE.findall(listing)
    ]
