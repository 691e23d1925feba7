"""Rows of `dpp_controls` and `lane_exchanges`."""

from typing import Annotated, Literal

import msgspec

from opusgen.spec.types import Identifier, Record

Span = Annotated[
    tuple[Annotated[int, msgspec.Meta(ge=0, le=255)], ...],
    msgspec.Meta(min_length=2, max_length=2, description="the lowest and the highest"),
]
Pattern = Literal["xor_masks", "broadcast_widths", "shift_widths", "step_widths"]


class DppControlRow(Record, frozen=True, kw_only=True):
    """A run of values of the DPP control operand."""

    needs: tuple[Identifier, ...] = ()
    base: Annotated[int, msgspec.Meta(ge=0, le=511)]
    amounts: Span = (0, 0)


class LaneExchangeRow(Record, frozen=True, kw_only=True):
    """A way to move a register between lanes, and the patterns that it is chosen for."""

    needs: tuple[Identifier, ...] = ()
    xor_masks: Span | None = None
    broadcast_widths: Span | None = None
    shift_widths: Span | None = None
    step_widths: Span | None = None


SECTIONS = {"dpp_controls": DppControlRow, "lane_exchanges": LaneExchangeRow}
