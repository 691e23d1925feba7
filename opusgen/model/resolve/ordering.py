"""Checks the rows of the memory models."""

from collections.abc import Mapping

from opusgen.model.archs import Arch
from opusgen.model.ordering import MemoryModels
from opusgen.spec.ordering_records import MemoryModelRow
from opusgen.spec.tables import Tables


def resolve_memory_models(tables: Tables, archs: Mapping[str, Arch]) -> MemoryModels:
    """Each arch takes the row that asks the most of it. Two that ask as much are a mistake."""
    rows = [(tables.features(row), row) for row in tables.rows(MemoryModelRow).values()]
    by_arch, tied = {}, set()
    for arch in archs.values():
        met = [(len(needs), row) for needs, row in rows if arch.has(*needs)]
        best = [row for count, row in met if count == max(count for count, _ in met)]
        if len(best) > 1 and best[-1].name not in tied:
            tied.add(best[-1].name)
            problem = f"{arch.name} has both {best[0].name} and {best[-1].name} as its memory model; narrow 'needs'"
            tables.problems.add(best[-1].at("needs"), problem)
        if best:
            by_arch[arch.name] = best[0].record
    return MemoryModels(by_arch)
