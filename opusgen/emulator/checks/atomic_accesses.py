"""Finds the atomic loads and stores that compile to the same instructions as plain ones."""

import functools
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from opusgen.emulator.decode.instruction import Operand, branch_target, has_cache_policy, parse
from opusgen.harness.code_object import CodeObject
from opusgen.harness.disassembly import Instruction
from opusgen.harness.kernel_info import KernelInfo

_REACH = 160  # bytes of code on either side
_WORK = re.compile(r"ds_(?!read|load)|s_barrier|(global|buffer|scratch)_(load|store|atomic)|v_(s?mfma|s?wmma)")
_ATOMIC_CALL = re.compile(rb"atomic_(load|store)\w*\s*\(")
_GLOBAL_ACCESS = re.compile(r"(global|flat|buffer)_(load|store)_")


def is_poll(code: CodeObject, load: Instruction) -> bool:
    """Whether the code around an LDS load shows it to be atomic."""
    if not load.mnemonic.startswith("ds_") or parse(load.text).operands[0].count > 2:
        return False
    near = [
        code.instructions[at]
        for at in range(load.address - _REACH, load.address + _REACH, 4)
        if at in code.instructions
    ]
    return _starts_compare_and_swap(load, near) or _spins(load, near)


def _starts_compare_and_swap(load: Instruction, near: list[Instruction]) -> bool:
    following = (listed for listed in near if listed.address > load.address)
    listed = next((listed for listed in following if listed.mnemonic.startswith(("ds_", "s_barrier"))), None)
    if listed is None or not listed.mnemonic.startswith("ds_cmpst") or "_rtn" not in listed.mnemonic:
        return False
    return parse(listed.text).modifiers == parse(load.text).modifiers


def _spins(load: Instruction, near: list[Instruction]) -> bool:
    """Whether a short loop close by does nothing but load this one word again and again.

    The compiler would have hoisted such a load unless it were volatile or atomic. It may also copy the first round out
    of the loop, so the load need not be inside.
    """
    for loop in _loops(near):
        loads = [parse(listed.text) for listed in loop if listed.mnemonic.startswith("ds_")]
        if len(loads) != 1 or any(_WORK.match(listed.mnemonic) for listed in loop) or loop[-1].address < load.address:
            continue
        if (loads[0].opcode, loads[0].modifiers) == (load.mnemonic, parse(load.text).modifiers):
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


class AtomicAccesses:
    """Tells by the line of source. That is slow, so ask only about a race that would otherwise be reported."""

    def __init__(self, code: CodeObject, kernel: KernelInfo) -> None:
        self._code = code
        self._kernel = kernel
        self._files: dict[str, list[bytes]] = {}

    def is_lds_load(self, address: int) -> bool:
        """Whether the line behind an LDS load calls an atomic load."""
        return b"load" in self._calls(address)

    @functools.cached_property
    def any_in_global_memory(self) -> bool:
        """Whether the kernel has one that no cache policy marks, as one of a workgroup's scope may not be."""
        others = (kernel for kernel in self._code.kernels.values() if kernel is not self._kernel)
        foreign = {one for kernel in others for one in self._code.instructions_of(kernel)}  # the rest may be called
        listing = (one for one in set(self._code.instructions.values()) - foreign if _GLOBAL_ACCESS.match(one.mnemonic))
        unmarked = (one for one in listing if not has_cache_policy(parse(one.text)))
        return any(call.decode() in one.mnemonic for one in unmarked for call in self._calls(one.address))

    def _calls(self, address: int) -> list[bytes]:
        """`load` or `store`, for each call of an atomic on the instruction's line."""
        with suppress(OSError, IndexError):  # the source has gone, or changed
            if place := self._code.source_line(address):
                if place.file not in self._files:
                    self._files[place.file] = Path(place.file).read_bytes().splitlines()
                return _ATOMIC_CALL.findall(self._files[place.file][place.line - 1].lower())
        return []
