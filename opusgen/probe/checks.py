"""What the tables claim and a compiler denies, and what the compiler has and the tables lack."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import msgspec

from opusgen.grouping import grouped
from opusgen.model import Arch, Model
from opusgen.model.archs import TARGET_NAME
from opusgen.model.matrix import Instruction
from opusgen.model.waits import WaitFamily
from opusgen.probe import probes
from opusgen.probe.clang import Clang, Prototype

T = TypeVar("T")
U = TypeVar("U")


class Check(msgspec.Struct, frozen=True):
    """`objection` is empty where the compiler agrees. `arch` is empty for what holds on every arch."""

    arch: str
    name: str
    objection: str = ""


class Verification(msgspec.Struct, kw_only=True):
    """What `opusgen verify` found. Its JSON has these keys."""

    compiler: str
    clang: int
    archs: list[str]
    checks: int
    failures: list[Check]
    unknown_archs: list[str]
    """In the tables, but not known to the compiler."""
    early_archs: list[str]
    """Known to the compiler, though their `since_clang` is later. ROCm's clang may be ahead of its number."""
    later_rows: list[str]
    """Rows that wait for a later clang."""
    missing_targets: list[str]
    missing_builtins: list[str]
    unclaimed: dict[str, list[str]]
    """By arch: rows that build there although it lacks their features."""


def in_parallel(work: Callable[[T], U], items: Iterable[T]) -> list[U]:
    """`map` on threads, for work that waits for the compiler."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(work, items))


def verify(model: Model, clang: Clang, archs: Sequence[Arch]) -> Verification:
    """Check every claim that the tables make of those `archs` that the compiler knows."""
    known = [arch for arch in archs if arch.name in clang.targets]
    rows = [row for row in model.matrix.instructions if any(row.runs_on(arch) for arch in known)]
    checks = [_signature_check(clang, row) for row in rows if row.since <= clang.version]
    results = in_parallel(lambda arch: (list(_checks(model, clang, arch)), _unclaimed(model, clang, arch)), known)
    checks += [check for found, _ in results for check in found]
    return Verification(
        compiler=clang.program,
        clang=clang.version,
        archs=[arch.name for arch in known],
        checks=len(checks),
        failures=[check for check in checks if check.objection],
        unknown_archs=[arch.name for arch in archs if arch not in known],
        early_archs=[arch.name for arch in known if arch.since_clang > clang.version],
        later_rows=[row.name for row in rows if row.since > clang.version],
        missing_targets=missing_targets(model, clang),
        missing_builtins=missing_builtins(model, clang),
        unclaimed={arch.name: names for arch, (_, names) in zip(known, results, strict=True) if names},
    )


def generation(target: str) -> int:
    """gfx90a and gfx9-4-generic are of 9, gfx1250 of 12."""
    parts = TARGET_NAME.match(target)
    return int(parts["generation"]) if parts else 0


def missing_targets(model: Model, clang: Clang) -> list[str]:
    """Generations older than all in the tables are left out."""
    oldest = min(arch.generation for arch in model.archs.values())
    return [name for name in clang.targets if name not in model.archs and generation(name) >= oldest]


def missing_builtins(model: Model, clang: Clang) -> list[str]:
    """The compiler's matrix builtins that have neither a row nor a draft."""
    named = {*(row.name for row in model.matrix.instructions), *model.matrix.drafts}
    return [name for name in clang.matrix_builtins if name not in named]


def prototype(row: Instruction, clang_version: int) -> Prototype:
    """The type that the tables give the row's builtin under this clang."""
    result, arguments = row.signature(clang_version)
    return Prototype(result, tuple(argument.type for argument in arguments if not argument.variadic))


def _signature_check(clang: Clang, row: Instruction) -> Check:
    stated, found = prototype(row, clang.version), clang.matrix_builtins.get(row.name)
    if found is None:
        return Check("", row.name, "the compiler has no such builtin; correct the name or 'since'")
    if len(stated.parameters) != len(found.parameters):
        return Check("", row.name, f"takes {len(found.parameters)} arguments, not {len(stated.parameters)}")
    pairs = zip((stated.result, *stated.parameters), (found.result, *found.parameters), strict=True)
    wrong = dict.fromkeys(f"{theirs} where its call has {ours}" for ours, theirs in pairs if ours != theirs)
    return Check("", row.name, f"has {' and '.join(wrong)}" if wrong else "")


def _checks(model: Model, clang: Clang, arch: Arch) -> Iterator[Check]:
    def agree(name: str, stated: object, found: object) -> Check:
        return Check(arch.name, name, f"the tables say {stated}, the compiler {found}" * (stated != found))

    offered = clang.offered(arch.name)
    yield agree("wave_sizes", list(arch.wave_sizes), list(offered))
    yield agree("lds_bytes", arch.lds_bytes, clang.lds_bytes(arch.name))
    yield from wait_checks(clang, arch.name, model.waits.of(arch))
    named = [(name, spellings) for name, needs, spellings in mnemonic_rows(model) if needs <= arch.features]
    known = clang.known_mnemonics(arch.name, (spelling for _, spellings in named for spelling in spellings))
    yield from (Check(arch.name, name, "does not assemble" * known.isdisjoint(spellings)) for name, spellings in named)
    for wave in (wave for wave in arch.wave_sizes if wave in offered):
        rows = [row for row in model.matrix.on(arch, wave) if row.since <= clang.version]
        yield from (Check(arch.name, row.name, "is not offered here") for row in rows if row.name not in offered[wave])
        trials = [probes.matrix_probe(row, clang.version, [row.mnemonic]) for row in rows if row.name in offered[wave]]
        if wave == arch.wave_size:
            trials += [probe for probe in probes.other_probes(model, clang.version) if probe.needs <= arch.features]
        for probe, outcome in zip(trials, probes.build_each(clang, arch.name, wave, trials), strict=True):
            yield Check(arch.name, probe.name, probes.objection(probe, outcome))


def mnemonic_rows(model: Model) -> Iterator[tuple[str, frozenset[str], list[str]]]:
    """Instructions that the tables name without a builtin: their needs, and spellings of which one must exist."""
    loads = grouped(model.transposes.values(), lambda row: (row.needs, row.bits, row.lane_bits))
    for (needs, *_), alike in loads.items():
        yield alike[0].name, needs, [row.name for row in alike]
    for feature, row in model.feature_rows.items():
        if not row.silent:  # those alter an instruction that other archs have too
            yield from ((name, frozenset([feature]), [name]) for name in row.instructions if "*" not in name)


def wait_checks(clang: Clang, arch: str, family: WaitFamily) -> Iterator[Check]:
    """Where the assembler knows counters by name, each bit of each. Elsewhere, that the instruction exists."""
    expected: dict[str, tuple[str, int | None]] = {}
    for mnemonic, instruction in family.instructions.items():
        if mnemonic != "s_waitcnt":
            expected[f"{mnemonic} {f'{instruction.register}, ' if instruction.register else ''}0"] = mnemonic, 0
            continue
        for name in instruction.fields:
            bits = family.counters[name].bits
            for count in (0, *(1 << bit for bit in range(bits))):
                expected[f"{mnemonic} {name}({count})"] = name, instruction.encode({name: count})
            expected[f"{mnemonic} {name}({1 << bits})"] = name, None
    found = clang.immediates(arch, list(expected))
    for name, lines in grouped(expected, lambda line: expected[line][0]).items():
        wrong = (
            f"`{line}` is {_immediate(found[line])} to the compiler, and {_immediate(expected[line][1])} in the tables"
            for line in lines
            if found[line] != expected[line][1]
        )
        yield Check(arch, name, next(wrong, ""))


def _immediate(value: int | None) -> str:
    return "invalid" if value is None else f"{value:#06x}"


def _unclaimed(model: Model, clang: Clang, arch: Arch) -> list[str]:
    offered = clang.offered(arch.name)
    rows = [row for row in model.matrix.instructions if row.name in offered.get(row.wave, ()) and not row.runs_on(arch)]
    return [
        row.name
        for (_, wave), alike in grouped(rows, lambda row: (row.needs, row.wave)).items()
        if probes.all_build(clang, arch.name, wave, [probes.matrix_probe(r, clang.version, r.mnemonics) for r in alike])
        for row in alike
    ]
