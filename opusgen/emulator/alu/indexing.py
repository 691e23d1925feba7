"""Registers chosen at run time by M0: the movrel instructions and the GPR index mode.

The wait check sees only the register that the instruction names, not the one that M0 selects.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from opusgen.emulator.arrays import UINT32
from opusgen.emulator.decode.decoder import Decoder, Reader, Step
from opusgen.emulator.decode.instruction import parse_operand, shifted
from opusgen.emulator.registers import AGPR, M0, MODE, VCC, Array, Waves

_INDEX_MODE = 1 << 27
_ENABLE_BITS = {"SRC0": 1 << 12, "SRC1": 1 << 13, "SRC2": 1 << 14, "DST": 1 << 15}

# From M0 to the offsets of the source and of the destination.
Offsets = Callable[[Array], tuple[Array, Array]]
_RELATIVE: dict[str, Offsets] = {
    "movrels": lambda m0: (m0, 0 * m0),
    "movreld": lambda m0: (0 * m0, m0),
    "movrelsd": lambda m0: (m0, m0),
    "movrelsd_2": lambda m0: (m0 & 0x3FF, m0 >> 16 & 0x3FF),
}


def _offsets(d: Decoder, offsets: Offsets) -> Callable[[Waves], tuple[Array, Array]]:
    m0 = d.read_scalar(parse_operand("m0"))
    return lambda w: offsets(m0(w).astype(np.int64))


def _move_vector(d: Decoder, offsets: Offsets) -> Step:
    """Out of range, a source reads v0 and a destination is dropped."""
    (target, source), read_offsets = d.operands, _offsets(d, offsets)
    plain = d.read(source)
    d.defines(target)

    def step(w: Waves) -> None:
        from_rows, to_rows = (x.index + by for x, by in zip((source, target), read_offsets(w), strict=True))
        values = w.v[from_rows * (from_rows < w.vector_rows), w.indices] if source.kind == "vector" else plain(w)
        inside = to_rows < w.vector_rows
        place = (to_rows * inside, w.indices)
        w.v[place] = np.where(w.active & inside[:, None], values, w.v[place])
        w.forget(-1)

    return step


def _move_scalar(d: Decoder, offsets: Offsets) -> Step:
    (target, source), read_offsets = d.operands, _offsets(d, offsets)
    if source.kind != "scalar" and "movrels" in d.opcode:
        d.refuse(f"a constant as the indexed source of {d.opcode}")
    bits = 32 * target.count
    plain, write = d.read_scalar(source, bits), d.write_scalar(target, bits)
    dwords = np.arange(target.count)[:, None]

    def step(w: Waves) -> None:
        source_offset, target_offset = read_offsets(w)
        values = plain(w) >> (32 * dwords).astype(np.uint32)
        if source_offset.any():
            rows = source.index + source_offset
            values = w.s[rows * (rows + target.count <= VCC) + dwords, w.indices]
        if not target_offset.any():  # the destination may then be any register, EXEC included
            write(w, np.bitwise_or.reduce(values.astype(np.uint64) << (32 * dwords).astype(np.uint64)))
            return
        inside = target.index + target_offset + target.count <= VCC
        place = ((target.index + target_offset) * inside + dwords, w.indices)
        w.s[place] = np.where(inside, values, w.s[place])
        w.forget(-1)

    return step


def _set_index_mode(d: Decoder) -> Step:
    action = d.opcode.removeprefix("s_set_gpr_idx_")
    index: Reader | None = d.read_scalar(d.operands[0]) if action in ("on", "idx") else None
    enables = None
    if action in ("on", "mode"):
        enables = sum(bit for name, bit in _ENABLE_BITS.items() if name in d.operands[-1].text)
    d.defines(parse_operand("m0"))

    def step(w: Waves) -> None:
        if index:
            w.s[M0, w.rows] = w.s[M0, w.rows] & 0xFFFFFF00 | index(w) & 0xFF
        if enables is not None:
            w.s[M0, w.rows] = w.s[M0, w.rows] & 0xFFFF0FFF | enables
        if action in ("on", "off"):
            w.s[MODE, w.rows] = w.s[MODE, w.rows] & 0xFFFFFFFF - _INDEX_MODE | _INDEX_MODE * (action == "on")

    return step


def _enabled_offsets(m0: Array) -> tuple[Array, Array]:
    index = m0 & 0xFF
    return index * (m0 & _ENABLE_BITS["SRC0"] != 0), index * (m0 & _ENABLE_BITS["DST"] != 0)


def under_index_mode(d: Decoder, step: Step, decode: Callable[[Decoder], Step | None]) -> Step:
    """A vector instruction of an arch that has the index mode. It is decoded anew for each index that it meets."""
    instruction, model, arch, wave_size = d.instruction, d.model, d.arch.name, d.wave_size

    @cache
    def step_under(m0: int) -> Step:
        offsets = [(m0 & 0xFF) * bool(m0 & _ENABLE_BITS[slot]) for slot in ("DST", "SRC0", "SRC1", "SRC2")]
        moved = Decoder(shifted(instruction, offsets), model, arch, wave_size)
        if any(one.text[0] == "v" and one.index + one.count > AGPR for one in moved.operands):
            moved.refuse("a meaning for an index that passes the last VGPR")
        return decode(moved) or step

    def indexed(w: Waves) -> None:
        running, controls = w.indices, w.s[M0, w.rows] & 0xF0FF
        for m0 in np.unique(controls).tolist():
            w.select(running[controls == m0])
            step_under(m0)(w)
        w.select(running)

    # Compilers index nothing but plain moves, and their waves' indices often differ, so those get a quicker way.
    is_move = d.opcode == "v_mov_b32" and instruction.encoding in ("e32", "e64")
    under_mode = _move_vector(d, _enabled_offsets) if is_move else indexed

    def guarded(w: Waves) -> None:
        (under_mode if w.by_wave(w.sgprs[MODE], UINT32).item(0) & _INDEX_MODE else step)(w)

    return guarded


def decode_indexing(d: Decoder) -> Step | None:
    """The step of a movrel instruction, or of one that sets the index mode."""
    if d.opcode.startswith("s_set_gpr_idx_"):
        return _set_index_mode(d)
    if offsets := _RELATIVE.get(d.opcode[2:-4]):
        return (_move_vector if d.opcode.startswith("v_") else _move_scalar)(d, offsets)
    return None
