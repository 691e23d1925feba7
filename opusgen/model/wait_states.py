"""The wait states that each arch needs between instructions, and the classes of instruction that the rules name."""

import functools
import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

import msgspec

from opusgen.model.archs import Arch
from opusgen.spec.hazard_records import InstructionClassRow, WaitStateRow


class WaitStates(msgspec.Struct, frozen=True):
    """The rows of `instruction_classes` and `wait_states`, in table order."""

    classes: Mapping[str, InstructionClassRow]
    rows: Mapping[str, WaitStateRow]

    def on(self, arch: Arch) -> dict[str, WaitStateRow]:
        """The rules of an arch by name. Of those for one pair of instructions, the last holds."""
        held = {
            pair(row): (name, row)
            for name, row in self.rows.items()
            if arch.has(*row.needs) and arch.features.isdisjoint(row.unless)
        }
        return {name: row for name, row in held.values() if row.waits or any(row.by_passes.values())}

    def classes_of(self, opcode: str, modifiers: Sequence[str], word: int) -> frozenset[str]:
        """The classes of the instruction whose first word is `word`. A modifier is `name` or `name:value`."""

        def fits(form: str) -> bool:
            start, mnemonic, wanted = _parts(form)
            is_named = opcode.startswith(start) and fnmatchcase(opcode, mnemonic)
            return is_named and all(any(fnmatchcase(m, w) for m in modifiers) for w in wanted)

        return frozenset(
            name
            for name, row in self.classes.items()
            if any(map(fits, row.instructions))
            and not any(map(fits, row.but))
            and not (row.zero_bits and word >> row.zero_bits.lsb & (1 << row.zero_bits.width) - 1)
        )


@functools.cache
def _parts(form: str) -> tuple[str, str, list[str]]:
    """What precedes the first wildcard rules out most forms, whose patterns then need not be compiled."""
    mnemonic, *modifiers = form.split()
    return re.split(r"[*?[]", mnemonic)[0], mnemonic, modifiers


def pair(row: WaitStateRow) -> str:
    """What a rule is about, as in `valu writes vgpr, then dpp reads vgpr`."""
    return f"{row.first}, then {row.then}" + (f" ({row.when.replace('_', ' ')})" if row.when else "")
