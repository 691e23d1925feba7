"""Finds instructions, dtypes and shapes as people type them."""

import functools
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from opusgen.errors import OpusgenError, unknown
from opusgen.model.archs import Arch
from opusgen.model.matrix.instruction import BUILTIN_PREFIX, Instruction
from opusgen.model.model import Model


def arch_names(archs: Iterable[Arch]) -> str:
    """The first-class ones, where there are any: the others are their kin."""
    archs = list(archs)
    return ", ".join(arch.name for arch in [arch for arch in archs if arch.first_class] or archs)


def check_wave(arch: Arch, wave: int | None) -> None:
    """Refuse a wave size that the arch lacks. None stands for its default."""
    if wave not in (None, *arch.wave_sizes):
        raise OpusgenError(f"{arch.name} has no wave{wave}; its waves have {arch.wave_size} lanes")


def _bare(name: str) -> str:
    return name.strip().lower().removeprefix(BUILTIN_PREFIX).removeprefix("v_")


def find_instruction(model: Model, name: str, arch_name: str | None, wave: int | None) -> tuple[Arch, Instruction]:
    """Takes a builtin or any arch's mnemonic. Without an arch, the first one that has that spelling is used."""
    catalog, bare = model.matrix, _bare(name)
    named = [row for row in catalog.instructions if bare in map(_bare, (row.name, *row.mnemonics))]
    if not named:
        if draft := next((draft for draft in catalog.drafts if _bare(draft) == bare), None):
            raise OpusgenError(f"{catalog.drafts[draft]}: {draft} is a draft; it has no layout to show yet")
        known = [spelling for row in catalog.instructions for spelling in (row.name, *row.mnemonics)]
        raise OpusgenError(unknown("instruction", name.strip().removeprefix(BUILTIN_PREFIX), known))
    homes = [arch for arch in model.archs.values() if any(row.runs_on(arch) for row in named)]
    if arch_name is not None:
        arch = model.arch(arch_name)
    elif homes:
        arch = min(homes, key=lambda arch: (not _is_spelled(named, arch, bare), not arch.first_class))
    else:
        raise OpusgenError(f"no arch has {named[0].name}, which needs {' and '.join(sorted(named[0].needs))}")
    check_wave(arch, wave)
    present = [row.where(arch.features) for row in named if row.runs_on(arch)]
    if not present:
        needs = " or ".join(sorted({" and ".join(sorted(row.needs - arch.features)) for row in named}))
        raise OpusgenError(
            f"{arch.name} has no {name}; it needs {needs} ({arch_names(homes) or 'no arch'}). "
            f"`opusgen list --arch {arch.name}` shows what it has"
        )
    row = min(present, key=lambda row: row.wave != (wave or arch.wave_size))
    if wave not in (None, row.wave):
        raise OpusgenError(f"{row.name} is for wave{row.wave}; drop --wave, or ask for {row.mnemonic}")
    return arch, row.without_scales() if bare == _bare(row.unscaled_mnemonic or "") else row


def _is_spelled(rows: list[Instruction], arch: Arch, bare: str) -> bool:
    return any(row.runs_on(arch) and _bare(row.where(arch.features).mnemonic) == bare for row in rows)


def type_spellings(model: Model, arch: Arch | None) -> dict[str, str]:
    """What each name means: dtypes, also as `f16`, `fp16_t` or `float16`, and matrix types such as xf32."""
    known = {name: name for name in model.matrix.types}
    known |= {dtype: dtype for kind in model.matrix.types.values() for dtype in kind.dtypes}
    aliases: dict[str, str] = {}
    for dtype in (model.dtypes[name] for name in known if name in model.dtypes):
        coded = dtype.on(arch) if arch else dtype
        spellings = (dtype.cxx, re.sub(r"^fp(?=\d)", "f", dtype.name), coded.name, coded.numpy_name)
        aliases |= dict.fromkeys(filter(None, spellings), dtype.name)
    return aliases | known


def find_types(model: Model, names: Iterable[str], arch: Arch | None) -> list[str]:
    """The types that these spellings mean. Commas separate names too."""
    wanted = [name.strip() for group in names for name in group.split(",")]
    spellings = type_spellings(model, arch)
    for name in wanted:
        if name.lower() not in spellings:
            raise OpusgenError(unknown("matrix dtype", name, spellings.values()))
    return [spellings[name.lower()] for name in wanted]


@functools.cache
def folded_name(name: str) -> str:
    """The name that `diff` prints for four mnemonics that end in each pair of fp8 and bf8."""
    return re.sub(r"(_[fb][pf]8){2}$", "_{fp8,bf8}" * 2, name)


class SearchTerms(NamedTuple):
    """What finds an instruction: any part of its `names`, or one of its `words` in full."""

    names: str
    words: list[str]

    def match(self, text: str) -> bool:
        """Whether every word of the text finds it."""
        return all(word in self.names or word in self.words for word in text.lower().split())


def search_terms(row: Instruction, spellings: Mapping[str, str], archs: Iterable[Arch]) -> SearchTerms:
    """Its builtin, mnemonics and shape; its kind, its wave size, each spelling of its types, and its `archs`."""
    types = {name for operand in row.operands.values() for name in (operand.type, *operand.dtypes)}
    names = dict.fromkeys([row.builtin, *row.mnemonics, *map(folded_name, row.mnemonics), row.shape])
    words = [*row.kind.split(), f"wave{row.wave}", *(name for name, meant in spellings.items() if meant in types)]
    homes = dict.fromkeys(name.lower() for arch in archs for name in (arch.name, arch.family, *arch.products))
    return SearchTerms(" ".join(names).lower(), [*words, *(name for name in homes if " " not in name)])


def operand_types(model: Model, arch: Arch, names: tuple[str, ...], most: int) -> list[str]:
    """What `--dtype A[,B[,C]]` says, with B like A unless given. Empty without the option."""
    types = find_types(model, names, arch)
    if len(types) > most:
        raise OpusgenError(f"--dtype names {len(types)} types; it takes at most {most}, for {', '.join('ABC'[:most])}")
    return types * 2 if len(types) == 1 else types


def parse_shape(text: str | None) -> tuple[int | None, int | None, int | None]:
    """M, N and K of `32x32` or `16x16x32`, with None for what is left open."""
    if text is None:
        return None, None, None
    match = re.fullmatch(r"([1-9]\d{0,5})x([1-9]\d{0,5})(?:x([1-9]\d{0,5}))?", text.strip().lower())
    if not match:
        raise OpusgenError(f"bad shape '{text}'; write MxN or MxNxK, such as 32x32 or 16x16x32")
    return int(match[1]), int(match[2]), int(match[3]) if match[3] else None
