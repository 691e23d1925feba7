"""The catalog of matrix instructions."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

import msgspec

from opusgen.model.matrix_instruction import Argument, Change, CType, Gate, Instruction, Operand, Signature
from opusgen.model.matrix_layout import Bit, Layout, Place
from opusgen.spec.problems import Location
from opusgen.spec.records.matrix import MatrixRow, MatrixTypeRow

if TYPE_CHECKING:
    from opusgen.model.archs import Arch
    from opusgen.model.model import Model

__all__ = ["Argument", "Bit", "CType", "Catalog", "Change", "Instruction", "Layout", "Operand", "Place", "Signature"]


class Catalog(msgspec.Struct, eq=False, dict=True):
    """One instruction for each builtin, in table order. Drafts are known by name only."""

    instructions: tuple[Instruction, ...]
    types: dict[str, MatrixTypeRow]
    drafts: dict[str, Location]

    @functools.cached_property
    def _by_name(self) -> dict[str, Instruction]:
        return {instruction.name: instruction for instruction in self.instructions}

    @functools.cached_property
    def _by_mnemonic(self) -> dict[tuple[Arch, int], dict[str, Instruction]]:
        return {}

    @functools.cached_property
    def first_of_gate(self) -> dict[Gate, Instruction]:
        """Rows of one gate run on the same archs, so these few answer for all."""
        return {row.gate: row for row in reversed(self.instructions)}

    def __getitem__(self, name: str) -> Instruction:
        return self._by_name[name]

    def on(self, arch: Arch, wave: int | None = None) -> list[Instruction]:
        """An arch's instructions, with the mnemonics, cycles and modifiers that they have there."""
        return [
            instruction.where(arch.features)
            for instruction in self.instructions
            if instruction.runs_on(arch) and wave in (None, instruction.wave)
        ]

    def by_mnemonic(self, arch: Arch, wave: int) -> dict[str, Instruction]:
        """The machine instructions of a target. Where builtins share one, the first row stands for it."""
        if (arch, wave) not in self._by_mnemonic:
            found = self._by_mnemonic[arch, wave] = {}
            for instruction in self.on(arch, wave):
                found.setdefault(instruction.mnemonic, instruction)
                if instruction.unscaled_mnemonic:
                    found.setdefault(instruction.unscaled_mnemonic, instruction.without_scales())
        return self._by_mnemonic[arch, wave]


def resolve(model: Model) -> Catalog:
    from opusgen.model.matrix_rows import RowReader  # a catalog read from its snapshot needs none of this

    reader = RowReader(model)
    instructions, drafts = [], {}
    for name, row in model.tables.rows("matrix", MatrixRow).items():
        if row.record.draft:
            model.features(row)
            drafts[name] = row.at()
        elif instruction := reader.instruction(row):
            instructions.append(instruction)
    return Catalog(tuple(instructions), reader.types, drafts)
