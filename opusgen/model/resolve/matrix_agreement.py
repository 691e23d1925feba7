"""Holds a matrix row against its builtin's name, and against the archs that have its features."""

import re
from collections.abc import Iterator, Mapping

from opusgen.model.archs import Arch
from opusgen.model.dtypes import Dtype
from opusgen.model.matrix.instruction import Instruction
from opusgen.model.resolve.checks import wave_sizes_with
from opusgen.model.resolve.dtypes import spelled_by
from opusgen.spec.matrix_records import MatrixRow, MatrixTypeRow
from opusgen.spec.tables import Tables
from opusgen.spec.types import Row

# As in wmma_scale16_f32_16x16x128_f8f6f4, or wmma_bf16f32_16x16x32_bf16, whose D and C differ.
_NAME = re.compile(
    r"(?P<kind>mfma|smfmac|wmma|swmmac)_(?P<scale>scale(?P<block>\d{1,2})?_)?(?P<d>[a-z]+\d+)(?P<c>[a-z]+\d+)?"
    r"_\d+x\d+x\d+_?(?P<a>[a-z][a-z0-9]*)(?:_(?P<b>[a-z][a-z0-9]*))?"
)
_SHAPE = re.compile(r"\d+x\d+x\d+")
_KINDS = {("mfma", False): "mfma", ("mfma", True): "smfmac", ("wmma", False): "wmma", ("wmma", True): "swmmac"}
_HAS_ITS_OWN_WORD = re.compile(r"(fp|bf|xf|i|iu)\d+|f8f6f4")
_STATED_BY = {"a": ("a", "ab"), "b": ("b", "ab"), "c": ("c",), "d": ("d", "c")}


def check_agreement(
    tables: Tables,
    archs: Mapping[str, Arch],
    dtypes: Mapping[str, Dtype],
    types: Mapping[str, MatrixTypeRow],
    instructions: list[Instruction],
) -> None:
    """Report each field that cannot be right."""
    sizes: dict[tuple[frozenset[str], str], set[int]] = {}
    for instruction in instructions:
        row = tables.rows(MatrixRow)[instruction.name]
        for fields, message in _contradictions(row, instruction, dtypes, types):
            tables.problems.add(tables.blame(row, *fields), f"{message}; correct the row or its name")
        at = tables.blame(row, "wave", "needs")
        if (key := (instruction.needs, at.file)) not in sizes:
            sizes[key] = wave_sizes_with(tables, archs, instruction.needs, at)
        if sizes[key] and instruction.wave not in sizes[key]:
            holders = f"no arch with {' and '.join(row.record.needs)}"
            tables.problems.add(at, f"{holders} has waves of {instruction.wave}; write 'wave: {min(sizes[key])}'")
    for name, kind in types.items():
        if name in dtypes and kind.dtypes[0] != name:
            at = tables.rows(MatrixTypeRow)[name].at("dtypes")
            tables.problems.add(at, f"the matrix type {name} has the name of a dtype, so that must be its first")


def _contradictions(
    row: Row[MatrixRow], instruction: Instruction, dtypes: Mapping[str, Dtype], types: Mapping[str, MatrixTypeRow]
) -> Iterator[tuple[tuple[str, ...], str]]:
    """The fields that the name contradicts, and how."""
    if (wave := re.search(r"_w(32|64)(_|$)", row.name)) and int(wave[1]) != instruction.wave:
        yield ("wave",), f"{row.name} is for waves of {wave[1]}, not {instruction.wave}"
    for mnemonic in instruction.mnemonics:
        if (blocks := re.search(r"_(\d{1,2})b_", mnemonic)) and int(blocks[1]) != instruction.blocks:
            yield ("blocks", "mnemonic", "changes"), f"{mnemonic} has {blocks[1]} blocks, not {instruction.blocks}"
        if len({*_SHAPE.findall(row.name), *_SHAPE.findall(mnemonic)}) > 1:
            yield ("mnemonic", "unscaled", "changes"), f"{mnemonic} is not of the shape {instruction.shape}"
    if not (named := _NAME.match(row.name)):
        return
    if (kind := _KINDS[instruction.family, instruction.sparse]) != named["kind"]:
        yield ("call",), f"'{instruction.call.name}' is a call of {kind} builtins, and {row.name} is none"
    if named["scale"] and not instruction.scaled:
        yield ("call",), f"{row.name} takes scales, but '{instruction.call.name}' passes none"
    elif named["block"] and int(named["block"]) != instruction.scale_block:
        yield ("scale_block",), f"{row.name} has a scale for each {named['block']}, not {instruction.scale_block}"
    second = named["b"] if spelled_by(named["b"] or "") in types else named["a"]
    for operand, word in {"a": named["a"], "b": second, "c": named["c"] or named["d"], "d": named["d"]}.items():
        stated = instruction.operands[operand].type
        if spelled_by(word) in types and _differs(stated, spelled_by(word), dtypes, types):
            yield _STATED_BY[operand], f"{row.name} has {word} where its row has {stated}"


def _differs(stated: str, named: str, dtypes: Mapping[str, Dtype], types: Mapping[str, MatrixTypeRow]) -> bool:
    """A type that mnemonics have no word for may stand for one that is as wide."""
    if stated == named or _HAS_ITS_OWN_WORD.fullmatch(stated):
        return stated != named
    return dtypes[types[stated].dtypes[0]].bits != dtypes[types[named].dtypes[0]].bits
