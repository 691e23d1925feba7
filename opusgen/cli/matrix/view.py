"""An instruction's operands as they are read under some choice of dtypes and modifiers.

Layouts count the columns of a sparse A, of indices and of scales in their own units. People are shown the dense k.
"""

import itertools
import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from opusgen.errors import OpusgenError
from opusgen.model.matrix import Instruction, Operand, Place
from opusgen.model.matrix.layout import REGISTER_BITS, Coordinates, a_lanes, b_lanes

TITLES = {"a": "A", "b": "B", "c": "C", "d": "D", "index": "index", "scale_a": "scale_A", "scale_b": "scale_B"}

# The instruction modifiers, any one of which gives a setting its meaning.
_ENABLED_BY = {
    "cbsz": {"cbsz", "abid_index"},
    "abid": {"cbsz", "abid_index"},
    "blgp": {"blgp", "blgp_neg"},
    "neg": {"neg_ab", "neg_c", "sign"},
    "neg_hi": {"neg_ab", "neg_c"},
}


class Settings(NamedTuple):
    """The dtypes of A and B, and the values of the modifier fields."""

    a: str | None = None
    b: str | None = None
    cbsz: int = 0
    abid: int = 0
    blgp: int = 0
    opsel: int = 0
    neg: int = 0
    neg_hi: int = 0


class OperandView:
    """One operand, as the instruction reads it under `settings`."""

    def __init__(self, row: Instruction, operand: Operand, settings: Settings) -> None:
        name, modifiers = operand.name, row.modifiers
        self.title = TITLES[name]
        side = {"a": 0, "b": 1, "c": 2}.get(name, 3)
        negated = (settings.blgp if "blgp_neg" in modifiers else settings.neg) >> side & 1
        high_bit = settings.neg_hi >> side & 1
        dtype = {"a": settings.a, "b": settings.b}.get(name)
        if "sign" in modifiers:
            dtype, negated = operand.dtypes[1] if negated else dtype, 0
        # An operand that an argument makes signed or not keeps its general name until someone chooses.
        picked_by_format = len({layout.bits for layout in operand.layouts}) > 1
        self.dtype = dtype or (operand.dtypes[0] if picked_by_format else operand.type)
        self.layout = operand.layout_of(self.dtype) if self.dtype in operand.dtypes else operand.layout
        self._negated = (negated, high_bit if "neg_ab" in modifiers and side < 2 else negated)  # even and odd slots
        self._absolute = name == "c" and high_bit
        self.set = settings.opsel if self.layout.sets > 1 else 0
        if name == "index" and "abid_index" in modifiers and settings.abid:
            self.set = 0 if settings.cbsz & 3 else settings.abid % self.layout.sets
        self._source = list(range(row.wave))
        if name == "a" and "cbsz" in modifiers:
            self._source = a_lanes(self.layout, settings.cbsz, settings.abid)
        if name == "b" and "blgp" in modifiers:
            self._source = b_lanes(self.layout, settings.blgp)
        self._readers: list[list[int]] = [[] for _ in self._source]
        for lane, source in enumerate(self._source):
            self._readers[source].append(lane)
        # `_stored` positions along k stand for `_dense` values of k.
        packed, scales = row.sparse and name in ("a", "index"), name.startswith("scale")
        self._stored, self._dense = (2, 4) if packed else (1, row.scale_block) if scales else (1, 1)
        self.extents = tuple(
            row.k if axis == "k" else n for axis, n in zip(self.layout.axes, self.layout.shape, strict=True)
        )
        self.run = 1 if scales or self._negated[0] != self._negated[1] else self._longest_run(name)
        """How many neighbouring slots a grid shows as one cell."""

    def _longest_run(self, name: str) -> int:
        bits, slots = self.layout.bits, self.layout.slots
        most = self._stored if name == "index" else math.lcm(bits, REGISTER_BITS) // bits
        count = 0
        for index, bit in enumerate(slots):
            if (bit.axis, bit.index) != (slots[0].axis, index) or bit.axis not in self.layout.axes[1:]:
                break
            count += 1
        return min(1 << count, most)

    def step(self, axis: str) -> int:
        """How far along an axis one cell of a grid reaches."""
        return self.run if self.run > 1 and axis == self.layout.slots[0].axis else 1

    def held(self, lane: int, slot: int) -> list[Coordinates]:
        """The elements that a slot supplies: several if it is broadcast, none if it is passed over."""
        return [at for reader in self._readers[lane] if (at := self.layout.at(reader, slot, self.set))]

    def map(self) -> list[Sequence[Coordinates | None]]:
        """By lane and slot, the first element that is `held`."""
        stored, passed_over = self.layout.map(self.set), [None] * self.layout.elements
        return [stored[readers[0]] if readers else passed_over for readers in self._readers]

    def places(self, at: Coordinates) -> list[Place]:
        """Where an element is read from, broadcasts included."""
        return [Place(self._source[lane], slot) for lane, slot in self.layout.places(*at, self.set)]

    def stored_at(self, dense: Coordinates) -> list[Coordinates]:
        """What is stored for an element of the dense matrix: for a sparse A, the two values kept of its four."""
        for axis, value, extent in zip(self.layout.axes, dense, self.extents, strict=True):
            if value >= extent:
                raise OpusgenError(f"{self.title} has no {axis} = {value}; {axis} goes from 0 to {extent - 1}")
        blocks, rows, columns = map(self.stored_along, self.layout.axes, dense)
        return list(itertools.product(blocks, rows, columns))

    def stored_along(self, axis: str, dense: int) -> range:
        """The stored positions along one axis that stand for a dense one."""
        first, count = (dense // self._dense * self._stored, self._stored) if axis == "k" else (dense, 1)
        return range(first, first + count)

    def span(self, axis: str, first: int, count: int = 1) -> str:
        """`5` or `4..7`."""
        last = first + count - 1
        if axis == "k":
            first, last = first // self._stored * self._dense, (last // self._stored + 1) * self._dense - 1
        return str(first) if first == last else f"{first}..{last}"

    def indices(self, at: Coordinates, *, whole_run: bool = False) -> list[str]:
        """Row and column, after the block if there are several."""
        return [labels[at[position]] for position, labels in self._labels[whole_run]]

    @cached_property
    def _labels(self) -> dict[bool, list[tuple[int, list[str]]]]:
        axes = list(enumerate(zip(self.layout.axes, self.layout.shape, strict=True)))[self.extents[0] == 1 :]
        return {
            whole_run: [
                (position, [self.span(axis, i, self.step(axis) if whole_run else 1) for i in range(size)])
                for position, (axis, size) in axes
            ]
            for whole_run in (False, True)
        }

    def element(self, at: Coordinates) -> str:
        """An element's name, as in `D[5][7]`."""
        return self.title + "".join(f"[{index}]" for index in self.indices(at))

    def signed(self, text: str, slot: int) -> str:
        """`text` with the minus sign or the bars that the modifiers give this slot."""
        return "-" * self._negated[slot & 1] + (f"|{text}|" if self._absolute else text)

    def bit_range(self, slot: int, count: int = 1) -> tuple[int, int, int]:
        """The register in which some slots start, and their lowest and highest bit counted from its bit 0."""
        register, low = divmod(slot * self.layout.bits, REGISTER_BITS)
        return register, low, low + count * self.layout.bits - 1

    def slots_in(self, register: int) -> list[int]:
        """The slots that lie in a register, wholly or in part."""
        ranges = enumerate(map(self.bit_range, range(self.layout.elements)))
        return [slot for slot, (first, _, high) in ranges if 0 <= register - first <= high // REGISTER_BITS]

    def register(self, slot: int, count: int = 1) -> str:
        """`v2`, `v[2:3]`, `v2[31:16]` or `v[0:1][35:30]`, counted from the operand's first register."""
        first, low, high = self.bit_range(slot, count)
        name = f"v{first}" if high < REGISTER_BITS else f"v[{first}:{first + high // REGISTER_BITS}]"
        return name if low == 0 and (high + 1) % REGISTER_BITS == 0 else f"{name}[{high}:{low}]"


def operand_views(row: Instruction, settings: Settings) -> dict[str, OperandView]:
    """Each operand by its title. Refuses a setting that the instruction has no use for."""
    for setting, modifiers in _ENABLED_BY.items():
        if getattr(settings, setting) and not modifiers & row.modifiers:
            raise OpusgenError(f"{row.mnemonic} has no {setting} here; drop --{setting.replace('_', '-')}")
    usable = 3 * ("neg_ab" in row.modifiers) | 4 * ("neg_c" in row.modifiers)
    if settings.neg & ~(usable | 3 * ("sign" in row.modifiers)) or settings.neg_hi & ~usable:
        raise OpusgenError(f"{row.mnemonic} requires that bit of --neg or --neg-hi to be zero (1 is A, 2 is B, 4 is C)")
    if settings.opsel >= (sets := max(operand.layout.sets for operand in row.operands.values())):
        raise OpusgenError(f"--opsel is {settings.opsel}, but for {row.mnemonic} it must be below {sets}")
    for operand, dtype in ((row.a, settings.a), (row.b, settings.b)):
        if dtype not in (None, operand.type, *operand.dtypes):
            raise OpusgenError(
                f"{TITLES[operand.name]} of {row.mnemonic} is {' or '.join(operand.dtypes)}, not {dtype}"
            )
    try:
        return {TITLES[name]: OperandView(row, operand, settings) for name, operand in row.operands.items()}
    except ValueError as error:
        raise OpusgenError(f"{row.mnemonic}: {error}") from None
