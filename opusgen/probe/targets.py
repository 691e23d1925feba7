"""Drafts the row of a target, from what its compiler builds."""

import functools
import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from opusgen.grouping import grouped
from opusgen.model import Arch, Model
from opusgen.model.descriptors import BUFFER, BUFFER_UNKNOWN
from opusgen.probe import probes
from opusgen.probe.checks import generation, mnemonic_rows, wait_checks
from opusgen.probe.clang import Clang

_SHOWN_ROWS = 4
_MOST_TRIED_APART = 8  # of a feature's rows; more stand or fall together


class TargetDraft(NamedTuple):
    """A new arch, as its difference from `parent`."""

    name: str
    parent: Arch
    figures: dict[str, object]
    """Those that differ from the parent's."""
    add: list[str]
    remove: list[str]
    doubts: list[str]
    """What the compiler cannot settle, a sentence each."""


class _Verdict(NamedTuple):
    """A feature's rows, by whether they build."""

    built: list[str]
    failed: list[str]


def draft_target(model: Model, clang: Clang, name: str) -> TargetDraft:
    """Pick the nearest known arch, and ask the compiler how the target differs from it."""
    parent, waves = _nearest(model, clang, name), list(clang.offered(name))
    since, unasked = clang.first_version(lambda one: name in one.targets)
    found = {"generation": generation(name), "wave_sizes": waves, "lds_bytes": clang.lds_bytes(name)}
    stated = {"generation": parent.generation, "wave_sizes": list(parent.wave_sizes), "lds_bytes": parent.lds_bytes}
    differing = {key: value for key, value in found.items() if value not in (None, stated[key])}
    figures = {"since_clang": since, **differing, "unknown": ["lds_banks", "simds"]}

    verdicts = _verdicts(model, clang, name)
    # Rows that build for the parent too were left out of its row on purpose.
    held = {
        one: not verdict.failed
        for one, verdict in verdicts.items()
        if parent.has(one) or verdict.failed or _verdicts(model, clang, parent.name)[one].failed
    }
    waits = _wait_family(model, clang, name, parent)
    held |= waits | _buffer(model, name, parent)
    add = [one for one in model.feature_rows if held.get(one) and not parent.has(one)]
    remove = [one for one in model.feature_rows if held.get(one) is False and parent.has(one)]

    untested = [one for one in model.feature_rows if one not in held and parent.has(one)]
    laid_out = {one for row in model.matrix.instructions for one in row.needs}
    laid_out |= {one for row in model.transposes.values() for one in row.needs}
    borrowed = [one for one in model.feature_rows if held.get(one) and one in laid_out]
    unchecked = [f"family ({parent.family})", f"vgprs ({parent.vgprs})", *untested]
    doubts = [
        f"these are {parent.name}'s, unchecked: {', '.join(unchecked)}",
        f"the rows of {', '.join(borrowed)} build, but their layouts and cycles are another chip's" * bool(borrowed),
        *(_partly(one, verdicts[one]) for one in remove if one in verdicts and verdicts[one].built),
        "no wait family fits its assembler; write one" * (not waits),
        "list the archs that it covers" * name.endswith("-generic"),
        f"clang {since - 1} is not installed, and may know it too" * unasked,
    ]
    return TargetDraft(name, parent, figures, add, remove, list(filter(None, doubts)))


def _partly(feature: str, verdict: _Verdict) -> str:
    failed = ", ".join(verdict.failed[:_SHOWN_ROWS]) + ", ..." * (len(verdict.failed) > _SHOWN_ROWS)
    return f"{len(verdict.built)} rows of {feature} build; to keep them, give the others a feature too: {failed}"


def _nearest(model: Model, clang: Clang, name: str) -> Arch:
    """Among the archs of the nearest generation, the one whose builtins differ least, and then whose name does."""
    known = [arch for arch in model.archs.values() if arch.name in clang.targets and not arch.draft]
    gap = min(abs(arch.generation - generation(name)) for arch in known)
    kin: dict[frozenset[str], Arch] = {}
    for arch in sorted(known, key=lambda arch: -len(os.path.commonprefix([arch.name, name]))):  # noqa: RUF071 - no paths
        if abs(arch.generation - generation(name)) == gap:
            kin.setdefault(arch.features, arch)

    def builtins(target: str) -> frozenset[str]:
        return frozenset().union(*clang.offered(target).values())

    return min(kin.values(), key=lambda arch: len(builtins(arch.name) ^ builtins(name)))


@functools.cache
def _verdicts(model: Model, clang: Clang, name: str) -> dict[str, _Verdict]:
    """For each feature that some rows need. A row that needs several speaks for the rarest."""
    holders = Counter(one for arch in model.archs.values() for one in arch.features)
    verdicts = defaultdict[str, _Verdict](lambda: _Verdict([], []))
    for needs, row, builds in _trials(model, clang, name):
        verdict = verdicts[min(sorted(needs), key=holders.__getitem__)]
        (verdict.built if builds else verdict.failed).append(row)
    return dict(verdicts)


def _trials(model: Model, clang: Clang, name: str) -> Iterator[tuple[frozenset[str], str, bool]]:
    """The needs and the name of each row that has needs, and whether it builds in the default wave size."""
    wave, offered = next(iter(clang.offered(name).items()))
    rows = [row for row in model.matrix.instructions if row.since <= clang.version]
    in_this_wave = {row.needs for row in rows if row.wave == wave}
    trials = [probe for probe in probes.other_probes(model, clang.version) if probe.needs]
    for row in rows:
        if row.wave == wave and row.name in offered:
            trials.append(probes.matrix_probe(row, clang.version, row.mnemonics))
        elif row.wave == wave or row.needs not in in_this_wave:
            yield row.needs, row.name, False
    named = list(mnemonic_rows(model))
    spellings = [*(one for *_, alike in named for one in alike), *(one for trial in trials for one in trial.mnemonics)]
    known = clang.known_mnemonics(name, spellings)
    yield from ((needs, row, not known.isdisjoint(alike)) for row, needs, alike in named if needs)
    # The assembler rules most out in one run, where the compiler takes a run for each.
    yield from ((trial.needs, trial.name, False) for trial in trials if known.isdisjoint(trial.mnemonics))
    trials = [trial for trial in trials if not known.isdisjoint(trial.mnemonics)]
    all_build = probes.all_build(clang, name, wave, trials)
    for alike in grouped(trials, lambda trial: trial.needs).values():
        build = probes.build_each if len(alike) <= _MOST_TRIED_APART else probes.build_together
        outcomes = [] if all_build else build(clang, name, wave, alike)
        failed = {
            trial.name for trial, outcome in zip(alike, outcomes, strict=False) if probes.objection(trial, outcome)
        }
        yield from ((trial.needs, trial.name, trial.name not in failed) for trial in alike)


def _wait_family(model: Model, clang: Clang, name: str, parent: Arch) -> dict[str, bool]:
    """The parent's wait family if the assembler bears it out, else the latest that it does."""
    inherited = model.waits.of(parent)
    for family in (inherited, *reversed(model.waits.families.values())):
        if not any(check.objection for check in wait_checks(clang, name, family)):
            return dict.fromkeys(inherited.needs, False) | dict.fromkeys(family.needs, True)
    return {}


def _buffer(model: Model, name: str, parent: Arch) -> dict[str, bool]:
    """Every generation so far has had a buffer resource of its own, and no compiler tells its fields."""
    inherited = model.descriptors.of(parent).get(BUFFER)
    if not inherited or generation(name) == parent.generation or BUFFER_UNKNOWN not in model.feature_rows:
        return {}
    return dict.fromkeys(inherited.needs, False) | {BUFFER_UNKNOWN: True}
