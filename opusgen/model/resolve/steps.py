"""Builds the model, with a step for each table."""

from opusgen.model.matrix.catalog import Catalog
from opusgen.model.model import Model
from opusgen.model.resolve.archs import resolve_archs
from opusgen.model.resolve.codes import resolve_codes
from opusgen.model.resolve.compilers import resolve_compiler_gates
from opusgen.model.resolve.conversions import resolve_bare_conversions, resolve_conversions
from opusgen.model.resolve.descriptors import resolve_descriptors
from opusgen.model.resolve.dtypes import resolve_dtypes
from opusgen.model.resolve.lanes import resolve_lanes
from opusgen.model.resolve.lds import resolve_lds
from opusgen.model.resolve.matrix import resolve_matrix
from opusgen.model.resolve.memory import resolve_memory
from opusgen.model.resolve.ordering import resolve_memory_models
from opusgen.model.resolve.roundings import resolve_roundings
from opusgen.model.resolve.transposes import resolve_transposes
from opusgen.model.resolve.wait_states import resolve_wait_states
from opusgen.model.resolve.waits import resolve_waits
from opusgen.spec.problems import Problem
from opusgen.spec.records import ArchRow, FeatureRow
from opusgen.spec.tables import Tables


def resolve_all(tables: Tables) -> Model:
    """What `build_model` returns.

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
