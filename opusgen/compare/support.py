"""The support matrix: what each arch offers, in a line."""

from collections.abc import Sequence

import msgspec

from opusgen.grouping import grouped
from opusgen.model import Arch, Model
from opusgen.model.archs import anonymous
from opusgen.model.matrix import Instruction

COLUMNS = {
    "family": "AMD's name for the generation of the chip",
    "wave": "the lanes of a wave, with the default first",
    "LDS KiB": "the shared memory that one workgroup can have",
    "fp8_t format": "how fp8_t and bf8_t are encoded there, with or without instructions for them",
    "fp8 casts": "whether instructions convert to and from fp8, or the header does so in software",
    "fp8 matrix": "whether a matrix instruction takes fp8",
    "matrix ops": "how many matrix instructions it has in its default wave size",
    "sparse": "how many of those have a sparse A",
    "scaled": "how many of those take block scales",
    "matrix inputs": "the dtypes that those take for A and B",
}
"""The title and the meaning of each of `Support.cells`."""


class Support(msgspec.Struct, kw_only=True):
    """The counts are of machine instructions in the default wave size."""

    arch: Arch
    fp8_format: str
    fp8_casts: str
    matrix: int
    sparse: int
    scaled: int
    inputs: list[str]

    def cells(self) -> list[object]:
        """One for each of `COLUMNS`."""
        arch = self.arch
        figures = [arch.family, "/".join(map(str, arch.wave_sizes)), round(arch.lds_bytes / 1024)]
        fp8 = [self.fp8_format, self.fp8_casts, "yes" if "fp8" in self.inputs else "no"]
        return [*figures, *fp8, self.matrix, self.sparse, self.scaled, " ".join(self.inputs) or "none"]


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
        fp8_format="fnuz" if arch.has("fp8_fnuz") else "OCP",
        fp8_casts="hardware" if converts else "software",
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
