"""A stamp is one integer that says which wave made an access to global memory, with what instruction and when.

The emulator has no caches, so it does not judge whether a kernel's synchronisation is enough. Any barrier in between
clears two waves of a workgroup, and a workgroup that may have read a flag or a ticket is no longer checked.
"""

from typing import NamedTuple

import numpy as np

from opusgen.emulator.state import Array

UNCHECKED = -1

# The lowest bit of each field, above the instruction's number. An epoch counts the workgroup's barriers.
_PLACE, _EPOCH, _WORKGROUP = 16, 21, 37


class Stamp(NamedTuple):
    workgroup: int
    place: int
    instruction: int

    @classmethod
    def unpack(cls, bits: int) -> "Stamp":
        return cls(bits >> _WORKGROUP, bits % (1 << _EPOCH) >> _PLACE, bits % (1 << _PLACE))


def unordered(earlier: Array, later: Array) -> Array:
    """Whether the two are of different workgroups, or of two waves of one workgroup with no barrier between."""
    unlike = earlier ^ later
    apart = (unlike >> _WORKGROUP != 0) | ((unlike >> _PLACE != 0) & (unlike >> _EPOCH == 0))
    found: Array = apart & ((earlier | later) >= 0)
    return found


class Stamps:
    """The present stamp of each wave of a batch. `workgroups` are their numbers in the grid."""

    def __init__(self, workgroups: Array, width: int) -> None:
        self._count = len(workgroups)
        self._stamps = workgroups << _WORKGROUP | np.arange(width)[:, None] << _PLACE  # [place, workgroup]
        self._epochs = 0

    def of(self, waves: Array, instruction: int) -> Array:
        if (instruction | self._epochs) >> _PLACE:  # a field has run over
            return np.full(len(waves), UNCHECKED)
        return self._stamps.take(waves) | instruction

    def pass_barrier(self, waves: Array | None = None) -> None:
        """These waves, or all, have waited for others of their workgroup in some way."""
        self._epochs += 1
        chosen = slice(None) if waves is None else waves % self._count
        self._stamps[:, chosen] += (self._stamps[:, chosen] >= 0) << _EPOCH

    def stop_checking(self, waves: Array) -> None:
        """These waves may have learnt what other workgroups did, and may tell the rest of their own."""
        self._stamps[:, waves % self._count] = UNCHECKED
