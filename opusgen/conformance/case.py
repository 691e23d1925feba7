"""What a table contributes to the conformance suite."""

from collections.abc import Callable
from dataclasses import dataclass

from opusgen.harness.module import Kernel
from opusgen.model import Arch
from opusgen.model.descriptors import BUFFER_UNKNOWN


@dataclass(frozen=True, kw_only=True)
class Case:
    """One row on one arch. Making a case should be cheap: data belongs inside `check`.

    name       Unique for its table and arch.
    source     Defines `KERNEL(float* out, ...) { ... }` and any helpers. It gets a namespace of its own, with
               `namespace opus` open, in a file that it shares with other cases.
    expect     Regular expressions. Each must match the start of an instruction, as llvm-objdump prints it.
    check      Launches the kernel, and raises AssertionError for a wrong result, as numpy.testing does.
    headers    Opt-in headers, such as "opus/matrix.hpp".
    skip       Why the row cannot be tested here, such as a compiler that is too old.
    inexact    Why exact mode cannot run it. It is then checked without, and counts as skipped if it passes.
    """

    name: str
    source: str
    expect: tuple[str, ...]
    check: Callable[[Kernel], None]
    headers: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    wave_size: int | None = None
    skip: str = ""
    inexact: str = ""


def without_buffer(arch: Arch) -> str:
    """The `skip` of a case that makes a buffer resource."""
    return "no source gives this arch's buffer resource" * arch.has(BUFFER_UNKNOWN)
