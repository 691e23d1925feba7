"""What a trace records: C++ text with holes for earlier results, in nested blocks."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from typing import NamedTuple

from opusgen.harness.source_lines import SourceLine


class Binding(IntEnum):
    """How tightly an expression holds together, loosest first."""

    ANY = auto()
    LOGICAL = auto()
    BITWISE = auto()
    COMPARISON = auto()
    SUM = auto()
    PRODUCT = auto()
    PREFIX = auto()
    ATOM = auto()


class Role(Enum):
    """What a result depends on, which decides where it may be written."""

    PURE = auto()  # depends only on its operands
    READ = auto()  # also on memory or a variable, so it must not pass a statement
    EFFECT = auto()  # stays where it is, used or not
    FETCH = auto()  # likewise, except that a later load may go ahead of it
    VARIABLE = auto()
    DECLARED = auto()  # a parameter or a loop's index
    TOP = auto()  # a product or LDS, declared at the top of the kernel
    ALIAS = auto()  # a layout, declared there if Python has a name for it


class Use(NamedTuple):
    """A hole. An expression that holds together less than `binding` gets parentheses there."""

    node: Node
    binding: Binding = Binding.ANY


Code = tuple[str | Use, ...]


@dataclass(eq=False)
class Block:
    """What stands between two braces. Its results can be used only while it is open."""

    items: list[Item] = field(default_factory=list)
    is_open: bool = True
    is_loop: bool = False
    per_thread: bool = False  # some threads or waves may skip it


@dataclass(eq=False)
class Node:
    """A result. `declaration` has {name} and {code} in it; `epoch` counts the statements before it."""

    code: Code
    role: Role
    block: Block
    source: SourceLine
    epoch: int
    binding: Binding = Binding.ATOM
    hint: str = "value"
    python_name: str | None = None
    per_thread: bool = False  # it was computed from the number of a thread or a wave
    is_pinned: bool = False  # raw C++ may evaluate it any number of times, so it must have a name
    declaration: str = "const auto {name} = {code};"
    if_unused: Code = ()  # a cheaper statement with the same effect and operands


@dataclass(eq=False)
class Statement:
    """`verbatim` text is the user's own, and is not wrapped."""

    code: Code
    source: SourceLine
    epoch: int
    verbatim: bool = False


@dataclass(eq=False)
class Compound:
    """An if, else or for. A while has a `test`, the block in which its condition is computed."""

    keyword: str
    header: Code
    body: Block
    source: SourceLine
    epoch: int
    pragma: str = ""
    test: Block | None = None


class Remark(NamedTuple):
    """A comment, or a blank line if there is no text."""

    text: str


Item = Node | Statement | Compound | Remark


def uses_in(code: Code) -> list[Node]:
    """The results that fill the holes."""
    return [part.node for part in code if isinstance(part, Use)]


def is_per_thread(code: Code) -> bool:
    """Whether an operand was computed from the number of a thread or a wave."""
    return any(node.per_thread for node in uses_in(code))
