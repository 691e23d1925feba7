"""The compile target: which arch it is, and what that arch has."""

import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

from opusgen.emit.conditions import clang_range
from opusgen.grouping import grouped
from opusgen.model import Arch, Model

_LINE_WIDTH = 110
_LISTED_ARCHS = 7
# The features that the header names in errors, through OPUS_LACKS.
_NAMED_IN_ERRORS = {"cache_scope_bits", "ds_read_tr", "named_barrier", "tdm"}


class Feature(NamedTuple):
    """An OPUS_HAS_ macro: where it is 1, and what a message says of who has it."""

    macro: str
    about: str
    condition: str
    needs: str


class HostFact(NamedTuple):
    """A fact that host code knows only if the header's archs agree on it."""

    name: str
    agreed: bool
    value: int


def context(model: Model, archs: Sequence[Arch]) -> dict[str, Any]:
    """The archs' figures, and a macro for each feature and compiler gate."""
    covered, holders = {arch.name for arch in archs}, {name: list[Arch]() for name in model.feature_rows}
    for arch in model.archs.values():
        for name in arch.features:
            holders[name].append(arch)
    features = [_feature(name, row.about, holders[name], covered) for name, row in model.feature_rows.items()]
    return {
        "archs": archs,
        "every_arch": list(model.archs.values()),
        "covered": ", ".join(arch.name for arch in archs) if len(archs) < len(model.archs) else "the archs in specs/",
        "features": grouped(features, lambda feature: feature.condition),
        "gates": [(gate, clang_range(gate.since, gate.before)) for gate in model.compiler_gates.values()],
        # Where they disagree, constant expressions keep the values that AMD's header gives the host pass.
        "host_facts": [
            _host_fact("wave_size", {arch.wave_size for arch in archs}, otherwise=64),
            _host_fact("lds_bytes", {arch.lds_bytes for arch in archs}, otherwise=65536),
            _host_fact("fp8_fnuz", {int(arch.has("fp8_fnuz")) for arch in archs}, otherwise=0),
        ],
    }


def _feature(name: str, about: str, holders: Sequence[Arch], covered: set[str]) -> Feature:
    tests = " || ".join(f"defined(__{arch.identifier}__)" for arch in holders if arch.name in covered)
    condition = " \\\n    ".join(textwrap.wrap(tests, _LINE_WIDTH))
    if len(holders) > _LISTED_ARCHS:
        named = [arch.name for arch in holders if arch.first_class] or [holders[0].name]
        listed = f"{', '.join(named)} and their kin"
    else:
        listed = ", ".join(arch.name for arch in holders) or "no arch"
    return Feature(name.upper(), about, condition, f"{name} ({listed})" if name in _NAMED_IN_ERRORS else "")


def _host_fact(name: str, values: set[int], otherwise: int) -> HostFact:
    return HostFact(name, len(values) == 1, min(values) if len(values) == 1 else otherwise)
