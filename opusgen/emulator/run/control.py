"""Branches, calls, the end of a wave, and instructions that only steer timing."""

import re
from collections.abc import Callable

import numpy as np

from opusgen.emulator.decode.instruction import Operand, branch_target
from opusgen.emulator.faults import Fault
from opusgen.emulator.registers import EXEC, SCC, VCC, Array
from opusgen.emulator.state.batch import ENDED, Batch, BatchDecoder, BatchStep, nothing

_HINTS = re.compile(
    r"s_(nop|delay_alu|clause|setprio(_inc_wg)?|sleep(_var)?|monitor_sleep|wakeup(_barrier)?|version|ttracedata(_imm)?"
    r"|inst_prefetch|set_inst_prefetch_distance|prefetch_\w+|buffer_prefetch_data|[id]cache_\w+|gl1_inv|(inc|dec)perflevel)"
)
_CONDITIONS = {
    "scc0": (SCC, False),
    "scc1": (SCC, True),
    "vccz": (VCC, False),
    "vccnz": (VCC, True),
    "execz": (EXEC, False),
    "execnz": (EXEC, True),
}
_DEBUG_TRAP = 3  # without a debugger, the wave goes on
_ASSERTION = "assertion: "  # how the text of an OPUS_ASSERT starts


def decode(d: BatchDecoder) -> BatchStep | None:
    """The step of a branch, a call, a trap or a hint."""
    opcode = d.opcode
    if _HINTS.fullmatch(opcode) or (opcode == "s_sendmsg" and "DEALLOC_VGPRS" in d.instruction.text):
        d.kind = "hint"
        d.ignore()
        return nothing
    family = _FAMILIES.get("s_cbranch" if opcode.removeprefix("s_cbranch_") in _CONDITIONS else opcode)
    if family is None:
        return None
    d.kind = "branch"
    return family(d)


def _branch(d: BatchDecoder) -> BatchStep:
    target = branch_target(d.address, d.words[0])
    return lambda b: target


def _conditional_branch(d: BatchDecoder) -> BatchStep:
    row, on_nonzero = _CONDITIONS[d.opcode.removeprefix("s_cbranch_")]
    pair = row != SCC and d.wave_size == 64
    read = d.read_number(Operand("scalar", d.opcode, row, 1 + pair), 32 << pair)
    target = branch_target(d.address, d.words[0])
    if_set, if_clear = (target, d.next) if on_nonzero else (d.next, target)

    def step(b: Batch) -> int | Array:
        value = read(b)
        if type(value) is int:
            return if_set if value else if_clear
        count = np.count_nonzero(value)
        return if_set if count == b.count else np.where(value[:, 0], if_set, if_clear) if count else if_clear

    return step


def _get_pc(d: BatchDecoder) -> BatchStep:
    write, following = d.write_scalar(d.operands[0], 64), np.array([d.code.base + d.next], np.uint64)
    return lambda b: write(b, following)


def _jump(d: BatchDecoder, origin: int | None = None) -> BatchStep:
    code, base = d.code, d.code.base
    offset = -base if origin is None else origin
    read, instructions = d.read_scalar(d.operands[-1], 64), d.code.instructions

    def step(b: Batch) -> int | Array:
        targets = read(b).astype(np.int64) + offset
        distinct: set[int] = set(targets.tolist())
        for target in distinct - instructions.keys():
            if (own := code.stand_in(target + base)) is None:
                problem = f"the wave jumps to {(target + base) % (1 << 64):#x}, where there is no instruction"
                raise Fault("invalid-jump", problem, np.broadcast_to(targets == target, b.count))
            targets, distinct = np.where(targets == target, own, targets), distinct - {target} | {own}
        for target in distinct:
            b.reporter.note_jump(b.indices[np.broadcast_to(targets == target, b.count)], target)
        return distinct.pop() if len(distinct) == 1 else targets

    return step


def _relative_jump(d: BatchDecoder) -> BatchStep:
    offset = d.operands[0]
    if offset.kind == "int" and len(d.words) == 2:  # a 32-bit literal is signed here
        target = d.next + (int(offset.value) ^ 1 << 31) - (1 << 31)
        return lambda b: target
    return _jump(d, d.next)


def _call(d: BatchDecoder) -> BatchStep:
    jump, link = _branch(d) if d.opcode.startswith("s_call") else _jump(d), _get_pc(d)
    address = d.address

    def step(b: Batch) -> int | Array | None:
        target = jump(b)
        link(b)
        b.reporter.note_call(b.indices, address)
        return target

    return step


def _end(d: BatchDecoder) -> BatchStep:
    ended = np.array([ENDED])

    def step(b: Batch) -> Array:
        b.end_waves()
        return ended

    return step


def _trap(d: BatchDecoder) -> BatchStep:
    text = d.code.rules.get(d.address, "")
    if text and not text.startswith(_ASSERTION):
        return lambda b: b.report(Fault("contract", text, subject=text))

    def step(b: Batch) -> None:
        if message := text.removeprefix(_ASSERTION) or b.host.failed_assertion(int(b.indices[0])):
            raise Fault("assertion", message)
        raise Fault("trap", "the kernel trapped, as abort(), __builtin_trap() and a failed check do")

    return nothing if d.opcode == "s_trap" and d.words[0] & 0xFF == _DEBUG_TRAP else step


def _padding(d: BatchDecoder) -> BatchStep:
    def step(b: Batch) -> None:
        raise Fault("invalid-jump", "the wave runs past the end of its function")

    return step


_FAMILIES: dict[str, Callable[[BatchDecoder], BatchStep]] = {
    "s_branch": _branch,
    "s_cbranch": _conditional_branch,
    **dict.fromkeys(("s_getpc_b64", "s_get_pc_i64"), _get_pc),
    **dict.fromkeys(("s_setpc_b64", "s_set_pc_i64"), _jump),
    **dict.fromkeys(("s_swappc_b64", "s_swap_pc_i64", "s_call_b64", "s_call_i64"), _call),
    "s_add_pc_i64": _relative_jump,
    "s_endpgm": _end,
    "s_trap": _trap,
    "s_code_end": _padding,
}
