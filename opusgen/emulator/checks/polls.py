"""Tells an atomic LDS load from one that consumes data, by the code around it. The instruction is the same."""

import re
from collections.abc import Iterator

from opusgen.emulator.context import Context
from opusgen.emulator.control import branch_target
from opusgen.emulator.instruction import Operand, parse
from opusgen.harness.disassembly import Instruction

_REACH = 160  # bytes of code on either side
_WORK = re.compile(r"ds_(?!read|load)|s_barrier|(global|buffer|scratch)_(load|store|atomic)|v_(s?mfma|s?wmma)")


def is_poll(d: Context) -> bool:
    if not d.opcode.startswith("ds_") or d.operands[0].count > 2:
        return False
    near = [
        d.code.instructions[at] for at in range(d.address - _REACH, d.address + _REACH, 4) if at in d.code.instructions
    ]
    return _starts_compare_and_swap(d, near) or _spins(d, near)


def _starts_compare_and_swap(d: Context, near: list[Instruction]) -> bool:
    following = (listed for listed in near if listed.address > d.address)
    listed = next((listed for listed in following if listed.mnemonic.startswith(("ds_", "s_barrier"))), None)
    if listed is None or not listed.mnemonic.startswith("ds_cmpst") or "_rtn" not in listed.mnemonic:
        return False
    return parse(listed.text).modifiers == d.instruction.modifiers


def _spins(d: Context, near: list[Instruction]) -> bool:
    """Whether a short loop close by does nothing but load this one word again and again.

    The compiler would have hoisted such a load unless it were volatile or atomic. It may also copy the first round out
    of the loop, so the load need not be inside.
    """
    for loop in _loops(near):
        loads = [parse(listed.text) for listed in loop if listed.mnemonic.startswith("ds_")]
        if len(loads) != 1 or any(_WORK.match(listed.mnemonic) for listed in loop) or loop[-1].address < d.address:
            continue
        if (loads[0].opcode, loads[0].modifiers) == (d.opcode, d.instruction.modifiers):
            return not any(_may_change(listed, loads[0].operands[1]) for listed in loop)
    return False


def _loops(near: list[Instruction]) -> Iterator[list[Instruction]]:
    for listed in near:
        if listed.mnemonic.startswith(("s_branch", "s_cbranch")):
            start = branch_target(listed.address, listed.words[0])
            if near[0].address <= start <= listed.address:
                yield [other for other in near if start <= other.address <= listed.address]


def _may_change(listed: Instruction, register: Operand) -> bool:
    instruction = parse(listed.text)
    destinations = [half.operands[0] for half in (instruction, instruction.dual) if half and half.operands]
    return any(one.kind == "vector" and 0 <= register.index - one.index < one.count for one in destinations)
