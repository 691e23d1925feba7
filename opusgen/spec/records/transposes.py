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


SECTIONS = {"transposes": TransposeRow}
