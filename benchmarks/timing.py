"""CPU time of commands and of functions."""

import functools
import resource
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from opusgen.harness.tools import tool_output

Command = Sequence[str | Path]
Job = Command | Callable[[], object]


def best_cpu_ms(jobs: Mapping[str, Job], repeats: int) -> dict[str, float]:
    """Each job's least time. They take turns, so a busy spell hurts all alike."""
    runs = [{name: cpu_ms(job) for name, job in jobs.items()} for _ in range(repeats)]
    return {name: min(run[name] for run in runs) for name in jobs}


def cpu_ms(job: Job) -> float:
    """User plus system time of a command, or of a function and the commands that it runs."""
    spenders = [resource.RUSAGE_CHILDREN, *[resource.RUSAGE_SELF] * callable(job)]
    run = job if callable(job) else functools.partial(tool_output, job)

    def spent() -> float:
        return sum(usage.ru_utime + usage.ru_stime for usage in map(resource.getrusage, spenders))

    before = spent()
    run()
    return 1000 * (spent() - before)
