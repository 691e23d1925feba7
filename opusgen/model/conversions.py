"""Convert instructions."""

from collections.abc import Mapping

import msgspec

from opusgen.model.archs import Arch
from opusgen.model.dtypes import Dtype, dtype_at
from opusgen.spec.records import Argument, ConversionRow
from opusgen.spec.tables import Tables
from opusgen.spec.types import Row

_WORD = 32
_MOST_PARTS = 4
_INPUTS = ({"x"}, {"x0"}, {"x0", "x1"}, {"even", "odd"})


class Conversion(msgspec.Struct, frozen=True, kw_only=True):
    """A builtin that converts `count` values. docs/tables-numbers.md explains `call`."""

    name: str
    mnemonic: str
    result: Dtype
    source: Dtype
    count: int
    call: tuple[Argument, ...]
    needs: frozenset[str]
    since: int | None
    saturates: bool

    @property
    def builtin(self) -> str:
        """The name that clang knows."""
        return f"__builtin_amdgcn_{self.name}"

    @property
    def scaled(self) -> bool:
        """Whether it takes a scale, of which only the exponent counts."""
        return "scale" in self.call

    @property
    def stochastic(self) -> bool:
        """Whether it rounds by random bits."""
        return "seed" in self.call

    @property
    def narrow_bits(self) -> int:
        """What one call reads or writes on its narrower side."""
        return self.count * min(self.result.bits, self.source.bits)

    @property
    def parts(self) -> int:
        """How many calls share one register of the narrower side."""
        return _WORD // self.narrow_bits if "part" in self.call else 1

    def runs_on(self, arch: Arch, clang_major: int) -> bool:
        """Whether the arch has the instruction, and this clang its builtin."""
        return arch.has(*self.needs) and clang_major >= (self.since or 0)


def resolve_conversions(tables: Tables, dtypes: Mapping[str, Dtype]) -> dict[str, Conversion]:
    """The converts whose arguments agree with their types."""
    rows = tables.rows(ConversionRow)
    return {name: conversion for name, row in rows.items() if (conversion := _conversion(tables, dtypes, row))}


def _conversion(tables: Tables, dtypes: Mapping[str, Dtype], row: Row[ConversionRow]) -> Conversion | None:
    record = row.record
    needs = tables.features(row)
    result, source = (dtype_at(tables, dtypes, getattr(record, field), row.at(field)) for field in ("result", "source"))
    if result is None or source is None:
        return None
    conversion = Conversion(
        name=row.name,
        mnemonic=record.mnemonic or f"v_{row.name}",
        result=result,
        source=source,
        count=record.count,
        call=record.call,
        needs=needs,
        since=record.since,
        saturates=record.saturates,
    )
    if mistake := _mistake(conversion):
        tables.problems.add(row.at(mistake[0]), f"{row.name} {mistake[1]}")
        return None
    return conversion


def _mistake(conversion: Conversion) -> tuple[str, str] | None:
    """The first field that cannot be right, and why."""
    call, bits = set(conversion.call), conversion.narrow_bits
    narrows = conversion.result.bits < conversion.source.bits
    registers_read = -(-conversion.count * conversion.source.bits // _WORD)
    inputs = call & set().union(*_INPUTS)
    if conversion.result.bits == conversion.source.bits:
        return "result", f"converts between two {conversion.result.bits}-bit types; one must be the narrower"
    if inputs not in _INPUTS or ("x0" in inputs and len(inputs) != registers_read):
        return (
            "call",
            f"reads {registers_read} register(s); pass them as x, one by one as x0 and x1, or as even and odd",
        )
    if "part" in call and (bits not in (8, 16) or conversion.parts > _MOST_PARTS):
        return "call", f"takes 'part', but its narrow side has {bits} bits, not a byte or a half; check 'count'"
    if "part" not in call and bits != 16 and bits % _WORD:
        return "count", f"has {bits} bits on its narrow side, not a half or whole registers; check 'count' and 'part'"
    if ("old" in call) != (narrows and "part" in call):
        return "call", "must take 'old' if, and only if, it writes a 'part' of its result"
    if conversion.stochastic and not (narrows and conversion.count == 1):
        return "call", "takes 'seed', which only a row that narrows one value may: others draw differently on each arch"
    return None
