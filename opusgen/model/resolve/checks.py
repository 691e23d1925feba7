"""Checks that several tables share: bit ranges must not collide, and alternatives must give each arch one choice."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from opusgen.model.archs import Arch
from opusgen.spec.problems import Location, Problems
from opusgen.spec.records import ArchRow
from opusgen.spec.tables import Tables
from opusgen.spec.types import BitRange, Row


class PlacedRange(NamedTuple):
    """A field's bits, and where the table states them."""

    name: str
    bits: BitRange
    at: Location


def check_ranges(ranges: Iterable[PlacedRange], word_bits: int, problems: Problems) -> None:
    """Report each range that leaves the word or overlaps a lower one."""
    highest: PlacedRange | None = None
    for placed in sorted(ranges, key=lambda placed: placed.bits.lsb):
        shown = f"{placed.name} ({placed.bits})"
        if placed.bits.msb >= word_bits:
            problems.add(placed.at, f"{shown} lies past the last bit, {word_bits - 1}; move or narrow it")
            continue
        if highest and placed.bits.lsb <= highest.bits.msb:
            new, old = (placed, highest) if problems.latest(placed.at, highest.at) is placed.at else (highest, placed)
            where = f"line {old.at.line}" if old.at.file == new.at.file else f"{old.at.file}:{old.at.line}"
            problems.add(
                new.at, f"{new.name} ({new.bits}) overlaps {old.name} ({old.bits}, {where}); move or narrow one"
            )
        if highest is None or placed.bits.msb > highest.bits.msb:
            highest = placed


def check_coverage(
    tables: Tables, archs: Mapping[str, Arch], section: str, what: str, rows: Sequence[Row[Any]], *, required: bool
) -> None:
    """Report a row that serves an arch which an earlier row serves and, if `required`, an arch that none serves."""
    owners: dict[str, str] = {}
    for row in rows:
        served = [arch.name for arch in archs.values() if arch.has(*row.record.needs)]
        if taken := next((name for name in served if name in owners), None):
            tables.problems.add(
                row.at("needs"), f"{taken} has both {owners[taken]} and {row.name} as its {what}; narrow 'needs'"
            )
        owners = dict.fromkeys(served, row.name) | owners
    if not required:
        return
    # A row with a fault of its own may be the missing one.
    sound = all(tables.refers(section, name, rows[0].at()) for name in tables.names(section)) if rows else True
    known = all(set(row.record.needs) <= tables.names("features") for row in rows)
    if sound and known and tables.complete:
        for arch in archs.values():
            if arch.name not in owners and (arch.parent not in archs or arch.parent in owners):
                deletions = (at for (of, _), at in tables.deleted.items() if of == section)
                changes = (row.at("needs") for row in rows)
                at = tables.problems.latest(tables.rows(ArchRow)[arch.name].at(), *deletions, *changes)
                tables.problems.add(at, f"{arch.name} has no {what}; add a row to '{section}' whose 'needs' it meets")


def wave_sizes_with(tables: Tables, archs: Mapping[str, Arch], needs: frozenset[str], at: Location) -> set[int]:
    """The wave sizes of the archs that have these features.

    Empty if an overlay above the row at `at` states wave sizes, since that may rightly leave the row without an arch.
    """
    stated = (row.at("wave_sizes") for row in tables.rows(ArchRow).values() if row.record.wave_sizes)
    if tables.problems.latest(at, *stated) is not at:
        return set()
    return {size for arch in archs.values() if needs <= arch.features for size in arch.wave_sizes}
