"""The convert instructions: what each one does, and how its builtin is called."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

from opusgen.emit.conditions import clang_range, has_features
from opusgen.model import Arch, Model
from opusgen.model.conversions import Conversion

_ARGUMENTS = {
    "x": "as_wanted<In>{x}",
    "x0": "x[0]",
    "x1": "x[1]",
    "even": "x.even",
    "odd": "x.odd",
    "old": "as_wanted<Old>{old}",
    "part": "Part",
    "scale": "scale",
    "seed": "seed",
    "unit_scales": "0x7f7f7f7f",
    "zero": "0",
}


class Entry(NamedTuple):
    conversion: Conversion
    index: int
    form: str
    arguments: str


def context(model: Model, archs: Sequence[Arch]) -> dict[str, Any]:
    offered = [row for row in model.conversions.values() if any(arch.has(*row.needs) for arch in archs)]
    entries = [Entry(row, index, _form(row), _arguments(row)) for index, row in enumerate(offered)]
    return {"groups": [(condition, list(group)) for condition, group in groupby(entries, _condition)]}


def _condition(entry: Entry) -> str:
    row = entry.conversion
    features = has_features(row.needs) if row.needs else "OPUS_DEVICE_PASS"
    return f"{features} && {clang_range(row.since)}" if row.since else features


def _form(row: Conversion) -> str:
    scaling = "form::scale_down" if row.result.bits < row.source.bits else "form::scale_up"
    flags = [scaling] * row.scaled + ["form::saturate"] * row.saturates + ["form::stochastic"] * row.stochastic
    return " | ".join(flags) or "form::plain"


def _arguments(row: Conversion) -> str:
    return ", ".join(_ARGUMENTS[argument] for argument in row.call)
