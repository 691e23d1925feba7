"""Tells from the code around an access what it is for. An atomic load is often the same instruction as a plain one."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import cast

from opusgen.emulator.decode.instruction import Instruction, Operand, branch_target, parse
from opusgen.harness import disassembly
from opusgen.harness.code_object import CodeObject

_LONGEST_LOOP = 1024  # bytes
_PEELED_REACH = 160  # bytes from a loop's first round, where the compiler has copied it out, to the loop
_SEED_REACH = 256  # instructions from the load of a first value to its compare and swap
_USE_REACH = 16
_STRUCT_REACH = 256  # bytes of code between the stores of one struct
_WIDEST_ALIGNMENT = 16
_DEEPEST_ADDRESS = 4  # instructions that compute an address anew in each round

_MEMORY = re.compile(r"(ds|global|flat|buffer|scratch|cluster)_|s_(buffer_)?(load|store|atomic)")
_WORK = re.compile(r"ds_(write|store)|(global|buffer|flat)_store|v_(s?mfma|s?wmma)")
_NO_RESULT = re.compile(r".*_(store|write)|s_(cmp|bitcmp|wait|c?branch)|v_cmpx")
_COMPARES = re.compile(r"[sv]_cmp|s_bitcmp")
_COMPARE_AND_SWAP = re.compile(r".*(cmpst|cmpswap)|s_swap_?pc")  # without optimisation it is in a function of its own

_Loop = list[disassembly.Instruction]


class Idioms:
    """Answers for the accesses of one code object."""

    def __init__(self, code: CodeObject) -> None:
        self._code = code

    def spins(self, load: disassembly.Instruction) -> bool:
        """Whether a loop reads this one word again and again, to wait for another wave.

        The compiler would have hoisted such a load unless it were volatile or atomic.
        """
        for loop in self._loops_near(load):
            if loop[0].address <= load.address <= loop[-1].address:
                if self._spins_in(loop, load):
                    return True
            elif 0 < loop[0].address - load.address < _PEELED_REACH and self._is_first_round(load, loop):
                return True
        return False

    def is_in_loop(self, load: disassembly.Instruction) -> bool:
        """Whether it is in a short loop that has no barrier."""
        return any(loop[0].address <= load.address <= loop[-1].address for loop in self._loops_near(load))

    def is_compared(self, load: disassembly.Instruction) -> bool:
        """Whether its result soon reaches a comparison."""
        holders = list(parse(load.text).operands[:1])
        for listed in islice(self.following(load), _USE_REACH):
            for half in _halves(listed):
                if _COMPARES.match(half.opcode) and any(_meet(one, held) for one in half.operands for held in holders):
                    return True
                if any(_meet(one, held) for one in half.operands[1:] for held in holders):
                    holders += half.operands[: not _MEMORY.match(half.opcode)]
        return False

    def seeds_compare_and_swap(self, load: disassembly.Instruction) -> bool:
        """Whether it may fetch the first guess of a compare and swap, which may well be stale."""
        for listed in islice(self.following(load), _SEED_REACH):
            if listed.mnemonic.startswith(("s_barrier", "s_endpgm")):
                break
            if _COMPARE_AND_SWAP.match(listed.mnemonic):
                return True
        return False

    def continues_struct(self, store: disassembly.Instruction) -> bool:
        """Whether a store close by goes through the same registers to the bytes just before this one's."""
        registers, offset = _destination(store)
        addresses = range(store.address - _STRUCT_REACH, store.address + _STRUCT_REACH, 4)
        near = (self._code.instructions[at] for at in addresses if at in self._code.instructions)
        others = (_destination(one) for one in near if re.match(r"(global|flat|buffer)_store", one.mnemonic))
        return any(other == registers and 0 < offset - start < _WIDEST_ALIGNMENT for other, start in others)

    def following(self, listed: disassembly.Instruction) -> Iterator[disassembly.Instruction]:
        """The instructions after this one, in the order of their addresses."""
        while following := self._code.instructions.get(listed.address + listed.size):
            yield (listed := following)

    def _loops_near(self, load: disassembly.Instruction) -> list[_Loop]:
        """Those that end at or after it, and could hold it or start soon after it."""
        ends = (load.address, load.address + _PEELED_REACH + _LONGEST_LOOP)
        start, stop = (bisect_left(self._loops, end, key=lambda loop: loop[-1].address) for end in ends)
        return self._loops[start:stop]

    @cached_property
    def _loops(self) -> list[_Loop]:
        instructions, loops = self._code.instructions, []
        for end, listed in instructions.items():
            if listed.mnemonic.startswith(("s_branch", "s_cbranch")):
                start = branch_target(end, listed.words[0])
                if 0 <= end - start <= _LONGEST_LOOP:
                    loop = [instructions[at] for at in range(start, end + 4, 4) if at in instructions]
                    if not any(one.mnemonic.startswith("s_barrier") for one in loop):
                        loops.append(loop)
        return sorted(loops, key=lambda loop: loop[-1].address)

    def _spins_in(self, loop: _Loop, load: disassembly.Instruction) -> bool:
        operands, position = parse(load.text).operands, loop.index(load)
        is_atomic = "atomic" in load.mnemonic or "_rtn" in load.mnemonic
        address = operands[1:2] if is_atomic else operands[1:]
        if not all(_is_fixed(loop, position, operand, _DEEPEST_ADDRESS) for operand in address):
            return False
        return self.is_compared(load) or not (is_atomic or any(_WORK.match(one.mnemonic) for one in loop))

    def _is_first_round(self, load: disassembly.Instruction, loop: _Loop) -> bool:
        between = (self._code.instructions.get(at) for at in range(load.address, loop[0].address, 4))
        if any(one.mnemonic.startswith("s_barrier") for one in between if one):
            return False
        modifiers = parse(load.text).modifiers
        alike = (one for one in loop if one.mnemonic == load.mnemonic and parse(one.text).modifiers == modifiers)
        return any(self._spins_in(loop, one) for one in alike)


def _is_fixed(loop: _Loop, position: int, operand: Operand, depth: int) -> bool:
    """Whether an operand of the instruction at `position` has the same value in every round."""
    for register in (operand.dword(at) for at in range(operand.count) if operand.kind in ("vector", "scalar")):
        writers = [
            (at, half)
            for at, listed in enumerate(loop)
            for half in _halves(listed)
            if half.operands and _meet(half.operands[0], register) and not _NO_RESULT.match(half.opcode)
        ]
        if earlier := [(at, half) for at, half in writers if at < position]:
            at, writer = earlier[-1]
            if not depth or _MEMORY.match(writer.opcode):
                return False
            if not all(_is_fixed(loop, at, source, depth - 1) for source in writer.operands[1:]):
                return False
        elif writers:
            return False
    return True


def _destination(store: disassembly.Instruction) -> tuple[tuple[Operand, ...], int]:
    """The operands of a store's address, and its offset."""
    instruction = parse(store.text)
    operands, data = instruction.operands, 0 if store.mnemonic.startswith("buffer") else 1
    return operands[:data] + operands[data + 1 :], cast(int, instruction.modifiers.get("offset", 0))


def _halves(listed: disassembly.Instruction) -> list[Instruction]:
    instruction = parse(listed.text)
    return [instruction, instruction.dual] if instruction.dual else [instruction]


def _meet(one: Operand, other: Operand) -> bool:
    is_register = one.kind == other.kind and one.kind in ("vector", "scalar")
    return is_register and one.index < other.index + other.count and other.index < one.index + one.count
