"""The keyword options of a launch, and what is said of one that does not exist."""

from collections.abc import Collection, Iterable, Sequence
from typing import TypedDict

from opusgen.errors import OpusgenError, unknown

BACKENDS = ("auto", "emulator", "gpu")


class Checks(TypedDict, total=False):
    """The options of a launch that concern the emulator."""

    check: bool
    statistics: bool
    exact: bool
    max_steps: int | None
    keep_going: bool
    waive: Sequence[str]
    cooperative: bool


class Repetitions(TypedDict, total=False):
    """How often `time` launches a kernel."""

    warmup: int
    repeats: int


_COMMON = ("stream", "dynamic_lds", "backend")
LAUNCH_OPTIONS = (*_COMMON, *Checks.__annotations__)
TIME_OPTIONS = (*_COMMON, *Repetitions.__annotations__)


def refuse_unknown(given: Iterable[str], known: Collection[str], method: str) -> None:
    """Refuse the first option that `method` does not have."""
    for name in given:
        if name not in known:
            raise OpusgenError(f"{method}: {unknown('option', name, known)}")
