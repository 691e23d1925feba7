"""Checks the rows of the transposing loads against their names and archs."""

import re
from collections.abc import Mapping

from opusgen.model.archs import Arch
from opusgen.model.resolve.checks import wave_sizes_with
from opusgen.model.transposes import Transpose
from opusgen.spec.matrix_records import C_ELEMENT_BITS
from opusgen.spec.records import TransposeRow
from opusgen.spec.tables import Tables
from opusgen.spec.types import Row

# As in ds_load_tr16_b128 and ds_read_b64_tr_b16. A lone number after `tr_b` is all that a lane receives.
_ELEMENT_BITS = re.compile(r"_tr(\d{1,2})_|_b\d+_tr_b(\d{1,2})$")
_LANE_BITS = re.compile(r"_b(\d{2,3})(?:_|$)")
_VECTOR = re.compile(r"_v\d+i(\d{2})$")


def resolve_transposes(tables: Tables, archs: Mapping[str, Arch]) -> dict[str, Transpose]:
    """The transposing loads that lose no element."""
    transposes = {}
    for name, row in tables.rows(TransposeRow).items():
        record, needs = row.record, tables.features(row)
        expected = [f"l{bit}" for bit in range(len(record.lane))] + [f"e{bit}" for bit in range(len(record.element))]
        if sorted(record.element + record.lane) == sorted(expected):
            transposes[name] = Transpose(
                name,
                needs,
                record.bits,
                record.ignores_exec,
                record.element,
                record.lane,
                record.offset_bits,
                record.builtin,
                record.c_type,
            )
            _check(tables, archs, row, transposes[name])
        else:
            tables.problems.add(
                tables.blame(row, "lane", "element"), f"{name} loses elements; use each of {', '.join(expected)} once"
            )
    return transposes


def _check(tables: Tables, archs: Mapping[str, Arch], row: Row[TransposeRow], load: Transpose) -> None:
    """Hold a row against its mnemonic, its builtin's name and its archs."""
    report, received = tables.problems.add, load.bits * load.elements
    for name, column in ((load.name, "bits"), (load.builtin or "", "builtin")):
        if (named := _ELEMENT_BITS.search(name)) and (bits := int(named[1] or named[2])) != load.bits:
            report(tables.blame(row, "bits", column), f"{name} moves elements of {bits} bits, not {load.bits}")
        elif (named := _LANE_BITS.search(name)) and int(named[1]) != received:
            message = f"{name} gives a lane {named[1]} bits, not {load.elements} elements of {load.bits}"
            report(tables.blame(row, "element", "bits", column), message)
    if (named := _VECTOR.search(load.builtin or "")) and int(named[1]) != C_ELEMENT_BITS[load.c_type]:
        report(tables.blame(row, "c_type", "builtin"), f"{load.builtin} gives no vector of {load.c_type}")
    at = tables.blame(row, "lane", "needs")
    if (sizes := wave_sizes_with(tables, archs, load.needs, at)) and load.lanes not in sizes:
        report(at, f"'lane' makes a wave of {load.lanes}, which no arch with the features of {load.name} has")
