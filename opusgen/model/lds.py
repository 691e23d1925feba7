"""How LDS serves a wave: which lanes go together, and how many banks they see."""

from collections.abc import Mapping
from fnmatch import fnmatchcase

import msgspec

from opusgen.model.archs import Arch
from opusgen.spec.measured_records import Evidence, LdsPhaseRow, Phase

BANK_BYTES = 4


class Banking(msgspec.Struct, frozen=True):
    """How one instruction is served on one arch."""

    banks: int
    phase: Phase
    evidence: Evidence

    def phases(self, wave: int) -> list[tuple[int, ...]]:
        """The lanes of each phase, in a wave of this size."""
        return sorted({tuple(sorted(lane ^ by for by in self.phase.lanes if by < wave)) for lane in range(wave)})


def covers(row: LdsPhaseRow, mnemonic: str, size: int) -> bool:
    """Whether a row is for this instruction, which moves `size` bytes at each address."""
    return size in row.bytes and any(fnmatchcase(mnemonic, glob) for glob in row.instructions)


class Lds(msgspec.Struct, frozen=True):
    """The rows of `lds_phases`, in table order."""

    rows: Mapping[str, LdsPhaseRow]

    def banking(self, arch: Arch, mnemonic: str, size: int) -> Banking:
        """By the last row that fits. Without one, as many neighbours go together as fill the arch's banks."""
        banks = arch.figure("lds_banks")
        for row in reversed(list(self.rows.values())):
            if arch.has(*row.needs) and row.banks <= banks and covers(row, mnemonic, size):
                return Banking(row.banks, row.phase, row.evidence)
        together = max(banks * BANK_BYTES // max(size, BANK_BYTES), 1)
        return Banking(banks, Phase(tuple(range(min(1 << together.bit_length() - 1, 64)))), "assumed")
