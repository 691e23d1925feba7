"""Convert instructions."""

import msgspec

from opusgen.model.archs import Arch
from opusgen.model.descriptors import DWORD_BITS
from opusgen.model.dtypes import Dtype
from opusgen.spec.records import Argument


class Conversion(msgspec.Struct, frozen=True, kw_only=True):
    """A builtin that converts `count` values. docs/tables-numbers.md explains `call`."""

    name: str
    mnemonic: str
    result: Dtype
    source: Dtype
    count: int
    call: tuple[Argument, ...]
    needs: frozenset[str] = frozenset()
    since: int | None = None
    saturates: bool = False
    modifier: str | None = None

    @property
    def builtin(self) -> str:
        """The name that clang knows."""
        return f"__builtin_amdgcn_{self.name}"

    @property
    def scaled(self) -> bool:
        """Whether it takes a scale, of which only the exponent counts."""
        return "scale" in self.call

    @property
    def stochastic(self) -> bool:
        """Whether it rounds by random bits."""
        return "seed" in self.call

    @property
    def narrow_bits(self) -> int:
        """What one call reads or writes on its narrower side."""
        return self.count * min(self.result.bits, self.source.bits)

    @property
    def parts(self) -> int:
        """How many calls share one register of the narrower side."""
        return DWORD_BITS // self.narrow_bits if "part" in self.call else 1

    def runs_on(self, arch: Arch, clang_major: int) -> bool:
        """Whether the arch has the instruction, and this clang its builtin."""
        return arch.has(*self.needs) and clang_major >= (self.since or 0)
