"""ds_swizzle, ds_permute and ds_bpermute: exchanges between lanes that pass through LDS's crossbar, not its memory."""

import numpy as np

from opusgen.emulator.batch import Batch
from opusgen.emulator.context import BatchStep, Context
from opusgen.emulator.decoder import Reader
from opusgen.emulator.state import Array, Waves


def decode(d: Context) -> BatchStep | None:
    if d.opcode not in ("ds_swizzle_b32", "ds_permute_b32", "ds_bpermute_b32", "ds_bpermute_fi_b32"):
        return None
    partner, read, write = _partners(d), d.read(d.operands[-1]), d.write(d.operands[0])
    reads_inactive = "_fi_" in d.opcode

    def pull(b: Batch) -> None:
        data = read(b) if reads_inactive or b.all_active else np.where(b.active, read(b), 0)
        lanes = partner(b)
        write(b, data[:, lanes] if lanes.ndim == 1 else data.take(lanes + np.arange(b.count)[:, None] * b.lanes))

    def push(b: Batch) -> None:
        received = np.zeros((b.count, b.lanes), np.uint32)
        received[np.nonzero(b.active)[0], partner(b)[b.active]] = read(b)[b.active]  # the highest lane wins
        write(b, received)

    return push if d.opcode == "ds_permute_b32" else pull


def _partners(d: Context) -> Reader:
    lane = np.arange(d.wave_size)
    offset = d.words[0] & 0xFFFF
    d.ignore("offset")
    if d.opcode == "ds_swizzle_b32":
        partners = _swizzle(lane & 31, offset) & 31 | lane & 32
        return lambda w: partners
    read, reach = d.read(d.operands[1]), 32 if d.arch.has("bpermute_halves") else d.wave_size

    def addressed(w: Waves) -> Array:
        partners: Array = read(w) + np.uint32(offset) >> 2 & reach - 1 | lane & -reach
        return partners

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
