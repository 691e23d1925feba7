"""Rows of the matrix tables and of `layouts`. docs/tables-matrix.md explains them."""

import re
from typing import Annotated, ClassVar, Literal, NamedTuple, Self

import msgspec

from opusgen.spec.types import Count, Identifier, Record, Scalar

MAX_EXTENT = 1024

Confirmation = Literal["calculator", "sources", "guide", "disputed"]
MODIFIERS = (
    "cbsz", "blgp", "blgp_neg", "abid_index", "index_key", "neg_ab", "neg_c", "sign", "clamp", "opsel", "reuse"
)  # fmt: skip
Modifier = Identifier
"""One of MODIFIERS, or the name of a control."""
Extent = Literal[1, 2, 4, 8, 16, 32, 64]
Small = Annotated[int, msgspec.Meta(ge=0, le=65535)]
Spelling = Annotated[
    str, msgspec.Meta(pattern=r"^[a-z_][a-z0-9_]{0,63}(\.[0-3])?$", description="a modifier, as in clamp or neg_lo.0")
]
RecipeKey = Annotated[
    str,
    msgspec.Meta(
        pattern=r"^(a|b|ab|c|index|scale)(\.\d{1,2})?$",
        description="a, b, ab, c, index or scale, with or without a width such as .8",
    ),
]

C_ELEMENT_BITS = {
    "bool": 8,
    "short": 16,
    "_Float16": 16,
    "__fp16": 16,
    "__bf16": 16,
    "int": 32,
    "float": 32,
    "long": 64,
    "long long": 64,
    "double": 64,
}


def _is_extent(value: int) -> bool:
    return value.bit_count() == 1 and value <= MAX_EXTENT


class Shape(Scalar, frozen=True):
    """`32x32x8`: M, N and the dense K of one block."""

    pattern: ClassVar[str] = r"^(\d{1,4})x(\d{1,4})x(\d{1,4})$"

    m: int
    n: int
    k: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """Each extent must be a power of two."""
        match = re.match(cls.pattern, text.lower())
        if not match or not all(_is_extent(int(size)) for size in match.groups()):
            raise ValueError(f"write MxNxK in powers of two up to {MAX_EXTENT}, such as 32x32x8")
        return cls(*map(int, match.groups()))

    def __str__(self) -> str:
        return f"{self.m}x{self.n}x{self.k}"


class Term(NamedTuple):
    """One word of a recipe, such as `slot.k:8`."""

    place: str
    axis: str
    limit: int | None  # in values, not bits
    reverse: bool


class Recipe(Scalar, frozen=True):
    """`slot.k lane.m lane.k`: deals out an operand's coordinate bits to slots and lanes."""

    _TERM: ClassVar[str] = r"(lane|slot)\.(~?)(m|n|k|block|copy|unused|set)(?::(\d{1,4}))?"
    pattern: ClassVar[str] = rf"^{_TERM}( +{_TERM})*$"

    terms: tuple[Term, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        """A term for each word."""
        terms = []
        for word in text.split():
            match = re.fullmatch(cls._TERM, word)
            if not match or (match[4] and not _is_extent(int(match[4]))):
                raise ValueError(
                    "each term is lane.AXIS or slot.AXIS, with or without a power of two as in slot.k:8, "
                    "and AXIS is m, n, k, block, copy, unused or set"
                )
            terms.append(Term(match[1], match[3], int(match[4]) if match[4] else None, bool(match[2])))
        return cls(tuple(terms))


class CTypeSpec(Scalar, frozen=True):
    """`short`: as many as the operand's registers hold. `short x1`: exactly that many."""

    pattern: ClassVar[str] = rf"^({'|'.join(C_ELEMENT_BITS)})(?: +x([1-9]\d?))?$"

    element: str
    count: int | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        """An element type, and perhaps a length."""
        if not (match := re.match(cls.pattern, text)):
            raise ValueError(f"choose from {', '.join(C_ELEMENT_BITS)}, with or without a length as in 'int x2'")
        return cls(match[1], int(match[2]) if match[2] else None)


class LayoutRow(Record, frozen=True, kw_only=True):
    """The recipes of a family of instructions, and how far they are confirmed."""

    confirmed: Confirmation
    doubt: str = ""
    recipes: dict[RecipeKey, Recipe]


class MatrixTypeRow(Record, frozen=True, kw_only=True):
    """An operand type as mnemonics know it. Among several dtypes, an argument picks one by position."""

    dtypes: Annotated[tuple[Identifier, ...], msgspec.Meta(min_length=1)]
    c_type: CTypeSpec
    mantissa: Annotated[Count | None, msgspec.Meta(description="mantissa bits that reach the multiplier")] = None
    only_for: Annotated[
        dict[Identifier, tuple[Identifier, ...]], msgspec.Meta(description="scale dtypes that serve only some operands")
    ] = msgspec.field(default_factory=dict)
    alike_for: Annotated[
        tuple[Identifier, ...], msgspec.Meta(description="two operands of these dtypes need scales of one dtype")
    ] = ()


class ControlRow(Record, frozen=True, kw_only=True):
    """A constant argument of the builtins."""

    c_type: CTypeSpec
    means: str
    bits: Annotated[int, msgspec.Meta(ge=1, le=16)] | None = None
    names: tuple[Identifier, ...] | None = None
    flags: dict[Identifier, Small] = msgspec.field(default_factory=dict)
    picks: Literal["a", "b", "scale_a", "scale_b"] | None = None
    obeyed_with: tuple[Modifier, ...] = ()
    changes_c: bool = False
    assembly: Annotated[
        dict[Literal["mfma", "wmma"], Spelling], msgspec.Meta(description="its modifier in each family's assembly")
    ] = msgspec.field(default_factory=dict)
    codes: Annotated[Identifier | None, msgspec.Meta(description="the assembler's names for its values")] = None
    hint: Annotated[bool, msgspec.Meta(description="it never changes a result")] = False


class CallRow(Record, frozen=True, kw_only=True):
    """An argument order and its C types. Types are keyed by operand or by matrix type; the operand wins."""

    family: Literal["mfma", "wmma"]
    since: Count
    arguments: Annotated[str, msgspec.Meta(description="operands and controls in order; `name?` is passed as `...`")]
    c_types: dict[Identifier, CTypeSpec] = msgspec.field(default_factory=dict)
    c_types_before: dict[Count, dict[Identifier, CTypeSpec]] = msgspec.field(default_factory=dict)


class ChangeRow(Record, frozen=True, kw_only=True):
    """What is different where an arch has some feature."""

    mnemonic: Identifier | None = None
    opcode: Small | None = None
    cycles: Count | None = None
    valu_delay: Small | None = None
    flushes_denormals: bool | None = None
    modifiers: tuple[Modifier, ...] | None = None
    borrowed: Annotated[bool | None, msgspec.Meta(description="no guide describes it there, so it has no timing")] = (
        None
    )


class MatrixRow(Record, frozen=True, kw_only=True):
    """One builtin, named without `__builtin_amdgcn_`. A draft may leave out all but `needs` and `shape`."""

    needs: Annotated[tuple[Identifier, ...], msgspec.Meta(min_length=1)]
    shape: Shape
    draft: bool = False
    blocks: Extent = 1
    wave: Literal[32, 64] | None = None
    call: Identifier | None = None
    since: Count | None = None
    layout: Identifier | None = None
    confirmed: Confirmation | None = None
    doubt: str = ""
    ab: Identifier | None = None
    a: Identifier | None = None
    b: Identifier | None = None
    c: Identifier | None = None
    d: Identifier | None = None
    scale: Identifier | None = None
    scale_block: Extent | None = None
    mnemonic: Identifier | None = None
    suffix: Annotated[str, msgspec.Meta(description="what the builtin's name has and the mnemonic lacks")] = ""
    unscaled: Identifier | None = None
    opcode: Small | None = None
    cycles: Count | None = None
    narrow_cycles: Count | None = None
    valu_delay: Small | None = None
    modifiers: tuple[Modifier, ...] = ()
    flushes_denormals: bool = False
    rounding: Annotated[tuple[Identifier, ...], msgspec.Meta(description="its rule on each kind of arch")] = ()
    tied: bool = False
    double_rate: bool = False
    group_changes: dict[Identifier, ChangeRow] = msgspec.field(default_factory=dict)
    changes: dict[Identifier, ChangeRow] = msgspec.field(default_factory=dict)
