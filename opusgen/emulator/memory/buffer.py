"""buffer_* instructions: addresses and bounds from a resource descriptor."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

import numpy as np

from opusgen.emulator.access import Access, Stream
from opusgen.emulator.arrays import every, greatest, least, some
from opusgen.emulator.decode.instruction import CACHE_POLICIES, Operand
from opusgen.emulator.faults import Fault, Refusal, first
from opusgen.emulator.memory import atomics, transfers
from opusgen.emulator.memory.transfers import Locate, Piece, parse_format, spread
from opusgen.emulator.registers import Array
from opusgen.emulator.state.batch import Batch, BatchDecoder, BatchStep
from opusgen.emulator.state.spaces import SCRATCH_BUFFER
from opusgen.model.codes import STRIDE_SCALE
from opusgen.model.descriptors import BOUNDS_MODE, Descriptor

_OPCODE = re.compile(r"buffer_(load|store|atomic)_(\w+)")
_CACHE_CONTROL = re.compile(r"buffer_(inv|invl2|wbl2|wbinvl1(_vol)?|gl[01]_inv)")
_UNLIMITED = 1 << 62

T = TypeVar("T")


Limit = Callable[["Resource", Array | None, Array], Array]


class Resource(NamedTuple):
    """A descriptor's fields as int64 [wave, 1]."""

    base: Array
    stride: Array
    records: Array
    checks: list[tuple[Limit, Array]]  # the range checks in use, each with its waves
    is_scratch: bool
    problem: tuple[Array, str] | None  # which waves' descriptors are invalid, and why
    is_swizzled: bool


def decode(d: BatchDecoder) -> BatchStep | None:
    """The step of a buffer instruction."""
    if _CACHE_CONTROL.fullmatch(d.opcode):
        d.kind, d.streams = "hint", () if "_gl" in d.opcode else (Stream.LOAD,)
        d.ignore()
        return transfers.control_cache(d)
    parts = _OPCODE.fullmatch(d.opcode)
    if parts is None:
        return None
    action, suffix = parts.groups()
    d.kind = "vmem"
    d.ignore(*CACHE_POLICIES)
    data = d.operands[0]
    if action == "atomic":
        atomic = atomics.parse_atomic(suffix)
        returns = d.modifier("glc") or d.modifier("sc0") or "RETURN" in d.modifier("th", "")
        d.streams = (d.target.stream[Stream.LOAD if returns else Stream.STORE],)
        return atomic and atomics.update(
            d, atomic, [data], data if returns else None, _locator(d, atomic.size, whole=True)
        )
    form = parse_format(suffix)
    if form is None:
        return None
    locate = _locator(d, form.size, whole=form.size <= 4)
    d.streams = (d.target.stream[Stream.LOAD if action == "load" else Stream.STORE],)
    if action == "store":
        return transfers.store(d, [data], form, locate)
    if d.modifier("lds"):
        return transfers.load_to_lds(d, form, locate, transfers.address_from_m0(d, form.size, d.modifier("offset", 0)))
    return transfers.load(d, data, form, locate)


def read_resource(d: BatchDecoder, operand: Operand) -> Callable[[Batch], Resource]:
    """Reads the descriptor in an operand's SGPRs."""
    if "buffer" not in d.target.descriptors:
        d.refuse(f"the buffer resource of {d.arch.name}, which no source gives")
    layout, read = d.target.descriptors["buffer"], d.read_block(operand)
    return d.memoised(operand, "buffer resource", lambda b: _unpack(layout, read(b).astype(np.uint64)))


def _unpack(layout: Descriptor, dwords: Array) -> Resource:
    def field(name: str) -> Array:
        if name not in layout.fields:
            return np.zeros(dwords.shape[1:], np.int64)
        return np.asarray(layout.fields[name].read(dwords).view(np.int64))

    base, records, add_tid = field("base"), field("num_records"), field("add_tid")
    is_scratch = bool((base == SCRATCH_BUFFER).all())
    problem = None
    if (wrong_type := field("type") != 0).any():
        problem = wrong_type, "its type is not 0, so hardware ignores the access"
    elif "format" in layout.fields and (unbound := (field("format") | add_tid == 0) & (records != 0)).any():
        problem = unbound, "its format is 0, which marks it as unbound: loads give zero and stores are dropped"
    stride, modes = field("stride"), field(BOUNDS_MODE)
    if stride.any():
        scales = field(STRIDE_SCALE)
        known = [_meaning(layout, STRIDE_SCALE, layout.stride_scales, code) for code in scales.ravel().tolist()]
        stride = stride * np.reshape(known, scales.shape)
    checks = [(_range_check(layout, mode), modes == mode) for mode in set(modes.ravel().tolist())]
    is_swizzled = bool((field("swizzle_enable") * stride | add_tid).any())
    return Resource(base, stride, records, checks, is_scratch, problem, is_swizzled)


def _meaning(layout: Descriptor, field: str, meanings: Mapping[int, T], code: int) -> T:
    if code not in meanings:
        raise Refusal(f"a meaning for {field} = {code} in {layout.name}, which the tables do not give")
    return meanings[code]


def _range_check(layout: Descriptor, mode: int) -> Limit:
    """A check that is not known is refused only once an access needs it."""

    def refuse(*_: object) -> Array:
        raise Refusal(f"the range check '{_meaning(layout, BOUNDS_MODE, layout.bounds, mode)}' of {layout.name}")

    return _RANGE_CHECKS.get(layout.bounds.get(mode, ""), refuse)


def _locator(d: BatchDecoder, size: int, *, whole: bool) -> Locate:
    """With `whole`, a lane is in range or not; without, each of its dwords is."""
    opcode, (vector, descriptor, scalar) = d.opcode, d.operands[-3:]
    resource, read_scalar = read_resource(d, descriptor), d.read(scalar)
    read_index = d.read(vector.dword(0)) if d.modifier("idxen") else None
    read_offset = d.read(vector.dword(vector.count - 1)) if d.modifier("offen") else None
    immediate = np.full((1, 1), d.modifier("offset", 0), np.uint32)
    layout = d.target.descriptors["buffer"]
    # The offset is as wide as the size that it is checked against.
    dtype = np.int64 if layout.fields["num_records"].width > 32 else np.uint32

    def locate(b: Batch, mask: Array | None) -> list[Piece]:
        found, scalar_offset = resource(b), read_scalar(b)
        offset = spread(b, np.add(read_offset(b), immediate, dtype=dtype) if read_offset else immediate)
        if found.is_scratch:  # the scalar offset counts the bytes of a whole wave
            return [Piece(b.scratch, Access(offset + scalar_offset // b.lanes, mask, size, Stream.LOAD))]
        if found.problem:
            mask = _without_invalid(b, mask, descriptor, *found.problem)
        elif found.is_swizzled:
            raise Refusal("buffers that swizzle or add the lane's id")
        index = read_index(b).astype(np.int64) if read_index else None
        address = offset + (found.base + scalar_offset)
        if index is not None:
            address += index * found.stride
        end = _limit(found, index, scalar_offset)
        if greatest(offset) + size <= least(end):
            return [Piece(b.memory, Access(address, mask, size, Stream.LOAD))]
        room = end - offset if mask is None else np.where(mask, end - offset, 0)
        if b.checked and "atomic" not in opcode:
            _check_split_dwords(b, address, room, size)
        return _clipped(b, address, room, size, whole=whole)

    return locate


def _check_split_dwords(b: Batch, address: Array, room: Array, size: int) -> None:
    """Hardware drops the whole of a dword that the bound cuts, and with it any element that lies before the cut."""
    kept = room & 3
    if not some(kept):
        return
    guilty = (room > 0) & (room < size) & (kept != 0)
    for end, lost in set(zip((address + room)[guilty].tolist(), kept[guilty].tolist(), strict=True)):
        if not b.memory.holds_element(end - lost, lost):
            guilty &= (address + room != end) | (kept != lost)
    if guilty.any():
        problem = (
            f"the buffer ends {room[first(guilty)]} bytes into an access of {size}, which is checked by whole dwords,"
            f" so the last {kept[first(guilty)]} of those are lost; pad the buffer or access its end in smaller parts"
        )
        b.report(Fault("split-dword", problem, guilty))


def _without_invalid(b: Batch, mask: Array | None, descriptor: Operand, invalid: Array, why: str) -> Array:
    if (guilty := invalid[:, 0] & b.active.any(axis=1)).any():
        dwords = b.s[descriptor.index : descriptor.index + 4, b.indices[guilty.argmax()]]
        listed = ", ".join(f"{dword:#010x}" for dword in dwords)
        b.report(
            Fault("invalid-descriptor", f"the buffer descriptor [{listed}] is invalid: {why}", guilty, subject=why)
        )
    return spread(b, ~invalid if mask is None else mask & ~invalid)


def _clipped(b: Batch, address: Array, room: Array, size: int, *, whole: bool) -> list[Piece]:
    inside = room >= size
    pieces = [Piece(b.memory, Access(address, None if every(inside) else inside, size, Stream.LOAD))]
    if not whole and some(cut := ~inside & (room >= 4)):
        for dword in range(size // 4 - 1):
            access = Access(address + 4 * dword, cut & (room >= 4 * dword + 4), 4, Stream.LOAD)
            pieces.append(Piece(b.memory, access, dword))
    return pieces


def _limit(found: Resource, index: Array | None, scalar_offset: Array) -> Array:
    """The offset at which each lane's range ends."""
    (check, _), *others = found.checks
    end = check(found, index, scalar_offset)
    for check, waves in others:
        end = np.where(waves, check(found, index, scalar_offset), end)
    return end


def _offset(found: Resource, index: Array | None, scalar_offset: Array) -> Array:
    # The CDNA guides leave the scalar offset out, but hardware counts it (ROCm/rocm-systems#10928).
    return np.asarray(found.records - scalar_offset)


def _index(found: Resource, index: Array | None, scalar_offset: Array) -> Array:
    return np.asarray(((0 if index is None else index) < found.records) * _UNLIMITED)


def _offset_or_index(found: Resource, index: Array | None, scalar_offset: Array) -> Array:
    raw = _offset(found, index, scalar_offset)
    return raw if index is None else np.where(found.stride == 0, raw, _index(found, index, scalar_offset))


def _bytes(found: Resource, index: Array | None, scalar_offset: Array) -> Array:
    return np.asarray((found.records if index is None else found.records - index * found.stride) - scalar_offset)


# The meaning of each name that the tables may give a range check, after the guides' "Range Checking" sections.
_RANGE_CHECKS: dict[str, Limit] = {
    "offset": _offset,
    "index": _index,
    "offset_or_index": _offset_or_index,
    "index_and_stride": lambda found, index, scalar: np.minimum(_index(found, index, scalar), found.stride),
    "not_empty": lambda found, index, scalar: (found.records != 0) * _UNLIMITED,
    "bytes": _bytes,
    "bytes_and_stride": lambda found, index, scalar: np.minimum(_bytes(found, index, scalar), found.stride - scalar),
}
