"""Rows of `wait_families`."""

from typing import Annotated, Literal

import msgspec

from opusgen.spec.types import BitRange, Identifier, Record

Event = Literal["load", "store", "copy", "lds", "scalar", "tensor", "export", "sample", "bvh", "translation"]
Pieces = Annotated[tuple[BitRange, ...], msgspec.Meta(min_length=1, max_length=16)]


class WaitFamilyRow(Record, frozen=True, kw_only=True):
    """The counters of the archs that have `needs`, and the instructions that wait on them."""

    needs: tuple[Identifier, ...]
    counters: dict[Identifier, tuple[Event, ...]]
    instructions: dict[Identifier, dict[Identifier, Pieces]]
    as_assembly: dict[Identifier, Identifier] = msgspec.field(default_factory=dict)


SECTIONS = {"wait_families": WaitFamilyRow}
