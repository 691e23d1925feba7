"""What row types are made of."""

import re
from typing import Annotated, Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import msgspec

from opusgen.spec.nodes import Node
from opusgen.spec.problems import Location

IDENTIFIER_PATTERN = r"^[A-Za-z_][A-Za-z0-9_]{0,127}$"

# Whatever reaches C++ as code has one of these types. A plain `str` may only become a comment or a string literal.
Identifier = Annotated[str, msgspec.Meta(pattern=IDENTIFIER_PATTERN, description="a name of letters, digits and _")]
Count = Annotated[int, msgspec.Meta(ge=1, le=2**31 - 1)]


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A row, or a part of one. Fields may be scalars, `Literal`s, tuples, dicts, records, `Scalar`s or unions."""

    name_pattern: ClassVar[str] = IDENTIFIER_PATTERN
    opposed_lists: ClassVar[tuple[str, ...]] = ()
    """Two lists that an overlay extends and does not replace. An item that it puts in one cancels that of the other."""


class Scalar(msgspec.Struct, frozen=True):
    """A value with a notation of its own."""

    pattern: ClassVar[str] = ".*"

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read the notation, or raise ValueError, saying what to write."""
        raise NotImplementedError


class BitRange(Scalar, frozen=True):
    """`47..0`, high bit first as in the ISA guides, or one bit."""

    pattern: ClassVar[str] = r"^(\d{1,4})(?: *(?:\.\.|:) *(\d{1,4}))?$"

    msb: int
    lsb: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """Also reads `47:0`."""
        match = re.match(cls.pattern, text)
        if not match:
            raise ValueError("write a bit range as 47..0, or one bit as 63")
        msb, lsb = int(match[1]), int(match[2] or match[1])
        if msb < lsb:
            raise ValueError(f"the high bit comes first: {lsb}..{msb}")
        return cls(msb, lsb)

    @property
    def width(self) -> int:
        """How many bits it has."""
        return self.msb - self.lsb + 1

    def __str__(self) -> str:
        return f"{self.msb}..{self.lsb}" if self.width > 1 else str(self.lsb)


R = TypeVar("R", bound=Record)


class Row(NamedTuple, Generic[R]):
    """A named record that remembers where each of its values stands."""

    name: str
    record: R
    node: Node

    def at(self, *path: str | int) -> Location:
        """The place of the value at `path`, such as `("add", 2)`, or of the nearest thing around it."""
        node, place = self.node, self.node.key_at
        for step in path:
            children: Any = dict(enumerate(node.value)) if isinstance(node.value, list) else node.value
            if not isinstance(children, dict) or step not in children:
                break
            node = children[step]
            place = node.key_at if isinstance(node.value, dict) else node.at
        return place
