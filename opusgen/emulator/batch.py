"""Whole workgroups that run together: their registers, LDS, scratch, counters and barriers."""

import numpy as np

from opusgen.emulator.barriers import Barriers
from opusgen.emulator.checks.clocks import Clocks
from opusgen.emulator.checks.counters import Counters
from opusgen.emulator.checks.races import Races
from opusgen.emulator.checks.stamps import Stamps
from opusgen.emulator.memory.global_memory import GlobalMemory
from opusgen.emulator.memory.lds import Lds
from opusgen.emulator.memory.spaces import Scratch
from opusgen.emulator.plan import Plan
from opusgen.emulator.state import Array, Waves
from opusgen.emulator.statistics import Tally


class Batch(Waves):
    """Wave `place` of workgroup `g` is row `place * workgroups + g`, so waves with one role make a slice."""

    def __init__(self, plan: Plan, workgroup_ids: Array, memory: GlobalMemory, tally: Tally | None) -> None:
        self.plan = plan
        self.workgroup_ids = workgroup_ids  # [workgroup, xyz]
        self.workgroups = workgroups = len(workgroup_ids)
        total = workgroups * plan.width
        self.counters = Counters(plan.target.counters, total, has_agprs=plan.target.arch.has("agprs"))
        self.stamps = Stamps(plan.workgroup_numbers(workgroup_ids), plan.width)
        self.clocks = Clocks(self.counters, self.stamps, workgroups, plan.width)
        self.barriers = Barriers(self.clocks, workgroups, plan.width, plan.cluster_size)
        self.checked = plan.launch.check
        self.races = Races(plan, workgroups, self.clocks, self.counters) if self.checked else None
        self.memory = memory
        self.lds = Lds(plan.lds_bytes, workgroups)
        self.scratch = Scratch(plan.scratch_bytes, total, plan.lanes)
        self.tally = tally
        self.address = 0  # of the memory instruction that is running
        self.steers_caches = False  # whether that has a cache policy, as atomic and volatile accesses do
        self.ended = 0
        super().__init__(total, plan.lanes, plan.vector_rows)

    def select(self, indices: Array) -> None:
        super().select(indices)
        self.counters.select(indices)
        self.workgroup_of = indices % self.workgroups
        # Whether the same waves run in every workgroup.
        self.whole_places = self.count % self.workgroups == 0 and bool(
            (self.workgroup_of.reshape(-1, self.workgroups) == np.arange(self.workgroups)).all()
            and (indices[self.workgroups - 1 :: self.workgroups] - indices[:: self.workgroups] < self.workgroups).all()
        )

    @property
    def mask(self) -> Array | None:
        """EXEC, or None when every lane is active."""
        return None if self.all_active else self.active
