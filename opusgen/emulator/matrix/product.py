"""A times B for all running waves, as one batched matmul."""

from typing import Any

import numpy as np

from opusgen.emulator.decode.decoder import Decoder, Reader
from opusgen.emulator.decode.instruction import Operand as Registers
from opusgen.emulator.faults import Fault, first
from opusgen.emulator.matrix.controls import Controls, Input
from opusgen.emulator.matrix.values import (
    Order,
    arranger,
    counting_order,
    stored_order,
    unpack,
    value_reader,
    without_copies,
)
from opusgen.emulator.registers import Array, Waves
from opusgen.model.dtypes import Dtype
from opusgen.model.matrix import Instruction, Layout, Operand

_FP32_EXACT_BITS = 24
_MILD_SCALE = 2.0**32
_SPARSE_GROUP = 4


class Product:
    """Holds A as [wave, block, k, m] and B as [wave, block, k, n], and gives [wave, block, m, n] in `order`.

    Each axis keeps the order that it has in the registers, so that most operands are used where they were decoded.
    Only scales and indices need k in counting order.
    """

    def __init__(self, d: Decoder, row: Instruction, controls: Controls) -> None:
        self._d, self._row = d, row
        a, b = row.a.layout_of(controls.a.dtype), row.b.layout_of(controls.b.dtype)
        self._blocks, self._rows, columns = stored_order(b, "block"), stored_order(a, "m"), stored_order(b, "n")
        self.order: Order = (self._blocks, self._rows, columns)
        if row.sparse or row.scaled:
            a_depth, b_depth = counting_order(a, "k"), counting_order(b, "k")
        else:
            a_depth = b_depth = stored_order(b, "k")
        self.depth = a_depth
        self._type = self._compute_type(controls)
        _, a_registers, b_registers, third, *scales = d.operands
        self._a = self._input(a_registers, row.a, controls.a, (self._blocks, a_depth, self._rows))
        self._b = self._input(b_registers, row.b, controls.b, (self._blocks, b_depth, columns))
        if row.scale_a and row.scale_b:
            self._a = self._scaled(self._a, scales[0], row.scale_a.layout, controls.a, self._rows)
            self._b = self._scaled(self._b, scales[1], row.scale_b.layout, controls.b, columns)
        self._indices = self._index_reader(third, row.index.layout, controls.index_set) if row.index else None

    def __call__(self, w: Waves) -> Array:
        a, b = self._a(w), self._b(w)
        if self._indices:
            return _sparse_product(a, _dense_k(w, a, self._indices(w)), b)
        return np.asarray(a.swapaxes(2, 3) * b if a.shape[2] == 1 else np.matmul(a.swapaxes(2, 3), b))

    def factors(self, w: Waves) -> tuple[Array, Array]:
        """The two factors of each product, which broadcast to [wave, block, k, m, n]. The bits of k are `depth`."""
        a, b = self._a(w), self._b(w)
        if self._indices:
            return a[..., None], _picked(b, _dense_k(w, a, self._indices(w)))
        return a[..., None], b[:, :, :, None]

    def _dtype(self, name: str) -> Dtype:
        dtype: Dtype = self._d.model.dtypes[name].on(self._d.arch)
        return dtype

    def _compute_type(self, controls: Controls) -> Any:
        """fp32 where it is exact enough."""
        a, b = self._dtype(controls.a.dtype), self._dtype(controls.b.dtype)
        inexact = not a.is_float and a.bits + b.bits + self._row.k.bit_length() - 1 > _FP32_EXACT_BITS
        return np.float64 if inexact or a.bits > 32 else np.float32

    def _input(self, registers: Registers, operand: Operand, settings: Input, order: Order) -> Reader:
        layout = operand.layout_of(settings.dtype)
        if registers.kind != "vector" or registers.count < layout.registers:
            self._d.refuse(f"'{registers.text}' as {operand.name} of {self._d.opcode}")
        dtype, flush = self._dtype(settings.dtype), self._row.flushes_denormals
        read = value_reader(dtype, self._type, mantissa=operand.mantissa, flush=flush)
        distinct, cut = without_copies(layout, operand.name.upper())
        arrange = arranger(distinct, order)
        lanes, flip = settings.lanes, settings.flip
        block = self._d.read_block(registers)

        def convert(w: Waves) -> Array:
            words = block(w)
            if lanes:
                words = words.take(lanes, axis=2)
            if cut:
                words = cut(w, words)
            return arrange(read(words ^ np.uint32(flip) if flip else words))

        key = repr((layout, order, dtype.name, self._type, operand.mantissa, flush, lanes, flip))  # text hashes once
        return self._d.memoised(registers, key, convert)

    def _scaled(self, matrix: Reader, source: Registers, layout: Layout, settings: Input, lines: Any) -> Reader:
        read = value_reader(self._dtype(settings.scale_dtype), self._type)
        arrange = arranger(layout, (self._blocks, counting_order(layout, "k"), lines), settings.scale_set)
        words = self._d.read_block(source)
        groups = self._row.k // self._row.scale_block
        # A scale that is no VGPR is one value for the whole matrix: an fp32's exponent for MFMA, the low byte for WMMA.
        shift = 23 if self._row.family == "mfma" else 0
        if self._row.family == "wmma" and source.kind == "int" and source.value == 0:
            return matrix

        def scale(w: Waves) -> Array:
            values = matrix(w)
            if source.kind == "vector":
                scales = arrange(read(words(w)))[:, :, :, None]
            else:
                scales = read(words(w)[:1] >> np.uint32(shift))[:, :1, :, None, None]
            if not 1 / _MILD_SCALE <= scales.min() <= scales.max() <= _MILD_SCALE:
                scales = scales.astype(np.float64)  # one scale can overflow fp32, though the other would undo it
            waves, blocks, _, width = values.shape
            scaled: Array = values.reshape(waves, blocks, groups, -1, width) * scales
            return scaled.reshape(values.shape)

        return scale

    def _index_reader(self, source: Registers, layout: Layout, chosen_set: int) -> Reader:
        if source.kind != "vector":
            self._d.refuse(f"'{source.text}' as the indices of {self._d.opcode}")
        words = self._d.read_block(source)
        arrange = arranger(layout, (self._blocks, counting_order(layout, "k"), self._rows), chosen_set)
        return lambda w: arrange(unpack(words(w), layout.bits, np.uint8))


def _dense_k(w: Waves, packed: Array, indices: Array) -> Array:
    """Values 2g and 2g + 1 of a packed row meet the rows of B's group g that their indices name."""
    counts = packed != 0
    unordered = (indices[:, :, 0::2] >= indices[:, :, 1::2]) & (counts[:, :, 0::2] | counts[:, :, 1::2])
    if unordered.any():
        wave, block, group, row = first(unordered)
        pair = " and ".join(map(str, indices[wave, block, 2 * group : 2 * group + 2, row]))
        problem = f"the sparse indices {pair} of group {group} along k do not ascend"
        w.report(Fault("matrix-operand", problem, unordered.any(axis=(1, 2, 3))))
    return np.asarray(indices + (np.arange(packed.shape[2]) // 2 * _SPARSE_GROUP)[:, None])


def _picked(b: Array, dense_k: Array) -> Array:
    return np.take_along_axis(b[:, :, :, None], dense_k[..., None], axis=2)


def _sparse_product(packed: Array, dense_k: Array, b: Array) -> Array:
    waves, blocks, depth, rows = packed.shape
    if np.isfinite(b).all():
        dense = np.zeros((waves, blocks, 2 * depth, rows), packed.dtype)
        np.put_along_axis(dense, dense_k, packed, axis=2)
        product: Array = np.matmul(dense.swapaxes(2, 3), b)
    else:  # a zero in the expanded A would turn an infinity that no index picks into NaN
        product = (packed[..., None] * _picked(b, dense_k)).sum(axis=2)
    return product
