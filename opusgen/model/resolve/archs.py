"""Checks the rows of the archs, and fills in what each inherits."""

from collections import defaultdict
from typing import Any

from opusgen.model.archs import Arch, product_key
from opusgen.model.resolve.cxx_names import FEATURE_MACROS
from opusgen.spec.records import ArchRow, FeatureRow
from opusgen.spec.tables import Tables
from opusgen.spec.types import Row

_OWN = ("first_class", "draft", "products", "covers")
_INHERITED = [f for f in Arch.__struct_fields__ if f not in ("name", "parent", "features", *_OWN)]


def resolve_archs(tables: Tables) -> dict[str, Arch]:
    """Each arch, with what it inherits filled in."""
    rows = tables.rows(ArchRow)
    slots = defaultdict(set)
    for feature in tables.rows(FeatureRow).values():
        if feature.name in FEATURE_MACROS.split():
            tables.problems.add(feature.at(), f"the header has its own OPUS_HAS_{feature.name.upper()}; rename the row")
        if feature.record.slot:
            slots[feature.record.slot].add(feature.name)
    resolved: dict[str, Arch | None] = {}
    for row in rows.values():
        for ancestor in reversed(_unresolved_lineage(tables, row, rows, resolved)):
            resolved[ancestor.name] = _derive(tables, ancestor, resolved, slots)
    _check_products(tables, rows)
    return {name: arch for name in rows if (arch := resolved[name])}


def _check_products(tables: Tables, rows: dict[str, Row[ArchRow]]) -> None:
    owners: dict[str, str] = {}
    for name, row in rows.items():
        for index, product in enumerate(row.record.products):
            if (first := owners.setdefault(product_key(product), name)) != name:
                tables.problems.add(row.at("products", index), f"{product} is also a {first}; keep one")


def _unresolved_lineage(
    tables: Tables, row: Row[ArchRow], rows: dict[str, Row[ArchRow]], resolved: dict[str, Arch | None]
) -> list[Row[ArchRow]]:
    """The row and its ancestors, as far as the first that is already resolved."""
    lineage: dict[str, Row[ArchRow]] = {}
    while row.name not in resolved:
        lineage[row.name] = row
        parent = row.record.extends
        if parent is None or not tables.refers("archs", parent, row.at("extends")):
            break
        if parent in lineage:
            tables.problems.add(
                row.at("extends"), f"{row.name} extends {parent}, which leads back to it; break the loop"
            )
            break
        row = rows[parent]
    return list(lineage.values())


def _derive(
    tables: Tables, row: Row[ArchRow], resolved: dict[str, Arch | None], slots: dict[str, set[str]]
) -> Arch | None:
    record = row.record
    added, removed = tables.features(row, "add"), tables.features(row, "remove")
    parent = resolved.get(record.extends) if record.extends else None
    if record.extends and parent is None:
        return None
    offered = {field: getattr(parent, field, None) for field in _INHERITED if field not in record.unknown}
    figures: dict[str, Any] = {field: getattr(record, field) or offered.get(field) for field in _INHERITED}
    missing = [field for field in offered if figures[field] is None and field != "simds"]
    if missing and parent is None:
        tables.problems.add(row.at(), f"{row.name} lacks {', '.join(missing)}; state them, or add 'extends:'")
        return None
    inherited = parent.features if parent else frozenset()
    for name in added & inherited:
        at = row.at("add", record.add.index(name))
        tables.problems.add(at, f"{record.extends} already has '{name}'; drop it from 'add'")
    for name in tables.names("features") & (removed - inherited):
        at = row.at("remove", record.remove.index(name))
        tables.problems.add(at, f"{row.name} does not inherit '{name}'; drop it from 'remove'")
    feature_rows = tables.rows(FeatureRow)
    brought = [tables.features(feature_rows[name], "brings") for name in added if name in feature_rows]
    features = inherited.union(added, *brought) - removed
    for slot, members in slots.items():
        if len(held := features & members) != 1 and (parent is None or (added | removed) & members):
            found = " and ".join(sorted(held)) or "nothing"
            message = f"{row.name} has {found} as its {slot}; it needs exactly one of {', '.join(sorted(members))}"
            tables.problems.add(row.at("add"), message)
    for index, name in enumerate(record.covers):
        tables.refers("archs", name, row.at("covers", index))
    figures |= {field: getattr(record, field) for field in _OWN}
    return Arch(name=row.name, parent=record.extends, features=features, **figures)
