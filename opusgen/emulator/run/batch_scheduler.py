"""Runs a launch batch by batch."""

from collections import deque

import numpy as np

from opusgen.emulator.run.decoded_code import decoded_code
from opusgen.emulator.run.entry import load_launch, start_waves
from opusgen.emulator.run.wave_scheduler import Outcome, WaveScheduler
from opusgen.emulator.state.batch import Batch
from opusgen.emulator.state.global_memory import GlobalMemory
from opusgen.emulator.state.launch_plan import LaunchPlan
from opusgen.emulator.state.tally import Tally
from opusgen.harness.launch import Launch, Statistics

_RESIDENT_WAVES = 8192  # about what the largest chips hold, so a kernel that needs more would hang on them too
_LARGE_BLOCK = 30 << 20


def emulate(launch: Launch) -> Statistics | None:
    """One batch is in memory at a time, unless its waves wait on workgroups that have yet to start."""
    # Freeing one large block teaches glibc to keep the steps' temporaries rather than map fresh pages for each.
    np.empty(_LARGE_BLOCK, np.uint8)
    decoded = decoded_code(launch)
    plan = LaunchPlan(launch, decoded.target)
    memory = GlobalMemory(plan)
    user_sgprs = load_launch(plan, memory)
    tally = Tally(plan.target.arch.lds_banks) if launch.statistics else None
    unstarted = plan.batches()
    resident: deque[WaveScheduler] = deque()
    stuck = 0
    with np.errstate(all="ignore"):
        while True:
            if sum(scheduler.batch.total for scheduler in resident) < _RESIDENT_WAVES:
                ids = next(unstarted, None)
                if ids is not None:
                    resident.appendleft(WaveScheduler(Batch(plan, ids, memory, tally), decoded))
                    start_waves(resident[0].batch, user_sgprs)
                    stuck = 0
            if not resident:
                return tally.report(decoded.code, lambda address: decoded.operations[address].kind) if tally else None
            changes, outcome = memory.changes, resident[0].run()
            stuck = stuck + 1 if outcome is Outcome.STUCK and memory.changes == changes else 0
            if stuck > len(resident):
                raise resident[0].runaway("it polls memory that no running wave will change")
            if outcome is Outcome.FINISHED:
                resident.popleft()
            else:
                resident.rotate(-1)
