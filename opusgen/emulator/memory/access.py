"""One access by the running waves."""

from typing import NamedTuple

import numpy as np

from opusgen.emulator.checks.counters import Stream
from opusgen.emulator.state import Array


class Access(NamedTuple):
    """`address` and `mask` are [wave, lane]. `stream` is the counter on which the access completes.

    An LDS access that is alike in all workgroups may be folded: it then lists the waves of the first workgroup only.
    """

    address: Array
    mask: Array | None
    size: int
    stream: Stream

    def among(self, lanes: Array) -> Array:
        """Those of these lanes that take part."""
        return lanes if self.mask is None else lanes & self.mask

    def folded(self, workgroups: int) -> "Access":
        """The folded access, or this one if the workgroups differ."""
        address, mask = fold(self.address, workgroups), None if self.mask is None else fold(self.mask, workgroups)
        if address is self.address or (mask is not None and mask is self.mask):
            return self
        return Access(address, mask, self.size, self.stream)

    def unfolded(self, waves: int) -> "Access":
        if len(self.address) == waves:
            return self
        copies = waves // len(self.address)
        mask = None if self.mask is None else np.repeat(self.mask, copies, axis=0)
        return Access(np.repeat(self.address, copies, axis=0), mask, self.size, self.stream)


def fold(values: Array, workgroups: int) -> Array:
    """The first workgroup's rows if every workgroup has the same, else all of them."""
    if workgroups == 1:
        return values
    by_workgroup = values.reshape(-1, workgroups, values.shape[1])
    return by_workgroup[:, 0].copy() if (by_workgroup == by_workgroup[:, :1]).all() else values
