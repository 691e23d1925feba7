"""Checks the rows of the wait states."""

from opusgen.model.wait_states import WaitStates
from opusgen.spec.hazard_records import InstructionClassRow, WaitStateRow
from opusgen.spec.tables import Tables


def resolve_wait_states(tables: Tables) -> WaitStates:
    """Reports unknown features and classes, and rules that state no number or could never apply."""
    rows = tables.rows(WaitStateRow)
    for row in rows.values():
        record = row.record
        if both := tables.features(row) & tables.features(row, "unless"):
            tables.problems.add(row.at("unless"), f"'{min(both)}' is also in 'needs'; keep one")
        named = {"first": record.first.classes, "then": record.then.classes, "until": record.until}
        for field, names in (named | {"counts": tuple(record.counts)}).items():
            for name in names:
                tables.refers("instruction_classes", name, row.at(field))
        if row.at("waits") == row.at() and not record.by_passes:
            tables.problems.add(row.at(), f"{row.name} states no wait states; add 'waits:' or 'by_passes:'")
        if record.when in ("same_registers", "other_registers") and not (record.first.verb and record.then.verb):
            tables.problems.add(row.at("when"), f"{record.when} needs an operand in both 'first' and 'then'; add them")
    classes = {name: row.record for name, row in tables.rows(InstructionClassRow).items()}
    return WaitStates(classes, {name: row.record for name, row in rows.items()})
