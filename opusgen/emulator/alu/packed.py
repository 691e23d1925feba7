"""The VOP3P family: operations on pairs, mixed-precision multiply-adds and dot products."""

import re
from dataclasses import replace

import numpy as np

from opusgen.emulator.alu import bit_tricks as bit
from opusgen.emulator.alu.elementwise import Stages, evaluate
from opusgen.emulator.alu.formats import BF16, F32, FLOATS, TYPES, U32, Mode, Type, join_halves
from opusgen.emulator.alu.fused import fma_narrow
from opusgen.emulator.alu.minifloats import minifloat
from opusgen.emulator.alu.operands import BF16_CONSTANT_IN_LOW_HALF, Operands
from opusgen.emulator.alu.operation import Function, Operation, Table, saturating
from opusgen.emulator.alu.sums import Factors, Summation
from opusgen.emulator.decode.decoder import Decoder, Reader
from opusgen.emulator.registers import Array, Waves
from opusgen.spec.measured_records import RoundingRow

_MIX = re.compile(r"v_(fma|mad)_mix(lo|hi|_f32)(?:_(b?f16))?")
_DOT = re.compile(r"v_dot\d(c|acc)?_([a-z]+\d+)_([a-z]+\d+)(?:_([a-z]+\d+))?")


def _element(operands: Operands, position: int, kind: Type, upper: bool) -> Reader:
    """The element of a source that goes into the lower or the upper result."""
    operand = operands.d.operands[position + 1]
    high = operands.flag("op_sel_hi", position, True) if upper else operands.flag("op_sel", position)
    operand = replace(operand, neg=operand.neg != operands.flag("neg_hi" if upper else "neg_lo", position))
    if kind.bits == 16:
        return operands.source(position, operand, kind, high)
    return operands.source(position, operand.dword(high), kind)  # a constant stands for both dwords


def _pairs(d: Decoder, operation: Operation) -> Stages:
    operands, target = Operands(d), d.operands[0]
    for position, (operand, slot) in enumerate(zip(d.operands[1:], operation.sources, strict=False)):
        reads_high = operands.flag("op_sel", position) or operands.flag("op_sel_hi", position, True)
        if operand.kind == "float" and slot.type is BF16 and not reads_high:
            d.refuse(BF16_CONSTANT_IN_LOW_HALF)
        if operand.kind == "float" and d.opcode == "v_pk_fmac_f16":
            d.refuse("an inline constant in v_pk_fmac_f16, whose upper half differs between chips")

    def readers(upper: bool) -> list[Reader]:
        return [
            operands.source(None, target, slot.type, upper)
            if slot.implicit
            else _element(operands, at, slot.type, upper)
            for at, slot in enumerate(operation.sources)
        ]

    low, high = (evaluate(d, operation, readers(upper)) for upper in (False, True))
    if operation.results[0].type.bits == 16:
        return Stages(lambda w: join_halves(low(w), high(w)), operands.dword(target))
    return _dword_pair(d, low, high)


def _dword_pair(d: Decoder, low: Reader, high: Reader) -> Stages:
    write_low, write_high = (d.write(d.operands[0].dword(position)) for position in (0, 1))

    def commit(w: Waves, values: Array) -> None:
        write_low(w, values[0])
        write_high(w, values[1])

    return Stages(lambda w: (low(w), high(w)), commit)


def _move_pair(d: Decoder) -> Stages:
    operands = Operands(d)
    d.modifier("op_sel_hi")  # has no effect here
    low, high = (_element(operands, position, U32, upper=False) for position in (0, 1))
    return _dword_pair(d, low, high)


def _mix(d: Decoder, operations: Table, stem: str, place: str, narrow_name: str | None) -> Stages:
    operands, narrow = Operands(d), FLOATS[narrow_name or "f16"]
    kinds = [narrow if operands.flag("op_sel_hi", position) else F32 for position in range(3)]
    readers = [
        operands.source(at, operand, kind) if kind is F32 else operands.selected_source(at, operand, kind)
        for at, (operand, kind) in enumerate(zip(d.operands[1:], kinds, strict=True))
    ]
    d.modifier("op_sel")  # has no effect on an fp32 source
    sources, operation = " ".join(kind.name for kind in kinds), operations[f"v_{stem}_f32"]
    if place == "_f32":
        compute = evaluate(d, replace(operation, signature=f"f32 <- {sources}"), readers)
        return Stages(compute, operands.dword(d.operands[0]))
    single = operation.function  # the guides round to fp32 first, and clang relies on it
    operation = replace(operation, signature=f"{narrow.name} <- {sources}", function=lambda *x: np.float32(single(*x)))
    return Stages(evaluate(d, operation, readers), operands.field(d.operands[0], 16 * (place == "hi"), 16))


def _saturable_dot(result: str, sources: str, total: Function) -> Operation:
    return Operation(f"{result} <- {sources} {result}", total, saturating(total, result))


def _short_dot(operands: Operands, result: str, element: str) -> tuple[Operation, list[Reader]]:
    def total(a: Array, b: Array, c: Array, e: Array, addend: Array) -> Array:
        return np.asarray(a.astype(np.int64) * b + c.astype(np.int64) * e + addend)

    readers = [_element(operands, position, TYPES[element], upper) for upper in (False, True) for position in (0, 1)]
    return _saturable_dot(result, f"{element} " * 4, total), readers


def _field_dot(operands: Operands, result: str, element: str) -> tuple[Operation, list[Reader]]:
    """Bytes or nibbles. In the `iu` forms, neg_lo says which sources are signed."""
    width = int(element[-1])
    signs = [operands.flag("neg_lo", at) if element.startswith("iu") else element[0] == "i" for at in (0, 1)]

    def total(a: Array, b: Array, addend: Array) -> Array:
        left, right = (bit.fields(x.astype(np.uint32), width, signed) for x, signed in zip((a, b), signs, strict=True))
        return np.asarray(sum((x * y for x, y in zip(left, right, strict=True)), addend))

    return _saturable_dot(result, "u32 u32", total), _whole_factors(operands)


def _whole_factors(operands: Operands) -> list[Reader]:
    return [operands.source(position, operands.d.operands[position + 1], U32) for position in (0, 1)]


def _half_dot(
    operands: Operands, rule: RoundingRow | None, result: str, element: str
) -> tuple[Operation, list[Reader]]:
    d, kind = operands.d, FLOATS[element]

    def factor(position: int, upper: bool) -> Reader:
        operand = d.operands[position + 1]
        if operand.kind == "float" and (kind is BF16 or "acc" in d.opcode):  # the constant stands for both halves
            return operands.source(position, operand, kind, high=kind is BF16)
        if result != "f32":  # op_sel belongs to the addend and the result
            return operands.source(position, operand, kind, upper)
        if operand.abs:
            d.refuse(f"abs on a pair in {d.opcode}")
        return _element(operands, position, kind, upper)

    signature = f"{result} <- {f'{element} ' * 4} {result}"
    readers = [factor(position, upper) for upper in (False, True) for position in (0, 1)]
    if rule:

        def total(a: Array, b: Array, c: Array, e: Array, addend: Array, mode: Mode) -> Array:
            left, right = (Factors.of(np.stack(np.broadcast_arrays(*x)), kind.min_exponent) for x in ((a, c), (b, e)))
            return Summation(rule, FLOATS[result], mode.fp16_overflow)(left, right, addend)

        return Operation(signature, total, takes_mode=True, denormals="keep"), readers
    flushes = d.arch.has("dot2_flushes") or result == "bf16"
    operation = Operation(
        signature,
        lambda a, b, c, e, addend: fma_narrow(c, e, fma_narrow(a, b, addend)),
        denormals="flush" if flushes else "keep",
    )
    return operation, readers


def _minifloat_dot(operands: Operands, rule: RoundingRow | None, *elements: str) -> tuple[Operation, list[Reader]]:
    formats = [minifloat(operands.d.model.dtypes[element].on(operands.d.arch)) for element in elements]

    def total(a: Array, b: Array, addend: Array) -> Array:
        left, right = (
            Factors.of(kind.values[np.stack(bit.fields(x, 8))], kind.min_exponent)
            for kind, x in zip(formats, (a, b), strict=True)
        )
        return Summation(rule)(left, right, addend) if rule else addend + (left.values * right.values).sum(axis=0)

    return Operation("f32 <- u32 u32 f32", total, denormals="keep"), _whole_factors(operands)


def _dot(d: Decoder, accumulates: str | None, result: str, element: str, second: str | None) -> Stages:
    """Float products are summed by the arch's rule. Without one they round once: the guides fix no order."""
    operands, kind = Operands(d), TYPES[result]
    rule = d.model.roundings.of_dot(d.opcode.replace("v_dual_", "v_"), d.arch)
    if second:
        operation, readers = _minifloat_dot(operands, rule, element, second)
    elif element in FLOATS:
        operation, readers = _half_dot(operands, rule, result, element)
    else:
        operation, readers = (_short_dot if element in TYPES else _field_dot)(operands, result, element)
    if accumulates:
        addend = operands.source(None, d.operands[0], kind)
    else:
        operand = d.operands[3]
        operand = replace(operand, neg=operand.neg != operands.flag("neg_lo", 2))
        if rule:  # the chips that were measured take neg_hi of the addend as abs
            operand = replace(operand, abs=operand.abs or operands.flag("neg_hi", 2))
        elif operands.flag("neg_hi", 2) and not operands.flag("neg_lo", 2):
            d.refuse(f"neg_hi alone on the addend of {d.opcode}")
        addend = operands.selected_source(2, operand, kind)
    write = operands.destination(d.operands[0], kind) if kind.bits == 16 else operands.dword(d.operands[0])
    return Stages(evaluate(d, operation, [*readers, addend]), write)


def decode_packed(d: Decoder, opcode: str, operations: Table) -> Stages | None:
    """The stages of a VOP3P instruction."""
    if opcode == "v_pk_mov_b32":
        return _move_pair(d)
    if opcode.startswith("v_pk_") and (operation := operations.get(opcode.replace("pk_", "", 1))):
        return _pairs(d, operation)
    if match := _MIX.fullmatch(opcode):
        return _mix(d, operations, match[1], match[2], match[3])
    if match := _DOT.fullmatch(opcode):
        return _dot(d, match[1], match[2], match[3], match[4])
    return None
