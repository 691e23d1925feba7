"""Which bytes of LDS or scratch nobody wrote, and which were computed from such bytes.

A launch that reads any is also imagined with other contents in their place. Each such world has its own pattern.
"""

from functools import cached_property

import numpy as np

from opusgen.emulator.access import Span, Storage
from opusgen.emulator.registers import Array

# Zero, a large positive number and a large negative one, in every integer and floating-point type. So a minimum, a
# maximum or a test that ignores the NaN which is really there comes out otherwise in at least one world.
PATTERNS = np.array([0x00, 0x7B, 0xFA], np.uint8)

_UNWRITTEN, _WRITTEN, _DERIVED = 0, 1, 2


def as_bytes(units: Array) -> Array:
    """Units as [..., byte]."""
    return np.ascontiguousarray(units)[..., None].view(np.uint8)


class Doubts:
    """`written` tells for each byte of the space whether it has been."""

    def __init__(self, written: Array) -> None:
        self._marks = Storage(written.view(np.uint8))

    @cached_property
    def _worlds(self) -> Array:
        """[world, byte]: what the derived bytes hold."""
        return np.zeros((len(PATTERNS), len(self._marks.data)), np.uint8)

    def meet(self, spans: list[Span], size: int) -> bool:
        """Whether any byte of an access is in doubt."""
        return any((as_bytes(self._marks.gather(span.offsets, size)) != _WRITTEN).any() for span in spans)

    def any_unwritten(self, places: Array) -> bool:
        """Whether nobody wrote one of these bytes."""
        return bool((self._marks.data[places] == _UNWRITTEN).any())

    def settle(self, spans: list[Span], units: Array) -> None:
        """A store of these units has put its bytes beyond doubt."""
        marks = np.full(units.itemsize, _WRITTEN, np.uint8).view(units.dtype)
        for span in spans:
            self._marks.scatter(span.offsets, marks)

    def imagine(self, world: int, places: Array, real: Array) -> Array:
        """The bytes at these places in another world."""
        marks = self._marks.data[places]
        data = np.where(marks == _UNWRITTEN, PATTERNS[world], real)
        return np.where(marks == _DERIVED, self._worlds[world, places], data) if (marks == _DERIVED).any() else data

    def derive(self, places: Array, real: Array, worlds: Array) -> bool:
        """Note the bytes that a store leaves in each world, and tell whether any are unlike the real ones."""
        unlike = (worlds != real).any(axis=0)
        self._marks.data[places] = np.where(unlike, _DERIVED, _WRITTEN)
        if unlike.any():
            self._worlds[:, places] = worlds
        return bool(unlike.any())
