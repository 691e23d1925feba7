"""Conversions to and from narrow floats, plain or scaled, and all stochastic rounding.

Types, counts and forms come from the tables; no instruction is named here. Arrays are [element, wave, lane].
"""

import numpy as np

from opusgen.emulator.alu.bit_tricks import next_random, pack_fields, stack, unpack_fields
from opusgen.emulator.alu.formats import BF16, F16, F32, U16, U32, Controls, Float, current_mode, join_halves
from opusgen.emulator.alu.minifloats import Minifloat, minifloat, round_stochastically
from opusgen.emulator.alu.operands import Operands, then
from opusgen.emulator.decode.decoder import Decoder, Reader, Step, Writer
from opusgen.emulator.decode.instruction import Operand
from opusgen.emulator.registers import Array, Waves
from opusgen.model.conversions import Conversion
from opusgen.model.dtypes import Dtype

_E8M0 = np.append(np.ldexp(1.0, np.arange(-127, 128)), np.nan)
_WIDE = {"fp32": F32, "fp16": F16, "bf16": BF16}


def _minifloat(d: Decoder, dtype: Dtype) -> Minifloat:
    if not (dtype.is_float and dtype.bits <= 8 and dtype.mantissa):
        d.refuse(f"the meaning of a convert to or from {dtype}, as in {d.opcode}")
    return minifloat(dtype.on(d.arch))


def _takes_scale(row: Conversion) -> bool:
    return row.scaled or "unit_scales" in row.call


def _scale(operands: Operands, row: Conversion, narrow_bits: int) -> Reader | None:
    """The power of two in the last operand."""
    d = operands.d
    if not _takes_scale(row):
        return None
    if row.scaled:
        return then(operands.source(None, d.operands[-1], U32), lambda bits: _E8M0[bits >> 23 & 0xFF])
    # Both halves of the wave take their scales from the half that bit 0 picks.
    select, lane = d.modifier("scale_sel", 0), np.arange(d.wave_size, dtype=np.uint32)
    second, third, upper = select >> 1 & 1, select >> 2 & 1, lane // 16
    if narrow_bits == 8:
        if select >= 8:
            d.refuse(f"scale_sel:{select} of {d.opcode}, which takes blocks of 16")
        byte = 2 * second + third
    else:
        byte = second + 2 * upper if third else 2 * second + upper
    holder, read = lane % 16 + 16 * (select & 1), operands.source(None, d.operands[-1], U32)
    return lambda w: _E8M0[read(w).take(holder, axis=1, mode="clip") >> 8 * byte & 0xFF]


def _floats(operands: Operands, row: Conversion, kind: Float, sources: tuple[Operand, ...]) -> Reader:
    """The elements of the sources of a narrowing convert."""
    if row.count == 1 or (len(sources) == 2 and "even" not in row.call):
        readers = [operands.selected_source(at, operand, kind) for at, operand in enumerate(sources)]
    elif sources[0].kind == "float" and kind.name == "bf16":
        operands.d.refuse(f"an inline constant as the bf16 pair of {operands.d.opcode}")
    else:
        readers = [
            operands.source(at, operand.dword(element * kind.bits // 32), kind, kind.bits == 16 and element % 2 == 1)
            for element in range(row.count // len(sources))
            for at, operand in enumerate(sources)
        ]
    return lambda w: stack([read(w) for read in readers])


def _randoms(row: Conversion, seed: Array) -> Array:
    """A uint32 fraction for each element. Some forms use each half of a word, and all step it as v_prng_b32 does."""
    by_halves = row.count in (8, 16) or row.result.bits == 16
    words: list[Array] = []
    while len(words) < row.count:
        words += [seed << 16, seed & 0xFFFF0000] if by_halves and row.count > 1 else [seed]
        seed = next_random(seed)
    return np.stack(words)


def _destination(operands: Operands, bits: int) -> Writer:
    """Takes [dword, wave, lane]."""
    d, target = operands.d, operands.d.operands[0]
    if bits > 32:
        return d.write_block(target)
    if bits == 8:
        byte = d.modifier("byte_sel", 0) + operands.flag("op_sel", 2) + 2 * operands.flag("op_sel", 3)
        write = operands.field(target, 8 * byte, 8)
    else:
        write = (
            operands.field(target, 16 * operands.destination_is_high(), 16) if bits == 16 else operands.dword(target)
        )
    return lambda w, words: write(w, words[0])


def _narrow(d: Decoder, row: Conversion) -> Step:
    operands, kind = Operands(d), _WIDE[row.source.name]
    last = len(d.operands) - _takes_scale(row) - row.stochastic
    read = _floats(operands, row, kind, d.operands[1:last])
    seed = operands.source(None, d.operands[last], U32) if row.stochastic else None
    result = _WIDE.get(row.result.name) or _minifloat(d, row.result)
    scale, write = _scale(operands, row, result.bits), _destination(operands, result.bits * row.count)

    def step(w: Waves) -> None:
        mode, values = current_mode(w), read(w)
        if mode.controls[kind.name].flush_inputs:
            values = kind.flushed(values)
        if scale:
            values = values / scale(w)
        random = _randoms(row, seed(w)) if seed else None
        saturate = mode.fp16_overflow or row.saturates
        if isinstance(result, Float):
            codes = round_stochastically(result, values, random, saturate)
        else:  # the converts of whole blocks turn an infinity into NaN when they saturate
            codes = result.encode(values, random, saturate=saturate, saturate_infinity=row.count < 8)
        write(w, pack_fields(codes, result.bits))

    return step


def _codes(operands: Operands, row: Conversion, bits: int) -> Reader:
    """The dwords that hold the source of a widening convert, from bit 0."""
    d, source = operands.d, operands.d.operands[1]
    if bits >= 32:
        return d.read_block(source)
    if bits == 16:
        half = operands.selected_source(0, source, U16)
        return lambda w: half(w)[None]
    word, shift = operands.word(0, source, U32), 8 * d.modifier("byte_sel", 0)
    if row.scaled:
        shift = 8 * (operands.flag("op_sel", 0) + 2 * operands.flag("op_sel", 1))
    return lambda w: (word(w) >> shift)[None]


def _widen(d: Decoder, row: Conversion) -> Step:
    operands, kind, narrow = Operands(d), _WIDE[row.result.name], _minifloat(d, row.source)
    read, scale = _codes(operands, row, narrow.bits * row.count), _scale(operands, row, narrow.bits)
    write = _destination(operands, kind.bits * row.count)

    def step(w: Waves) -> None:
        values = narrow.values[unpack_fields(read(w), narrow.bits, row.count)]
        saturate = kind is not F32 and current_mode(w).fp16_overflow
        bits = kind.encode(values * scale(w) if scale else values, Controls(saturate=saturate))
        write(w, bits if kind is F32 or row.count == 1 else join_halves(bits[::2], bits[1::2]))

    return step


def _row(d: Decoder) -> Conversion | None:
    """The row of the instruction and its modifiers. Among several, those of the arch's features count."""
    every = (*d.model.conversions.values(), *d.model.bare_conversions.values())
    rows = [row for row in every if row.mnemonic == d.opcode]
    modified = [row for row in rows if row.modifier in d.instruction.modifiers]
    rows = modified or [row for row in rows if not row.modifier]
    rows = [row for row in rows if row.needs and d.arch.has(*row.needs)] or rows
    if len({(row.result, row.source, row.count) for row in rows}) > 1:
        d.refuse(f"a 'modifier' that tells {' from '.join(row.name for row in rows)}, which are all {d.opcode}")
    if modified:
        d.modifier(str(rows[0].modifier))
    return rows[0] if rows else None


def decode_minifloat_convert(d: Decoder) -> Step | None:
    """The step of such a conversion."""
    if (row := _row(d)) is None:
        return None
    wide = max(row.source, row.result, key=lambda dtype: dtype.bits)
    if wide.name not in _WIDE:
        d.refuse(f"the meaning of a convert to or from {wide}, as in {d.opcode}")
    return _narrow(d, row) if wide is row.source else _widen(d, row)
