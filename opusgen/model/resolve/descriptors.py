"""Checks the rows of the descriptors against what the header needs."""

from collections import defaultdict
from collections.abc import Mapping

from opusgen.model.archs import Arch
from opusgen.model.codes import ENUMS, STRIDE_SCALE, Codes
from opusgen.model.descriptors import (
    BOUNDS_MODE,
    BUFFER,
    BUFFER_UNKNOWN,
    DWORD_BITS,
    MAX_FIELD_BITS,
    Descriptor,
    Descriptors,
    Field,
)
from opusgen.model.resolve.checks import PlacedRange, check_coverage, check_ranges
from opusgen.model.resolve.cxx_names import check_name
from opusgen.spec.problems import Location
from opusgen.spec.records import ESSENTIAL_FIELDS, CodesRow, DescriptorRow
from opusgen.spec.tables import Tables
from opusgen.spec.types import Row

# As the builtins take them.
_DWORDS = dict.fromkeys(ESSENTIAL_FIELDS, 4) | {"tdm_group1": 8, "cache_policy": 1, "atomic_policy": 1}
# What a buffer means that states no range check, by the width of its mode: the first release's rows state none.
_UNSTATED_BOUNDS, _UNSTATED_MODES = "offset_or_index", {1: "byte_bounds_modes", 2: "bounds_modes"}


def resolve_descriptors(tables: Tables, archs: Mapping[str, Arch], codes: Codes) -> Descriptors:
    """The descriptors. An arch has at most one of a role, and must have those that the header uses on it."""
    by_name = {}
    by_role = defaultdict[str, list[Row[DescriptorRow]]](list, {role: [] for role in ESSENTIAL_FIELDS})
    for name, row in tables.rows(DescriptorRow).items():
        by_name[name] = _descriptor(tables, row, codes)
        by_role[by_name[name].role].append(row)
    for role, rows in by_role.items():
        users = {name: arch for name, arch in archs.items() if _needs(arch, role)}
        check_coverage(tables, archs, "descriptors", f"{role} descriptor", rows, required=False)
        check_coverage(tables, users, "descriptors", f"{role} descriptor", rows, required=True)
        if not (rows or users):  # the header declares its fields on every arch
            for at in (at for (section, _), at in tables.deleted.items() if section == "descriptors"):
                tables.problems.add(at, f"the header needs a descriptor with the role {role}; keep one")
    return Descriptors(by_name)


def _needs(arch: Arch, role: str) -> bool:
    if role == BUFFER:
        return not arch.has(BUFFER_UNKNOWN)
    return role in ESSENTIAL_FIELDS and arch.has("tdm" if role.startswith("tdm_") else "cache_scope_bits")


def _descriptor(tables: Tables, row: Row[DescriptorRow], codes: Codes) -> Descriptor:
    record, bits = row.record, row.record.dwords * DWORD_BITS
    placed = (PlacedRange(name, field.bits, _place_of(row, name)) for name, field in record.fields.items())
    check_ranges(placed, bits, tables.problems)
    fields = {name: Field(name, one.bits.lsb, one.bits.width, one.default) for name, one in record.fields.items()}
    for name, field in fields.items():
        if field.width > MAX_FIELD_BITS:
            message = f"{name} has {field.width} bits; split it into fields of at most {MAX_FIELD_BITS}"
            tables.problems.add(row.at("fields", name, "bits"), message)
        if field.default > field.limit:
            message = f"default {field.default} does not fit {name}, which holds 0 to {field.limit}"
            places = (row.at("fields", name, column) for column in ("default", "bits"))
            tables.problems.add(tables.problems.latest(*places), message)
        if stated := record.fields[name].codes:
            tables.refers("codes", stated, row.at("fields", name, "codes"))
    role, config = record.role or row.name, None
    if record.config:
        config = Field("config", record.config.lsb, record.config.width, 0)
        check_ranges([PlacedRange("config", record.config, row.at("config"))], bits, tables.problems)
    missing = [name for name in ESSENTIAL_FIELDS.get(role, "").split() if name not in fields]
    if missing := missing + ["config"] * (role == BUFFER and config is None):
        tables.problems.add(row.at(), f"{row.name} lacks {', '.join(missing)}, which every {role} has; add it")
    if role in ESSENTIAL_FIELDS:
        _check_for_header(tables, row, role, codes)
    bounds, scales = (_bounds(tables, row, codes), _stride_scales(tables, row, codes)) if role == BUFFER else ({}, {})
    return Descriptor(row.name, role, tables.features(row), record.dwords, fields, config, bounds, scales)


def _place_of(row: Row[DescriptorRow], field: str) -> Location:
    """That of its name, unless its bits come from a layer below."""
    name, bits = row.at("fields", field), row.at("fields", field, "bits")
    return name if name.file == bits.file else bits


def _check_for_header(tables: Tables, row: Row[DescriptorRow], role: str, codes: Codes) -> None:
    record, report = row.record, tables.problems.add
    if record.dwords != _DWORDS[role]:
        report(row.at("dwords"), f"instructions take a {role} as {_DWORDS[role]} dwords, not {record.dwords}")
    if record.config and record.config.width > DWORD_BITS:
        report(row.at("config"), f"make_buffer_rsrc takes a config of at most {DWORD_BITS} bits; narrow it")
    for name in record.fields if role != BUFFER else ():
        check_name(tables.problems, name, row.at("fields", name), taken=("registers", "dwords", "bit_field"))
    for enum, name in ENUMS.items():
        if role.endswith("_policy") and (field := record.fields.get(name)):
            largest = max(codes.get(enum, ()), default=0)
            if largest >> field.bits.width:
                stated = tables.rows(CodesRow)[enum].at("values", str(largest))
                at = tables.problems.latest(row.at("fields", name, "bits"), stated)
                report(at, f"{enum} goes up to {largest}, which {row.name}.{name} ({field.bits}) cannot hold")


def _bounds(tables: Tables, row: Row[DescriptorRow], codes: Codes) -> dict[int, str]:
    if (mode := row.record.fields.get(BOUNDS_MODE)) is None:
        return {0: row.record.bounds or _UNSTATED_BOUNDS}
    at, name = row.at("fields", BOUNDS_MODE), mode.codes or _UNSTATED_MODES.get(mode.bits.width)
    if name is None:
        return {}
    if tables.refers("codes", name, at) and mode.default not in codes[name]:
        at = tables.problems.latest(at, tables.rows(CodesRow)[name].at("values"))
        tables.problems.add(at, f"{name} gives no range check for {mode.default}, the default of {row.name}; add one")
    return dict(codes.get(name, {}))


def _stride_scales(tables: Tables, row: Row[DescriptorRow], codes: Codes) -> dict[int, int]:
    if (field := row.record.fields.get(STRIDE_SCALE)) is None:
        return {0: 1}
    if not tables.refers("codes", name := field.codes or STRIDE_SCALE, at := row.at("fields", STRIDE_SCALE)):
        return {}
    scales = {value: int(text) for value, text in codes[name].items() if text.isdecimal() and 0 < int(text) < 1 << 16}
    for value in codes[name].keys() - scales:
        stated = tables.problems.latest(tables.rows(CodesRow)[name].at("values", str(value)), at)
        tables.problems.add(stated, f"a stride scale is a number from 1 to 65535, not '{codes[name][value]}'")
    return scales
