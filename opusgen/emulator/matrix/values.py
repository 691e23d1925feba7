"""Moves matrix operands between registers and arrays of numbers, as their layouts say.

A layout only permutes index bits, so each move is a reshape and a transpose, which copies nothing when the bits are
already in the order wanted.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from opusgen.emulator.faults import Fault, first
from opusgen.emulator.registers import Array, Waves
from opusgen.model.dtypes import Dtype
from opusgen.model.matrix import Bit, Layout

Convert = Callable[[Array], Array]
Order = Sequence[Sequence[Bit]]
"""For each axis of an array after the wave, its coordinate bits, highest first."""

_FP32_EXPONENT, _FP32_BIAS = 8, 127

WAVE = Bit("wave", 0)


def stored_order(layout: Layout, axis: str) -> tuple[Bit, ...]:
    """An axis's bits in the order in which `unpack` leaves them."""
    return tuple(bit for bit in reversed(layout.lanes + layout.slots) if bit.axis == axis)


def counting_order(layout: Layout, axis: str) -> tuple[Bit, ...]:
    """An axis's bits in the order that makes an array index the coordinate itself."""
    return tuple(sorted(stored_order(layout, axis), key=lambda bit: -bit.index))


def unpack(words: Array, bits: int, into: Any = None) -> Array:
    """uint32 [dword, wave, lane] to each element's code, as [wave, slot, lane] of the integer type `into`."""
    _, waves, lanes = words.shape
    by_wave = words.transpose(1, 0, 2)
    if bits == 64:
        return np.ascontiguousarray(by_wave.reshape(waves, -1, 2, lanes).swapaxes(2, 3)).view(np.uint64)[..., 0]
    if bits % 8 == 0:
        parts = by_wave[..., None].view(f"u{bits // 8}").swapaxes(2, 3)
        return parts.astype(into or parts.dtype, order="C").reshape(waves, -1, lanes)
    start = np.arange(0, 32 * len(words) - bits + 1, bits)
    word, shift = start // 32, (start % 32).astype(np.uint32)[:, None]
    codes = by_wave[:, word] >> shift
    if 32 % bits:  # some elements straddle two registers
        codes |= by_wave[:, (start + bits - 1) // 32] << (32 - shift)
    return (codes & np.uint32((1 << bits) - 1)).astype(into or np.uint32, order="C")


def pack(values: Array) -> Array:
    """[wave, slot, lane] of 16, 32 or 64 bits to uint32 [dword, wave, lane]."""
    waves, _, lanes = values.shape
    together = np.ascontiguousarray(values.reshape(waves, -1, max(4 // values.itemsize, 1), lanes).swapaxes(2, 3))
    return together.view(np.uint32).transpose(1, 3, 0, 2).reshape(-1, waves, lanes)


@functools.cache
def _table(dtype: Dtype, compute: Any, flush: bool) -> Array:
    """The value of each code."""
    codes = np.arange(1 << dtype.bits)
    if dtype.numpy_name:
        values = codes.astype(f"u{dtype.numpy.itemsize}").view(dtype.numpy).astype(compute)
    else:
        magnitudes = [
            dtype.magnitude(code) if code <= dtype.max_code else np.nan for code in range(len(codes) >> dtype.signed)
        ]
        values = np.array(magnitudes + [-value for value in magnitudes] * dtype.signed, compute)
    if flush and dtype.is_float:
        values[np.abs(values) < 2.0 ** (1 - dtype.bias)] = 0
    return values


def _half_reader(dtype: Dtype, look_up: Convert) -> Convert:
    """Widens 16-bit floats by moving their fields into fp32's, which is quicker than a look-up."""
    gap = _FP32_EXPONENT - dtype.exponent
    fields = np.int32(-1 << 31 | 0x7FFF0000 >> gap)
    rebias = np.float32(2.0 ** (_FP32_BIAS - dtype.bias))

    def read(words: Array) -> Array:
        if gap and (
            words.view(np.int16).max() > dtype.max_code or words.view(np.uint16).max() > dtype.max_code | 1 << 15
        ):
            return look_up(words)  # infinities and NaNs would come out finite
        registers, waves, lanes = words.shape
        widened = np.empty((waves, registers, 2, lanes), np.int32)
        for half, moved in enumerate((words << np.uint32(16), words)):
            widened[:, :, half] = moved.view(np.int32).transpose(1, 0, 2)
        if gap:
            widened >>= gap
        widened &= fields
        values = widened.view(np.float32).reshape(waves, -1, lanes)
        if gap:
            values *= rebias
        return values

    return read


def value_reader(dtype: Dtype, compute: Any, *, mantissa: int | None = None, flush: bool = False) -> Convert:
    """Turns registers into numbers of type `compute`, as [wave, slot, lane]."""
    bits = dtype.bits
    if bits <= 16:
        with np.errstate(invalid="ignore"):
            table = _table(dtype, compute, flush)

        def look_up(words: Array) -> Array:
            return table.take(unpack(words, bits, np.intp), mode="wrap")  # the quickest mode; none wraps

        shifts = bits == 16 and dtype.specials == "ieee" and dtype.signed and compute == np.float32 and not flush
        return _half_reader(dtype, look_up) if shifts and dtype.exponent <= _FP32_EXPONENT else look_up

    def read(words: Array) -> Array:
        codes = unpack(words, bits)
        if mantissa is not None:
            codes = codes >> dtype.mantissa - mantissa << dtype.mantissa - mantissa
        return codes.view(dtype.numpy).astype(compute, copy=False)

    return read


class Permutation:
    """Reorders an array's index bits. Bits that keep their neighbours move together, as one axis."""

    def __init__(self, source: Sequence[Bit], target: Sequence[Bit]) -> None:
        position = {bit: at for at, bit in enumerate(target)}
        runs: list[list[Bit]] = []
        for bit in source:
            if runs and WAVE not in (bit, runs[-1][-1]) and position[bit] == position[runs[-1][-1]] + 1:
                runs[-1].append(bit)
            else:
                runs.append([bit])
        self._shape = [-1 if run == [WAVE] else 1 << len(run) for run in runs]
        self._axes = sorted(range(len(runs)), key=lambda run: position[runs[run][0]])
        self._chunk = self._shape[-1] if self._axes[-1] == len(runs) - 1 else 0

    def view(self, array: Array) -> Array:
        """The reordered array, without a copy."""
        return array.reshape(self._shape).transpose(self._axes)

    def copy(self, array: Array) -> Array:
        """Contiguous. A last axis that stays last is moved as one item, which is quicker than number by number."""
        moved = self.view(array)
        if self._chunk > 1 and array.flags.c_contiguous:
            return np.ascontiguousarray(moved.view(f"V{self._chunk * array.itemsize}")).view(array.dtype)
        return np.ascontiguousarray(moved)


def _stored_bits(layout: Layout) -> list[Bit]:
    return [WAVE, *reversed(layout.lanes + layout.slots)]


def _order_bits(order: Order) -> list[Bit]:
    return [WAVE, *(bit for bits in order for bit in bits)]


def arranger(layout: Layout, order: Order, chosen_set: int = 0) -> Convert:
    """Turns [wave, slot, lane] into a matrix whose axes are `order`, less copies, unused lanes and other sets."""
    spare = [counting_order(layout, axis) for axis in ("unused", "set", "copy")]
    permutation = Permutation(_stored_bits(layout), _order_bits([*spare, *order]))
    shape = [1 << len(bits) for bits in order]
    spare_shape = [1 << len(bits) for bits in spare]
    elements = layout.elements

    def arrange(values: Array) -> Array:
        matrix = permutation.view(values[:, :elements]).reshape(len(values), *spare_shape, *shape)
        return matrix[:, 0, chosen_set, 0]

    return arrange


def without_copies(layout: Layout, name: str) -> tuple[Layout, Callable[[Waves, Array], Array] | None]:
    """The layout of an operand's first copy, and what cuts its registers down to that.

    Lanes that repeat an operand must agree: the guide does not say which of them the hardware reads.
    """
    copy_bits = sum(1 << shift for shift, bit in enumerate(layout.lanes) if bit.axis == "copy")
    if not copy_bits:
        return layout, None
    originals = np.arange(layout.wave) & ~copy_bits
    distinct = np.unique(originals)

    def cut(w: Waves, words: Array) -> Array:
        differs = words != words.take(originals, axis=2, mode="wrap")
        if differs.any():
            _, lane = first(guilty := differs.any(axis=0))
            problem = f"matrix {name} differs between lanes {originals[lane]} and {lane}, which must be copies"
            w.report(Fault("matrix-operand", problem, guilty, subject=name))
        return words.take(distinct, axis=2, mode="wrap")

    return replace(layout, lanes=tuple(bit for bit in layout.lanes if bit.axis != "copy")), cut


def scatterer(layout: Layout, order: Order) -> Convert:
    """Turns a matrix whose axes are `order` into [wave, slot, lane], the slots being those of one set."""
    permutation = Permutation(_order_bits(order), [bit for bit in _stored_bits(layout) if bit.axis != "set"])
    return lambda matrix: permutation.copy(matrix).reshape(len(matrix), -1, layout.wave)


def register_scatterer(layout: Layout, order: Order) -> Convert:
    """The same for 32-bit elements, straight into the register file's order, [dword, wave, lane]."""
    permutation = Permutation(_order_bits(order), [*reversed(layout.slots), WAVE, *reversed(layout.lanes)])
    return lambda matrix: permutation.copy(matrix).reshape(layout.elements, -1, layout.wave)
