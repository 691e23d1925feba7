"""Takes cases through their three stages: compile, find the expected instruction, run."""

import multiprocessing
import re
import signal
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any

from opusgen.conformance.case import Case
from opusgen.conformance.suite import Batch, cases_of
from opusgen.errors import OpusgenError
from opusgen.harness import CompileError, Kernel, LaunchResult, build_source
from opusgen.harness.launch import Backend


@dataclass
class Outcome:
    """`found` is None for a case that expects no particular instruction, as on a software path."""

    arch: str
    table: str
    name: str
    compiled: bool = False
    found: bool | None = None
    ran_on: Backend | None = None
    failure: str = ""
    skipped: str = ""
    seconds: float = 0.0

    @property
    def id(self) -> str:
        """What `-k` searches."""
        return f"{self.arch}/{self.table}/{self.name}"


class _WatchedKernel(Kernel):
    """Sends a check's launches on with the suite's options, and notes where they ran."""

    def __init__(self, kernel: Kernel, **options: Any) -> None:
        super().__init__(kernel.module, kernel.info)
        self._options = options
        self.ran_on: Backend | None = None

    def launch(self, *args: Any, **options: Any) -> LaunchResult:
        result = super().launch(*args, **{**self._options, "check_types": False, **options})
        self.ran_on = result.backend
        return result


def run_batches(batches: Sequence[Batch], jobs: int = 1) -> Iterator[Outcome]:
    """Outcomes in the order of the batches."""
    if min(jobs, len(batches)) <= 1:
        for batch in batches:
            yield from run_batch(batch)
        return
    # Spawned, because the HIP runtime does not survive a fork.
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(min(jobs, len(batches)), context, initializer=_end_quietly_on_interrupt)
    try:
        for outcomes in pool.map(run_batch, batches):
            yield from outcomes
    except BrokenExecutor:
        raise OpusgenError("a test process was killed, as by a GPU fault; narrow the rows down with -k") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _end_quietly_on_interrupt() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def run_batch(batch: Batch) -> list[Outcome]:
    """Compile the batch as one file, and run each of its cases."""
    known = {table: cases_of(table, batch.arch, batch.settings) for table in dict(batch.rows)}
    cases = [known[table][name] for table, name in batch.rows]
    built = iter(_compile([case for case in cases if not case.skip], batch))
    outcomes = [Outcome(batch.arch, table, name, skipped=known[table][name].skip) for table, name in batch.rows]
    for case, outcome in zip(cases, outcomes, strict=True):
        kernel = None if case.skip else next(built)
        if isinstance(kernel, Kernel):
            started = time.perf_counter()
            exact = batch.settings.exact and not case.inexact
            _examine(case, _WatchedKernel(kernel, backend=batch.settings.backend, exact=exact), outcome)
            if batch.settings.exact and outcome.ran_on == "emulator" and not outcome.failure:
                outcome.skipped = case.inexact
            outcome.seconds = time.perf_counter() - started
        elif kernel:
            outcome.failure = str(kernel)
    return outcomes


def _translation_unit(cases: Sequence[Case]) -> str:
    opted_in = sorted({name for case in cases for name in case.headers})
    includes = [f"#include <{name}>\n" for name in ("opus/hip_minimal.hpp", "opus/opus.hpp", *opted_in)]
    bodies = [
        f'\n#define KERNEL extern "C" __global__ void case_{index}\n'
        f"namespace scope_{index} {{\nusing namespace opus;\n{case.source}\n}}\n#undef KERNEL\n"
        for index, case in enumerate(cases)
    ]
    return "".join(includes + bodies)


def _compile(cases: Sequence[Case], batch: Batch) -> list[Kernel | CompileError]:
    """Compile the cases together. If that fails, halve them until the culprits stand alone."""
    if not cases:
        return []
    try:
        module = build_source(
            _translation_unit(cases),
            batch.arch,
            flags=[*cases[0].flags, "-Wno-float-conversion"],  # every result is checked, so that pass would only cost
            wave_size=cases[0].wave_size,
            cxx=batch.settings.cxx,
            specs=batch.settings.specs,
        )
    except CompileError as error:
        if len(cases) == 1:
            return [error]
        half = len(cases) // 2
        return _compile(cases[:half], batch) + _compile(cases[half:], batch)
    return [module.kernel(f"case_{index}") for index in range(len(cases))]


def _examine(case: Case, kernel: _WatchedKernel, outcome: Outcome) -> None:
    assembly = kernel.assembly
    missing = [pattern for pattern in case.expect if not re.search(f"^(?:{pattern})", assembly, re.MULTILINE)]
    failures = [f"no instruction matches {pattern}" for pattern in missing]
    try:
        case.check(kernel)
    except (AssertionError, OpusgenError) as error:
        failures.append(str(error).strip() or "wrong result")
    if not failures and not kernel.ran_on:
        failures.append("the check launched nothing")
    outcome.compiled = True
    outcome.found = not missing if case.expect else None
    outcome.ran_on = kernel.ran_on
    outcome.failure = "\n".join(failures)
