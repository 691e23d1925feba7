"""Matrices whose products need no rounding in any order of summation, and their images in registers."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from opusgen.model.dtypes import Dtype
from opusgen.model.matrix import Layout

Array = NDArray[Any]

_GROUP = 4
_KEPT = 2


class Sparse(NamedTuple):
    """A 2:4 sparse matrix: with its zeros, without them, and where each kept value lies among its four."""

    dense: Array
    packed: Array
    positions: Array


def draw(rng: np.random.Generator, dtype: Dtype, shape: tuple[int, ...], coarse: bool = False) -> Array:
    """Any integer of the type, or halves up to 2. `coarse` keeps a sum of 128 products exact in bf16."""
    if not dtype.is_float:
        low = -(1 << dtype.bits - 1) if dtype.signed else 0
        return rng.integers(low, low + (1 << dtype.bits), shape).astype(np.float64)
    return rng.integers(-1, 2, shape).astype(np.float64) if coarse else rng.integers(-4, 5, shape) / 2


def encode(values: Array, dtype: Dtype) -> Array:
    """Each value's bits, as an unsigned integer."""
    typed = values.astype(dtype.numpy)
    codes: Array = typed.view(f"u{typed.itemsize}")
    codes &= (1 << dtype.bits) - 1
    return codes


def sparsify(rng: np.random.Generator, values: Array) -> Sparse:
    """Keep two values, at random, of each four along the last axis."""
    groups = values.reshape(*values.shape[:-1], -1, _GROUP)
    index = np.sort(rng.random(groups.shape).argsort()[..., :_KEPT])
    packed = np.take_along_axis(groups, index, -1)
    dense = np.zeros_like(groups)
    np.put_along_axis(dense, index, packed, -1)
    flat = (*values.shape[:-1], -1)
    return Sparse(dense.reshape(flat), packed.reshape(flat), index.reshape(flat))


@functools.cache
def _held(layout: Layout, set: int) -> tuple[tuple[Array, ...], tuple[Array, ...]]:
    """The lanes and slots of a set, and the blocks, rows and columns that they hold."""
    found = [(lane, slot, *at) for lane, row in enumerate(layout.map(set)) for slot, at in enumerate(row) if at]
    columns = tuple(np.array(found).T)
    return columns[:2], columns[2:]


def pack(layout: Layout, codes_by_set: Mapping[int, Array]) -> Array:
    """The bytes of each lane's vector, whose size in memory is a power of two."""
    slots = np.zeros((layout.wave, layout.elements), np.uint64)
    for number, codes in codes_by_set.items():
        places, elements = _held(layout, number)
        slots[places] = codes[elements]
    bits = (slots[..., None] >> np.arange(layout.bits, dtype=np.uint64) & np.uint64(1)).astype(np.uint8)
    data = np.packbits(bits.reshape(layout.wave, -1), axis=1, bitorder="little")
    return np.pad(data, ((0, 0), (0, (4 << (layout.registers - 1).bit_length()) - data.shape[1])))


def unpack(layout: Layout, registers: Array, dtype: Dtype, set: int = 0) -> Array:
    """The matrix in a result's registers."""
    places, elements = _held(layout, set)
    values = np.full(layout.shape, np.nan)
    values[elements] = registers.view(dtype.numpy)[places]
    return values
