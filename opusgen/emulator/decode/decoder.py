"""What an instruction's semantics are written against.

A family of instructions is a function `decode(d: Decoder) -> Step | None`, which returns None for an opcode that is not
its own. It runs once for each instruction and settles all it can; the step it returns runs at each execution. Asking
for a reader or a writer declares the registers to the wait check, and a modifier nobody asked for is refused.

Values are raw bits. Never change an array that was read or written, as registers may share it. A block of registers may
be a view of their file, so finish with it before the first write. Floating-point warnings are off while steps run.
"""

import struct
from collections.abc import Callable, Hashable
from typing import Any, NoReturn, TypeVar

import numpy as np

from opusgen.emulator.arrays import UINT32, UINT64, Scalar, as_scalar
from opusgen.emulator.decode.instruction import Instruction, Modifier, Operand
from opusgen.emulator.faults import Refusal
from opusgen.emulator.registers import EXEC, Array, Waves, register_bits
from opusgen.model import Model

Step = Callable[[Waves], None]
Reader = Callable[[Waves], Array]
Writer = Callable[[Waves, Array], None]
T = TypeVar("T")

# Where LDS and scratch appear in the flat address space.
SHARED_BASE, PRIVATE_BASE = 1 << 48, 1 << 58
_NAMED_CONSTANTS = {
    "null": 0,
    "src_shared_base": SHARED_BASE,
    "src_shared_limit": SHARED_BASE + 0xFFFFFFFF,
    "src_private_base": PRIVATE_BASE,
    "src_flat_scratch_base_lo": PRIVATE_BASE,
    "src_flat_scratch_base_hi": PRIVATE_BASE >> 32,
    "src_private_limit": PRIVATE_BASE + 0xFFFFFFFF,
}


class Decoder:
    """One instruction as it is decoded. `reads` and `writes` gather the registers that it uses."""

    def __init__(self, instruction: Instruction, model: Model, arch: str, wave_size: int) -> None:
        self.instruction = instruction
        self.opcode = instruction.opcode
        self.operands = instruction.operands
        self.model = model
        self.arch = model.arch(arch)
        self.wave_size = wave_size
        self.kind = "salu" if self.opcode.startswith("s_") else "valu"  # its class in the statistics
        self.may_index = True  # whether the code may turn on the mode in which M0 indexes VGPRs
        self.reads = 0
        self.writes = 0
        self._unread = set(instruction.modifiers)

    def refuse(self, what: str) -> NoReturn:
        """Stop with "the emulator lacks <what>"."""
        raise Refusal(what)

    def modifier(self, name: str, default: Modifier | None = None) -> Any:
        """A modifier's value. Asking for it accepts it."""
        self._unread.discard(name)
        return self.instruction.modifiers.get(name, default)

    def finish(self) -> None:
        """Refuse any modifier that nobody asked for."""
        if self._unread:
            self.refuse(f"the modifier '{min(self._unread)}' of {self.opcode}")

    def half(self, instruction: Instruction, decode: "Callable[[Decoder], T]") -> T:
        """Decode one half of a VOPD pair, or a rewritten instruction, as part of this one."""
        part = Decoder(instruction, self.model, self.arch.name, self.wave_size)
        result = decode(part)
        part.finish()
        self._unread -= set(instruction.modifiers)
        self.reads |= part.reads
        self.writes |= part.writes
        return result

    def uses(self, operand: Operand) -> None:
        """Declare a read that the step makes from the waves' registers itself."""
        self.reads |= self._bits(operand)

    def defines(self, operand: Operand) -> None:
        """Declare such a write."""
        self.writes |= self._bits(operand)

    def _bits(self, operand: Operand) -> int:
        if operand.neg or operand.abs or operand.sext:
            self.refuse(f"neg, abs or sext on '{operand.text}' in {self.opcode}")
        if operand.kind not in ("vector", "scalar"):
            return 0
        return register_bits(operand.index, operand.count, vector=operand.kind == "vector", half=operand.half)

    def constant(self, operand: Operand, bits: int = 32) -> int:
        """A constant's bits. Integers are sign-extended as printed; floats are encoded as fp16, fp32 or fp64."""
        if operand.kind == "float":
            return int.from_bytes(struct.pack({16: "<e", 32: "<f", 64: "<d"}[bits], operand.value), "little")
        if operand.kind == "int":
            return int(operand.value) % (1 << bits)
        if operand.text not in _NAMED_CONSTANTS:
            self.refuse(f"the operand '{operand.text}' of {self.opcode}")
        return _NAMED_CONSTANTS[operand.text] % (1 << bits)

    def read_number(self, operand: Operand, bits: int = 32) -> Callable[[Waves], Scalar]:
        """SGPRs or a constant as an unsigned Scalar."""
        self.uses(operand)
        row = operand.index
        if operand.kind == "vector":
            self.refuse(f"a VGPR as the scalar operand of {self.opcode}")
        if operand.kind != "scalar":
            value = self.constant(operand, bits)
            return lambda w: value
        return (lambda w: w.sgprs.pair(row)) if bits == 64 else lambda w: w.sgprs[row]

    def read_scalar(self, operand: Operand, bits: int = 32) -> Reader:
        """uint32 or uint64 [wave]."""
        read, dtype = self.read_number(operand, bits), UINT64 if bits == 64 else UINT32
        return lambda w: w.by_wave(read(w), dtype)[:, 0]

    def read(self, operand: Operand, bits: int = 32) -> Reader:
        """uint32 or uint64 [wave, lane]; [wave, 1] for an SGPR or a constant.

        `v1.h` gives all of v1: the caller picks the half. `bits=16` only changes how a constant is encoded.
        """
        if operand.kind != "vector":
            read, dtype = self.read_number(operand, bits), UINT64 if bits == 64 else UINT32
            return lambda w: w.by_wave(read(w), dtype)
        self.uses(operand)
        row = operand.index
        return (lambda w: w.vgprs.pair(row)) if bits == 64 else lambda w: w.vgprs[row]

    def read_block(self, operand: Operand) -> Reader:
        """uint32 [dword, wave, lane] of VGPRs, or [dword, wave, 1] of SGPRs; [1, 1, 1] for a 32-bit constant."""
        self.uses(operand)
        row, stop = operand.index, operand.index + operand.count
        if operand.kind == "vector":
            return (lambda w: w.vgprs[row][None]) if operand.count == 1 else lambda w: w.v[row:stop, w.rows]
        if operand.kind == "scalar":
            return lambda w: np.array([w.by_wave(w.sgprs[at], UINT32) for at in range(row, stop)])
        value = np.full((1, 1, 1), self.constant(operand), np.uint32)
        return lambda w: value

    def memoised(self, operand: Operand, key: Hashable, compute: Callable[[Any], T]) -> Callable[[Waves], T]:
        """`compute(waves)`, shared by all instructions that give the same key until the operand is written."""
        registers, full_key = self._bits(operand), (key, operand.text)

        def read(w: Waves) -> T:
            entry = w.memo.get(full_key)
            if entry is None:
                entry = w.memo[full_key] = (registers, compute(w))
                w.memo_registers |= registers
            result: T = entry[1]
            return result

        return read

    def read_mask(self, operand: Operand) -> Reader:
        """A lane mask in SGPRs, or a constant one, as bool [wave, lane] or [1, lane]."""
        self.uses(operand)
        if operand.kind == "scalar":
            row = operand.index
            return lambda w: w.read_mask(row)
        bits = self.constant(operand, self.wave_size)
        value = np.array([[bits >> lane & 1 for lane in range(self.wave_size)]], np.bool_)
        return lambda w: value

    def write_number(self, operand: Operand, bits: int = 32) -> Callable[[Waves, Scalar], Scalar]:
        """Takes an int, or one integer or bool for each wave or for all. Keeps its low bits, and gives those."""
        row = None if operand.text == "null" else self._destination(operand, "scalar")
        dtype, ones, is_exec = UINT64 if bits == 64 else UINT32, (1 << bits) - 1, row in (EXEC, EXEC + 1)

        def write(w: Waves, value: Scalar) -> Scalar:
            kept = value & ones if isinstance(value, int) else as_scalar(value.astype(dtype, copy=False), dtype)
            if row is not None:
                if bits == 64:
                    w.sgprs.set_pair(row, kept)
                else:
                    w.sgprs[row] = kept
                if is_exec:
                    w.exec_changed()
            return kept

        return write

    def write_scalar(self, operand: Operand, bits: int = 32) -> Writer:
        """Likewise, but gives nothing, as a step must."""
        write_number = self.write_number(operand, bits)

        def write(w: Waves, value: Array) -> None:
            write_number(w, value)

        return write

    def write(self, operand: Operand, bits: int = 32) -> Writer:
        """Sets the active lanes. Takes integers that broadcast to [wave, lane]; the caller merges a 16-bit half."""
        row = self._destination(operand, "vector")
        if bits == 64:
            return lambda w, value: w.write_vector_pair(row, value)
        return lambda w, value: w.write_vector(row, value)

    def write_block(self, operand: Operand, *, masked: bool = True) -> Writer:
        """Takes uint32 [dword, wave, lane], whose waves and lanes may broadcast. `masked=False` ignores EXEC."""
        is_scalar = self.opcode.startswith("s_")
        first = self._destination(operand, "scalar" if is_scalar else "vector")
        run = range(first, first + operand.count)

        def write_scalars(w: Waves, value: Array) -> None:
            w.sgprs.update((row, as_scalar(dword, UINT32)) for row, dword in zip(run, value, strict=True))

        def write_vectors(w: Waves, value: Array) -> None:
            if not masked or (w.all_active and len(run) > 1):
                w.vgprs.overwrite(run, value)
            else:
                for row in run:
                    w.write_vector(row, value[row - first])

        return write_scalars if is_scalar else write_vectors

    def write_mask(self, operand: Operand) -> Writer:
        """Takes bool that broadcasts to [wave, lane]. Inactive lanes get 0."""
        if operand.text == "null":
            return lambda w, value: None
        row = self._destination(operand, "scalar")
        return lambda w, value: w.write_mask(row, value)

    def _destination(self, operand: Operand, kind: str) -> int:
        if operand.kind != kind:
            self.refuse(f"'{operand.text}' as the destination of {self.opcode}")
        self.defines(operand)
        return operand.index
