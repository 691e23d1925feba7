"""Rows of the facts that only a chip can show: how sums are rounded, and how LDS serves a wave."""

import re
from typing import Annotated, ClassVar, Literal, Self

import msgspec

from opusgen.spec.records import Glob
from opusgen.spec.types import Identifier, Record, Scalar

Evidence = Literal["measured", "assumed"]
Method = Literal["fma", "exact", "pairwise", "cut", "complement", "floor", "clamp"]

_TwoBits = Annotated[tuple[Annotated[int, msgspec.Meta(ge=0, le=9)], ...], msgspec.Meta(min_length=2, max_length=2)]
_WIDEST_WAVE = 64


class RoundingRow(Record, frozen=True, kw_only=True):
    """How the archs that have `needs` add products to an accumulator, `step` of them at a time."""

    needs: tuple[Identifier, ...] = ()
    method: Method
    step: Literal[1, 2, 4, 8, 16, 32, 64, 128]
    groups: Annotated[Literal[1, 2, 4, 8], msgspec.Meta(description="parts of a step that are summed apart")] = 1
    swapped_k: Annotated[
        dict[Literal[32, 64], _TwoBits], msgspec.Meta(description="by wave size: bits of k that trade their turn")
    ] = msgspec.field(default_factory=dict)
    evidence: Evidence
    dots: Annotated[tuple[Glob, ...], msgspec.Meta(description="the dot products that round so too")] = ()


class Phase(Scalar, frozen=True):
    """`0-3 20-23`: the lanes that LDS serves together with lane 0. XOR with any lane gives the phase of that lane."""

    _RUN: ClassVar[str] = r"\d{1,2}(-\d{1,2})?"
    pattern: ClassVar[str] = rf"^{_RUN}(,? +{_RUN})*$"

    lanes: tuple[int, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        """Lanes and runs of lanes."""
        if not re.match(cls.pattern, text):
            raise ValueError("list lanes and runs of lanes, as in 0-3 20-23")
        runs = [[int(end) for end in run.split("-")] for run in text.replace(",", "").split()]
        lanes = {lane for run in runs for lane in range(min(run), max(run) + 1)}
        if max(lanes) >= _WIDEST_WAVE:
            raise ValueError(f"the last lane is {_WIDEST_WAVE - 1}")
        if missing := {first ^ second for first in lanes for second in lanes} - lanes:
            raise ValueError(f"it lacks lane {min(missing)}; the phase of lane 0 holds the XOR of any two of its lanes")
        return cls(tuple(sorted(lanes)))

    def __str__(self) -> str:
        firsts = [lane for lane in self.lanes if lane - 1 not in self.lanes]
        lasts = [lane for lane in self.lanes if lane + 1 not in self.lanes]
        return " ".join(f"{a}-{b}" if a < b else str(a) for a, b in zip(firsts, lasts, strict=True))


class LdsPhaseRow(Record, frozen=True, kw_only=True):
    """How the archs that have `needs` serve these instructions, where each address is for one of these sizes."""

    needs: tuple[Identifier, ...] = ()
    instructions: tuple[Glob, ...] = ("*",)
    bytes: Annotated[tuple[Literal[1, 2, 4, 8, 12, 16], ...], msgspec.Meta(min_length=1)]
    banks: Literal[8, 16, 32, 64, 128, 256]
    phase: Phase
    evidence: Evidence
