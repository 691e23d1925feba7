"""A program that lists code as llvm-objdump does, through the C interface of a compiler's own libLLVM.

Its arguments are the library, the arch and the attributes. Each line of its input is an address and code, in hex.
It runs apart, since the library may clash with those that NumPy or ROCm have loaded, and it aborts on an error.
"""

import ctypes
import struct
import sys
from ctypes import c_char_p, c_int, c_size_t, c_uint64, c_void_p

_TRIPLE = b"amdgcn-amd-amdhsa"
_LONGEST_INSTRUCTION = 32


def main(library: str, arch: str, attributes: str) -> None:
    """Print a line for each instruction, and `.long` for a word that is none."""
    llvm = ctypes.CDLL(library)
    for part in ("TargetInfo", "TargetMC", "Disassembler"):
        llvm[f"LLVMInitializeAMDGPU{part}"]()
    create, decode = llvm.LLVMCreateDisasmCPUFeatures, llvm.LLVMDisasmInstruction
    create.restype, create.argtypes = c_void_p, [c_char_p, c_char_p, c_char_p, c_void_p, c_int, c_void_p, c_void_p]
    decode.restype, decode.argtypes = c_size_t, [c_void_p, c_char_p, c_uint64, c_uint64, c_char_p, c_size_t]
    context = create(_TRIPLE, arch.encode(), attributes.encode(), None, 0, None, None)
    text = ctypes.create_string_buffer(1024)
    for start, digits in map(str.split, sys.stdin):
        code, at = bytes.fromhex(digits), 0
        while len(ahead := code[at : at + _LONGEST_INSTRUCTION]) >= 4:
            address = int(start, 16) + at
            size = decode(context, ahead, len(ahead), address, text, len(text))
            words = struct.unpack_from(f"<{size // 4 or 1}I", ahead)
            listed = text.value.decode().strip() if size else f".long {words[0]:#010x}"
            print(f"\t{listed} // {address:X}:", *(f"{word:08X}" for word in words))
            at += 4 * len(words)


if __name__ == "__main__":
    main(*sys.argv[1:])
