"""Rows of `dtypes` and `flavoured_dtypes`."""

from typing import Annotated, ClassVar, Literal

import msgspec

from opusgen.spec.types import Identifier, Record

_NAME = r"^[a-z][a-z0-9_]{0,31}$"

Kind = Literal["float", "int"]
Specials = Literal["ieee", "nan", "fnuz", "none"]
CxxType = Annotated[
    str,
    msgspec.Meta(pattern=r"^[A-Za-z_]\w{0,31}( [A-Za-z_]\w{0,31}){0,3}(\(\d{1,3}\))?$", description="a C++ type"),
]


class DtypeRow(Record, frozen=True, kw_only=True):
    """A number type. One without `cxx` becomes a struct around its code, which arrays and vectors pack."""

    name_pattern: ClassVar[str] = _NAME

    kind: Kind
    bits: Literal[4, 6, 8, 16, 32, 64]
    signed: bool = True
    exponent: Annotated[int, msgspec.Meta(ge=0, le=11)] = 0
    bias: Annotated[int, msgspec.Meta(ge=1, le=1023)] | None = None
    specials: Specials = "none"
    numpy: Identifier | None = None
    stem: Identifier | None = None
    cxx: Annotated[tuple[CxxType, ...], msgspec.Meta(max_length=2)] = ()
    gate: Identifier | None = None


class FlavouredDtypeRow(Record, frozen=True, kw_only=True):
    """A type that has the format of `fnuz` on archs with the feature fp8_fnuz, and that of `ocp` on the others."""

    name_pattern: ClassVar[str] = _NAME

    ocp: Identifier
    fnuz: Identifier
    cxx: tuple[CxxType]


SECTIONS = {"dtypes": DtypeRow, "flavoured_dtypes": FlavouredDtypeRow}
