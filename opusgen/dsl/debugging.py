"""Printing from a kernel, and stopping it."""

from opusgen.dsl.locations import KernelError
from opusgen.dsl.memory import Shared
from opusgen.dsl.syntax import Use
from opusgen.dsl.trace import call, compose, current
from opusgen.dsl.transfers import load
from opusgen.dsl.values import value_of

_SPECIAL_IN_CXX = '"\\?'
_SPECIAL_IN_ASSEMBLY = _SPECIAL_IN_CXX + "%{|}$@"


def print(label: str, *values: object) -> None:
    """Prints numbers, register tiles or LDS tiles when the launch has finished, and says who held them.

    Any threads may print a number, or the label alone. A tile needs all its threads, and an LDS tile the workgroup.
    """
    trace, text = current(), _literal(label, "a label", _SPECIAL_IN_CXX, "\\")
    trace.printout = trace.printout or trace.declare("printout", trace.body)
    for operands in [[_printable(value)] for value in values] or [[]]:
        trace.state((*call("tiles::print", Use(trace.printout), text, *operands), ";"))


def assert_(condition: object, message: str = "the condition does not hold") -> None:
    """Stops the launch unless a number, or each element of a tile, is true. The emulator reports the message."""
    text = _literal(message, "a message", _SPECIAL_IN_ASSEMBLY, "\\\\")
    current().state(compose("OPUS_ASSERT(({}), {});", value_of(condition), text))


def _printable(value: object) -> object:
    if isinstance(value, Shared):
        return value if value.dtype.bits >= 8 else load(value)
    return value_of(value)


def _literal(text: object, what: str, special: str, backslash: str) -> str:
    if not isinstance(text, str) or "\0" in text:
        raise KernelError(f"{what} is a string with no null character, not {text!r}")
    escaped = (
        chr(byte) if 32 <= byte < 127 and chr(byte) not in special else f"{backslash}{byte:03o}"
        for byte in text.encode(errors="replace")
    )
    return f'"{"".join(escaped)}"'
