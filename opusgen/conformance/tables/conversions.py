"""A case for each convert instruction, and for each small float's way to and from fp32."""

import functools
from collections.abc import Iterable

from opusgen.conformance.case import Case
from opusgen.conformance.cast_trial import CastTrial
from opusgen.model import Arch, Model
from opusgen.model.conversions import Conversion

# Odd, so that the last register is only partly filled.
_PLAIN_LENGTH = 5


def cases(model: Model, arch: Arch, clang_version: int) -> Iterable[Case]:
    """A case for each convert that the arch has, and two for each narrow float."""
    for row in model.conversions.values():
        if arch.has(*row.needs):
            skip = "" if row.runs_on(arch, clang_version) else f"{row.builtin} needs clang {row.since}"
            yield _case(row.name, _trial_of(row), arch, expect=(rf"{row.mnemonic}(_e32|_e64|_sdwa)?\b",), skip=skip)
    fp32 = model.dtypes["fp32"]
    for dtype in model.dtypes.values():
        if dtype.is_float and dtype.bits < fp32.bits:
            for trial in CastTrial(dtype, fp32, _PLAIN_LENGTH), CastTrial(fp32, dtype, _PLAIN_LENGTH):
                yield _case(f"{trial.source}_to_{trial.result}", trial, arch)


def _trial_of(row: Conversion) -> CastTrial:
    # A row of one value gives way to a packed one, unless there is just one value.
    length = 1 if row.count == 1 and not row.stochastic else row.count * row.parts
    return CastTrial(row.result, row.source, length, row.scaled, row.saturates, row.stochastic)


def _case(name: str, trial: CastTrial, arch: Arch, expect: tuple[str, ...] = (), skip: str = "") -> Case:
    return Case(
        name=name,
        source=f"KERNEL{trial.definition}",
        expect=expect,
        check=functools.partial(trial.check, arch=arch),
        headers=("opus/convert.hpp",),
        skip=skip,
    )
