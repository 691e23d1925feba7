"""What a subscript takes from one axis of a tile."""

from typing import NamedTuple

import numpy as np

from opusgen.dsl.locations import KernelError


class Cut(NamedTuple):
    """One block of those of `size` elements. If there is a `first`, only every other element from that on."""

    size: int
    block: object
    first: int | None = None
    is_index: bool = False


def cuts(shape: tuple[int, int], place: object) -> tuple[Cut, Cut]:
    """Those of the rows and of the columns. As in NumPy, a negative constant counts from the end."""
    if not isinstance(place, tuple) or len(place) != 2:
        raise KernelError("index a tile as [row, column], with a : for all rows or all columns")
    return _cut(shape[0], place[0]), _cut(shape[1], place[1])


def _cut(extent: int, subscript: object) -> Cut:
    if isinstance(subscript, int | np.integer) and -extent <= subscript < 0:
        return Cut(1, subscript + extent, is_index=True)
    if not isinstance(subscript, slice):
        return Cut(1, subscript, is_index=True)
    bounds = (subscript.start, subscript.stop, subscript.step)
    if not all(isinstance(bound, int | np.integer | None) for bound in bounds) or subscript.step not in (None, 1, 2):
        raise KernelError("a tile's slice has constant bounds and a step of 1 or 2; .part takes an index at run time")
    taken = range(extent)[subscript]
    size, first = len(taken) * taken.step, taken.start % taken.step
    start = taken.start - first
    if not size or start % size or start + size > extent:
        raise KernelError(
            f"a tile's slice is a block that starts at a multiple of its size, not {taken}; load it apart"
        )
    return Cut(size, start // size, first if taken.step == 2 else None)
