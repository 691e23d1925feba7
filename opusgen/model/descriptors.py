"""Descriptors: bit fields over consecutive registers."""

from collections.abc import Iterable
from typing import Any

import msgspec

from opusgen.errors import OpusgenError, unknown
from opusgen.model.archs import Arch

DWORD_BITS = 32
MAX_FIELD_BITS = 64
BUFFER = "buffer"
BUFFER_UNKNOWN = "buffer_unknown"
"""The feature of an arch whose buffer descriptor no source gives."""
BOUNDS_MODE = "oob_select"


class Field(msgspec.Struct, frozen=True):
    """A run of bits, counted from bit 0 of the descriptor's first register."""

    name: str
    lsb: int
    width: int
    default: int

    @property
    def limit(self) -> int:
        """The largest value that it holds."""
        return (1 << self.width) - 1

    def read(self, dwords: Any) -> Any:
        """The field's value. `dwords[i]` is register i: an int, or a uint64 array to read many at once."""
        first, shift = divmod(self.lsb, DWORD_BITS)
        value = dwords[first] >> shift
        for done in range(DWORD_BITS - shift, self.width, DWORD_BITS):
            value = value | dwords[(self.lsb + done) // DWORD_BITS] << done
        return value & self.limit


class Descriptor(msgspec.Struct, frozen=True):
    """The fields that serve a `role` on the archs that have `needs`."""

    name: str
    role: str
    needs: frozenset[str]
    dwords: int
    fields: dict[str, Field]
    config: Field | None
    """The bits of a buffer that make_buffer_rsrc takes from its last argument."""
    bounds: dict[int, str]
    """A buffer's range check for each value of its mode. Without a mode, that value is 0."""
    stride_scales: dict[int, int]

    @property
    def used_bits(self) -> int:
        """A mask of all its fields."""
        return sum(field.limit << field.lsb for field in self.fields.values())

    def pack(self, **values: int) -> tuple[int, ...]:
        """The registers, with the default in each field that is left out."""
        for name, value in values.items():
            if name not in self.fields:
                raise OpusgenError(unknown(f"{self.name} field", name, self.fields))
            if not 0 <= value <= self.fields[name].limit:
                raise OpusgenError(f"{self.name}.{name} holds 0 to {self.fields[name].limit}, not {value}")
        bits = sum(values.get(name, field.default) << field.lsb for name, field in self.fields.items())
        return tuple((bits >> DWORD_BITS * index) & 0xFFFF_FFFF for index in range(self.dwords))

    def unpack(self, dwords: Iterable[int]) -> dict[str, int]:
        """Each field's value in these registers."""
        registers = [int(dword) for dword in dwords]
        return {name: field.read(registers) for name, field in self.fields.items()}


class Descriptors(msgspec.Struct, frozen=True):
    """Every arch's descriptors."""

    by_name: dict[str, Descriptor]

    def of(self, arch: Arch) -> dict[str, Descriptor]:
        """The arch's descriptors by role, as "buffer" or "tdm_group0"."""
        return {found.role: found for found in self.by_name.values() if arch.has(*found.needs)}
