"""Binds an operation from the tables to an instruction: its operands, the modes, clamp and the output modifier."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from opusgen.emulator.alu.formats import (
    F32,
    F64,
    MASK,
    Controls,
    Float,
    Mode,
    Rounding,
    Type,
    current_mode,
    shared_mode,
)
from opusgen.emulator.alu.operands import Operands, then
from opusgen.emulator.alu.operation import Function, Operation, Reversed, Slot, identity
from opusgen.emulator.decode.decoder import Decoder, Reader, Step, Writer
from opusgen.emulator.decode.instruction import Operand, parse_operand
from opusgen.emulator.faults import Refusal
from opusgen.emulator.registers import Array, Waves

# Gives the result as integers whose low bits are its own, or a tuple if there are several.
Compute = Callable[[Waves], Any]


def clamp_to_unit(values: Array) -> Array:
    """NaN and -0 become +0."""
    return np.where(values > 0, np.minimum(values, 1), 0)


def _as_bits(kind: Type) -> Callable[[Array], Array]:
    dtype = kind.dtype if kind is MASK else kind.unsigned
    return lambda values: values.view(dtype) if values.itemsize == dtype.itemsize else values.astype(dtype)


def applied(function: Function, readers: Sequence[Reader]) -> Compute:
    """The usual numbers of sources are spelled out, as a loop over them would cost as much as the arithmetic."""
    if isinstance(function, Reversed):
        return applied(function.function, [readers[1], readers[0], *readers[2:]])
    match readers:
        case [first]:
            return first if function is identity else lambda w: function(first(w))
        case [first, second]:
            return lambda w: function(first(w), second(w))
        case [first, second, third]:
            return lambda w: function(first(w), second(w), third(w))
    return lambda w: function(*[read(w) for read in readers])


def _float_result(d: Decoder, operation: Operation, kind: Float) -> Callable[[Mode], Callable[[Array], Array]]:
    """For each mode, the way from a result's values to its bits."""
    clamp = d.modifier("clamp")
    factor = d.modifier("mul", 1) / d.modifier("div", 1)
    has_ieee_mode = d.arch.has("ieee_mode")
    forced = {"flush": True, "keep": False}.get(operation.denormals)
    always_scales = operation.approximate and kind is F32  # whatever MODE says of denormals

    def under(mode: Mode) -> Callable[[Array], Array]:
        controls = mode.controls[kind.name]
        if forced is not None:
            controls = Controls(controls.rounding, forced, forced, controls.saturate)
        if kind is F64 and controls.rounding and not operation.exact:
            raise Refusal(f"fp64 arithmetic in the rounding mode '{controls.rounding.name.lower()}'")
        own = replace(controls, rounding=Rounding.NEAREST) if operation.approximate else controls
        encode = kind.encoder(replace(own, flush_outputs=False) if operation.denormals == "keep_outputs" else own)
        scales = factor != 1 and not (has_ieee_mode and (mode.ieee or not (controls.flush_outputs or always_scales)))

        def modified(values: Array) -> Array:
            bits = encode(values)
            if scales:
                scaled = (kind.flushed(kind.decode(bits)).astype(np.float64) + 0) * factor
                bits = kind.encode(scaled, replace(controls, flush_outputs=True))
            if clamp:
                rounded = kind.decode(bits)
                clamped = encode(clamp_to_unit(rounded))
                bits = np.where(np.isnan(rounded), bits, clamped) if has_ieee_mode and mode.clamp_keeps_nan else clamped
            return bits

        return modified if scales or clamp else encode

    return under


def _in_mode(operation: Operation, function: Function, mode: Mode) -> Function:
    if (directed := operation.directed) and (rounding := mode.controls[operation.results[0].type.name].rounding):
        return lambda *values: directed(*[value.astype(np.float64) for value in values], rounding)
    return (lambda *values: function(*values, mode)) if operation.takes_mode else function


def _flushing(operation: Operation, read: Reader, kind: Type, mode: Mode) -> Reader:
    if not isinstance(kind, Float) or operation.denormals in ("keep", "keep_inputs"):
        return read
    return then(read, kind.flushed) if operation.denormals == "flush" or mode.controls[kind.name].flush_inputs else read


def evaluate(d: Decoder, operation: Operation, readers: Sequence[Reader]) -> Compute:
    """Apply an operation to its sources, under the rounding and denormal modes, clamp and the output modifier."""
    result, function = operation.results[0].type, operation.function
    if operation.clamped and d.modifier("clamp"):
        function = operation.clamped
    if not any(isinstance(slot.type, Float) for slot in operation.results + operation.sources):
        compute = applied(function, readers)
        return then(compute, _as_bits(result)) if result.bits == 16 else compute
    finisher = _float_result(d, operation, result) if isinstance(result, Float) else lambda mode: _as_bits(result)
    by_mode: dict[int, tuple[Compute, Callable[[Array], Array]]] = {}
    has_more_results = len(operation.results) > 1

    def with_floats(w: Waves) -> Any:
        if (bits := shared_mode(w)) not in by_mode:
            mode, sources = current_mode(w), zip(readers, operation.sources, strict=True)
            flushed = [_flushing(operation, read, slot.type, mode) for read, slot in sources]
            by_mode[bits] = applied(_in_mode(operation, function, mode), flushed), finisher(mode)
        compute, finish = by_mode[bits]
        outcome = compute(w)
        return (finish(outcome[0]), *outcome[1:]) if has_more_results else finish(outcome)

    return with_floats


class Stages(NamedTuple):
    """An instruction in two stages, so that a VOPD pair can read everything before it writes anything."""

    compute: Compute
    commit: Writer
    row: int | None = None  # if all that `commit` does is to set this VGPR

    def step(self) -> Step:
        """Both stages, one after the other."""
        compute, commit, row = self
        if row is not None:
            return lambda w: w.write_vector(row, compute(w))
        return lambda w: commit(w, compute(w))


def _implicit(d: Decoder, slot: Slot) -> Operand:
    if slot.implicit == "dst":
        return d.operands[0]
    bits = d.wave_size if slot.type is MASK else slot.type.bits
    return parse_operand(slot.implicit + ("_lo" if slot.implicit != "scc" and bits == 32 else ""))


def slot_operands(d: Decoder, slots: Sequence[Slot]) -> list[Operand]:
    """The operand of each slot, whether the instruction spells it out or not."""
    if len(d.operands) != sum(not slot.implicit for slot in slots):
        d.refuse(f"the form of {d.opcode} with {len(d.operands)} operands")
    spelled = iter(d.operands)
    return [_implicit(d, slot) if slot.implicit else next(spelled) for slot in slots]


def _write_all(writers: list[Writer]) -> Writer:
    if len(writers) == 1:
        return writers[0]
    first, second = writers

    def commit(w: Waves, values: Array) -> None:
        first(w, values[0])
        second(w, values[1])

    return commit


def bind(d: Decoder, operation: Operation) -> Stages:
    """Give each slot of an operation its operand."""
    operands, results = Operands(d), len(operation.results)
    found = slot_operands(d, operation.results + operation.sources)
    readers: list[Reader] = []
    for position, (operand, slot) in enumerate(zip(found[results:], operation.sources, strict=True)):
        if slot.implicit == "lane":
            readers.append(lambda w: w.lane_ids)
        elif slot.implicit:
            high = slot.implicit == "dst" and slot.type.bits == 16 and operands.destination_is_high()
            readers.append(operands.source(None, operand, slot.type, high))
        else:
            readers.append(operands.selected_source(position, operand, slot.type))
    writers = [
        d.write_scalar(target, max(slot.type.bits, 32))
        if operands.is_scalar
        else operands.destination(target, slot.type)
        for target, slot in zip(found, operation.results, strict=False)
    ]
    is_plain = results == 1 and operation.results[0].type.bits == 32
    is_plain &= not (operands.is_scalar or operands.sdwa or operands.dpp)
    return Stages(evaluate(d, operation, readers), _write_all(writers), found[0].index if is_plain else None)


def pair(first: Stages, second: Stages) -> Step:
    """The step of a VOPD pair."""

    def step(w: Waves) -> None:
        x, y = first.compute(w), second.compute(w)
        first.commit(w, x)
        second.commit(w, y)

    return step
