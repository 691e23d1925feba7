"""Checks the rows of the converts against their types and names."""

import re
from collections.abc import Mapping
from typing import Any

from opusgen.model.conversions import Conversion
from opusgen.model.descriptors import DWORD_BITS
from opusgen.model.dtypes import Dtype
from opusgen.model.resolve.dtypes import contradicts, dtype_at, spelled_by
from opusgen.spec.records import BareConversionRow, ConversionRow
from opusgen.spec.tables import Tables
from opusgen.spec.types import Row

_MOST_PARTS = 4
_INPUTS = ({"x"}, {"x0"}, {"x0", "x1"}, {"even", "odd"})
_NAME = re.compile(r"(?:v_)?cvt_(scale\w*?_)?(sr_)?(?:(2x)?(pk)(\d{0,2})_)?(?!pk)([a-z0-9]+)_([a-z0-9]+)(?:_(\w+))?")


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
        # The first release's rows do not say which bit makes an fp8 instruction take e5m3.
        modifier=record.modifier or ("clamp" if row.name.endswith("_e5m3") and record.mnemonic else None),
    )
    if mistake := _mistake(conversion):
        at = tables.blame(row, mistake[0], "result", "source", "count", "call")
        tables.problems.add(at, f"{row.name} {mistake[1]}")
        return None
    _check_name(tables, dtypes, row, conversion, "call")
    return conversion


def resolve_bare_conversions(tables: Tables, dtypes: Mapping[str, Dtype]) -> dict[str, Conversion]:
    """The converts that only the emulator reads. `call` has only the operands that set a form apart."""
    conversions = {}
    for name, row in tables.rows(BareConversionRow).items():
        record = row.record
        result, source = (dtype_at(tables, dtypes, getattr(record, one), row.at(one)) for one in ("result", "source"))
        if result and source:
            conversions[name] = Conversion(
                name=name, mnemonic=name, result=result, source=source, count=record.count, call=record.takes
            )
            _check_name(tables, dtypes, row, conversions[name], "takes")
    return conversions


def _check_name(tables: Tables, dtypes: Mapping[str, Dtype], row: Row[Any], conversion: Conversion, call: str) -> None:
    """Hold a row against what a name such as cvt_scalef32_sr_pk8_fp4_f32 says."""
    if not (match := _NAME.fullmatch(row.name)):
        return
    scale, stochastic, twice, packed, count, result, source, other_type = match.groups()
    if dtypes.keys().isdisjoint(map(spelled_by, (result, source))):  # it is a name of another kind
        return
    named_count = int(count or 2) * (2 if twice else 1) if packed else 1
    wrong = {
        "result": conversion.result.name != other_type and contradicts(result, conversion.result, dtypes),
        "source": conversion.source.name != other_type and contradicts(source, conversion.source, dtypes),
        "count": conversion.count != named_count,
        call: bool(stochastic) != conversion.stochastic
        or bool(scale) == {"scale", "unit_scales"}.isdisjoint(conversion.call),
    }
    for field in (field for field, is_wrong in wrong.items() if is_wrong):
        tables.problems.add(row.at(field), f"'{field}' contradicts the name {row.name}; correct one")


def _mistake(conversion: Conversion) -> tuple[str, str] | None:
    """The first field that cannot be right, and why."""
    call, bits = set(conversion.call), conversion.narrow_bits
    narrows = conversion.result.bits < conversion.source.bits
    registers_read = -(-conversion.count * conversion.source.bits // DWORD_BITS)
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
    if "part" not in call and bits != 16 and bits % DWORD_BITS:
        return "count", f"has {bits} bits on its narrow side, not a half or whole registers; check 'count' and 'part'"
    if ("old" in call) != (narrows and "part" in call):
        return "call", "must take 'old' if, and only if, it writes a 'part' of its result"
    if conversion.stochastic and not (narrows and conversion.count == 1):
        return "call", "takes 'seed', which only a row that narrows one value may: others draw differently on each arch"
    return None
