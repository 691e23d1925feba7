"""The support matrix: what each arch offers, in a line."""

from collections.abc import Sequence

import msgspec

from opusgen.grouping import grouped
from opusgen.model import Arch, Model
from opusgen.model.archs import anonymous
from opusgen.model.matrix import Instruction

HEADER = ("arch", "family", "waves", "LDS KiB", "fp8", "matrix", "sparse", "scaled", "matrix inputs")


class Support(msgspec.Struct, kw_only=True):
    """The counts are of machine instructions in the default wave size."""

    arch: Arch
    fp8: str
    matrix: int
    sparse: int
    scaled: int
    inputs: list[str]

    def cells(self) -> list[object]:
        """For `HEADER`, less the name."""
        arch = self.arch
        figures = [arch.family, "/".join(map(str, arch.wave_sizes)), round(arch.lds_bytes / 1024), self.fp8]
        return [*figures, self.matrix or None, self.sparse or None, self.scaled or None, " ".join(self.inputs)]


def supports(model: Model, archs: Sequence[Arch]) -> list[Support]:
    """In the order of `archs`. Twins are worked out once, or the cost would grow as rows times archs."""
    found = {twin: _support(model, twin) for twin in set(map(anonymous, archs))}
    return [msgspec.structs.replace(found[anonymous(arch)], arch=arch) for arch in archs]


def _support(model: Model, arch: Arch) -> Support:
    rows = model.matrix.by_mnemonic(arch, arch.wave_size).values()
    taken = dict.fromkeys(name for row in rows for name in inputs(row))
    dtypes = {name: model.dtypes.get(name) or model.dtypes[model.matrix.types[name].dtypes[0]] for name in taken}
    converts = any(row.needs <= arch.features and row.result.fnuz for row in model.conversions.values())
    return Support(
        arch=arch,
        fp8=("fnuz" if arch.has("fp8_fnuz") else "OCP") + ", software" * (not converts),
        matrix=len(rows),
        sparse=sum(row.sparse for row in rows),
        scaled=sum(row.scaled for row in rows),
        inputs=sorted(taken, key=lambda name: (not dtypes[name].is_float, -dtypes[name].bits)),
    )


def inputs(row: Instruction) -> list[str]:
    """The dtypes that A and B may have. An operand that drops mantissa bits goes by its own name."""
    return [name for operand in (row.a, row.b) for name in ([operand.type] if operand.mantissa else operand.dtypes)]


def twins(archs: Sequence[Arch]) -> list[list[Arch]]:
    """Archs that no diff tells apart, each group led by its first-class arch if it has one."""
    groups = grouped(archs, anonymous).values()
    return [sorted(group, key=lambda arch: (not arch.first_class, "generic" in arch.name)) for group in groups]
