"""What tracing a kernel gives, for one arch and for several."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from opusgen.dsl.arguments import Declared
from opusgen.dsl.trace import Trace


class Function(NamedTuple):
    """A traced kernel, with the docstring and the constants that its comment shows."""

    name: str
    about: str
    constants: Mapping[str, object]
    parameters: Sequence[Declared]
    trace: Trace


class Versions(NamedTuple):
    """One kernel, traced for each of some archs. They share a signature, which must serve them all."""

    functions: Sequence[Function]

    @property
    def first(self) -> Function:
        """It stands for all in what does not depend on the arch."""
        return self.functions[0]

    @property
    def writes(self) -> list[bool]:
        """For each parameter, whether any version writes through it."""
        parameters = zip(*(function.parameters for function in self.functions), strict=True)
        return [any(each.access.writes for each in alike) for alike in parameters]

    @property
    def prints(self) -> bool:
        """Whether any version prints, which takes one more parameter."""
        return any(function.trace.printout for function in self.functions)

    @property
    def threads(self) -> int | None:
        """The size of a workgroup. None if the archs differ in it."""
        sizes = {function.trace.waves * function.trace.wave_size for function in self.functions}
        return sizes.pop() if len(sizes) == 1 else None
