"""Whole workgroups that run together, as an address space sees them: their registers and their checks."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from opusgen.emulator.arrays import every, some
from opusgen.emulator.checks.clocks import Clocks
from opusgen.emulator.checks.counters import Counters
from opusgen.emulator.checks.lds_races import LdsRaces
from opusgen.emulator.faults import Fault
from opusgen.emulator.registers import EXEC, Array, Waves
from opusgen.emulator.state.host import Host, Printed
from opusgen.emulator.state.launch_plan import LaunchPlan
from opusgen.emulator.state.reporter import Reporter
from opusgen.emulator.state.tally import Tally


class Workgroups(Waves):
    """Wave `place` of workgroup `g` is row `place * workgroups + g`, so waves with one role make a slice."""

    def __init__(self, plan: LaunchPlan, turns: range, tally: Tally | None) -> None:
        self.plan = plan
        self.workgroup_ids = workgroup_ids = plan.workgroup_ids(np.arange(turns.start, turns.stop))  # [workgroup, xyz]
        self.workgroups = workgroups = len(workgroup_ids)
        total = workgroups * plan.width
        self.counters = Counters(plan.target.counters, total, has_agprs=plan.target.arch.has("agprs"))
        self.clocks = Clocks(self.counters, plan.timeline, plan.rules, turns, plan.width, plan.buckets)
        self.checked = plan.launch.check
        self.tally = tally
        self.barriers_passed = np.zeros(total, np.int64)
        self.reporter = Reporter(plan, workgroup_ids)
        self.address = 0  # of the instruction that is running
        self.meet_doubt: Callable[[Any], None] = lambda b: None  # for a load of bytes that nobody wrote to call
        self.is_rehearsing = False  # whether the instruction runs only to see what those bytes change
        self.is_rehearsed = False  # whether it has, so that what it stores is accounted for
        super().__init__(total, plan.lanes, plan.vector_rows)
        self.exact = plan.launch.exact

    @cached_property
    def workgroup_numbers(self) -> Array:
        """Of each workgroup in the grid."""
        return self.plan.workgroup_numbers(self.workgroup_ids)

    @cached_property
    def host(self) -> Host:
        """What serves printf."""
        return Host(self.plan.launch.code, np.tile(self.workgroup_numbers, self.plan.width), self.barriers_passed)

    def printed(self) -> list[Printed]:
        """All that the waves have printed."""
        return self.host.printed() if "host" in vars(self) else []

    @cached_property
    def races(self) -> LdsRaces | None:
        """The check of LDS, unless the launch is unchecked."""
        plan = self.plan
        return (
            LdsRaces(plan.lds_bytes, self.workgroups, plan.rules, self.clocks, self.counters) if self.checked else None
        )

    def select(self, indices: Array) -> None:
        """Also finds the running waves' workgroups."""
        super().select(indices)
        self.counters.select(indices)
        workgroups = self.workgroups
        self.workgroup_of = indices % workgroups
        self.seats = self.clocks.seats.take(indices)
        # Whether the same waves run in every workgroup.
        self.whole_places = (
            workgroups == 1
            or self.count == self.total
            or (
                self.count % workgroups == 0
                and not some(self.workgroup_of[::workgroups])
                and every(indices[workgroups - 1 :: workgroups] - indices[::workgroups] < workgroups)
            )
        )

    def report(self, fault: Fault) -> None:
        """Tell of a fault in the running instruction. This returns only if the launch is to go on."""
        if not self.is_rehearsing:
            self.reporter.report(self, self.address, fault)

    @property
    def mask(self) -> Array | None:
        """EXEC, or None when every lane is active."""
        return None if self.all_active else self.read_mask(EXEC)
