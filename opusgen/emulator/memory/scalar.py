"""Scalar loads, stores and atomics."""

import re
import struct
from typing import Any

import numpy as np

from opusgen.emulator.access import Access, Stream
from opusgen.emulator.arrays import greatest
from opusgen.emulator.decode.instruction import CACHE_POLICIES
from opusgen.emulator.memory import atomics
from opusgen.emulator.memory.buffer import read_resource
from opusgen.emulator.memory.transfers import Locate, Piece, as_dwords, extend, fetch, parse_format, store
from opusgen.emulator.registers import EXEC, Array
from opusgen.emulator.state.batch import Batch, BatchDecoder, BatchStep

_OPCODE = re.compile(r"s_(buffer_)?(load|store|atomic)_(\w+)")


def decode(d: BatchDecoder) -> BatchStep | None:
    """The step of a scalar load, store or atomic. Each ignores EXEC."""
    parts = _OPCODE.fullmatch(d.opcode)
    if parts is None:
        return None
    d.kind, d.streams = "smem", (Stream.SCALAR,)
    d.ignore(*CACHE_POLICIES)
    data, action, suffix = d.operands[0], parts[2], parts[3]
    if data.kind != "scalar" or data.index >= EXEC:
        d.refuse(f"{data.text} as the data of {d.opcode}")
    if action == "atomic":
        atomic = atomics.parse_atomic(suffix)
        returned = data if d.modifier("glc") else None
        return atomic and atomics.update(d, atomic, [data], returned, _locator(d, action, atomic.size))
    if (form := parse_format(suffix)) is None:
        return None
    size, locate = form.size, _locator(d, action, form.size)
    if action == "store":
        return store(d, [data], form, locate)
    write = d.write_block(data)

    def step(b: Batch) -> None:
        units = fetch(b, locate(b, None), size, 1)
        write(b, as_dwords(units if size >= 4 else extend(units, signed=form.signed)))

    _, source, variable = d.operands
    if parts[1] or variable.kind == "scalar" or size < 4:
        return step
    read_base, immediate = d.read_number(source, 64), _immediate(d)
    rows, layout = range(data.index, data.index + data.count), struct.Struct(f"<{data.count}I")

    def alike_in_all_waves(b: Batch) -> None:
        base = read_base(b)
        if type(base) is int and (found := b.memory.constant(b, base + immediate & -4, size)):
            b.sgprs.update(zip(rows, layout.unpack(found), strict=True))
        else:
            step(b)

    return alike_in_all_waves


def _immediate(d: BatchDecoder) -> int:
    variable = d.operands[2]
    return int(d.modifier("offset", 0) + (variable.value if variable.kind == "int" else 0))


def _locator(d: BatchDecoder, action: str, size: int) -> Locate:
    _, source, variable = d.operands
    alignment = -min(size, 4)
    immediate = _immediate(d)
    read_offset = d.read(variable) if variable.kind == "scalar" else None
    scale = size if d.modifier("scale_offset") else 1

    def offset(b: Batch) -> Any:
        return immediate + read_offset(b).astype(np.int64) * scale if read_offset else immediate

    def in_buffer(b: Batch, mask: Array | None) -> list[Piece]:
        found, start = resource(b), offset(b)
        address, room = (
            found.base + start & alignment,
            found.records * np.maximum(found.stride, 1) - (start & alignment),
        )
        if action == "atomic":
            return [Piece(b.memory, Access(address, room >= size, size, Stream.SCALAR))]
        return _clipped(b, address, size, room)

    def at_address(b: Batch, mask: Array | None) -> list[Piece]:
        address = read_base(b).view(np.int64) + offset(b) & alignment
        if action == "load":
            return _unclipped(b, address, size)
        return [Piece(b.memory, Access(address, None, size, Stream.SCALAR))]

    if "buffer" in d.opcode:
        resource = read_resource(d, source)
        return in_buffer
    read_base = d.read(source, 64)
    return at_address


def _clipped(b: Batch, address: Array, size: int, room: Array) -> list[Piece]:
    step = min(size, 4)
    return [
        Piece(b.memory, Access(address + at, room > at, step, Stream.SCALAR), at // 4) for at in range(0, size, step)
    ]


def _unclipped(b: Batch, address: Array, size: int) -> list[Piece]:
    """The compiler widens an aligned load of three dwords to four, and likewise others; the excess is not a fault."""
    last = greatest(address)
    room = b.memory.room(last)
    if size // 2 < room < size and room % 4 == 0 and last % size == 0:
        return _clipped(b, address, size, np.where(address == last, room, size))
    return [Piece(b.memory, Access(address, None, size, Stream.SCALAR))]
