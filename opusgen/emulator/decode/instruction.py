"""One line of llvm-objdump's text, parsed into an opcode, operands and modifiers."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from opusgen.emulator.registers import AGPR, EXEC, FLAT_SCRATCH, M0, SCC, TTMP, VCC

# They steer caches, which the emulator does not have. Some also ask an atomic for its old value, as its operands show.
CACHE_POLICIES = ("glc", "slc", "dlc", "scc", "sc0", "sc1", "nt", "th", "scope", "nv")

Modifier = bool | int | str | tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Operand:
    """A run of registers, a constant, or a name such as `off`, `null` or `hwreg(...)`."""

    kind: Literal["vector", "scalar", "int", "float", "name"]
    text: str
    index: int = 0  # first row in the vector or the scalar file
    count: int = 1  # dwords
    value: int | float = 0  # of a constant; a literal in hex is its raw bits
    neg: bool = False
    abs: bool = False
    sext: bool = False
    half: int | None = None  # 0 for `v1.l`, 1 for `v1.h`

    def bare(self) -> "Operand":
        """This operand for a caller that applies neg, abs and sext itself."""
        return replace(self, neg=False, abs=False, sext=False) if self.neg or self.abs or self.sext else self

    def dword(self, position: int, count: int = 1) -> "Operand":
        """Part of a run of registers."""
        return replace(self, index=self.index + position, count=count)


@dataclass(frozen=True, slots=True)
class Instruction:
    """The parsed text of one instruction."""

    text: str
    opcode: str  # without its encoding suffix
    encoding: str  # "", "e32", "e64", "dpp", "e64_dpp" or "sdwa"
    operands: tuple[Operand, ...]
    modifiers: dict[str, Modifier]  # `clamp`: True, `offset:16`: 16, `op_sel:[0,1]`: (0, 1), `dst_sel:WORD_1`: "WORD_1"
    dual: "Instruction | None" = None  # the second half of a VOPD pair


def signed_immediate(word: int) -> int:
    """The low half of an instruction's first word."""
    return (word & 0xFFFF ^ 0x8000) - 0x8000


def branch_target(address: int, word: int) -> int:
    """The offset counts dwords from the next instruction."""
    return address + 4 + 4 * signed_immediate(word)


_NAMED_SCALARS = {"m0": (M0, 1), "scc": (SCC, 1), "src_scc": (SCC, 1)}
for _name, _row in (("vcc", VCC), ("exec", EXEC), ("flat_scratch", FLAT_SCRATCH)):
    _NAMED_SCALARS |= {_name: (_row, 2), f"{_name}_lo": (_row, 1), f"{_name}_hi": (_row + 1, 1)}
_FIRST_ROW = {"v": 0, "a": AGPR, "s": 0, "ttmp": TTMP}

_ENCODING = re.compile(r"(.+?)(?:_(e64_dpp|e32|e64|dpp|sdwa))?")
_TOKEN = re.compile(r"((?:[^\s,(\[]|\[[^\]]*\]|\((?:[^()]|\([^()]*\))*\))+)(,?)")
_REGISTER = re.compile(r"(v|a|s|ttmp)(?:(\d+)|\[(\d+):(\d+)\])(?:\.([lh]))?")
_INTEGER = re.compile(r"-?(?:0x[0-9a-fA-F]+|0|[1-9]\d*)")
_FLOAT = re.compile(r"-?\d+\.\d+(?:e[-+]?\d+)?")
_WRAPPED = re.compile(r"(neg|abs|sext|lit|lit64)\((.+)\)")
# Past v255 the disassembler adds its guess at the true register, which is wrong wherever s_setreg chose the bank.
_GUESSED_VGPR = re.compile(r" /\*v[^*]+\*/")
_NO_DESTINATION = re.compile(
    r"v_cmpx|.*_prefetch|(?!buffer|v_).*_store|(?:ds|global|flat)_(?!.*(?:load|rtn|permute|swizzle))"
)
_CARRIES_OUT = re.compile(r"v_.*(?:_co_|div_scale)")


@functools.lru_cache(maxsize=4096)
def parse_operand(text: str) -> Operand:
    """Parse one operand, with any neg, abs or sext around it."""
    if register := _REGISTER.fullmatch(text):
        file, single, first, last, half = register.groups()
        return Operand(
            "vector" if file in "va" else "scalar",
            text,
            index=_FIRST_ROW[file] + int(single or first),
            count=1 if single else int(last) - int(first) + 1,
            half="lh".index(half) if half else None,
        )
    if text in _NAMED_SCALARS:
        return Operand("scalar", text, *_NAMED_SCALARS[text])
    if _INTEGER.fullmatch(text):
        return Operand("int", text, value=int(text, 0))
    if _FLOAT.fullmatch(text):
        return Operand("float", text, value=float(text))
    if text.startswith("-"):
        return replace(parse_operand(text[1:]), neg=True)
    if text.startswith("|"):
        return replace(parse_operand(text[1:-1]), abs=True)
    if wrapped := _WRAPPED.fullmatch(text):
        wrapper, inner = wrapped[1], parse_operand(wrapped[2])
        return replace(
            inner,
            neg=inner.neg or wrapper == "neg",
            abs=inner.abs or wrapper == "abs",
            sext=inner.sext or wrapper == "sext",
        )
    return Operand("name", text)


def _parse_modifier(text: str) -> tuple[str, Modifier]:
    name, colon, value = text.partition(":")
    if not colon:
        name, bracket, value = text.removesuffix(")").partition("(")  # vmcnt(0)
        if not bracket:
            return text, True
    if value.startswith("["):
        return name, tuple(int(item, 0) for item in value[1:-1].split(","))
    return name, int(value, 0) if _INTEGER.fullmatch(value) else value


@functools.lru_cache(maxsize=4096)
def parse(text: str) -> Instruction:
    """Parse an instruction as llvm-objdump prints it. Commas join operands; what follows the last is modifiers."""
    first, _, second = text.partition(" :: ")
    mnemonic, _, rest = _GUESSED_VGPR.sub("", first).strip().partition(" ")
    operands: list[Operand] = []
    modifiers: dict[str, Modifier] = {}
    expects_operand = True
    for token, comma in _TOKEN.findall(rest):
        operand = parse_operand(token) if expects_operand else None
        if operand is None or (operand.kind == "name" and re.match(r"\w+(:|cnt\()", token)):
            name, value = _parse_modifier(token)
            modifiers[name] = value
        else:
            operands.append(operand)
        expects_operand = bool(comma)
    suffix = _ENCODING.fullmatch(mnemonic)
    opcode, encoding = (suffix[1], suffix[2] or "") if suffix else (mnemonic, "")
    return Instruction(text, opcode, encoding, tuple(operands), modifiers, parse(second) if second else None)


def shifted(instruction: Instruction, offsets: Sequence[int]) -> Instruction:
    """With its VGPRs moved up, as banks and the index mode do: by one offset for the destination and each source."""
    opcode, (destination, *sources) = instruction.opcode, offsets
    has_destination = "RETURN" in str(instruction.modifiers.get("th")) or not _NO_DESTINATION.match(opcode)
    has_destination |= opcode.startswith("v_cmpx") and len(instruction.operands) == 3
    slots = [destination] * (has_destination + bool(_CARRIES_OUT.match(opcode))) + sources[("store_addtid" in opcode) :]
    operands = [_shifted(operand, offset) for operand, offset in zip(instruction.operands, slots, strict=False)]
    dual = instruction.dual and shifted(instruction.dual, offsets)
    return replace(instruction, operands=(*operands, *instruction.operands[len(operands) :]), dual=dual)


def banks_set_by(word: int) -> int:
    """Of an `s_set_vgpr_msb`, whose immediate has the destination's two bits last, where MODE has them first."""
    return word << 2 & 0xFC | word >> 6 & 3


def banked(instruction: Instruction, banks: int) -> Instruction:
    """Under gfx1250's banks of VGPRs: two bits for the destination, and then two for each source."""
    return shifted(instruction, [256 * (banks >> shift & 3) for shift in range(0, 8, 2)]) if banks else instruction


def _shifted(operand: Operand, offset: int) -> Operand:
    if operand.kind != "vector" or not offset:
        return operand
    text = re.sub(r"\d+", lambda number: str(int(number[0]) + offset), operand.text)
    return replace(operand, text=text, index=operand.index + offset)
