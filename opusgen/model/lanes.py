"""How lanes of a wave reach each other."""

from typing import get_args

import msgspec

from opusgen.spec.records import Pattern

PATTERNS: tuple[Pattern, ...] = get_args(Pattern)


class DppControl(msgspec.Struct, frozen=True):
    """The values `base + amount` of the DPP control operand."""

    name: str
    needs: frozenset[str]
    base: int
    amounts: range


class LaneExchange(msgspec.Struct, frozen=True):
    """A way to move a register between lanes, and the masks or widths of each pattern that it serves."""

    name: str
    needs: frozenset[str]
    serves: dict[Pattern, range]


class Lanes(msgspec.Struct, frozen=True):
    """The rows of specs/lanes.yaml."""

    dpp_controls: dict[str, DppControl]
    exchanges: dict[str, LaneExchange]
    """Cheapest first."""
