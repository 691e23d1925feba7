"""Barriers: the workgroup's, the named ones and the cluster's. Each counts signals and tells its members once full."""

import numpy as np

from opusgen.emulator.arrays import every, some
from opusgen.emulator.checks.clocks import Clocks
from opusgen.emulator.registers import Array

WORKGROUP, CLUSTER = -1, -3
NAMED = range(1, 17)
_NOT_WAITING = -1


def _channel(barrier: int) -> int:
    """A wave hears of three barriers: its workgroup's, its cluster's and the named one it joined."""
    return 0 if barrier == WORKGROUP else 1 if barrier == CLUSTER else 2


class _Barrier:
    """One barrier in each workgroup, or in each cluster."""

    def __init__(self, owners: int, members: int, clock_shape: tuple[int, ...]) -> None:
        self.members = np.full(owners, members)
        self.signals = np.zeros(owners, np.int64)
        self.clock = np.zeros((owners, *clock_shape), np.int32)


class Barriers:
    """All the barriers of a batch. `parked` tells which waves wait at one."""

    def __init__(self, clocks: Clocks, workgroups: int, width: int, cluster_size: int) -> None:
        self._clocks = clocks
        self._workgroups = workgroups
        self._width = width
        self._cluster_size = cluster_size
        total = workgroups * width
        self._workgroup_of = np.arange(total) % workgroups
        self._barriers: dict[int, _Barrier] = {}
        self._complete = np.zeros((3, total), np.bool_)
        self._news = np.zeros((3, *clocks.known.shape), np.int32)
        self._waiting = np.full(total, _NOT_WAITING)
        self._idle_at = 0  # when all waves came to their workgroup's barrier with idle clocks, if none has yet waited
        self.joined = np.zeros(total, np.int64)
        self.parked = np.zeros(total, np.bool_)
        self.grid_tickets = np.zeros(total, np.int64)  # the count of arrivals for which a wave waits, or 0

    def _get(self, barrier: int) -> _Barrier:
        if barrier not in self._barriers:
            members = {WORKGROUP: self._width, CLUSTER: self._cluster_size}.get(barrier, 0)
            self._barriers[barrier] = _Barrier(self._workgroups, members, self._clocks.known.shape[1:])
        return self._barriers[barrier]

    def _owners(self, barrier: int) -> Array:
        return self._workgroup_of // self._cluster_size if barrier == CLUSTER else self._workgroup_of

    def _is_inert(self, barrier: int) -> bool:
        if barrier == CLUSTER:
            return self._cluster_size == 1
        return self._width == 1 or (barrier != WORKGROUP and barrier not in NAMED)

    def signal(self, barrier: int, waves: Array, members: Array | None = None) -> Array:
        """Arrive, first setting the member count where `members` is not 0. Tells which waves came first."""
        self._spell_out()
        came_first = np.ones(len(waves), np.bool_)
        if self._is_inert(barrier):
            return came_first
        state, owners = self._get(barrier), self._owners(barrier)[waves]
        released = self._clocks.release(waves)
        if barrier == CLUSTER:
            released = self._clocks.for_cluster(waves, released)
        # Waves of one workgroup arrive in turn, as a named barrier may fill more than once among them.
        for turn in _turns(waves // self._workgroups if barrier != CLUSTER else waves):
            owner = owners[turn]
            if members is not None:
                state.members[owner] = np.where(members[turn], members[turn], state.members[owner])
            came_first[turn] = state.signals[owner] == 0
            state.signals[owner] += 1
            state.clock[owner] = np.maximum(state.clock[owner], released[turn])
            if barrier != WORKGROUP:
                self._settle(barrier)
        self._settle(barrier)
        return came_first

    def signal_together(self) -> bool:
        """Every wave arrives at its workgroup's barrier. False, with nothing done, if some had come before."""
        if not self._is_inert(WORKGROUP):
            state = self._get(WORKGROUP)
            if some(state.signals):
                return False
            self._spell_out()
            if self._clocks.is_idle and self._clocks.now:
                self._idle_at = self._clocks.now
                return True
            np.maximum(state.clock, self._clocks.release_together(), out=state.clock)
            self._complete[0] = True
            self._news[0].reshape(self._width, *state.clock.shape)[:] = state.clock
        return True

    def _spell_out(self) -> None:
        """The waves have parted since they all came to the barrier, so each needs news of its own."""
        if self._idle_at:
            self._complete[0] = True
            self._news[0][:, self._clocks.settled_columns] = self._idle_at
            self._idle_at = 0

    def wait(self, barrier: int, waves: Array) -> None:
        """Park these waves, unless the barrier has filled since they last waited."""
        if self._idle_at and barrier == WORKGROUP and len(waves) == len(self.parked):
            self._clocks.settle(self._idle_at)
            self._idle_at, self._complete[0] = 0, False
            return
        self._spell_out()
        if barrier in NAMED:
            waves = waves[self.joined[waves] != 0]
        if barrier == WORKGROUP and len(waves) == len(self.parked) and every(self._complete[0]):
            self._complete[0] = False
            self._clocks.acquire_together(self._news[0].reshape(self._width, self._workgroups, -1, self._width))
        elif not self._is_inert(barrier):
            self._waiting[waves] = _channel(barrier)
            self._wake(_channel(barrier))

    def initialise(self, barrier: int, waves: Array, members: Array) -> None:
        """Clear a named barrier's signals, and set its member count where `members` is not 0."""
        if barrier in NAMED:
            state, owners = self._get(barrier), self._workgroup_of[waves]
            state.members[owners[members != 0]] = members[members != 0]
            state.signals[owners] = 0

    def leave(self, waves: Array) -> Array:
        """Quit the joined barrier for good. Tells which waves were its last member."""
        last = np.ones(len(waves), np.bool_)
        for position, wave in enumerate(waves):
            if (barrier := int(self.joined[wave])) in NAMED:
                self.joined[wave] = 0
                members, owner = self._get(barrier).members, self._workgroup_of[wave]
                members[owner] -= 1
                last[position] = members[owner] == 0
                self._settle(barrier)
        return last

    def counts(self, barrier: int, waves: Array) -> tuple[Array, Array]:
        """The members and the signals of the barrier of each wave."""
        state, owners = self._get(barrier), self._owners(barrier)[waves]
        return state.members[owners], state.signals[owners]

    def exit(self, waves: Array) -> None:
        """A wave that ends no longer holds up its workgroup, nor a workgroup that ends its cluster."""
        self._spell_out()
        state, owners = self._get(WORKGROUP), self._workgroup_of[waves]
        released = self._clocks.release(waves)
        for turn in _turns(waves // self._workgroups):
            state.clock[owners[turn]] = np.maximum(state.clock[owners[turn]], released[turn])
        state.members -= np.bincount(owners, minlength=self._workgroups)
        self._settle(WORKGROUP)
        if self._cluster_size > 1:
            ended = np.unique(owners[state.members[owners] == 0])
            np.subtract.at(self._get(CLUSTER).members, ended // self._cluster_size, 1)
            self._settle(CLUSTER)

    def describe(self, wave: int) -> str:
        """What a parked wave waits for."""
        barrier = (WORKGROUP, CLUSTER, int(self.joined[wave]))[self._waiting[wave]]
        name = {WORKGROUP: "the workgroup barrier", CLUSTER: "the cluster barrier"}.get(
            barrier, f"named barrier {barrier}"
        )
        members, signals = self.counts(barrier, np.array([wave]))
        if members[0] == 0:
            return f"{name}, whose member count was never set"
        return f"{name}, which has {signals[0]} of its {members[0]} signals"

    def _settle(self, barrier: int) -> None:
        state = self._barriers[barrier]
        full = (state.signals >= state.members) & (state.members > 0)
        if not some(full):
            return
        state.signals[full] -= state.members[full]
        owners, channel = self._owners(barrier), _channel(barrier)
        told = full[owners] & (self.joined == barrier) if barrier in NAMED else full[owners]
        self._complete[channel] |= told
        self._news[channel, told] = state.clock[owners[told]]
        self._wake(channel)

    def _wake(self, channel: int) -> None:
        woken = np.flatnonzero((self._waiting == channel) & self._complete[channel])
        if len(woken):
            self._complete[channel, woken] = False
            self._waiting[woken] = _NOT_WAITING
            self._clocks.acquire(woken, self._news[channel, woken])
        self.parked = self._waiting != _NOT_WAITING


def _turns(keys: Array) -> list[slice]:
    """The runs of equal keys."""
    edges = [0, *((keys[1:] != keys[:-1]).nonzero()[0] + 1).tolist(), len(keys)]
    return [slice(edges[i], edges[i + 1]) for i in range(len(edges) - 1)]
