"""Binds an operation from the tables to an instruction: its operands, the modes, clamp and the output modifier."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from opusgen.emulator.alu.formats import F32, F64, MASK, Controls, Float, Mode, Rounding, Type, current_mode
from opusgen.emulator.alu.operands import Operands
from opusgen.emulator.alu.operation import Function, Operation, Slot
from opusgen.emulator.decode.decoder import Decoder, Reader, Step, Writer
from opusgen.emulator.decode.instruction import Operand, parse_operand
from opusgen.emulator.faults import Refusal
from opusgen.emulator.registers import Array, Waves

# Gives the unsigned bits of the result, or a tuple if there are several.
Compute = Callable[[Waves], Any]


def clamp_to_unit(values: Array) -> Array:
    """NaN and -0 become +0."""
    return np.where(values > 0, np.minimum(values, 1), 0)


def _as_bits(kind: Type) -> Callable[[Array], Array]:
    dtype = kind.dtype if kind is MASK else kind.unsigned
    return lambda values: values.view(dtype) if values.itemsize == dtype.itemsize else values.astype(dtype)


def _integer(function: Function, readers: Sequence[Reader], results: Sequence[Type]) -> Compute:
    if len(results) > 1:
        casts = [_as_bits(kind) for kind in results]
        return lambda w: tuple(
            cast(value) for cast, value in zip(casts, function(*[read(w) for read in readers]), strict=True)
        )
    cast = _as_bits(results[0])
    if len(readers) == 2:
        first, second = readers
        return lambda w: cast(function(first(w), second(w)))
    return lambda w: cast(function(*[read(w) for read in readers]))


def _float_result(d: Decoder, operation: Operation, kind: Float) -> Callable[[Array, Mode], Array]:
    clamp = d.modifier("clamp")
    factor = d.modifier("mul", 1) / d.modifier("div", 1)
    has_ieee_mode = d.arch.has("ieee_mode")
    forced = {"flush": True, "keep": False}.get(operation.denormals)
    approximate, selects = operation.approximate, operation.denormals == "keep_outputs"
    always_scales = approximate and kind is F32  # whatever MODE says of denormals

    def finish(values: Array, mode: Mode) -> Array:
        controls = mode.controls[kind.name]
        if forced is not None:
            controls = Controls(controls.rounding, forced, forced, controls.saturate)
        if kind is F64 and controls.rounding and not operation.exact:
            raise Refusal(f"fp64 arithmetic in the rounding mode '{controls.rounding.name.lower()}'")
        own = replace(controls, rounding=Rounding.NEAREST) if approximate and controls.rounding else controls
        if selects and own.flush_outputs:
            own = replace(own, flush_outputs=False)
        bits = kind.encode(values, own)
        if factor != 1 and not (has_ieee_mode and (mode.ieee or not (controls.flush_outputs or always_scales))):
            scaled = (kind.flushed(kind.decode(bits)).astype(np.float64) + 0) * factor
            bits = kind.encode(scaled, replace(controls, flush_outputs=True))
        if clamp:
            rounded = kind.decode(bits)
            clamped = kind.encode(clamp_to_unit(rounded), own)
            bits = np.where(np.isnan(rounded), bits, clamped) if has_ieee_mode and mode.clamp_keeps_nan else clamped
        return bits

    return finish


def evaluate(d: Decoder, operation: Operation, readers: Sequence[Reader]) -> Compute:
    """Apply an operation to its sources, under the rounding and denormal modes, clamp and the output modifier."""
    results = [slot.type for slot in operation.results]
    floats = [(at, slot.type) for at, slot in enumerate(operation.sources) if isinstance(slot.type, Float)]
    result, function = results[0], operation.function
    if operation.clamped and d.modifier("clamp"):
        function = operation.clamped
    if not floats and not isinstance(result, Float):
        return _integer(function, readers, results)
    cast = _as_bits(result)
    finish = _float_result(d, operation, result) if isinstance(result, Float) else lambda values, mode: cast(values)
    flushable = floats if operation.denormals in ("mode", "flush", "keep_outputs") else []
    always_flush, takes_mode, directed = operation.denormals == "flush", operation.takes_mode, operation.directed

    def compute(w: Waves) -> Any:
        mode = current_mode(w)
        values: list[Any] = [read(w) for read in readers]
        for at, kind in flushable:
            if always_flush or mode.controls[kind.name].flush_inputs:
                values[at] = kind.flushed(values[at])
        if directed and (rounding := mode.controls[result.name].rounding):
            return finish(directed(*[value.astype(np.float64) for value in values], rounding), mode)
        outcome = function(*values, mode) if takes_mode else function(*values)
        if len(results) > 1:
            return finish(outcome[0], mode), *outcome[1:]
        return finish(outcome, mode)

    return compute


class Stages(NamedTuple):
    """An instruction in two stages, so that a VOPD pair can read everything before it writes anything."""

    compute: Compute
    commit: Writer

    def step(self) -> Step:
        """Both stages, one after the other."""
        compute, commit = self
        return lambda w: commit(w, compute(w))


def _implicit(d: Decoder, slot: Slot) -> Operand:
    if slot.implicit == "dst":
        return d.operands[0]
    bits = d.wave_size if slot.type is MASK else slot.type.bits
    return parse_operand(slot.implicit + ("_lo" if slot.implicit != "scc" and bits == 32 else ""))


def _scalar_destination(d: Decoder, operand: Operand, kind: Type) -> Writer:
    write = d.write_scalar(operand, max(kind.bits, 32))
    return lambda w, value: write(w, value[:, 0])


def _write_all(writers: list[Writer]) -> Writer:
    def commit(w: Waves, values: Array) -> None:
        for write, value in zip(writers, values, strict=True):
            write(w, value)

    return commit if len(writers) > 1 else writers[0]


def bind(d: Decoder, operation: Operation) -> Stages:
    """Give each slot of an operation its operand."""
    operands, slots = Operands(d), operation.results + operation.sources
    if len(d.operands) != sum(not slot.implicit for slot in slots):
        d.refuse(f"the form of {d.opcode} with {len(d.operands)} operands")
    spelled = iter(d.operands)
    targets = [_implicit(d, slot) if slot.implicit else next(spelled) for slot in operation.results]
    readers: list[Reader] = []
    for position, slot in enumerate(operation.sources):
        if slot.implicit == "lane":
            readers.append(lambda w: w.lane_ids)
        elif slot.implicit:
            high = slot.implicit == "dst" and slot.type.bits == 16 and operands.destination_is_high()
            readers.append(operands.source(None, _implicit(d, slot), slot.type, high))
        else:
            readers.append(operands.selected_source(position, next(spelled), slot.type))
    scalar = d.opcode.startswith(("s_", "v_s_"))
    writers = [
        _scalar_destination(d, target, slot.type) if scalar else operands.destination(target, slot.type)
        for target, slot in zip(targets, operation.results, strict=True)
    ]
    return Stages(evaluate(d, operation, readers), _write_all(writers))


def pair(first: Stages, second: Stages) -> Step:
    """The step of a VOPD pair."""

    def step(w: Waves) -> None:
        x, y = first.compute(w), second.compute(w)
        if np.may_share_memory(y, w.v):  # a move hands on a view of its source
            y = y.copy()
        first.commit(w, x)
        second.commit(w, y)

    return step
