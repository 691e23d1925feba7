"""The LDS of a batch's workgroups."""

from collections import defaultdict

import numpy as np

from opusgen.emulator.access import Access, Span, Stream, lanes_of, unit_type
from opusgen.emulator.arrays import INT64, chosen_from, greatest, some
from opusgen.emulator.faults import Fault, first
from opusgen.emulator.registers import Array
from opusgen.emulator.state.spaces import OwnSpace, Update, gather, one_span, scatter
from opusgen.emulator.state.workgroups import Workgroups


class _Places:
    """A growing set of integers, as sorted runs of which each is over twice as long as the next."""

    def __init__(self) -> None:
        self._runs: list[Array] = []

    def add(self, places: Array) -> None:
        run = places.ravel()
        while self._runs and len(self._runs[-1]) <= 2 * len(run):
            run = np.concatenate([self._runs.pop(), run])
        run = np.sort(run, kind="stable")  # it merges what is sorted, where np.unique would hash it all anew
        self._runs.append(run[np.append(True, run[1:] != run[:-1])])

    def holds(self, places: Array) -> Array:
        found = (run.take(run.searchsorted(places), mode="clip") == places for run in self._runs)
        return np.asarray(sum(found), np.bool_)


class Lds(OwnSpace):
    """Addresses are uint32.

    Past the workgroup's share a load gives zeros and a store is dropped. Kernels let spare lanes do either, so it is a
    fault only to read what was dropped, or to use what was read.
    """

    name = "LDS"

    def __init__(self, size: int, workgroups: int) -> None:
        self._declared = size
        super().__init__(size, workgroups)
        self._workgroups = workgroups
        self._lost: defaultdict[int, _Places] = defaultdict(
            _Places
        )  # by store: the workgroup and the address of each dropped byte

    def starts(self, b: Workgroups) -> Array:
        """Each workgroup's share follows the last one's."""
        return np.asarray((b.workgroup_of * self.size)[:, None])

    def spans(self, b: Workgroups, access: Access, verb: str) -> list[Span]:
        """The access must be unfolded, and lie inside."""
        offsets = access.address.astype(INT64)
        if self._workgroups > 1:
            offsets += self.starts(b)
        return one_span(self.bytes, offsets, access.mask)

    def _written(self, b: Workgroups) -> Array:
        return b.races.written_bytes() if b.races else super()._written(b)

    def _look_for_doubt(self, b: Workgroups, access: Access) -> None:
        if self.doubts and self.doubts.meet(self.spans(b, access.unfolded(b.count), "read"), access.size):
            b.meet_doubt(b)

    def load(self, b: Workgroups, access: Access) -> Array:
        """Also checks for races and missing waits."""
        access = self._admit(b, access, "read")
        if b.races:
            b.races.read(access, b, lambda: self.track(b))
            self._look_for_doubt(b, access)
        return self._gather(b, access)

    def store(self, b: Workgroups, access: Access, units: Array) -> None:
        """Also checks for races and missing waits."""
        access = self._admit(b, access, "written")
        if b.races:
            store, differs = lambda: self._scatter(b, access, units), lambda: self._gather(b, access) != units
            b.races.write(access, b, store, differs, lambda: self.check_lanes(b, access, units))
            if self.doubts and not b.is_rehearsed:
                self.doubts.settle(self.spans(b, access.unfolded(b.count), "written"), units)
        else:
            self._scatter(b, access, units)

    def update(self, b: Workgroups, access: Access, update: Update) -> Array:
        """Also orders the waves, as a lock would."""
        access = self._admit(b, access, "updated").unfolded(b.count)
        if b.races:
            b.races.atomic(access, b, lambda: self.track(b))
            self._look_for_doubt(b, access)
        return super().update(b, access, update)

    def _admit(self, b: Workgroups, access: Access, verb: str) -> Access:
        """Count the access, leave out the lanes past the end, and fold it if that can be done."""
        if b.tally:
            whole = access.unfolded(b.count)
            if verb != "updated":
                self.count(b, whole, verb)
            if access.stream is Stream.LDS:
                b.tally.lds_access(b.address, whole.address, whole.mask, access.size)
        reached = chosen_from(access.address, access.mask)
        if reached.size and greatest(reached) + access.size > self.size:
            access = access.unfolded(b.count)
            outside = access.among(access.address > self.size - access.size)
            if b.checked and outside.any():
                self._check_past_the_end(b, access, outside, verb)
            access = access._replace(mask=access.among(~outside))
        return (
            access.folded(b.workgroups)
            if b.workgroups > 1 and b.whole_places and len(access.address) == b.count
            else access
        )

    def _check_past_the_end(self, b: Workgroups, access: Access, outside: Array, verb: str) -> None:
        places = ((b.workgroup_of << 32)[:, None] + access.address)[outside][:, None] + np.arange(access.size)
        if verb != "written":
            for store, lost in self._lost.items():
                missed = lanes_of(np.asarray(lost.holds(places).any(axis=1)), outside, outside.shape)
                if missed.any():
                    problem = (
                        f"LDS address {access.address[first(missed)]:#x} is {verb}, but the workgroup has "
                        f"{self._declared} bytes, so what {{other}} put there was lost"
                    )
                    advice = "" if b.plan.launch.dynamic_lds else "; an extern __shared__ array needs dynamic LDS"
                    b.report(Fault("out-of-bounds", problem + advice, missed, store))
            b.meet_doubt(b)
        if verb != "read":
            self._lost[b.address].add(places)

    def _columns(self, b: Workgroups, access: Access) -> tuple[Array, Array] | None:
        """For a folded access of whole, aligned units: LDS as [workgroup, unit], and the unit of each lane in it."""
        if len(access.address) == b.count or 16 % access.size:
            return None
        columns, excess = np.divmod(chosen_from(access.address, access.mask), access.size)
        return (
            None
            if some(excess)
            else (self.bytes.data.view(unit_type(access.size)).reshape(self._workgroups, -1), columns)
        )

    def _gather(self, b: Workgroups, access: Access) -> Array:
        if found := self._columns(b, access):
            table, columns = found
            if access.mask is None:
                return table.take(columns, axis=1).swapaxes(0, 1).reshape(b.count, -1)
            units, (places, lanes) = np.zeros(b.shape, table.dtype), access.mask.nonzero()
            units.reshape(-1, self._workgroups, b.lanes)[places, :, lanes] = table.T[columns]
            return units
        access = access.unfolded(b.count)
        return gather(self.spans(b, access, "read"), access)

    def _scatter(self, b: Workgroups, access: Access, units: Array) -> None:
        if found := self._columns(b, access):
            (table, columns), units = found, units.reshape(len(access.address), self._workgroups, -1)
            if access.mask is None:
                table.ravel()[columns[:, None] + np.arange(0, table.size, table.shape[1])[:, None]] = units
            else:
                places, lanes = access.mask.nonzero()
                table.T[columns] = units[places, :, lanes]
        else:
            scatter(self.spans(b, access.unfolded(b.count), "written"), units)
