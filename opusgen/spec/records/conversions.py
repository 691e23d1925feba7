"""Rows of `conversions`."""

from typing import Annotated, Literal

import msgspec

from opusgen.spec.types import Count, Identifier, Record

Argument = Literal["x", "x0", "x1", "even", "odd", "old", "part", "scale", "seed", "unit_scales", "zero"]


class ConversionRow(Record, frozen=True, kw_only=True):
    """A builtin that converts `count` values of type `source` into `result`."""

    result: Identifier
    source: Identifier
    count: Literal[1, 2, 4, 8, 16, 32]
    call: Annotated[tuple[Argument, ...], msgspec.Meta(min_length=1, max_length=8)]
    needs: tuple[Identifier, ...] = ()
    since: Count | None = None
    saturates: bool = False
    mnemonic: Identifier | None = None


SECTIONS = {"conversions": ConversionRow}
