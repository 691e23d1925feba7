"""ds_* instructions: LDS loads, stores and atomics, and exchanges between lanes."""

import re

import numpy as np

from opusgen.emulator.access import Access, Stream, fold
from opusgen.emulator.decode.decoder import Reader
from opusgen.emulator.decode.instruction import Operand, parse_operand
from opusgen.emulator.memory import atomics, transfers
from opusgen.emulator.memory.transfers import Format, Locate, Piece, parse_format, spread
from opusgen.emulator.registers import Array, Waves
from opusgen.emulator.state.batch import Batch, BatchDecoder, BatchStep, nothing

_TRANSFER = re.compile(
    r"ds_(?:(?P<load>read|load)|write|store)(?P<pair>2|_2addr)?(?P<far>st64|_stride64)?(?P<by_lane>_addtid)?_(?P<format>\w+)"
)
_PAIRED_EXCHANGE = re.compile(r"xchg(2|_2addr)(st64|_stride64)?")


def decode(d: BatchDecoder) -> BatchStep | None:
    """The step of a ds instruction."""
    if not d.opcode.startswith("ds_"):
        return None
    d.kind, d.streams = "lds", (Stream.LDS,)
    if d.opcode == "ds_nop":
        return nothing
    if step := _permute(d):
        return step
    d.reaches_lds = True
    if transpose := transfers.find_transpose(d):
        return transfers.load_transposed(d, transpose, _locator(d, d.operands[1], 4 * d.operands[0].count))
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
    return transfers.store(d, operands, form, locate)


def _atomic(d: BatchDecoder) -> BatchStep | None:
    name, paired = _PAIRED_EXCHANGE.subn("xchg", d.opcode.removeprefix("ds_").replace("_rtn", ""))
    atomic = atomics.parse_atomic(name)
    if atomic is None:
        return None
    operands = list(d.operands)
    destination = operands.pop(0) if "_rtn" in d.opcode else None
    address, *sources = operands
    if d.opcode.startswith("ds_cmpst_"):  # unlike ds_cmpstore, it takes the expected value first
        sources.reverse()
    stride = paired * atomic.size * (64 if "64_rtn" in d.opcode else 1)
    return atomics.update(d, atomic, sources, destination, _locator(d, address, atomic.size, stride), 1 + paired)


def _locator(d: BatchDecoder, register: Operand | None, size: int, stride: int = 0) -> Locate:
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
            base = folded(b) if b.workgroups > 1 and b.whole_places else read(b)
            if mask is not None and len(base) < b.count:
                few = fold(mask, b.workgroups)
                base, mask = (read(b), mask) if few is mask else (base, few)
        return [
            Piece(b.lds, Access(base + offset if offset else base, mask, size, Stream.LDS), part * size // 4)
            for part, offset in enumerate(offsets)
        ]

    return locate


def _permute(d: BatchDecoder) -> BatchStep | None:
    """An exchange between lanes, which passes through LDS's crossbar and not its memory."""
    if d.opcode not in ("ds_swizzle_b32", "ds_permute_b32", "ds_bpermute_b32", "ds_bpermute_fi_b32"):
        return None
    partner, read, write = _partners(d), d.read(d.operands[-1]), d.write(d.operands[0])
    reads_inactive = "_fi_" in d.opcode

    def pull(b: Batch) -> None:
        data = read(b) if reads_inactive or b.all_active else read(b) * b.active
        lanes = partner(b)
        write(b, data[:, lanes] if lanes.ndim == 1 else data.take(lanes + np.arange(0, b.size, b.lanes)[:, None]))

    def push(b: Batch) -> None:
        received = np.zeros((b.count, b.lanes), np.uint32)
        received[np.nonzero(b.active)[0], partner(b)[b.active]] = read(b)[b.active]  # the highest lane wins
        write(b, received)

    return push if d.opcode == "ds_permute_b32" else pull


def _partners(d: BatchDecoder) -> Reader:
    lane = np.arange(d.wave_size)
    offset = d.words[0] & 0xFFFF
    d.ignore("offset")
    if d.opcode == "ds_swizzle_b32":
        partners = _swizzle(lane & 31, offset) & 31 | lane & 32
        return lambda w: partners
    read, reach = d.read(d.operands[1]), 32 if d.arch.has("bpermute_halves") else d.wave_size

    def addressed(w: Waves) -> Array:
        within: Array = (read(w) + offset if offset else read(w)) >> 2 & reach - 1
        return within if reach == w.lanes else within | lane & -reach

    return addressed


def _swizzle(lane: Array, pattern: int) -> Array:
    mask = pattern & 31
    partner: Array
    if pattern >= 0xE000:  # FFT
        partner = sum((lane >> bit & 1) << 4 - bit for bit in range(5)) >> mask.bit_count() | lane & mask
    elif pattern >= 0xC000:  # rotation
        distance = (pattern >> 5 & 31) * (-1 if pattern >> 10 & 1 else 1)
        partner = lane & mask | lane + distance & ~mask
    elif pattern >= 0x8000:  # within each four lanes
        partner = lane & ~3 | pattern >> 2 * (lane & 3) & 3
    else:
        partner = (lane & mask | pattern >> 5 & 31) ^ pattern >> 10 & 31
    return partner
