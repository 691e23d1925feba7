"""A line on the terminal that tells how far a long launch has come."""

import shutil
import sys
from time import monotonic

_QUIET_SECONDS = 2.0
_REFRESH_SECONDS = 0.25


class Progress:
    """Shows nothing before a launch has run for a while, or unless stderr is a terminal."""

    def __init__(self, kernel: str, workgroups: int) -> None:
        self._kernel = kernel
        self._workgroups = workgroups
        self._start = monotonic()
        self._due = self._start + _QUIET_SECONDS
        self._width = 0  # of the line that is showing
        self.finished = 0  # workgroups

    def update(self, steps: int = 0) -> None:
        """`steps` is the most instructions that one of the running waves has executed, if that is known."""
        if (now := monotonic()) < self._due:
            return
        self._due = now + _REFRESH_SECONDS
        if sys.stderr is None or sys.stderr.closed or not sys.stderr.isatty():
            return
        elapsed = now - self._start
        parts = [f"{self.finished:,} of {self._workgroups:,} workgroups in {elapsed:.0f} s"]
        if self.finished:
            parts.append(f"about {elapsed * (self._workgroups / self.finished - 1):.0f} s left")
        elif steps:
            parts.append(f"{steps:,} instructions in one wave")
        name = "".join(filter(str.isprintable, self._kernel))
        line = f"emulating {', '.join(parts)}: {name}"[: shutil.get_terminal_size().columns - 1]
        print(f"\r{line:{self._width}}", end="", file=sys.stderr, flush=True)
        self._width = len(line)

    def erase(self) -> None:
        """Leave the terminal as it was, for other text to follow."""
        if self._width:
            print(f"\r{'':{self._width}}\r", end="", file=sys.stderr, flush=True)
            self._width = 0
