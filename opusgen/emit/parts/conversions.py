"""The convert instructions: what each one does, and how its builtin is called."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from opusgen.emit.conditions import clang_range, has_features
from opusgen.model import Arch, Model
from opusgen.model.archs import unlike
from opusgen.model.conversions import Conversion

_ARGUMENTS = {
    "x": "whole",
    "x0": "x[0]",
    "x1": "x[1]",
    "even": "x.even",
    "odd": "x.odd",
    "old": "old",
    "part": "Part",
    "scale": "scale",
    "seed": "seed",
    "unit_scales": "0x7f7f7f7f",
    "zero": "0",
}
# As in cxx/numbers/registers.hpp.
_SCALE_UP, _SCALE_DOWN, _SATURATE, _STOCHASTIC = 1, 2, 4, 16


class Entry(NamedTuple):
    """A convert's call, under the key that packs its types, count and form."""

    key: str
    builtin: str
    arguments: str


def context(model: Model, archs: Sequence[Arch]) -> dict[str, Any]:
    """The converts that some of `archs` have, grouped by their condition."""
    ids = {name: index for index, name in enumerate(name for name, dtype in model.dtypes.items() if not dtype.fnuz)}
    groups: dict[str, dict[str, Entry]] = defaultdict(dict)
    kinds = unlike(archs)
    for row in model.conversions.values():
        holders = [arch for arch in kinds if arch.has(*row.needs)]
        keys = {arch.has("fp8_fnuz"): _key(row, arch, ids) for arch in holders}
        for fnuz, key in sorted(keys.items()):
            flavour = ["fp8_fnuz" if fnuz else "fp8_ocp"] if len(set(keys.values())) > 1 else []
            arguments = ", ".join(_ARGUMENTS[argument] for argument in row.call)
            groups[_condition(row, flavour)][key] = Entry(key, row.builtin, arguments)
    return {"groups": {condition: list(entries.values()) for condition, entries in groups.items()}}


def _condition(row: Conversion, flavour: list[str]) -> str:
    needs = [*row.needs, *flavour]
    features = has_features(needs) if needs else "OPUS_DEVICE_PASS"
    return f"{features} && {clang_range(row.since)}" if row.since else features


def _key(row: Conversion, arch: Arch, ids: dict[str, int]) -> str:
    scaling = _SCALE_DOWN if row.result.bits < row.source.bits else _SCALE_UP
    form = scaling * row.scaled | _SATURATE * row.saturates | _STOCHASTIC * row.stochastic
    result, source = ids[row.result.on(arch).name], ids[row.source.on(arch).name]
    return f"{0x80 | result:02x}{source:02x}{row.count:02x}{row.parts << 5 | form:02x}"
