"""CPU time of commands and of functions."""

import functools
import resource
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from opusgen.harness.tools import tool_output

Command = Sequence[str | Path]
Job = Command | Callable[[], object]


class Times(NamedTuple):
    """Milliseconds of CPU and of waiting. The latter mean something only on an idle machine."""

    cpu: float
    wall: float

    def __str__(self) -> str:
        return f"{self.cpu:.0f} / {self.wall:.0f}"

    @staticmethod
    def best(runs: Sequence["Times"]) -> "Times":
        return Times(min(run.cpu for run in runs), min(run.wall for run in runs))

    def against(self, other: "Times") -> str:
        """How many times faster these are."""
        return f"{other.cpu / self.cpu:.2f}x / {other.wall / self.wall:.2f}x"


def best_times(jobs: Mapping[str, Job], repeats: int) -> dict[str, Times]:
    """As `best_cpu_ms`, for jobs that use several cores."""
    runs = [{name: times_of(job) for name, job in jobs.items()} for _ in range(repeats)]
    return {name: Times.best([run[name] for run in runs]) for name in jobs}


def times_of(job: Job) -> Times:
    start = time.perf_counter()
    return Times(cpu_ms(job), 1000 * (time.perf_counter() - start))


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
