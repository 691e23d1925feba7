"""CPU time of whole commands."""

import resource
from collections.abc import Mapping, Sequence
from pathlib import Path

from opusgen.harness.tools import tool_output

Command = Sequence[str | Path]


def best_cpu_ms(commands: Mapping[str, Command], repeats: int) -> dict[str, float]:
    """Each command's least user plus system time. They take turns, so a busy spell hurts all alike."""
    runs = [{name: _cpu_ms(command) for name, command in commands.items()} for _ in range(repeats)]
    return {name: min(run[name] for run in runs) for name in commands}


def _cpu_ms(command: Command) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    tool_output(list(command))
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
