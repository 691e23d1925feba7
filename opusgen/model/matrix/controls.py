"""The constant arguments of the matrix builtins, each with its place in the word that carries them in the header."""

from collections.abc import Mapping

import msgspec


class Control(msgspec.Struct, frozen=True):
    """Controls that pick the same operand's dtype share the `field` of the first.

    `names` are the C++ modifiers, each with the value that it sets, or with None if it is given one.
    """

    name: str
    means: str
    field: str
    shift: int
    largest: int
    names: dict[str, int | None]
    picks: str | None
    obeyed_with: tuple[str, ...]
    changes_c: bool
    assembly: Mapping[str, str]
    codes: str | None
    hint: bool
