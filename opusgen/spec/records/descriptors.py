"""Rows of `descriptors`."""

from typing import Annotated

import msgspec

from opusgen.spec.types import BitRange, Identifier, Record


class FieldRecord(Record, frozen=True, kw_only=True):
    bits: BitRange
    default: Annotated[int, msgspec.Meta(ge=0)] = 0


class DescriptorRow(Record, frozen=True, kw_only=True):
    """Bit fields over consecutive registers."""

    needs: tuple[Identifier, ...]
    role: Annotated[
        Identifier | None, msgspec.Meta(description="what it is for, if not its name; an arch has one for each role")
    ] = None
    dwords: Annotated[int, msgspec.Meta(ge=1, le=16)]
    config: Annotated[
        BitRange | None, msgspec.Meta(description="the bits of a buffer that make_buffer_rsrc takes as its config")
    ] = None
    fields: dict[Identifier, FieldRecord]


SECTIONS = {"descriptors": DescriptorRow}
