"""Descriptors: bit fields over consecutive registers."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from opusgen.errors import OpusgenError, unknown
from opusgen.model.archs import Arch
from opusgen.model.checks import PlacedRange, check_coverage, check_ranges
from opusgen.spec.records import ESSENTIAL_FIELDS, DescriptorRow
from opusgen.spec.tables import Tables
from opusgen.spec.types import Row

DWORD_BITS = 32
MAX_FIELD_BITS = 64
BUFFER = "buffer"
BUFFER_UNKNOWN = "buffer_unknown"
"""The feature of an arch whose buffer descriptor no source gives."""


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


def resolve_descriptors(tables: Tables, archs: Mapping[str, Arch]) -> Descriptors:
    """The descriptors. Each arch must have one buffer, unless that is unknown, and at most one of any other role."""
    by_name = {}
    by_role = defaultdict[str, list[Row[DescriptorRow]]](list, {BUFFER: []})
    for name, row in tables.rows(DescriptorRow).items():
        by_name[name] = _descriptor(tables, row)
        by_role[by_name[name].role].append(row)
    buffered = {name: arch for name, arch in archs.items() if not arch.has(BUFFER_UNKNOWN)}
    for role, rows in by_role.items():
        check_coverage(
            tables,
            buffered if role == BUFFER else archs,
            "descriptors",
            f"{role} descriptor",
            rows,
            required=role == BUFFER,
        )
    return Descriptors(by_name)


def _descriptor(tables: Tables, row: Row[DescriptorRow]) -> Descriptor:
    record, bits = row.record, row.record.dwords * DWORD_BITS
    placed = (PlacedRange(name, field.bits, row.at("fields", name)) for name, field in record.fields.items())
    check_ranges(placed, bits, tables.problems)
    fields = {name: Field(name, one.bits.lsb, one.bits.width, one.default) for name, one in record.fields.items()}
    for name, field in fields.items():
        if field.width > MAX_FIELD_BITS:
            message = f"{name} has {field.width} bits; split it into fields of at most {MAX_FIELD_BITS}"
            tables.problems.add(row.at("fields", name, "bits"), message)
        if field.default > field.limit:
            message = f"default {field.default} does not fit {name}, which holds 0 to {field.limit}"
            tables.problems.add(row.at("fields", name, "default"), message)
    role, config = record.role or row.name, None
    if record.config:
        config = Field("config", record.config.lsb, record.config.width, 0)
        check_ranges([PlacedRange("config", record.config, row.at("config"))], bits, tables.problems)
    missing = [name for name in ESSENTIAL_FIELDS.get(role, "").split() if name not in fields]
    if missing := missing + ["config"] * (role == BUFFER and config is None):
        tables.problems.add(row.at(), f"{row.name} lacks {', '.join(missing)}, which every {role} has; add it")
    return Descriptor(row.name, role, tables.features(row), record.dwords, fields, config)
