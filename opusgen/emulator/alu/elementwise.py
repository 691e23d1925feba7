"""Binds an operation from the tables to an instruction's operands."""

from typing import NamedTuple

import numpy as np

from opusgen.emulator.alu.evaluate import Compute, evaluate
from opusgen.emulator.alu.formats import MASK, Type
from opusgen.emulator.alu.operands import Operands
from opusgen.emulator.alu.operation import Operation, Slot
from opusgen.emulator.decoder import Decoder, Reader, Step, Writer
from opusgen.emulator.instruction import Operand, parse_operand
from opusgen.emulator.state import Array, Waves


class Stages(NamedTuple):
    """An instruction in two stages, so that a VOPD pair can read everything before it writes anything."""

    compute: Compute
    commit: Writer

    def step(self) -> Step:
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
    def step(w: Waves) -> None:
        x, y = first.compute(w), second.compute(w)
        if np.may_share_memory(y, w.v):  # a move hands on a view of its source
            y = y.copy()
        first.commit(w, x)
        second.commit(w, y)

    return step
