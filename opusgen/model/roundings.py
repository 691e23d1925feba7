"""How matrix instructions and dot products round their sums."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

import msgspec

from opusgen.model.archs import Arch
from opusgen.spec.measured_records import RoundingRow


class Roundings(msgspec.Struct, frozen=True):
    """The rules by name. Where several hold on an arch, the last counts; where none does, no source gives one."""

    rows: Mapping[str, RoundingRow]

    def among(self, names: Iterable[str], arch: Arch) -> RoundingRow | None:
        """Which of these rules holds on an arch."""
        held = [self.rows[name] for name in names if arch.has(*self.rows[name].needs)]
        return held[-1] if held else None

    def of_dot(self, mnemonic: str, arch: Arch) -> RoundingRow | None:
        """The rule of a float dot product."""
        rows = self.rows.items()
        return self.among((name for name, row in rows if any(fnmatchcase(mnemonic, g) for g in row.dots)), arch)
