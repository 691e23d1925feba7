"""ds_* instructions: LDS loads, stores and atomics."""

import re

import numpy as np

from opusgen.emulator.batch import Batch
from opusgen.emulator.checks.counters import Stream
from opusgen.emulator.context import BatchStep, Context, nothing
from opusgen.emulator.instruction import Operand, parse_operand
from opusgen.emulator.memory import atomics, permutes, transfers, transposes
from opusgen.emulator.memory.access import Access, fold
from opusgen.emulator.memory.transfers import Format, Locate, Piece, parse_format, spread
from opusgen.emulator.state import Array

_TRANSFER = re.compile(
    r"ds_(?:(?P<load>read|load)|write|store)(?P<pair>2|_2addr)?(?P<far>st64|_stride64)?(?P<by_lane>_addtid)?_(?P<format>\w+)"
)


def decode(d: Context) -> BatchStep | None:
    if not d.opcode.startswith("ds_"):
        return None
    d.kind, d.streams = "lds", (Stream.LDS,)
    if d.opcode == "ds_nop":
        return nothing
    if step := permutes.decode(d):
        return step
    d.reaches_lds = True
    if transpose := transposes.find(d):
        return transposes.load(d, transpose, _locator(d, d.operands[1], 4 * d.operands[0].count))
    parts = _TRANSFER.fullmatch(d.opcode)
    form = parse_format(parts["format"]) if parts else None
    if parts is None or form is None:
        return _atomic(d)
    operands = list(d.operands)
    address = None if parts["by_lane"] else operands.pop(1 if parts["load"] else 0)
    locate = _locator(d, address, form.size, stride=form.size * (64 if parts["far"] else 1) if parts["pair"] else 0)
    if parts["pair"]:
        form = Format(2 * form.size)
    if parts["load"]:
        return transfers.load(d, operands[0], form, locate)
    d.holds_lds = True
    return transfers.store(d, operands, form, locate)


def _atomic(d: Context) -> BatchStep | None:
    atomic = atomics.parse_atomic(d.opcode.removeprefix("ds_").replace("_rtn", ""))
    if atomic is None:
        return None
    d.holds_lds = True
    operands = list(d.operands)
    destination = operands.pop(0) if "_rtn" in d.opcode else None
    address, *sources = operands
    if d.opcode.startswith("ds_cmpst_"):  # unlike ds_cmpstore, it takes the expected value first
        sources.reverse()
    return atomics.update(d, atomic, sources, destination, _locator(d, address, atomic.size))


def _locator(d: Context, register: Operand | None, size: int, stride: int = 0) -> Locate:
    """With a stride there are two addresses. Without a register the lanes follow each other from M0.

    The sum wraps at 32 bits, and compiled code relies on that.
    """
    offsets = [d.modifier(name, 0) * stride for name in ("offset0", "offset1")] if stride else [d.modifier("offset", 0)]
    read = d.read(register or parse_operand("m0"))
    # Address registers outlive many accesses, so it pays to remember that they fold.
    folded = d.memoised(register, "folded", lambda b: fold(read(b), b.workgroups)) if register else None

    def locate(b: Batch, mask: Array | None) -> list[Piece]:
        if folded is None:
            base = spread(b, (read(b) & 0xFFFF) + 4 * b.lane_ids)
        else:
            base = folded(b) if mask is None and b.workgroups > 1 and b.whole_places else read(b)
        return [
            Piece(b.lds, Access(base + np.uint32(offset), mask, size, Stream.LDS), part * size // 4)
            for part, offset in enumerate(offsets)
        ]

    return locate
