"""Hints to the compiler's scheduler and to the hardware's arbiter. None changes a result."""

import numpy as np

from opusgen.dsl.locations import KernelError
from opusgen.dsl.trace import current
from opusgen.errors import unknown

# The names in opus::sched.
_KINDS = (
    *("matrix", "valu", "salu", "transcendental", "alu"),
    *("lds", "lds_read", "lds_write", "vmem", "vmem_read", "vmem_write"),
)
_LARGEST_COUNT = 1024


def priority(level: int) -> None:
    """From here on, the wave issues ahead of those with a lower level. Levels are 0, which it starts with, to 3."""
    _hint(f"opus::sched::priority<{_constant(level, 'the level', 0, 3)}>();")


def schedule_barrier(*may_cross: str) -> None:
    """The compiler moves no instruction across this point, except those of the named kinds, such as "salu"."""
    _hint(f"opus::sched::barrier<{_joined(may_cross)}>();" if may_cross else "opus::sched::barrier();")


def schedule_group(kinds: str | tuple[str, ...], count: int, *, pipeline: int = 0) -> None:
    """Asks for `count` of the preceding instructions of some kinds to come next. A pipeline's groups keep order."""
    joined = _joined(kinds if isinstance(kinds, tuple) and kinds else (kinds,))
    _hint(f"opus::sched::group<{joined}, {_constant(count, 'the count', 1)}{_pipeline(pipeline)}>();")


def interleave(times: int, *, pipeline: int = 0, **counts: int) -> None:
    """Repeats groups in the order given: `interleave(8, matrix=2, lds_read=1)` puts a read after every two MMAs."""
    if not counts:
        raise KernelError("interleave takes a count for each kind of instruction, as in interleave(8, matrix=2, lds=1)")
    groups = (f"opus::sched::take<{_joined((kind,))}, {_constant(count, kind, 1)}>" for kind, count in counts.items())
    function = f"opus::sched::interleave<{_constant(times, 'times', 0)}{_pipeline(pipeline)}>"
    _hint(f"{function}({', '.join(groups)});")


def _hint(statement: str) -> None:
    """What Python computed before a hint is also written before it."""
    trace = current()
    trace.dividers.append(trace.epoch)
    trace.state((statement,))


def _joined(kinds: tuple[object, ...]) -> str:
    for kind in kinds:
        if not isinstance(kind, str) or kind not in _KINDS:
            raise KernelError(unknown("kind of instruction", str(kind), _KINDS))
    return " | ".join(f"opus::sched::{kind}" for kind in kinds)


def _pipeline(given: object) -> str:
    number = _constant(given, "the pipeline", 0)
    return f", {number}" if number else ""


def _constant(given: object, what: str, lowest: int, highest: int = _LARGEST_COUNT) -> int:
    if isinstance(given, int | np.integer) and lowest <= given <= highest:
        return int(given)
    raise KernelError(f"{what} must be a Python int from {lowest} to {highest}, not {given!r}")
