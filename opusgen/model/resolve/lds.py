"""Checks the rows of the LDS phases."""

from opusgen.model.lds import BANK_BYTES, Lds
from opusgen.spec.measured_records import LdsPhaseRow
from opusgen.spec.tables import Tables


def resolve_lds(tables: Tables) -> Lds:
    """Reports a phase that could never be free of conflicts."""
    rows = tables.rows(LdsPhaseRow)
    for row in rows.values():
        tables.features(row)
        lanes, size, banks = len(row.record.phase.lanes), max(*row.record.bytes, BANK_BYTES), row.record.banks
        if lanes * size > banks * BANK_BYTES:
            problem = f"{lanes} lanes of {size} bytes overfill {banks} banks; list fewer lanes, or correct 'banks'"
            tables.problems.add(row.at("phase"), problem)
    return Lds({name: row.record for name, row in rows.items()})
