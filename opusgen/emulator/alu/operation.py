"""An operation is a signature and a NumPy function. Encodings, modifiers and modes are applied around it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np

from opusgen.emulator.alu.formats import TYPES, Type
from opusgen.emulator.registers import Array

Function = Callable[..., Any]


class Slot(NamedTuple):
    """A source or a result. `implicit` is "" for one that the instruction spells out, else where it lives."""

    type: Type
    implicit: str


@cache
def _slots(text: str) -> tuple[Slot, ...]:
    return tuple(Slot(TYPES[name], place) for name, _, place in (word.partition("@") for word in text.split()))


@dataclass(frozen=True, slots=True)
class Operation:
    """`signature` reads "u32 mask <- u32 u32 mask". Implicit slots end in @dst, @scc, @vcc, @exec or @lane."""

    signature: str
    function: Function  # returns a tuple if there are several results
    clamped: Function | None = None  # replaces it under `clamp`, unless the result is a float
    directed: Function | None = None  # replaces it in a directed rounding mode, given fp64 values and the rounding
    takes_mode: bool = False  # as a last argument
    exact: bool = False  # needs no rounding, so that fp64 can run in every rounding mode
    approximate: bool = False  # rounds to nearest in every rounding mode
    denormals: Literal["mode", "flush", "keep", "keep_inputs", "keep_outputs"] = "mode"

    @property
    def results(self) -> tuple[Slot, ...]:
        """The slots before the signature's arrow."""
        return _slots(self.signature.partition("<-")[0])

    @property
    def sources(self) -> tuple[Slot, ...]:
        """The slots after it."""
        return _slots(self.signature.partition("<-")[2])


Table = dict[str, Operation]


def uniform(kind: str, sources: int) -> str:
    """The signature of an operation whose sources and result share one type."""
    return f"{kind} <-" + f" {kind}" * sources


def named(rows: Table) -> Table:
    """Expand keys that list an opcode's names in several generations."""
    return {name: operation for names, operation in rows.items() for name in names.split()}


def identity(value: Array) -> Array:
    """The function of a move."""
    return value


@dataclass(frozen=True)
class Reversed:
    """The same function with its first two sources exchanged."""

    function: Function

    def __call__(self, a: Array, b: Array, *rest: Array) -> Any:
        """Where it can, the binder exchanges the readers instead."""
        return self.function(b, a, *rest)


def chain(first: Function, second: Function) -> Function:
    """`second(first(a, b), c)`. Both get the mode, if there is one."""
    return lambda a, b, c, *mode: second(first(a, b, *mode), c, *mode)


def saturating(function: Function, kind: str) -> Function:
    """Compute in 64 bits, then clamp to the range of `kind`."""
    limits = np.iinfo(TYPES[kind].dtype)
    return lambda *values: np.clip(function(*(value.astype(np.int64) for value in values)), limits.min, limits.max)
