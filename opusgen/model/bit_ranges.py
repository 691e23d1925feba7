"""Checks that fields share a word without colliding."""

from collections.abc import Iterable
from typing import NamedTuple

from opusgen.spec.problems import Location, Problems
from opusgen.spec.types import BitRange


class PlacedRange(NamedTuple):
    name: str
    bits: BitRange
    at: Location


def check_ranges(ranges: Iterable[PlacedRange], word_bits: int, problems: Problems) -> None:
    """Report each range that leaves the word or overlaps a lower one."""
    highest: PlacedRange | None = None
    for placed in sorted(ranges, key=lambda placed: placed.bits.lsb):
        shown = f"{placed.name} ({placed.bits})"
        if placed.bits.msb >= word_bits:
            problems.add(placed.at, f"{shown} lies past the last bit, {word_bits - 1}; move or narrow it")
            continue
        if highest and placed.bits.lsb <= highest.bits.msb:
            other = f"{highest.name} ({highest.bits}, line {highest.at.line})"
            problems.add(placed.at, f"{shown} overlaps {other}; move or narrow one")
        if highest is None or placed.bits.msb > highest.bits.msb:
            highest = placed
