"""The one object through which everything else reads the tables, and the function that builds it."""

from collections.abc import Iterable, Mapping

import msgspec

from opusgen.errors import OpusgenError
from opusgen.model.archs import Arch, named_archs, resolve_archs
from opusgen.model.codes import Codes, resolve_codes
from opusgen.model.compilers import CompilerGate, resolve_compiler_gates
from opusgen.model.conversions import Conversion, resolve_bare_conversions, resolve_conversions
from opusgen.model.descriptors import Descriptors, resolve_descriptors
from opusgen.model.dtypes import Dtype, resolve_dtypes
from opusgen.model.lanes import Lanes, resolve_lanes
from opusgen.model.lds import Lds, resolve_lds
from opusgen.model.matrix.catalog import Catalog
from opusgen.model.matrix.rows import resolve_matrix
from opusgen.model.memory import Memory, resolve_memory
from opusgen.model.ordering import MemoryModels, resolve_memory_models
from opusgen.model.roundings import Roundings, resolve_roundings
from opusgen.model.transposes import Transpose, resolve_transposes
from opusgen.model.wait_states import WaitStates, resolve_wait_states
from opusgen.model.waits import Waits, resolve_waits
from opusgen.spec.problems import Location, Problem
from opusgen.spec.records import ArchRow, FeatureRow
from opusgen.spec.tables import Tables


class Model(msgspec.Struct, frozen=True, kw_only=True, eq=False):
    """Every table, resolved and checked, with its rows in table order. It is plain data, so the cache can hold it."""

    feature_rows: Mapping[str, FeatureRow]
    compiler_gates: Mapping[str, CompilerGate]
    archs: Mapping[str, Arch]
    dtypes: Mapping[str, Dtype]
    conversions: Mapping[str, Conversion]
    bare_conversions: Mapping[str, Conversion]
    codes: Codes
    matrix: Catalog
    roundings: Roundings
    waits: Waits
    wait_states: WaitStates
    descriptors: Descriptors
    memory: Memory
    memory_models: MemoryModels
    lds: Lds
    lanes: Lanes
    transposes: Mapping[str, Transpose]
    drafts: tuple[Problem, ...]
    """What each draft lacks. No header is built while there is one."""
    deleted: tuple[tuple[str, str, Location], ...]
    """The section and name of each row that an overlay deletes, and where it does."""
    digest: str
    """Of the files that it was built from."""

    def arch(self, name: str) -> Arch:
        """Look up a target as people type it: in any case, with settings such as `:xnack-`, by product or `native`."""
        if name in self.archs:
            return self.archs[name]
        first, *others = self.named_archs([name])
        if others:
            raise OpusgenError(f"'{name}' names {', '.join(arch.name for arch in (first, *others))}; choose one")
        return first

    def named_archs(self, names: Iterable[str]) -> list[Arch]:
        """The archs that these names, or lists of names, stand for: once each and in table order."""
        return named_archs(self.archs, names)


def build_model(tables: Tables) -> Model:
    """Resolve every table, or raise a TableError that lists every mistake.

    Each step reports to `tables.problems`, leaves its bad rows out and carries on, so that one run finds them all.
    """
    archs = resolve_archs(tables)
    dtypes = resolve_dtypes(tables)
    codes = resolve_codes(tables)
    matrix = resolve_matrix(tables, archs, dtypes)
    model = Model(
        feature_rows={name: row.record for name, row in tables.rows(FeatureRow).items()},
        compiler_gates=resolve_compiler_gates(tables),
        archs=archs,
        dtypes=dtypes,
        conversions=resolve_conversions(tables, dtypes),
        bare_conversions=resolve_bare_conversions(tables, dtypes),
        codes=codes,
        matrix=matrix,
        roundings=resolve_roundings(tables, matrix, dtypes),
        waits=resolve_waits(tables, archs),
        wait_states=resolve_wait_states(tables),
        descriptors=resolve_descriptors(tables, archs, codes),
        memory=resolve_memory(tables, archs, dtypes),
        memory_models=resolve_memory_models(tables, archs),
        lds=resolve_lds(tables),
        lanes=resolve_lanes(tables),
        transposes=resolve_transposes(tables, archs),
        drafts=_drafts(tables, matrix),
        deleted=tuple((*row, at) for row, at in tables.deleted.items()),
        digest=tables.digest,
    )
    tables.problems.raise_if_any()
    return model


def _drafts(tables: Tables, matrix: Catalog) -> tuple[Problem, ...]:
    advice = "from the ISA guide and drop 'draft', or remove the row"
    drafts = [Problem(at, f"{name} is a draft; give it a layout {advice}") for name, at in matrix.drafts.items()]
    for name, row in tables.rows(ArchRow).items():
        if row.record.draft:
            drafts.append(Problem(row.at(), f"{name} is a draft; complete its features and figures {advice}"))
    return tuple(sorted(drafts))
