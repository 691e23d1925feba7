"""Loads that transpose across lanes, by the maps in specs/transposes.yaml."""

import numpy as np

from opusgen.emulator.batch import Batch
from opusgen.emulator.context import BatchStep, Context
from opusgen.emulator.faults import Fault, first
from opusgen.emulator.memory.transfers import Locate, fetch
from opusgen.emulator.state import Array
from opusgen.model.transposes import Transpose


def find(d: Context) -> Transpose | None:
    transpose: Transpose | None = d.model.domain("transposes").get(d.opcode) if "_tr" in d.opcode else None
    return transpose if transpose and transpose.lanes == d.wave_size else None


def load(d: Context, transpose: Transpose, locate: Locate) -> BatchStep:
    destination, bits = d.operands[0], transpose.bits
    write = d.write_block(destination, masked=not transpose.ignores_exec)
    order = np.array([lane * transpose.elements + element for row in transpose.sources for lane, element in row])

    def step(b: Batch) -> None:
        mask = None if transpose.ignores_exec else b.mask
        if mask is not None and (missing := ~mask & mask.any(axis=1, keepdims=True)).any():
            raise Fault("inactive-lane", "a transposing load needs every lane of the wave active", *first(missing))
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
