"""Scalar loads."""

import re

import numpy as np

from opusgen.emulator.access import Access, Stream
from opusgen.emulator.decode.instruction import CACHE_POLICIES
from opusgen.emulator.memory.buffer import read_resource
from opusgen.emulator.memory.transfers import Piece, as_dwords, extend, fetch, parse_format
from opusgen.emulator.registers import EXEC, Array
from opusgen.emulator.state.batch import Batch, BatchDecoder, BatchStep

_OPCODE = re.compile(r"s_(buffer_)?load_(\w+)")


def decode(d: BatchDecoder) -> BatchStep | None:
    parts = _OPCODE.fullmatch(d.opcode)
    form = parse_format(parts[2]) if parts else None
    if parts is None or form is None:
        return None
    d.kind, d.streams = "smem", (Stream.SCALAR,)
    d.ignore(*CACHE_POLICIES)
    destination, source, variable = d.operands
    if destination.kind != "scalar" or destination.index >= EXEC:
        d.refuse(f"a scalar load into {destination.text}")
    d.defines(destination)
    size, alignment = form.size, -min(form.size, 4)
    immediate = d.modifier("offset", 0) + (int(variable.value) if variable.kind == "int" else 0)
    read_offset = d.read(variable) if variable.kind == "scalar" else None
    scale = size if d.modifier("scale_offset") else 1
    read_base, resource = (None, read_resource(d, source)) if parts[1] else (d.read(source, 64), None)

    def step(b: Batch) -> None:
        offset = immediate + read_offset(b).astype(np.int64) * scale if read_offset else immediate
        if resource:
            found = resource(b)
            room = found.records * np.maximum(found.stride, 1) - (offset & alignment)
            pieces = _clipped(b, found.base + offset & alignment, size, room)
        elif read_base:
            pieces = _unclipped(b, read_base(b).view(np.int64) + offset & alignment, size)
        units = fetch(b, pieces, size, 1)
        dwords = as_dwords(units if size >= 4 else extend(units, signed=form.signed))
        b.s[destination.index : destination.index + destination.count, b.rows] = dwords[..., 0]

    return step


def _clipped(b: Batch, address: Array, size: int, room: Array) -> list[Piece]:
    step = min(size, 4)
    return [
        Piece(b.memory, Access(address + at, room > at, step, Stream.SCALAR), at // 4) for at in range(0, size, step)
    ]


def _unclipped(b: Batch, address: Array, size: int) -> list[Piece]:
    """The compiler widens an aligned load of three dwords to four, and likewise others; the excess is not a fault."""
    last = int(address.max())
    room = b.memory.room(last)
    if size // 2 < room < size and room % 4 == 0 and last % size == 0:
        return _clipped(b, address, size, np.where(address == last, room, size))
    return [Piece(b.memory, Access(address, None, size, Stream.SCALAR))]
