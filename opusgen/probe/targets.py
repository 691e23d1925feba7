"""Drafts the row of a target, from what its compiler builds."""

from collections.abc import Iterator
from typing import NamedTuple

from opusgen.model import Arch, Model
from opusgen.probe import probes
from opusgen.probe.checks import generation, mnemonic_rows, wait_checks
from opusgen.probe.clang import Clang


class TargetDraft(NamedTuple):
    """A new arch, as its difference from `parent`."""

    name: str
    parent: Arch
    figures: dict[str, object]
    """Those that differ from the parent's."""
    add: list[str]
    remove: list[str]
    untested: list[str]
    """The parent's features that no row lets the compiler confirm."""


def draft_target(model: Model, clang: Clang, name: str) -> TargetDraft:
    """Pick the nearest known arch, and ask the compiler how the target differs from it."""
    parent, waves = _nearest(model, clang, name), list(clang.offered(name))
    found = {"generation": generation(name), "wave_sizes": waves, "lds_bytes": clang.lds_bytes(name)}
    stated = {"generation": parent.generation, "wave_sizes": list(parent.wave_sizes), "lds_bytes": parent.lds_bytes}
    figures = {"since_clang": clang.version} | {
        key: value for key, value in found.items() if value not in (None, stated[key])
    }
    verdicts = dict(feature_verdicts(model, clang, name)) | _wait_verdicts(model, clang, name, parent)
    features = model.feature_rows
    return TargetDraft(
        name,
        parent,
        figures,
        add=[one for one in features if verdicts.get(one) and one not in parent.features],
        remove=[one for one in features if verdicts.get(one) is False and one in parent.features],
        untested=[one for one in features if one not in verdicts and one in parent.features],
    )


def _nearest(model: Model, clang: Clang, name: str) -> Arch:
    """Among the archs of the nearest generation, the one whose builtins differ least. The latest wins a tie."""
    known = [arch for arch in model.archs.values() if arch.name in clang.targets and not arch.draft]
    gap = min(abs(arch.generation - generation(name)) for arch in known)
    kin = {arch.features: arch for arch in known if abs(arch.generation - generation(name)) == gap}

    def builtins(target: str) -> frozenset[str]:
        return frozenset().union(*clang.offered(target).values())

    return min(reversed(kin.values()), key=lambda arch: len(builtins(arch.name) ^ builtins(name)))


def feature_verdicts(model: Model, clang: Clang, name: str) -> Iterator[tuple[str, bool]]:
    """For each feature that is all that some rows need: whether those rows build for the target."""
    offered = clang.offered(name)
    wave = next(iter(offered))
    named = list(mnemonic_rows(model))
    known = clang.known_mnemonics(name, (spelling for _, _, spellings in named for spelling in spellings))
    others = list(probes.other_probes(model, clang.version))
    for feature in model.feature_rows:
        rows = [row for row in model.matrix.instructions if row.needs == {feature} and row.since <= clang.version]
        here = [row for row in rows if row.wave == wave]
        trials = [probes.matrix_probe(row, clang.version, row.mnemonics) for row in here]
        trials += [probe for probe in others if probe.needs == {feature}]
        assembled = [not known.isdisjoint(spellings) for _, needs, spellings in named if needs == {feature}]
        if rows or trials or assembled:
            accepted = all(assembled) and bool(here) == bool(rows) and all(row.name in offered[wave] for row in here)
            yield feature, accepted and (not trials or probes.all_build(clang, name, wave, trials))


def _wait_verdicts(model: Model, clang: Clang, name: str, parent: Arch) -> dict[str, bool]:
    """The parent's wait family if the assembler bears it out, else the latest that it does."""
    inherited = model.waits.of(parent)
    for family in (inherited, *reversed(model.waits.families.values())):
        if not any(check.objection for check in wait_checks(clang, name, family)):
            return dict.fromkeys(inherited.needs, False) | dict.fromkeys(family.needs, True)
    return {}
