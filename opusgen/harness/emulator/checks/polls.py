"""Tells an LDS load on which a wave spins from one that consumes data. Machine code marks neither as atomic."""

import re
from collections.abc import Iterator

from opusgen.harness.code_object import CodeObject, Instruction
from opusgen.harness.emulator.context import Context
from opusgen.harness.emulator.control import branch_target
from opusgen.harness.emulator.instruction import Operand, parse

_REACH = 160  # bytes of code on either side
_WORK = re.compile(r"ds_(?!read|load)|s_barrier|(global|buffer|scratch)_(load|store|atomic)|v_(s?mfma|s?wmma)")


def is_poll(d: Context) -> bool:
    """Whether a short loop close by does nothing but load this one word again and again.

    The compiler would have hoisted such a load unless it were volatile or atomic. It may also copy the first round out
    of the loop, so the load need not be inside.
    """
    if not d.opcode.startswith("ds_") or d.operands[0].count > 2:
        return False
    for loop in _loops_near(d.code, d.address):
        loads = [parse(listed.text) for listed in loop if listed.mnemonic.startswith("ds_")]
        if len(loads) != 1 or any(_WORK.match(listed.mnemonic) for listed in loop) or loop[-1].address < d.address:
            continue
        if (loads[0].opcode, loads[0].modifiers) == (d.opcode, d.instruction.modifiers):
            return not any(_may_change(listed, loads[0].operands[1]) for listed in loop)
    return False


def _loops_near(code: CodeObject, address: int) -> Iterator[list[Instruction]]:
    near = [code.instructions[at] for at in range(address - _REACH, address + _REACH, 4) if at in code.instructions]
    for listed in near:
        if listed.mnemonic.startswith(("s_branch", "s_cbranch")):
            start = branch_target(listed.address, listed.words[0])
            if near[0].address <= start <= listed.address:
                yield [other for other in near if start <= other.address <= listed.address]


def _may_change(listed: Instruction, register: Operand) -> bool:
    instruction = parse(listed.text)
    destinations = [half.operands[0] for half in (instruction, instruction.dual) if half and half.operands]
    return any(one.kind == "vector" and 0 <= register.index - one.index < one.count for one in destinations)
