"""Conversions to and from fp8, fp6 and fp4, plain or scaled, and all stochastic rounding.

The opcode says everything: v_cvt_[scalef32_|scale_][sr_][pk[count]_]<result>_<source>. Arrays here are
[element, wave, lane].
"""

import re
from dataclasses import dataclass

import numpy as np

from opusgen.emulator.alu.bit_tricks import next_random, pack_fields, stack, unpack_fields
from opusgen.emulator.alu.formats import F32, FLOATS, U16, U32, Controls, Float, current_mode, join_halves
from opusgen.emulator.alu.minifloats import Minifloat, minifloat, round_stochastically
from opusgen.emulator.alu.operands import Operands, then
from opusgen.emulator.decode.decoder import Decoder, Reader, Step, Writer
from opusgen.emulator.decode.instruction import Operand
from opusgen.emulator.registers import Array, Waves

_FORMAT = "(f32|b?f16|fp[468]|bf[68])"
_OPCODE = re.compile(rf"v_cvt_(?:(scalef32|scale)_)?(sr_)?(?:(2x)?(pk)(\d*)_)?{_FORMAT}_{_FORMAT}")
_E8M0 = np.append(np.ldexp(1.0, np.arange(-127, 128)), np.nan)


@dataclass(frozen=True)
class _Form:
    scaling: str | None
    stochastic: bool
    interleaved: bool  # two sources give the even and the odd elements
    count: int
    result: str
    source: str


def _minifloat(d: Decoder, form: _Form, name: str) -> Minifloat:
    unsigned = name == "fp8" and not form.scaling and d.modifier("clamp")
    return minifloat(d.arch, "e5m3" if unsigned else name)


def _scale(operands: Operands, form: _Form, narrow_bits: int) -> Reader | None:
    """The power of two in the last operand."""
    d = operands.d
    if not form.scaling:
        return None
    if form.scaling == "scalef32":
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


def _floats(operands: Operands, form: _Form, kind: Float, sources: tuple[Operand, ...]) -> Reader:
    """The elements of the sources of a narrowing convert."""
    if form.count == 1 or (len(sources) == 2 and not form.interleaved):
        readers = [operands.selected_source(at, operand, kind) for at, operand in enumerate(sources)]
    elif sources[0].kind == "float" and kind.name == "bf16":
        operands.d.refuse(f"an inline constant as the bf16 pair of {operands.d.opcode}")
    else:
        readers = [
            operands.source(at, operand.dword(element * kind.bits // 32), kind, kind.bits == 16 and element % 2 == 1)
            for element in range(form.count // len(sources))
            for at, operand in enumerate(sources)
        ]
    return lambda w: stack([read(w) for read in readers])


def _randoms(form: _Form, seed: Array) -> Array:
    """A uint32 fraction for each element. Some forms use each half of a word, and all step it as v_prng_b32 does."""
    by_halves = form.count in (8, 16) or form.result in FLOATS
    words: list[Array] = []
    while len(words) < form.count:
        words += [seed << 16, seed & 0xFFFF0000] if by_halves and form.count > 1 else [seed]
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


def _narrow(d: Decoder, form: _Form) -> Step:
    operands, kind = Operands(d), FLOATS[form.source]
    last = len(d.operands) - bool(form.scaling) - form.stochastic
    read = _floats(operands, form, kind, d.operands[1:last])
    seed = operands.source(None, d.operands[last], U32) if form.stochastic else None
    result = FLOATS.get(form.result) or _minifloat(d, form, form.result)
    scale, write = _scale(operands, form, result.bits), _destination(operands, result.bits * form.count)

    def step(w: Waves) -> None:
        mode, values = current_mode(w), read(w)
        if mode.controls[kind.name].flush_inputs:
            values = kind.flushed(values)
        if scale:
            values = values / scale(w)
        random = _randoms(form, seed(w)) if seed else None
        if isinstance(result, Float):
            codes = round_stochastically(result, values, random, mode.fp16_overflow)
        else:  # the converts of whole blocks turn an infinity into NaN when they saturate
            codes = result.encode(values, random, saturate=mode.fp16_overflow, saturate_infinity=form.count < 8)
        write(w, pack_fields(codes, result.bits))

    return step


def _codes(operands: Operands, bits: int) -> Reader:
    """The dwords that hold the source of a widening convert, from bit 0."""
    d, source = operands.d, operands.d.operands[1]
    if bits >= 32:
        return d.read_block(source)
    if bits == 16:
        half = operands.selected_source(0, source, U16)
        return lambda w: half(w)[None]
    word, shift = operands.word(0, source, U32), 8 * d.modifier("byte_sel", 0)
    if "scalef32" in d.opcode:
        shift = 8 * (operands.flag("op_sel", 0) + 2 * operands.flag("op_sel", 1))
    return lambda w: (word(w) >> shift)[None]


def _widen(d: Decoder, form: _Form) -> Step:
    operands, kind, narrow = Operands(d), FLOATS[form.result], _minifloat(d, form, form.source)
    read, scale = _codes(operands, narrow.bits * form.count), _scale(operands, form, narrow.bits)
    write = _destination(operands, kind.bits * form.count)

    def step(w: Waves) -> None:
        values = narrow.values[unpack_fields(read(w), narrow.bits, form.count)]
        saturate = kind is not F32 and current_mode(w).fp16_overflow
        bits = kind.encode(values * scale(w) if scale else values, Controls(saturate=saturate))
        write(w, bits if kind is F32 or form.count == 1 else join_halves(bits[::2], bits[1::2]))

    return step


def decode_minifloat_convert(d: Decoder) -> Step | None:
    """The step of such a conversion."""
    if not (match := _OPCODE.fullmatch(d.opcode)):
        return None
    scaling, stochastic, twice, packed, count, result, source = match.groups()
    elements = int(count or 2) * (2 if twice else 1) if packed else 1
    form = _Form(scaling, bool(stochastic), bool(twice), elements, result, source)
    return _narrow(d, form) if source in FLOATS else _widen(d, form)
