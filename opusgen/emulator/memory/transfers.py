"""Moves data between registers and memory. Each family of instructions says where; this says what, once for all."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from opusgen.emulator.access import Access, Stream, unit_type
from opusgen.emulator.checks.intents import has_any
from opusgen.emulator.decode.decoder import Writer
from opusgen.emulator.decode.instruction import Operand, parse_operand
from opusgen.emulator.faults import Fault
from opusgen.emulator.registers import Array
from opusgen.emulator.state.batch import Batch, BatchDecoder, BatchStep, nothing
from opusgen.emulator.state.spaces import Space
from opusgen.model.transposes import Transpose

_OLD_NAMES = {"ubyte": "u8", "sbyte": "i8", "byte": "b8", "ushort": "u16", "sshort": "i16", "short": "b16"}
_OLD_NAMES |= {"dword": "b32"} | {f"dwordx{n}": f"b{32 * n}" for n in (2, 3, 4, 8, 16)}


class Format(NamedTuple):
    """What one lane moves: `size` bytes, which a `signed` load extends by their sign."""

    size: int
    signed: bool = False
    half: int | None = None  # the half of a register that a d16 form moves


class Piece(NamedTuple):
    """Part of an instruction's access: some of its lanes, or its dwords from `dword` on."""

    space: Space
    access: Access
    dword: int = 0


Locate = Callable[[Batch, Array | None], list[Piece]]
"""Where the lanes in a mask have their data. Lanes and dwords that no piece covers read zero and write nothing."""


def parse_format(suffix: str) -> Format | None:
    """From the end of an opcode, in either spelling: `dwordx2`, `b64`, `short_d16_hi`, `d16_hi_b16`."""
    words = [_OLD_NAMES.get(word, word) for word in suffix.split("_")]
    kinds = [word for word in words if word not in ("d16", "hi")]
    if len(kinds) != 1 or not re.fullmatch(r"[bui](8|16)|b(32|64|96|128|256|512)", kinds[0]):
        return None
    return Format(int(kinds[0][1:]) // 8, kinds[0][0] == "i", int("hi" in words) if "d16" in words else None)


def as_dwords(units: Array) -> Array:
    """[wave, lane] of whole dwords to [dword, wave, lane]."""
    if units.itemsize == 4:
        return units[None]
    return units[..., None].view(np.uint32).transpose(2, 0, 1)


def as_units(dwords: Array | list[Array]) -> Array:
    """[dword, wave, lane] to [wave, lane]."""
    if len(dwords) == 1:
        return np.asarray(dwords[0])
    units = np.empty((*dwords[0].shape, len(dwords)), np.uint32)
    for at, dword in enumerate(dwords):
        units[..., at] = dword
    return units.view(unit_type(4 * len(dwords)))[..., 0]


def fetch(b: Batch, pieces: list[Piece], size: int, lanes: int) -> Array:
    """The units [wave, lane] of a whole access."""
    if len(pieces) == 1 and pieces[0].access.size == size:
        return pieces[0].space.load(b, pieces[0].access)
    element = unit_type(min(size, 4))
    whole = np.zeros((b.count, lanes, size // element.itemsize), element)
    for space, access, dword in pieces:
        part = space.load(b, access)[..., None].view(element)
        whole[..., dword : dword + part.shape[-1]] |= part
    return whole.view(unit_type(size))[..., 0]


def load(d: BatchDecoder, destination: Operand, form: Format, locate: Locate) -> BatchStep:
    """A load into VGPRs."""
    size, half = form.size, form.half
    if half is None:
        write = d.write_block(destination)
    else:
        destination = parse_operand(destination.text.partition(".")[0] + "." + "lh"[half])
        write = _half_writer(d, destination, half)

    def of_one_dword(b: Batch) -> None:
        b.write_vector(destination.index, fetch(b, locate(b, b.mask), 4, b.lanes))

    def step(b: Batch) -> None:
        pieces = locate(b, b.mask)
        if size >= 8 and len(pieces) > 1 and b.all_active and all(piece.access.mask is None for piece in pieces):
            parts = [(destination.index + dword, as_dwords(space.load(b, access))) for space, access, dword in pieces]
            for row, dwords in parts:
                b.vgprs.overwrite(range(row, row + len(dwords)), dwords)
            return
        units = fetch(b, pieces, size, b.lanes)
        write(b, as_dwords(units if size >= 4 else extend(units, signed=form.signed)))

    return of_one_dword if size == 4 else step


def extend(units: Array, *, signed: bool) -> Array:
    """Bytes or halves as dwords."""
    return (units.view(f"i{units.itemsize}") if signed else units).astype(np.uint32)


def _half_writer(d: BatchDecoder, destination: Operand, half: int) -> Writer:
    write, shift, kept = d.write(destination), 16 * half, np.uint32(0xFFFF0000 >> 16 * half)
    return lambda b, dwords: write(b, b.vgprs[destination.index] & kept | (dwords[0] & 0xFFFF) << shift)


def store(d: BatchDecoder, sources: list[Operand], form: Format, locate: Locate) -> BatchStep:
    """`sources` hold the data, in order."""
    size, half = form.size, form.half or sources[0].half or 0
    if size < 4:
        sources = [parse_operand(sources[0].text.partition(".")[0] + "." + "lh"[half])]
    reads = [d.read(source.dword(at)) for source in sources for at in range(source.count)]

    def step(b: Batch) -> None:
        dwords = [read(b) for read in reads]
        for space, access, dword in locate(b, b.mask):
            if size < 4:
                space.store(b, access, (dwords[0] >> 16 * half).astype(unit_type(size)))
            else:
                space.store(b, access, as_units(dwords[dword : dword + access.size // 4]))

    return step


def load_to_lds(d: BatchDecoder, form: Format, locate: Locate, lds_address: Callable[[Batch], Array]) -> BatchStep:
    """A copy that bypasses the registers, to an address for each lane."""
    stream = d.target.stream[Stream.ASYNC_LOAD]
    d.streams, d.reaches_lds = (stream,), True
    fills_dword = form.size < 4 and not d.arch.has("async_load_lds")

    def step(b: Batch) -> None:
        units = fetch(b, locate(b, b.mask), form.size, b.lanes)
        if fills_dword:
            units = extend(units, signed=form.signed)
        b.clocks.copy_streams.add(stream)
        b.lds.store(b, Access(lds_address(b), b.mask, units.itemsize, stream), units)

    return step


def control_cache(d: BatchDecoder) -> BatchStep:
    """A write-back or an invalidation. There are no caches, so it only moves the clocks."""
    listed, row = d.code.instructions[d.address], d.target.ordering
    if row is None:
        return nothing
    releases, acquires = has_any(listed, row.device.release), has_any(listed, row.device.acquire)
    empties_nearest = has_any(listed, row.apart.acquire)

    def step(b: Batch) -> None:
        if releases and b.clocks.buckets:
            b.clocks.write_back(b.indices)
        if acquires and b.clocks.buckets:
            b.clocks.invalidate(b.indices)
        if empties_nearest:
            b.clocks.invalidated[b.rows] = b.clocks.now

    return step


def address_from_m0(d: BatchDecoder, size: int, offset: int) -> Callable[[Batch], Array]:
    """Where a load into LDS lands on archs that give one base for the wave. Three dwords take the room of four."""
    m0, used = d.read(parse_operand("m0")), (1 << (d.arch.lds_bytes - 1).bit_length()) - 1
    steps = (offset + np.arange(d.wave_size) * (4 if size <= 4 else 16)).astype(np.uint32)
    return lambda b: (m0(b) & used) + steps


def spread(b: Batch, address: Array) -> Array:
    """An address for each lane of each running wave."""
    return address if address.shape == (b.count, b.lanes) else np.broadcast_to(address, (b.count, b.lanes))


def find_transpose(d: BatchDecoder) -> Transpose | None:
    """The map in specs/transposes.yaml of a load that transposes across lanes."""
    transpose: Transpose | None = d.model.transposes.get(d.opcode) if "_tr" in d.opcode else None
    return transpose if transpose and transpose.lanes == d.wave_size else None


def load_transposed(d: BatchDecoder, transpose: Transpose, locate: Locate) -> BatchStep:
    """A load whose elements change lanes on their way to the registers."""
    destination, bits = d.operands[0], transpose.bits
    write = d.write_block(destination, masked=not transpose.ignores_exec)
    order = np.array([lane * transpose.elements + element for row in transpose.sources for lane, element in row])

    def step(b: Batch) -> None:
        mask = None if transpose.ignores_exec else b.mask
        if mask is not None and (missing := ~mask & mask.any(axis=1, keepdims=True)).any():
            b.report(Fault("inactive-lane", "a transposing load needs every lane of the wave active", missing))
        units = fetch(b, locate(b, mask), 4 * destination.count, b.lanes)
        moved = _reorder(units.view(np.uint8), bits, order).view(np.uint32)
        write(b, moved.reshape(b.count, b.lanes, -1).transpose(2, 0, 1))

    return step


def _reorder(data: Array, bits: int, order: Array) -> Array:
    """Shuffle the elements in each wave's bytes."""
    if bits % 8 == 0:
        return data.view(f"u{bits // 8}").take(order, axis=1)
    elements = np.unpackbits(data, axis=1, bitorder="little").reshape(len(data), -1, bits)
    return np.packbits(elements.take(order, axis=1).reshape(len(data), -1), axis=1, bitorder="little")
