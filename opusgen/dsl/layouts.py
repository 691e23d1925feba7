"""Layouts, by shape and C++ name. tile.hpp alone knows their bits, and judges whether two of them agree."""

from __future__ import annotations

import numpy as np

from opusgen.dsl.locations import KernelError
from opusgen.dsl.syntax import Role
from opusgen.dsl.trace import Traced, compose, current

Shape = tuple[int, int]

MAX_EXTENT = 1 << 15
MAX_SLOTS = 1024


class Layout(Traced):
    """Which thread holds which element of a register tile. One that a Python variable holds gets a C++ alias."""

    def __init__(self, shape: Shape, template: str, *parts: object) -> None:
        self.shape = shape
        self.node = current().define(compose(template, *parts), Role.ALIAS, hint="layout")
        self.node.declaration = "using {name} = {code};"
        self._spelling = (template, *parts)

    @property
    def T(self) -> Layout:
        """The layout of the transposed tile, in which no element has changed its thread."""
        return Layout((self.shape[1], self.shape[0]), "tiles::transposed<{}>", self)

    @property
    def per_row(self) -> Layout:
        """One value for each row, held by every thread that has a part of it."""
        return Layout((self.shape[0], 1), "tiles::per_row<{}>", self)

    @property
    def per_column(self) -> Layout:
        """One value for each column, held by every thread that has a part of it."""
        return Layout((1, self.shape[1]), "tiles::per_column<{}>", self)

    def part(self, rows: int, columns: int) -> Layout:
        """The layout that a tile's `.part` of this size has."""
        shape = part_shape(self.shape, rows, columns)
        return Layout(shape, "tiles::sliced<{}, {}, {}>", self, *shape)

    def __eq__(self, other: object) -> bool:
        """True only of layouts that are spelled alike."""
        return isinstance(other, Layout) and self._spelling == other._spelling

    def __repr__(self) -> str:
        return f"a layout of {text_of(self.shape)}"


def spread(rows: int, columns: int, *, run: int = 8, waves: int | None = None) -> Layout:
    """The layout that suits row-major memory: each thread holds runs of `run` neighbours in a row."""
    shape, waves = (extent(rows, "rows"), extent(columns, "columns")), wave_count(waves)
    check_fits(shape, waves)
    run_text = "" if power_of_two(run, "run") == 8 else f", {int(run)}"
    return Layout(shape, "tiles::spread<{}, {}, {}{}>", *shape, waves, run_text)


def layout_of(given: object) -> Layout:
    """A layout, or the spread layout of a shape."""
    if isinstance(given, tuple) and len(given) == 2:
        return spread(*given)
    if not isinstance(given, Layout):
        raise KernelError(f"expected a layout, such as product.a or tile.layout, or a shape, not {given!r}")
    return given


def extent(given: object, what: str) -> int:
    """`given` as a tile's extent. An error calls it `what`."""
    if isinstance(given, int | np.integer) and 0 < given <= MAX_EXTENT:
        return int(given)
    raise KernelError(f"{what} must be a Python int from 1 to {MAX_EXTENT}, not {given!r}")


def power_of_two(given: object, what: str) -> int:
    """As `extent`, for what must be a power of two."""
    if (number := extent(given, what)).bit_count() != 1:
        raise KernelError(f"{what} must be a power of two, not {number}")
    return number


def room_for(size: int) -> int:
    """The power of two that a layout spans along an axis of this size."""
    return 1 << (size - 1).bit_length()


def part_shape(whole: Shape, rows: object, columns: object) -> Shape:
    """The shape of a block, which must fit in `whole`."""
    shape = extent(rows, "rows"), extent(columns, "columns")
    if shape[0] > whole[0] or shape[1] > whole[1]:
        raise KernelError(f"a tile of {text_of(whole)} has no part of {text_of(shape)}")
    return shape


def wave_count(waves: int | None) -> int:
    """A tile belongs to the whole workgroup, or each wave has its own."""
    everyone = current().waves
    if waves not in (None, 1, everyone):
        raise KernelError(f"a tile is shared among all the kernel's waves ({everyone}) or belongs to one, not {waves}")
    return int(waves or everyone)


def check_fits(shape: Shape, waves: int) -> None:
    """Refuse a tile that would give each thread too many elements."""
    slots = room_for(shape[0]) * room_for(shape[1]) // (waves * current().wave_size)
    if slots > MAX_SLOTS:
        raise KernelError(f"a tile of {text_of(shape)} gives each thread {slots} elements; the limit is {MAX_SLOTS}")


def text_of(shape: Shape) -> str:
    """As in `16x64`."""
    return f"{shape[0]}x{shape[1]}"
