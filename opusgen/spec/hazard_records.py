"""Rows of the wait states that software must leave between two instructions."""

import re
from typing import Annotated, ClassVar, Literal, Self

import msgspec

from opusgen.errors import unknown
from opusgen.spec.types import BitRange, Identifier, Record, Scalar

FILES = ("vgpr", "arch_vgpr", "agpr", "sgpr", "vcc", "exec", "m0", "hwreg", "vskip")
"""Kinds of register, which an instruction may read or write."""
SOURCES = ("ab", "c", "scale", "lane", "constant", "zero_flag", "wide_data")
"""Operands that are known by their place, and only read."""

Form = Annotated[
    str,
    msgspec.Meta(
        pattern=r"^[a-z0-9_*]{1,64}( [A-Za-z0-9_*:,]{1,64}){0,4}$",
        description="a mnemonic and any modifiers that it must have, with * for any text",
    ),
]
Waits = Annotated[int, msgspec.Meta(ge=0, le=64)]
Condition = Literal["same_registers", "other_registers", "same_opcode", "other_opcode"]


class InstructionClassRow(Record, frozen=True, kw_only=True):
    """The instructions that fit one of `instructions` and none of `but`."""

    instructions: Annotated[tuple[Form, ...], msgspec.Meta(min_length=1)]
    but: tuple[Form, ...] = ()
    zero_bits: Annotated[BitRange | None, msgspec.Meta(description="bits of the first word that must be 0")] = None


class Side(Scalar, frozen=True):
    """`valu writes vgpr`, `vmem/lds reads vgpr` or `dpp`: classes of instruction, and their use of operands."""

    _NAMES: ClassVar[str] = r"[A-Za-z_]\w{0,63}(?:/[A-Za-z_]\w{0,63}){0,15}"
    pattern: ClassVar[str] = rf"^({_NAMES})(?: +(reads|writes|uses) +({_NAMES}))?$"

    classes: tuple[str, ...]
    verb: str = ""
    operands: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str) -> Self:
        """Spaces around a slash are allowed."""
        match = re.match(cls.pattern, "/".join(part.strip() for part in text.split("/")))
        if not match:
            raise ValueError("write CLASS, or CLASS and then reads, writes or uses, and OPERAND: valu writes vgpr")
        operands = tuple(match[3].split("/")) if match[3] else ()
        for operand in operands:
            if operand not in (*FILES, *SOURCES):
                raise ValueError(unknown("operand", operand, (*FILES, *SOURCES)))
            if operand in SOURCES and match[2] != "reads":
                raise ValueError(f"'{operand}' is only read; write 'reads {operand}'")
        return cls(tuple(match[1].split("/")), match[2] or "", operands)

    def __str__(self) -> str:
        return f"{'/'.join(self.classes)} {self.verb} {'/'.join(self.operands)}".strip()


class WaitStateRow(Record, frozen=True, kw_only=True):
    """What must stand between `first` and `then` on the archs that have `needs` and none of `unless`."""

    needs: tuple[Identifier, ...]
    unless: tuple[Identifier, ...] = ()
    first: Side
    then: Side
    when: Condition | None = None
    waits: Annotated[Waits, msgspec.Meta(description="for a first instruction that `by_passes` does not list")] = 0
    by_passes: Annotated[
        dict[Literal[1, 2, 4, 8, 16, 32], Waits], msgspec.Meta(description="by the first one's cycles, divided by 4")
    ] = msgspec.field(default_factory=dict)
    counts: Annotated[
        dict[Identifier, Waits], msgspec.Meta(description="if only some classes are wait states: how many each is")
    ] = msgspec.field(default_factory=dict)
    until: Annotated[tuple[Identifier, ...], msgspec.Meta(description="classes that end the hazard at once")] = ()
    cure: Annotated[str, msgspec.Meta(description="what to insert, if neither s_nop nor v_nop")] = ""
