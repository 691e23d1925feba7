"""The registers that an instruction reads and writes, by the names that the rules of wait states give them.

This needs only the text, so it serves for instructions that no wave has reached, and those that the emulator lacks.
"""

import re
from collections.abc import Iterable

from opusgen.emulator.decode.instruction import Instruction, Operand
from opusgen.emulator.registers import AGPR, EXEC, M0, VCC, register_bits
from opusgen.spec.hazard_records import Side

_VGPRS = 1024
_HWREGS = 64
_HWREG = register_bits(_VGPRS, 1, vector=True, half=0)  # hardware registers follow the vector file, a bit each
_MODE, _VSKIP = _HWREG << 1, _HWREG << _HWREGS
_VSKIP_BIT = 28
_FILES = {
    "vgpr": register_bits(0, _VGPRS, vector=True),
    "arch_vgpr": register_bits(0, AGPR, vector=True),
    "agpr": register_bits(AGPR, AGPR, vector=True),
    "sgpr": register_bits(0, M0, vector=False),
    "vcc": register_bits(VCC, 2, vector=False),
    "exec": register_bits(EXEC, 2, vector=False),
    "m0": register_bits(M0, 1, vector=False),
    "hwreg": _VSKIP - _HWREG,
    "vskip": _VSKIP,
}
_ZERO_FLAGS = {"src_vccz": _FILES["vcc"], "src_execz": _FILES["exec"]}

_LOADS = re.compile(r"(?!.*_lds).*_(load|read|rtn|b?permute|swizzle)")
_ONLY_READS = re.compile(r"s_(cmp|bitcmp|cbranch|set|store|buffer_store|atomic|wait|barrier|.*prefetch)")
_TWO_RESULTS = re.compile(r"v_(.*_co_|div_scale|mad_[iu]64_[iu]32|swap|permlane\d+_swap)")
_READS_RESULT = re.compile(r"v_(.*mac_|dot\d+a?c+_|swap|permlane\d+_swap)")
_CARRIES_IN = re.compile(r"v_(cndmask|addc|subb|.*_co_ci_)")
_SPARSE = ("v_smfmac", "v_swmmac")


class Footprint:
    """Sets of registers are integers, as `register_bits` makes them. `word` is the instruction's first."""

    def __init__(self, instruction: Instruction, word: int) -> None:
        self._opcode = opcode = instruction.opcode
        count = _result_count(instruction)
        self._results, self._sources = instruction.operands[:count], instruction.operands[count:]
        self.reads, self.writes = _bits(self._sources), _bits(self._results)
        if _READS_RESULT.match(opcode):
            self.reads |= self.writes
        if opcode.startswith("v_cmpx"):
            self.writes |= _FILES["exec"]
        elif opcode.startswith("s_getreg"):
            self.reads |= _HWREG << word % _HWREGS
        elif opcode.startswith("s_setreg"):
            hwreg, offset, size = _HWREG << word % _HWREGS, word >> 6 & 31, (word >> 11 & 31) + 1
            self.writes |= hwreg | _VSKIP * (hwreg == _MODE and offset <= _VSKIP_BIT < offset + size)
        elif opcode == "s_setvskip":
            self.writes |= _MODE
        if instruction.dual:
            other = Footprint(instruction.dual, word)
            self.reads |= other.reads
            self.writes |= other.writes

    def of(self, side: Side) -> int:
        """The registers that one side of a rule names."""
        used = {"reads": self.reads, "writes": self.writes}.get(side.verb, self.reads | self.writes)
        registers = 0
        for operand in side.operands:
            registers |= used & _FILES[operand] if operand in _FILES else self._source(operand)
        return registers

    def _source(self, role: str) -> int:
        opcode, sources = self._opcode, self._sources
        match role:
            case "ab":
                return _bits(sources[: 3 if opcode.startswith(_SPARSE) else 2])
            case "c":
                return _bits(self._results if opcode.startswith(_SPARSE) else sources[2:3])
            case "scale":
                return _bits(sources[3:])
            case "lane":
                return _bits(sources[1:2])
            case "constant":
                return _bits(sources[:-1] if _CARRIES_IN.match(opcode) else sources) & ~_FILES["vgpr"]
            case "zero_flag":
                return sum(flag for name, flag in _ZERO_FLAGS.items() if any(one.text == name for one in sources))
        has_sgpr_offset = "buffer_" in opcode and any(one.kind == "scalar" for one in sources[3:])
        return 0 if has_sgpr_offset else _bits(one for one in sources if one.kind == "vector" and one.count > 2)


def _result_count(instruction: Instruction) -> int:
    opcode, modifiers = instruction.opcode, instruction.modifiers
    if opcode.startswith("v_cmpx"):
        return len(instruction.operands) - 2
    if opcode.startswith("v_"):
        return 1 + bool(_TWO_RESULTS.match(opcode))
    if opcode.startswith("s_"):
        return not _ONLY_READS.match(opcode)
    if "_atomic_" in opcode:  # a buffer's atomic returns into its data
        returns = "glc" in modifiers or "sc0" in modifiers or "RETURN" in str(modifiers.get("th"))
        return returns and not opcode.startswith("buffer_")
    return bool(_LOADS.match(opcode)) and "lds" not in modifiers


def _bits(operands: Iterable[Operand]) -> int:
    registers = 0
    for one in operands:
        if one.kind in ("vector", "scalar"):
            registers |= register_bits(one.index, one.count, vector=one.kind == "vector", half=one.half)
    return registers
