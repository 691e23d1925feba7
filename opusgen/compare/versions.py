"""Compares two versions of the tables."""

from collections.abc import Iterator
from typing import Literal

import msgspec

from opusgen.compare.archs import Difference, compare, in_order
from opusgen.compare.profile import Entry, profile
from opusgen.compare.revisions import Version
from opusgen.emit import render_headers
from opusgen.model import Arch, Model
from opusgen.model.archs import anonymous
from opusgen.spec.tables import SECTIONS, Tables


class RowChange(msgspec.Struct, frozen=True, omit_defaults=True):
    """A row that one version lacks, or whose `fields` differ."""

    kind: Literal["added", "removed", "changed"]
    section: str
    name: str
    fields: tuple[str, ...] = ()


class TableDiff(msgspec.Struct, frozen=True):
    """`headers` is None where a draft keeps one side from being built."""

    differences: list[Difference]
    rows: list[RowChange]
    headers: list[str] | None

    def __bool__(self) -> bool:
        return bool(self.differences or self.rows or self.headers)


def diff_tables(before: Version, after: Version) -> TableDiff:
    """What a kernel would notice, which rows were edited, and which headers change."""
    old, new = before.model, after.model
    holders: dict[Difference, list[str]] = {}
    known: dict[tuple[Arch, Arch], list[Difference]] = {}
    for name in (name for name in new.archs if name in old.archs):
        pair = anonymous(old.archs[name]), anonymous(new.archs[name])
        if pair not in known:
            known[pair] = list(compare(profile(old, pair[0], by_builtin=True), profile(new, pair[1], by_builtin=True)))
        for difference in known[pair]:
            holders.setdefault(msgspec.structs.replace(difference, instructions=()), []).append(name)
    on_archs = [msgspec.structs.replace(one, archs=tuple(archs)) for one, archs in holders.items()]
    everywhere = compare(list(_declarations(old)), list(_declarations(new)))
    rows = list(_row_changes(before.tables, after.tables))
    return TableDiff(in_order([*everywhere, *on_archs]), rows, _changed_headers(old, new))


def _declarations(model: Model) -> Iterator[Entry]:
    """Names that the headers declare whatever the target."""
    yield from (Entry("declarations", arch.name, f"archs::{arch.identifier}") for arch in model.archs.values())
    yield from (Entry("declarations", row.name, f"matrix::id::{row.name}") for row in model.matrix.instructions)
    yield from (Entry("macros", name, f"OPUS_HAS_{name.upper()}") for name in model.feature_rows)
    for name, gate in model.compiler_gates.items():
        yield Entry("compiler gates", name, f"OPUS_CLANG_{name.upper()}", {"since": gate.since, "before": gate.before})


def _row_changes(old: Tables, new: Tables) -> Iterator[RowChange]:
    for section, row_type in SECTIONS.items():
        before, after = old.rows(row_type), new.rows(row_type)
        yield from (RowChange("removed", section, name) for name in before if name not in after)
        for name, row in after.items():
            if name not in before:
                yield RowChange("added", section, name)
            elif fields := _differing_fields(before[name].record, row.record):
                yield RowChange("changed", section, name, fields)


def _differing_fields(old: msgspec.Struct, new: msgspec.Struct) -> tuple[str, ...]:
    return tuple(field for field in old.__struct_fields__ if getattr(old, field) != getattr(new, field))


def _changed_headers(old: Model, new: Model) -> list[str] | None:
    if old.drafts or new.drafts:
        return None
    before, after = render_headers(old), render_headers(new)
    return [name for name in after if before[name] != after[name]]
