"""Scales and weights that are shuffled ahead of time, so that what a wave loads together lies together in memory."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from opusgen.dsl.layouts import Layout, Shape, layout_of, text_of
from opusgen.dsl.locations import KernelError
from opusgen.dsl.memory import Matrix, Shared
from opusgen.dsl.syntax import Role
from opusgen.dsl.trace import call, compose, current
from opusgen.dsl.values import Value, block_index, result, value_of
from opusgen.errors import OpusgenError, unknown

_GROUP_ROWS = 32
_WEIGHT_ROWS, _WEIGHT_BYTES = 16, 16


class _Order(NamedTuple):
    """A group has `blocks` columns. `axes` permutes its [row // 16, row % 16, block // 4, block % 4]."""

    blocks: int
    axes: tuple[int, int, int, int]


_ORDERS = {"mfma": _Order(8, (3, 1, 2, 0)), "wmma": _Order(4, (2, 0, 1, 3))}


def shuffle_scales(scales: NDArray[Any], order: str = "mfma") -> NDArray[Any]:
    """On the host: scales of [..., rows, blocks], padded with zero bytes, as [..., rows / 32, blocks * 32].

    The order "mfma" is that of aiter's `shuffle_scale` and of Triton on gfx950, and "wmma" is aiter's on gfx1250.
    """
    if order not in _ORDERS:
        raise OpusgenError(unknown("order of scales", str(order), _ORDERS))
    if not isinstance(scales, np.ndarray) or scales.ndim < 2 or scales.itemsize != 1:
        raise OpusgenError("shuffle_scales takes a NumPy array of one-byte scales, with a column for each block of k")
    (*batch, rows, blocks), (width, axes) = scales.shape, _ORDERS[order]
    padded = np.pad(scales.view(np.uint8), [*[(0, 0)] * len(batch), (0, -rows % _GROUP_ROWS), (0, -blocks % width)])
    down, across = padded.shape[-2] // _GROUP_ROWS, padded.shape[-1] // width
    groups = np.moveaxis(padded.reshape(*batch, down, 2, 16, across, width // 4, 4), -3, -5)
    shuffled = np.moveaxis(groups, [axis - 4 for axis in axes], range(-4, 0))
    return shuffled.reshape(*batch, down, across * width * _GROUP_ROWS).view(scales.dtype)


def shuffle_weights(weights: NDArray[Any]) -> NDArray[Any]:
    """On the host: an operand of [..., rows, k], padded with zero bytes, as [..., rows / 16, k * 16].

    This is the order "weights", and that of aiter's `shuffle_weight`. Values of 4 bits come packed.
    """
    if not isinstance(weights, np.ndarray) or weights.ndim < 2 or weights.dtype.hasobject or weights.itemsize > 8:
        raise OpusgenError("shuffle_weights takes a NumPy array of numbers, with k along its last axis")
    (*batch, rows, k), width = weights.shape, _WEIGHT_BYTES // weights.itemsize
    padding = [*[(0, 0)] * len(batch), (0, -rows % _WEIGHT_ROWS), (0, -k % width)]
    padded = np.pad(weights.view(f"u{weights.itemsize}"), padding)
    down, across = padded.shape[-2] // _WEIGHT_ROWS, padded.shape[-1] // width
    groups = padded.reshape(*batch, down, _WEIGHT_ROWS, across, width).swapaxes(-3, -2)
    return groups.reshape(*batch, down, across * width * _WEIGHT_ROWS).view(weights.dtype)


def load_shuffled(
    source: Matrix | Shared, layout: Layout | Shape, i: object = 0, j: object = 0, *, order: str = "mfma"
) -> Value:
    """A tile from a place in what `shuffle_scales` or `shuffle_weights` made, whose `.T` serves B.

    A layout that is smaller than a group gets block (i, j) of the group.
    """
    layout = layout_of(layout)
    place = block_index(_whole_groups(source, layout.shape, order), layout.shape, i, j)
    function = compose("tiles::load_shuffled<{}, tiles::shuffle_order::{}>", layout.code, order)
    is_first = all(isinstance(index, int) and index == 0 for index in (i, j))
    tile = result(call(function, source, *([] if is_first else place)), source.dtype, layout)
    tile.node.role = Role.READ
    return tile


def store_shuffled(destination: Matrix | Shared, tile: Value, *, order: str = "mfma") -> None:
    """Writes whole groups where the host's shuffle would put them, converted to the memory's type."""
    _whole_groups(destination, value_of(tile).shape, order)
    destination.access.writes = True
    current().state(compose("tiles::store_shuffled<tiles::shuffle_order::{}>({}, {});", order, destination, tile))


def _whole_groups(memory: object, shape: Shape, order: str) -> Shape:
    """The shape of the groups that hold such a tile. An LDS tile must be just those."""
    if order not in (orders := (*_ORDERS, "weights")):
        raise KernelError(unknown("shuffled order", str(order), orders))
    if not isinstance(memory, Matrix | Shared):
        raise KernelError(f"expected a matrix or an LDS tile, not {memory!r}")
    if order in _ORDERS:
        height, width = _GROUP_ROWS, _ORDERS[order].blocks
    else:
        height, width = _WEIGHT_ROWS, 8 * _WEIGHT_BYTES // memory.dtype.bits
    way = -1 if memory.transposed else 1
    rows, columns = shape[::way]
    rows, columns = rows + -rows % height, columns + -columns % width
    stored = (rows // height, columns * height)
    if isinstance(memory, Shared) and memory.shape[::way] != stored:
        found = f"{memory.shape[::way][0]}x{memory.shape[::way][1]}"
        raise KernelError(f"shuffled, a tile of {text_of(shape)} takes an LDS tile of {text_of(stored)}, not {found}")
    return (columns, rows) if memory.transposed else (rows, columns)
