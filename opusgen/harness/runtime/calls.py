"""Makes a Python function one of HIP's calls. Its annotations say how C passes its arguments."""

import struct
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from opusgen.harness.runtime.process import Caller
from opusgen.harness.runtime.status import Status, require

F = TypeVar("F", bound=Callable[..., Any])

# Each argument fills whole 64-bit words. A plain `int` is a pointer, a handle or a size_t.
Int = Annotated[int, "i4x"]
Unsigned = Annotated[int, "I4x"]
Dim3 = Annotated[tuple[int, int, int], "3I4x"]
Sizes = Annotated[tuple[int, int, int], "I4x,I4x,I4x"]  # three parameters
Extent = Annotated[tuple[int, int, int], "3Q"]
PitchedPointer = Annotated[tuple[int, int, int, int], "4Q"]


@dataclass(frozen=True)
class Call:
    """One exported name. `layouts` has an entry in `struct`'s notation for each argument."""

    function: Callable[..., Any]
    layouts: tuple[str, ...]
    gives: tuple[str, ...]
    takes_stream: bool

    def run(self, caller: Caller) -> int:
        """Read the arguments, and give what C is to return."""
        values = [caller.channel.receive(layout.replace(",", "")) for layout in self.layouts]
        arguments: list[Any] = [value[0] if len(value) == 1 else value for value in values]
        if self.takes_stream:
            caller.process.stream(arguments.pop())
        places = arguments[: len(self.gives)]
        require(all(places))
        result = self.function(caller, *arguments[len(places) :])
        if not places:
            return result or Status.Success
        for place, layout, value in zip(places, self.gives, result if len(places) > 1 else [result], strict=True):
            caller.put(place, layout, *(value if isinstance(value, tuple) else [value]))
        return Status.Success

    @property
    def words(self) -> list[int]:
        """The size of each C parameter, in 64-bit words."""
        return [struct.calcsize(part) // 8 for layout in self.layouts for part in layout.split(",")]


CALLS: dict[str, Call] = {}

# Under -fgpu-default-stream=per-thread, programs call these with the suffix _spt.
_PER_THREAD = ("hipMemcpy", "hipMemset", "hipStream", "hipLaunch", "hipEventRecord")


def exported(names: str, *, gives: Sequence[str] = (), on_stream: str = "") -> Callable[[F], F]:
    """Export a function of a `Caller` and C's arguments, under each of `names`.

    With `gives`, the C parameters start with a pointer for each of these layouts, which takes what the function
    returns. The names in `on_stream` end with one more parameter, a stream.
    """

    def export(function: F) -> F:
        hints = typing.get_type_hints(function, include_extras=True)
        own = [
            getattr(hint, "__metadata__", ["Q"])[0] for name, hint in hints.items() if name not in ("caller", "return")
        ]
        for takes_stream, spellings in enumerate((names, on_stream)):
            layouts = ("Q",) * len(gives) + tuple(own) + ("Q",) * takes_stream
            for name in spellings.split():
                CALLS[name] = Call(function, layouts, tuple(gives), bool(takes_stream))
                if name.startswith(_PER_THREAD):
                    CALLS[f"{name}_spt"] = CALLS[name]
        return function

    return export
