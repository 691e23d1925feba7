"""Finds lanes of one wave that store different values to one place. The guides do not say whose value stays."""

import numpy as np

from opusgen.emulator.access import Access
from opusgen.emulator.arrays import blend, every, some
from opusgen.emulator.registers import Array


def overruled_lanes(access: Access, units: Array) -> tuple[Array, int] | None:
    """The lanes whose value another lane contradicts, and the rival of the first. The access may be folded."""
    address = access.address
    if every(address[:, 1:] > address[:, :-1]):
        return None
    if access.mask is not None:  # lanes that take no part get addresses that no other has
        address = blend(~np.arange(address.shape[1], dtype=address.dtype)[None], address, access.mask)
    ordered = np.sort(address, axis=1)
    if not some(shared := ordered[:, 1:] == ordered[:, :-1]):
        return None
    order, shared = (
        np.repeat(rows, len(units) // len(address), axis=0) for rows in (address.argsort(axis=1, kind="stable"), shared)
    )
    values = np.take_along_axis(units, order, axis=1)
    waves, positions = np.nonzero(shared & (values[:, 1:] != values[:, :-1]))
    if not len(waves):
        return None
    lanes, guilty = order[waves, positions], np.zeros(units.shape, np.bool_)
    guilty[waves, lanes] = True
    first = lanes[waves == waves[0]].argmin()
    return guilty, int(order[waves[first], positions[first] + 1])
