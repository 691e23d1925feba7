"""The catalog of matrix instructions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from opusgen.model.matrix_instruction import Argument, Change, CType, Instruction, Operand, Signature
from opusgen.model.matrix_layout import Bit, Layout, Place
from opusgen.spec.problems import Location, Problem, TableError
from opusgen.spec.records.matrix import MatrixRow, MatrixTypeRow

if TYPE_CHECKING:
    from opusgen.model.archs import Arch
    from opusgen.model.model import Model

__all__ = ["Argument", "Bit", "CType", "Catalog", "Change", "Instruction", "Layout", "Operand", "Place", "Signature"]


class Catalog:
    """One instruction for each builtin, in table order. Drafts are known by name only."""

    def __init__(
        self, instructions: Sequence[Instruction], types: dict[str, MatrixTypeRow], drafts: dict[str, Location]
    ) -> None:
        self.instructions = tuple(instructions)
        self.types = types
        self.drafts = drafts
        self._by_name = {instruction.name: instruction for instruction in instructions}
        self._by_mnemonic: dict[tuple[Arch, int], dict[str, Instruction]] = {}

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

    def refuse_drafts(self) -> None:
        """Stop whatever would ship a guess."""
        advice = "give it a layout from the ISA guide and drop 'draft', or remove the row"
        if self.drafts:
            raise TableError([Problem(at, f"{name} is a draft; {advice}") for name, at in self.drafts.items()])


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
    return Catalog(instructions, reader.types, drafts)
