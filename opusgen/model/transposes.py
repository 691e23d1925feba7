"""Loads that transpose across lanes: where each element of the result comes from."""

import msgspec


class Transpose(msgspec.Struct, frozen=True):
    """A transposing load. `element_bits` and `lane_bits` give the source's numbers from the receiver's bits."""

    name: str
    needs: frozenset[str]
    bits: int
    ignores_exec: bool
    element_bits: tuple[str, ...]
    lane_bits: tuple[str, ...]
    offset_bits: int
    builtin: str | None
    c_type: str

    @property
    def lanes(self) -> int:
        """The wave size that it works in."""
        return 1 << len(self.lane_bits)

    @property
    def elements(self) -> int:
        """How many each lane receives."""
        return 1 << len(self.element_bits)

    @property
    def sources(self) -> list[list[tuple[int, int]]]:
        """`sources[lane][element]` is the lane that gave the address, and the element's place from that address."""

        def number(bits: tuple[str, ...], lane: int, element: int) -> int:
            return sum(((lane if bit[0] == "l" else element) >> int(bit[1:]) & 1) << at for at, bit in enumerate(bits))

        return [
            [(number(self.lane_bits, lane, e), number(self.element_bits, lane, e)) for e in range(self.elements)]
            for lane in range(self.lanes)
        ]
