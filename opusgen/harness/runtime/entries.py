"""The entry points of the stand-in for libamdhip64: one for each of HIP's names."""

from pathlib import Path

from opusgen.harness.runtime.api import CALLS

_LACKING = Path(__file__).with_name("lacking.txt")

NAMES = ("", *CALLS, *(name for line in _LACKING.read_text().splitlines() for name in line.partition("#")[0].split()))
"""By the number that the shim sends. No call has 0, which ends a callback."""


def entry_points() -> str:
    """Their C++, which follows shim.hpp."""
    return "\n".join(_entry(number, name) for number, name in enumerate(NAMES) if name)


def _entry(number: int, name: str) -> str:
    sizes = CALLS[name].words if name in CALLS else []
    parameters = ", ".join(f"words<{size}> a{index}" for index, size in enumerate(sizes))
    arguments = "".join(f", a{index}" for index in range(len(sizes)))
    call = f"forward({number}, __builtin_return_address(0){arguments})"
    return f'extern "C" word {name}({parameters}) {{ return {call}; }}'
