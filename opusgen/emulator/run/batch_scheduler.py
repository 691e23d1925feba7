"""Runs a launch batch by batch."""

from collections import deque
from collections.abc import Iterator
from functools import cache
from itertools import groupby, islice

import numpy as np

from opusgen.emulator.run.decoded_code import decoded_code
from opusgen.emulator.run.entry import load_launch, start_waves
from opusgen.emulator.run.progress import Progress
from opusgen.emulator.run.wave_scheduler import Outcome, WaveScheduler
from opusgen.emulator.state.batch import Batch
from opusgen.emulator.state.global_memory import GlobalMemory
from opusgen.emulator.state.host import Printed
from opusgen.emulator.state.launch_plan import LaunchPlan
from opusgen.emulator.state.tally import Tally
from opusgen.harness.launch import Launch, Statistics

_RESIDENT_WAVES = 8192  # about what the largest chips hold, so a kernel that needs more would hang on them too
_LARGE_BLOCK = 30 << 20


def emulate(launch: Launch) -> Statistics | None:
    """One batch is in memory at a time, unless its waves wait on workgroups that have yet to start."""
    _keep_temporaries()
    decoded = decoded_code(launch)
    plan = LaunchPlan(launch, decoded.target, decoded.intents)
    memory = GlobalMemory(plan)
    user_sgprs = load_launch(plan, memory)
    tally = Tally(launch) if launch.statistics else None
    progress = Progress(launch.kernel.name, plan.workgroups)
    printed: list[Printed] = []
    resident: deque[WaveScheduler] = deque()

    def start(turns: range) -> WaveScheduler:
        batch = Batch(plan, turns, memory, tally)
        start_waves(batch, user_sgprs)
        return WaveScheduler(batch, decoded, progress)

    try:
        with np.errstate(all="ignore"):
            for finished in _in_turn(map(start, plan.batches()), resident, memory):
                printed += finished.printed()
                progress.finished += finished.workgroups
                del finished  # so that its memory serves the next batch
                if printed and not resident:
                    progress.erase()
                    _show(printed, launch)
                progress.update()
    finally:
        progress.erase()
        printed += (text for scheduler in resident for text in scheduler.batch.printed())
        _show(printed, launch)
    return tally.report(decoded.code, decoded.kinds) if tally else None


@cache
def _keep_temporaries() -> None:
    """Freeing one large block teaches glibc to keep the steps' temporaries rather than map fresh pages for each."""
    np.empty(_LARGE_BLOCK, np.uint8)


def _in_turn(
    unstarted: Iterator[WaveScheduler], resident: deque[WaveScheduler], memory: GlobalMemory
) -> Iterator[Batch]:
    """Run every batch to its end, and give it."""
    stuck = 0
    while True:
        before = len(resident)
        if sum(scheduler.batch.total for scheduler in resident) < _RESIDENT_WAVES:
            resident.extendleft(islice(unstarted, 1))
        if not resident:
            return
        if len(resident) > before:
            stuck = 0
        changes, outcome = memory.changes, resident[0].run()
        stuck = stuck + 1 if outcome is Outcome.STUCK and memory.changes == changes else 0
        if stuck > len(resident):
            resident[0].runaway("it polls memory that no running wave will change")
        if outcome is Outcome.FINISHED:
            yield resident.popleft().batch
        else:
            resident.rotate(-1)


def _show(printed: list[Printed], launch: Launch) -> None:
    for stream, calls in groupby([] if launch.dry_run else sorted(printed), lambda call: call.stream):
        launch.write(stream, b"".join(call.text for call in calls))
    printed.clear()
