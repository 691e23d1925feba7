"""Why a step stops: a kernel's bug, or a gap in the emulator."""

from dataclasses import dataclass

import numpy as np

from opusgen.emulator.registers import Array
from opusgen.errors import OpusgenError


@dataclass
class Fault(Exception):
    """`wave` counts among the running waves. `{other}` in the problem stands for the instruction at `other`."""

    kind: str
    problem: str
    wave: int = 0
    lane: int | None = None
    other: int | None = None


def first(guilty: Array) -> tuple[int, ...]:
    """The index of the first true element."""
    return tuple(int(i) for i in np.unravel_index(guilty.argmax(), guilty.shape))


class Refusal(OpusgenError):
    """The emulator lacks something. A step may raise it too; the run loop adds the instruction and its source line."""
