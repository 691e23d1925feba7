"""Runs a launch batch by batch."""

from collections import deque

import numpy as np

from opusgen.emulator.batch import Batch
from opusgen.emulator.entry import load_launch, start_waves
from opusgen.emulator.memory.global_memory import GlobalMemory
from opusgen.emulator.plan import Plan
from opusgen.emulator.program import program_for
from opusgen.emulator.scheduler import Outcome, Scheduler
from opusgen.emulator.statistics import Tally
from opusgen.harness.launch import Launch, Statistics

_RESIDENT_WAVES = 8192  # about what the largest chips hold, so a kernel that needs more would hang on them too
_LARGE_BLOCK = 30 << 20


def run(launch: Launch) -> Statistics | None:
    """One batch is in memory at a time, unless its waves wait on workgroups that have yet to start."""
    # Freeing one large block teaches glibc to keep the steps' temporaries rather than map fresh pages for each.
    np.empty(_LARGE_BLOCK, np.uint8)
    program = program_for(launch)
    plan = Plan(launch, program.target, program.lds_polls)
    memory = GlobalMemory(launch.resident_near, checks_races=plan.checks_global_races)
    user_sgprs = load_launch(plan, memory)
    tally = Tally(plan.target.arch.lds_banks) if launch.statistics else None
    unstarted = plan.batches()
    resident: deque[Scheduler] = deque()
    stuck = 0
    with np.errstate(all="ignore"):
        while True:
            if sum(scheduler.batch.total for scheduler in resident) < _RESIDENT_WAVES:
                ids = next(unstarted, None)
                if ids is not None:
                    resident.appendleft(Scheduler(Batch(plan, ids, memory, tally), program))
                    start_waves(resident[0].batch, user_sgprs)
                    stuck = 0
            if not resident:
                return tally.report(program) if tally else None
            changes, outcome = memory.changes, resident[0].run()
            stuck = stuck + 1 if outcome is Outcome.STUCK and memory.changes == changes else 0
            if stuck > len(resident):
                raise resident[0].runaway("it polls memory that no running wave will change")
            if outcome is Outcome.FINISHED:
                resident.popleft()
            else:
                resident.rotate(-1)
