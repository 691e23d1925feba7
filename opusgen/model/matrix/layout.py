"""Which coordinate bit each lane bit and slot bit of a matrix operand carries."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from opusgen.spec.matrix_records import Recipe

REGISTER_BITS = 32
BLGP_VALUES = 8

Coordinates = tuple[int, int, int]
"""Block, row and column."""


class Bit(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Bit `index` of `axis`: m, n, k or block, or one of the three that are no coordinate.

    `copy`: the data repeats. `unused`: there is data only where the bit is 0. `set`: a modifier gives the bit.
    """

    axis: str
    index: int

    def __str__(self) -> str:
        return f"{self.axis}{self.index}"


class Place(NamedTuple):
    """A lane, and a slot in it."""

    lane: int
    slot: int


class Layout(msgspec.Struct, frozen=True, cache_hash=True, dict=True):
    """Slot `s` of a lane is bits `s * bits` upwards of its registers, lowest register first."""

    lanes: tuple[Bit, ...]
    slots: tuple[Bit, ...]
    bits: int
    axes: tuple[str, str, str]
    shape: Coordinates

    @property
    def wave(self) -> int:
        """How many lanes it spans."""
        return 1 << len(self.lanes)

    @property
    def elements(self) -> int:
        """How many slots a lane has."""
        return 1 << len(self.slots)

    @property
    def registers(self) -> int:
        """How many a lane needs for its slots."""
        return -(-self.elements * self.bits // REGISTER_BITS)

    @property
    def sets(self) -> int:
        """How many alternatives it holds, of which a modifier picks one."""
        return 1 << sum(bit.axis == "set" for bit in self.lanes + self.slots)

    def at(self, lane: int, slot: int, set: int = 0) -> Coordinates | None:
        """The element that a slot holds, or None if it holds none of this set."""
        return self.map(set)[lane][slot]

    def map(self, set: int = 0) -> Sequence[Sequence[Coordinates | None]]:
        """`at` for every lane and slot."""
        if set not in self._maps:
            lanes, slots = self._shares
            self._maps[set] = [
                [
                    None if unused or slot_unused or its_set | slot_set != set else (block | b, row | r, column | c)
                    for b, r, c, slot_set, slot_unused in slots
                ]
                for block, row, column, its_set, unused in lanes
            ]
        return self._maps[set]

    @functools.cached_property
    def _maps(self) -> dict[int, list[list[Coordinates | None]]]:
        return {}

    @functools.cached_property
    def _shares(self) -> list[list[list[int]]]:
        """For each lane, and for each slot: the bits that it gives of block, row, column, set and unused."""
        axes = (*self.axes, "set", "unused")
        tables = []
        for bits in (self.lanes, self.slots):
            table = [[0] * len(axes)]
            for bit in bits:
                table += [
                    [v | (axis == bit.axis) << bit.index for v, axis in zip(row, axes, strict=True)] for row in table
                ]
            tables.append(table)
        return tables

    def places(self, block: int, row: int, column: int, set: int = 0) -> list[Place]:
        """Where an element lives: one place, or one for each copy."""
        value = dict(zip(self.axes, (block, row, column), strict=True), unused=0, set=set)

        def number(bits: tuple[Bit, ...], copy: int) -> int:
            return sum((value.get(bit.axis, copy) >> bit.index & 1) << shift for shift, bit in enumerate(bits))

        copies = 1 << sum(bit.axis == "copy" for bit in self.lanes + self.slots)
        return [Place(number(self.lanes, copy), number(self.slots, copy)) for copy in range(copies)]

    def with_sets(self, bits: int) -> "Layout":
        """The same places for narrower elements, repeated as sets until they fill a register."""
        spare = range(_log2(REGISTER_BITS // bits) - len(self.slots))
        return msgspec.structs.replace(self, bits=bits, slots=self.slots + tuple(Bit("set", i) for i in spare))


def _log2(value: int) -> int:
    return max(value.bit_length() - 1, 0)


@functools.lru_cache(maxsize=1024)
def expand(recipe: Recipe, axes: tuple[str, str, str], shape: Coordinates, bits: int, wave: int) -> Layout:
    """Follow a recipe for one operand. Raises ValueError unless it gives every element a place and every lane a use."""
    left = {axis: _log2(extent) for axis, extent in zip(axes, shape, strict=True)}
    dealt = dict.fromkeys((*axes, "copy", "unused", "set"), 0)
    lane_bits, register_slots = _log2(wave), _log2(REGISTER_BITS // bits)
    # A lane holds its even share of the elements, or a whole register if that is more.
    share = max(sum(left.values()) - lane_bits, register_slots)
    lanes: list[Bit] = []
    slots: list[Bit] = []
    for number, term in enumerate(recipe.terms):
        axis = "n" if term.axis == "m" and "m" not in axes else term.axis
        if axis not in dealt:
            raise ValueError(f"it has no axis {axis}")
        if term.place == "lane":
            room = lane_bits - len(lanes)
        elif axis not in left:
            room = register_slots - len(slots)
        elif any(later[:2] == ("lane", term.axis) for later in recipe.terms[number:]):
            room = share - len(slots)
        else:
            room = left[axis]
        count = max(min(room, left.get(axis, room), _log2(term.limit) if term.limit else room), 0)
        taken = [Bit(axis, dealt[axis] + offset) for offset in range(count)]
        (lanes if term.place == "lane" else slots).extend(reversed(taken) if term.reverse else taken)
        dealt[axis] += count
        if axis in left:
            left[axis] -= count
    if unplaced := [axis for axis, count in left.items() if count]:
        raise ValueError(f"part of {unplaced[0]} has no place; end the recipe with slot.{unplaced[0]}")
    if len(lanes) < lane_bits:
        raise ValueError(f"it fills {1 << len(lanes)} of {wave} lanes; end the recipe with lane.copy or lane.unused")
    return Layout(tuple(lanes), tuple(slots), bits, axes, shape)


def a_lanes(layout: Layout, cbsz: int, abid: int) -> list[int]:
    """The lane whose A each lane reads: each run of 2^cbsz blocks shares its block number `abid`.

    That is how AMD's calculator has it. The CDNA4 ISA guide (7.1.6) agrees where the run covers all blocks.
    """
    blocks = layout.shape[0]
    if not 0 <= cbsz < blocks.bit_length():
        raise ValueError(f"cbsz is {cbsz}, but {blocks} blocks allow 0 to {blocks.bit_length() - 1}")
    if not 0 <= abid < 1 << cbsz:
        raise ValueError(f"abid is {abid}, but with cbsz {cbsz} it must be below {1 << cbsz}")
    shared = [(shift, bit.index) for shift, bit in enumerate(layout.lanes) if bit.axis == "block" and bit.index < cbsz]
    mask = sum(1 << shift for shift, _ in shared)
    chosen = sum((abid >> index & 1) << shift for shift, index in shared)
    return [lane & ~mask | chosen for lane in range(layout.wave)]


def b_lanes(layout: Layout, blgp: int) -> list[int]:
    """The lane whose B each lane reads. 1 and 2 broadcast a half, 4 to 7 a quarter; 3 rotates by a quarter."""
    if not 0 <= blgp < BLGP_VALUES:
        raise ValueError(f"blgp is {blgp}, but it goes from 0 to {BLGP_VALUES - 1}")
    wave = layout.wave
    if blgp == 3:
        return [(lane + wave // 4) % wave for lane in range(wave)]
    size, part = (wave, 0) if blgp == 0 else (wave // 2, blgp - 1) if blgp < 3 else (wave // 4, blgp - 4)
    return [lane % size + part * size for lane in range(wave)]
