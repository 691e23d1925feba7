"""Rows of `transposes`."""

from typing import Annotated, Literal

import msgspec

from opusgen.spec.types import Identifier, Record

_Bits = Annotated[tuple[Identifier, ...], msgspec.Meta(min_length=1, max_length=6)]


class TransposeRow(Record, frozen=True, kw_only=True):
    """A load that transposes across lanes, named by its mnemonic."""

    needs: tuple[Identifier, ...]
    bits: Literal[4, 6, 8, 16]
    element: _Bits
    lane: _Bits
    ignores_exec: bool = False
    offset_bits: Annotated[int, msgspec.Meta(ge=0, le=31, description="the width of its immediate offset")] = 0
    builtin: Annotated[Identifier | None, msgspec.Meta(description="without it, tiles do not use the load")] = None
    c_type: Annotated[Literal["short", "int"], msgspec.Meta(description="the element of the builtin's vector")] = "int"


SECTIONS = {"transposes": TransposeRow}
