"""global_*, flat_*, scratch_* and cluster_* instructions: those that take a plain address."""

import re
from collections.abc import Callable

import numpy as np

from opusgen.emulator.access import Access, Stream
from opusgen.emulator.arrays import INT64, UINT64
from opusgen.emulator.decode.decoder import PRIVATE_BASE, SHARED_BASE
from opusgen.emulator.decode.instruction import CACHE_POLICIES, Operand
from opusgen.emulator.memory import atomics, transfers
from opusgen.emulator.memory.transfers import Format, Locate, Piece, parse_format, spread
from opusgen.emulator.registers import Array
from opusgen.emulator.state.batch import Batch, BatchDecoder, BatchStep

_OPCODE = re.compile(
    r"(global|flat|scratch|cluster)_(load_lds|load_async_to_lds|store_async_from_lds|load_monitor|load|store|atomic)_(\w+)"
)
_ALL_BITS = (1 << 64) - 1
_CACHE_CONTROL = {"global_inv": Stream.LOAD, "global_wb": Stream.STORE, "global_wbinv": Stream.STORE}


def decode(d: BatchDecoder) -> BatchStep | None:
    """The step of an instruction that takes a plain address."""
    if d.opcode in _CACHE_CONTROL or d.opcode in ("global_prefetch_b8", "flat_prefetch_b8"):
        d.kind = "hint"
        d.ignore()
        d.streams = (d.target.stream[_CACHE_CONTROL[d.opcode]],) if d.opcode in _CACHE_CONTROL else ()
        return transfers.control_cache(d)
    parts = _OPCODE.fullmatch(d.opcode)
    if parts is None:
        return None
    segment, action, suffix = parts.groups()
    d.kind = "scratch" if segment == "scratch" else "vmem"
    d.ignore(*CACHE_POLICIES)
    vectors = [operand for operand in d.operands if operand.kind == "vector"]
    if action == "atomic":
        atomic = atomics.parse_atomic(suffix)
        destination = vectors[0] if len(vectors) == 3 else None
        _count(d, segment, loads=destination is not None)
        return atomic and atomics.update(
            d, atomic, vectors[-1:], destination, _locator(d, segment, vectors[-2], atomic.size)
        )
    if transpose := transfers.find_transpose(d):
        _count(d, segment, loads=True)
        return transfers.load_transposed(d, transpose, _locator(d, segment, d.operands[1], 4 * d.operands[0].count))
    form = parse_format(suffix)
    if form is None:
        return None
    if action == "store_async_from_lds":
        return _store_from_lds(d, form)
    offset = d.modifier("offset", 0)
    locate = _locator(d, segment, d.operands[0 if action in ("store", "load_lds") else 1], form.size)
    if action == "load_lds":
        return transfers.load_to_lds(d, form, locate, transfers.address_from_m0(d, form.size, offset))
    if action == "load_async_to_lds":
        return transfers.load_to_lds(d, form, locate, _lds_address(d, d.operands[0]))
    _count(d, segment, loads=action != "store")
    if action == "store":
        return transfers.store(d, [d.operands[1]], form, locate)
    return transfers.load(d, d.operands[0], form, locate)


def _count(d: BatchDecoder, segment: str, *, loads: bool) -> None:
    d.streams = (d.target.stream[Stream.LOAD if loads else Stream.STORE],)
    if segment == "flat":
        d.streams += (Stream.LDS,)
        d.reaches_lds = True


def _lds_address(d: BatchDecoder, register: Operand) -> Callable[[Batch], Array]:
    read, offset = d.read(register), np.uint32(d.modifier("offset", 0) % (1 << 32))
    return lambda b: read(b) + offset


def _store_from_lds(d: BatchDecoder, form: Format) -> BatchStep:
    locate, lds_address = _locator(d, "global", d.operands[0], form.size), _lds_address(d, d.operands[1])
    d.streams, d.reaches_lds = (Stream.ASYNC_STORE,), True

    def step(b: Batch) -> None:
        b.clocks.copy_streams.add(Stream.ASYNC_STORE)
        units = b.lds.load(b, Access(lds_address(b), b.mask, form.size, Stream.ASYNC_STORE))
        b.memory.store(b, locate(b, b.mask)[0].access, units)

    return step


def _locator(d: BatchDecoder, segment: str, vector: Operand, size: int) -> Locate:
    scalar = d.operands[-1] if d.operands[-1].kind == "scalar" else None
    scale = size if d.modifier("scale_offset") else 1
    if segment == "scratch":
        in_scratch = _scratch_address(d, vector, scalar, scale)
        return lambda b, mask: [Piece(b.scratch, Access(in_scratch(b), mask, size, Stream.LOAD))]
    address = _global_address(d, vector, scalar, scale)
    if segment != "flat":
        return lambda b, mask: [Piece(b.memory, Access(address(b), mask, size, Stream.LOAD))]
    return lambda b, mask: _by_aperture(b, address(b), mask, size)


def _scratch_address(d: BatchDecoder, vector: Operand, scalar: Operand | None, scale: int) -> Callable[[Batch], Array]:
    offset = np.full((1, 1), d.modifier("offset", 0) % (1 << 32), np.uint32)
    read_vector = d.read(vector) if vector.kind == "vector" else None
    read_scalar = d.read(scalar) if scalar else None

    def address(b: Batch) -> Array:
        total = offset + read_scalar(b) if read_scalar else offset
        return spread(b, total + read_vector(b) * np.uint32(scale) if read_vector else total)

    return address


def _global_address(d: BatchDecoder, vector: Operand, scalar: Operand | None, scale: int) -> Callable[[Batch], Array]:
    offset: int = d.modifier("offset", 0)
    if scalar is None:
        whole = d.read(vector, 64)
        return (lambda b: whole(b).view(INT64) + offset) if offset else lambda b: whole(b).view(INT64)
    base, read = d.read_number(scalar, 64), d.read(vector)
    dtype = np.int32 if d.arch.has("signed_global_offset") else np.uint32

    def address(b: Batch) -> Array:
        total = read(b).view(dtype).astype(INT64)
        if scale != 1:
            total *= scale
        start = base(b)
        total += (
            np.array(start + offset & _ALL_BITS, UINT64).view(INT64)
            if type(start) is int
            else start.view(INT64) + offset
        )
        return total

    return address


def _by_aperture(b: Batch, address: Array, mask: Array | None, size: int) -> list[Piece]:
    private = address >> PRIVATE_BASE.bit_length() - 1 == 1
    shared = address >> 32 == SHARED_BASE >> 32
    pieces = []
    for space, lanes in ((b.scratch, private), (b.lds, shared), (b.memory, ~(private | shared))):
        chosen = lanes if mask is None else lanes & mask
        if count := np.count_nonzero(chosen):
            within = address if space is b.memory else address.astype(np.uint32)
            stream = Stream.LDS if space is b.lds else Stream.LOAD
            pieces.append(Piece(space, Access(within, None if count == chosen.size else chosen, size, stream)))
    return pieces
