"""Why a step stops: a kernel's bug, or a gap in the emulator."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opusgen.errors import OpusgenError


@dataclass
class Fault(Exception):
    """A bug in the kernel. A step hands it to `Waves.report` and goes on, or raises it if no wave could.

    `guilty` is bool [wave, lane] or [wave] of the running waves, and None for all. The problem describes the first.
    `{other}` in it stands for the instruction at `other`. `subject` tells apart faults of one kind on one line.
    """

    kind: str
    problem: str
    guilty: NDArray[Any] | None = None
    other: int | None = None
    subject: str = ""

    @property
    def wave(self) -> int:
        """The first guilty wave, among the running ones."""
        return 0 if self.guilty is None else first(self.guilty)[0]

    @property
    def lane(self) -> int | None:
        """Its first guilty lane, or None if the whole wave is at fault."""
        return None if self.guilty is None or self.guilty.ndim == 1 else first(self.guilty)[1]


def first(guilty: NDArray[Any]) -> tuple[int, ...]:
    """The index of the first true element."""
    return tuple(int(i) for i in np.unravel_index(guilty.argmax(), guilty.shape))


class Refusal(OpusgenError):
    """The emulator lacks something. A step may raise it too; the run loop adds the instruction and its source line."""


def groups(keys: NDArray[Any]) -> list[NDArray[Any]]:
    """A mask for each distinct key, in the order in which they first appear."""
    return [keys == keys[at] for at in sorted(np.unique(keys, return_index=True)[1])]
