"""A kernel's bug as a step sees it. The scheduler adds the workgroup, the instruction and its source line."""

import numpy as np

from opusgen.emulator.state import Array


class Fault(Exception):
    """`wave` counts among the running waves. `{other}` in the problem stands for the instruction at `other`."""

    def __init__(
        self, kind: str, problem: str, wave: int = 0, lane: int | None = None, other: int | None = None
    ) -> None:
        super().__init__(problem)
        self.kind = kind
        self.problem = problem
        self.wave = wave
        self.lane = lane
        self.other = other


def first(guilty: Array) -> tuple[int, ...]:
    """The index of the first true element."""
    return tuple(int(i) for i in np.unravel_index(guilty.argmax(), guilty.shape))
