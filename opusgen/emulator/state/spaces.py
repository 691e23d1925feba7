"""An address space turns the lanes' addresses into offsets in its storage, and checks them. Scratch is the plainest."""

from collections.abc import Callable

import numpy as np

from opusgen.emulator.access import Access, Span, Storage, Stream, unit_type
from opusgen.emulator.arrays import chosen_from, positions, some
from opusgen.emulator.checks.doubts import Doubts
from opusgen.emulator.checks.lanes import overruled_lanes
from opusgen.emulator.faults import Fault, first
from opusgen.emulator.registers import POISON, Array
from opusgen.emulator.state.workgroups import Workgroups

SCRATCH_BUFFER = 0x7D00_0000_0000  # the base in the buffer descriptor through which older archs reach scratch

Update = Callable[[Storage, Array, Array | None], Array]
"""Applies an atomic at some offsets for the lanes in a mask, and gives the old values."""


class Space:
    """Data is an array [wave, lane] of units of the access's size."""

    name: str

    def spans(self, b: Workgroups, access: Access, verb: str) -> list[Span]:
        """Where the lanes' data lies. `verb` is "read", "written" or "updated"."""
        raise NotImplementedError

    def load(self, b: Workgroups, access: Access) -> Array:
        """Lanes that take no part get zero."""
        raise NotImplementedError

    def store(self, b: Workgroups, access: Access, units: Array) -> None:
        """Write the units of the lanes that take part."""
        raise NotImplementedError

    def update(self, b: Workgroups, access: Access, update: Update) -> Array:
        """Apply an atomic, and give what each lane found."""
        misaligned = access.among(access.address & access.size - 1 != 0)
        if some(misaligned):
            problem = (
                f"an atomic of {access.size} bytes is at {self.name} address {access.address[first(misaligned)]:#x}"
            )
            b.report(Fault("misaligned-atomic", problem, misaligned))
        self.count(b, access, "updated")
        old = np.zeros(access.address.size, unit_type(access.size))
        spans = self.spans(b, access, "updated")
        self.before_update(b, spans, access.size)
        for storage, offsets, mask in spans:
            old[... if mask is None else positions(mask)] = update(storage, offsets.ravel(), mask)
        return old.reshape(access.address.shape)

    def before_update(self, b: Workgroups, spans: list[Span], size: int) -> None:
        """Where a space may check an atomic."""

    def check_lanes(self, b: Workgroups, access: Access, units: Array) -> None:
        """Report lanes of one wave that store different values to one place, unless they do so atomically."""
        if not b.checked or access.stream is Stream.TENSOR or not (found := overruled_lanes(access, units)):
            return
        (guilty, rival), intent = found, b.plan.rules.intents[b.address]
        if not intent.scope or intent.is_volatile or self.name == "LDS":
            place = self.describe(int(access.unfolded(b.count).address[first(guilty)]))
            problem = f"lanes {first(guilty)[1]} and {rival} of one wave write different values to {place}"
            b.report(Fault(f"{self.name.lower()}-race", problem, guilty, subject="lanes"))

    def describe(self, address: int) -> str:
        """A place in this space, for a message."""
        return f"{self.name} address {address:#x}"

    def count(self, b: Workgroups, access: Access, verb: str) -> None:
        """Add an access to the statistics."""
        if b.tally:
            name = "scalar" if access.stream is Stream.SCALAR else self.name.lower()
            b.tally.moved(f"{name}_{verb}", access.address, access.mask, access.size)


def gather(spans: list[Span], access: Access) -> Array:
    """The units [wave, lane] in these spans, with zero for a lane that is in none."""
    if spans and spans[0].mask is None:
        return spans[0].storage.gather(spans[0].offsets, access.size)
    units = np.zeros(access.address.size, unit_type(access.size))
    for storage, offsets, mask in spans:
        units[... if mask is None else positions(mask)] = storage.gather(offsets, access.size)
    return units.reshape(access.address.shape)


def scatter(spans: list[Span], units: Array) -> None:
    """Write units [wave, lane] to these spans."""
    for storage, offsets, mask in spans:
        storage.scatter(offsets, chosen_from(units, mask))


def one_span(storage: Storage, offsets: Array, mask: Array | None) -> list[Span]:
    """The span of the lanes in a mask, or none if it is empty."""
    chosen = chosen_from(offsets, mask)
    return [Span(storage, chosen, mask)] if chosen.size else []


def poisoned(size: int) -> Storage:
    """Memory that nobody has written."""
    return Storage(np.full(size // 4, POISON, np.uint32).view(np.uint8))


class OwnSpace(Space):
    """A space of which each workgroup, or each lane, has `size` bytes that start unwritten."""

    def __init__(self, size: int, owners: int) -> None:
        self.size = -(-size // 16) * 16
        self.bytes = poisoned(self.size * owners)
        self.doubts: Doubts | None = None

    def starts(self, b: Workgroups) -> Array:
        """Where the share of each running wave or lane begins."""
        raise NotImplementedError

    def track(self, b: Workgroups) -> Doubts:
        """Keep account, from now on, of the bytes that are in doubt."""
        self.doubts = self.doubts or Doubts(self._written(b))
        return self.doubts

    def _written(self, b: Workgroups) -> Array:
        return np.zeros(len(self.bytes.data), np.bool_)

    def places(self, b: Workgroups, access: Access) -> tuple[Array, Array]:
        """The lanes that lie inside their share, and their bytes' places as [lane, byte]."""
        inside = access.among(access.address <= self.size - access.size)
        return inside, (self.starts(b) + access.address)[inside][:, None] + np.arange(access.size)


class Scratch(OwnSpace):
    """Each lane's own stack."""

    name = "scratch"

    def __init__(self, size: int, waves: int, lanes: int) -> None:
        super().__init__(size, waves * lanes)
        self._lanes = lanes

    def starts(self, b: Workgroups) -> Array:
        """Each lane's stack follows the last one's."""
        return np.asarray((b.indices[:, None] * self._lanes + b.lane_ids) * self.size)

    def load(self, b: Workgroups, access: Access) -> Array:
        """Also looks for bytes that nobody wrote."""
        self.count(b, access, "read")
        spans = self.spans(b, access, "read")
        if b.checked and self.track(b).meet(spans, access.size):
            b.meet_doubt(b)
        return gather(spans, access)

    def store(self, b: Workgroups, access: Access, units: Array) -> None:
        """Also notes which bytes are written."""
        self.count(b, access, "written")
        scatter(spans := self.spans(b, access, "written"), units)
        if b.checked and not b.is_rehearsed:
            self.track(b).settle(spans, units)

    def spans(self, b: Workgroups, access: Access, verb: str) -> list[Span]:
        """Lanes past their stack are reported and left out."""
        outside = access.among(access.address > self.size - access.size)
        if some(outside):
            problem = f"scratch address {access.address[first(outside)]:#x} is {verb}, and a lane has {self.size} bytes"
            b.report(Fault("out-of-bounds", problem, outside, subject=self.name))
            access = access._replace(mask=access.among(~outside))
        return one_span(self.bytes, self.starts(b) + access.address, access.mask)
