"""Checks the rows of the memory instructions against their names."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from opusgen.grouping import grouped
from opusgen.model.archs import Arch
from opusgen.model.dtypes import Dtype
from opusgen.model.memory import Memory, MemoryInstruction
from opusgen.model.resolve.checks import check_coverage
from opusgen.model.resolve.dtypes import contradicts, dtype_at
from opusgen.spec.records import MemoryRow
from opusgen.spec.tables import Tables

_EXTRA_FIELDS = {"load_to_lds": ("lane_stride",), "atomic_add": ("dtype", "intrinsic")}


def resolve_memory(tables: Tables, archs: Mapping[str, Arch], dtypes: Mapping[str, Dtype]) -> Memory:
    """The memory instructions that state what their operation needs."""
    instructions = {}
    for name, row in tables.rows(MemoryRow).items():
        fields: dict[str, Any] = msgspec.structs.asdict(row.record) | {"needs": tables.features(row)}
        if missing := [field for field in _EXTRA_FIELDS.get(row.record.op, ()) if fields[field] is None]:
            tables.problems.add(row.at(), f"{name} is a {row.record.op} row, so it needs {' and '.join(missing)}")
        else:
            instructions[name] = MemoryInstruction(name=name, **fields)
            dtype = dtype_at(tables, dtypes, row.record.dtype, row.at("dtype")) if row.record.dtype else None
            for field, mistake in _mistakes(instructions[name], dtype, dtypes):
                tables.problems.add(tables.blame(row, field, "bytes", "intrinsic"), f"{name} {mistake}; correct one")
    atomics = (row for row in tables.rows(MemoryRow).values() if row.record.op == "atomic_add")
    for (size, element), rows in grouped(atomics, lambda row: (row.record.bytes, row.record.dtype)).items():
        check_coverage(tables, archs, "memory", f"atomic add of {size} bytes of {element}", rows, required=False)
    return Memory(instructions)


def _mistakes(row: MemoryInstruction, dtype: Dtype | None, dtypes: Mapping[str, Dtype]) -> Iterator[tuple[str, str]]:
    """Each field that contradicts the row's name or another field, and why."""
    if (named := re.search(r"_b(\d{1,3})$", row.name)) and int(named[1]) != 8 * row.bytes:
        yield "bytes", f"moves {named[1]} bits by its name, and {row.bytes} bytes by its row"
    if (named := re.search(r"_(load|store|atomic)_", row.name)) and named[1] not in row.op:
        yield "op", f"is a {named[1]} by its name, and a {row.op} by its row"
    if row.lane_stride and row.lane_stride < row.bytes:
        yield "lane_stride", f"puts {row.bytes} bytes every {row.lane_stride}"
    if dtype is None:
        return
    vector = re.search(r"\.(?:v(\d+))?(\w+)$", row.intrinsic or "")
    if 8 * row.bytes % dtype.bits:
        yield "dtype", f"has {row.bytes} bytes, which hold no whole number of {dtype}"
    elif vector and (contradicts(vector[2], dtype, dtypes) or int(vector[1] or 1) * dtype.bits != 8 * row.bytes):
        yield "dtype", f"adds {row.bytes} bytes of {dtype}, which its intrinsic {row.intrinsic} does not"
