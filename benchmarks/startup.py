"""Times opusgen's commands against importing its usual libraries and doing nothing."""

import compileall
import sys
from collections.abc import Mapping
from pathlib import Path

import opusgen
from benchmarks.timing import Command, best_cpu_ms

OPUSGEN = (sys.executable, "-m", "opusgen")

_BASELINE = "import click, yaml, jinja2"


def compile_python() -> None:
    """As installing does."""
    compileall.compile_dir(Path(opusgen.__file__).parent, quiet=1)


def print_against_baseline(commands: Mapping[str, Command], repeats: int) -> None:
    compile_python()
    times = best_cpu_ms({**commands, _BASELINE: [sys.executable, "-c", _BASELINE]}, repeats + 1)
    baseline = times.pop(_BASELINE)
    for line, time in times.items():
        print(f"opusgen {line}: {time:.0f} ms, {time / baseline:.2f}x `{_BASELINE}` ({baseline:.0f} ms)")
