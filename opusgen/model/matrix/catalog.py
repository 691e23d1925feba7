"""The catalog of matrix instructions."""

import functools

import msgspec

from opusgen.model.archs import Arch
from opusgen.model.matrix.controls import Control
from opusgen.model.matrix.instruction import Call, Gate, Instruction
from opusgen.spec.matrix_records import MatrixTypeRow
from opusgen.spec.problems import Location


class Catalog(msgspec.Struct, frozen=True, eq=False, dict=True):
    """One instruction for each builtin, in table order. Drafts are known by name only."""

    instructions: tuple[Instruction, ...]
    types: dict[str, MatrixTypeRow]
    calls: dict[str, Call]
    controls: dict[str, Control]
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
