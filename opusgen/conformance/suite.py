"""Collects the tables' cases into batches, each of which is one translation unit."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from opusgen.conformance.case import Case
from opusgen.conformance.tables import conversions, descriptors, lanes, matrix, memory, waits
from opusgen.errors import OpusgenError
from opusgen.grouping import grouped
from opusgen.harness.toolchain import toolchain_for
from opusgen.model import load_model

TABLES = {
    "conversions": conversions.cases,
    "descriptors": descriptors.cases,
    "lanes": lanes.cases,
    "matrix": matrix.cases,
    "memory": memory.cases,
    "waits": waits.cases,
}
_MOST_IN_A_BATCH = 96


@dataclass(frozen=True)
class Settings:
    """The options of `opusgen test` that each of its processes needs."""

    specs: tuple[Path, ...] = ()
    cxx: str | None = None
    backend: str | None = None
    exact: bool = False


@dataclass(frozen=True)
class Batch:
    """Cases go by table and name, since their checks cannot be sent to another process."""

    arch: str
    rows: tuple[tuple[str, str], ...]
    settings: Settings


def cases_of(table: str, arch: str, settings: Settings) -> dict[str, Case]:
    """One table's cases for an arch, by name."""
    model = load_model(settings.specs)
    cases: dict[str, Case] = {}
    toolchain, _ = toolchain_for(model, model.arch(arch), settings.cxx)
    for case in TABLES[table](model, model.arch(arch), toolchain.clang_version):
        if cases.setdefault(case.name, case) is not case:
            raise OpusgenError(f"two {table} cases for {arch} are called {case.name}")
    return cases


def collect(
    archs: Sequence[str], settings: Settings, keywords: Sequence[str] = (), only_tables: Sequence[str] = ()
) -> Iterator[Batch]:
    """Batches of the cases whose `arch/table/name` contains one of `keywords`, or of all if there is none.

    Tables share batches, since starting the compiler and reading the header cost as much as twenty cases.
    """
    for arch in archs:
        default_wave = load_model(settings.specs).arch(arch).wave_size
        compiled_with = {
            (table, name): (case.flags, case.wave_size or default_wave)
            for table in only_tables or TABLES
            for name, case in cases_of(table, arch, settings).items()
            if not keywords or any(word.lower() in f"{arch}/{table}/{name}".lower() for word in keywords)
        }
        for rows in grouped(compiled_with, compiled_with.__getitem__).values():
            size = math.ceil(len(rows) / math.ceil(len(rows) / _MOST_IN_A_BATCH))
            for start in range(0, len(rows), size):
                yield Batch(arch, tuple(rows[start : start + size]), settings)
