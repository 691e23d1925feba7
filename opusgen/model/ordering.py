"""Memory models: the waits, cache instructions and scope bits that order memory between waves."""

import msgspec

from opusgen.model.archs import Arch
from opusgen.spec.ordering_records import MemoryModelRow


class MemoryModels(msgspec.Struct, frozen=True):
    """The rows of specs/ordering.yaml, by the name of each arch that has one."""

    by_arch: dict[str, MemoryModelRow]

    def of(self, arch: Arch) -> MemoryModelRow | None:
        """None where no source gives the arch's model."""
        return self.by_arch.get(arch.name)
