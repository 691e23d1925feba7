"""The one object through which everything else reads the tables."""

from collections.abc import Iterable, Mapping

import msgspec

from opusgen.errors import OpusgenError
from opusgen.model.archs import Arch, named_archs
from opusgen.model.codes import Codes
from opusgen.model.compilers import CompilerGate
from opusgen.model.conversions import Conversion
from opusgen.model.descriptors import Descriptors
from opusgen.model.dtypes import Dtype
from opusgen.model.lanes import Lanes
from opusgen.model.lds import Lds
from opusgen.model.matrix.catalog import Catalog
from opusgen.model.memory import Memory
from opusgen.model.ordering import MemoryModels
from opusgen.model.roundings import Roundings
from opusgen.model.transposes import Transpose
from opusgen.model.wait_states import WaitStates
from opusgen.model.waits import Waits
from opusgen.spec.problems import Location, Problem
from opusgen.spec.records import FeatureRow


class Model(msgspec.Struct, frozen=True, kw_only=True, eq=False):
    """Every table, resolved and checked, with its rows in table order. It is plain data, so the cache can hold it."""

    feature_rows: Mapping[str, FeatureRow]
    compiler_gates: Mapping[str, CompilerGate]
    archs: Mapping[str, Arch]
    dtypes: Mapping[str, Dtype]
    conversions: Mapping[str, Conversion]
    bare_conversions: Mapping[str, Conversion]
    codes: Codes
    matrix: Catalog
    roundings: Roundings
    waits: Waits
    wait_states: WaitStates
    descriptors: Descriptors
    memory: Memory
    memory_models: MemoryModels
    lds: Lds
    lanes: Lanes
    transposes: Mapping[str, Transpose]
    drafts: tuple[Problem, ...]
    """What each draft lacks. No header is built while there is one."""
    deleted: tuple[tuple[str, str, Location], ...]
    """The section and name of each row that an overlay deletes, and where it does."""
    digest: str
    """Of the files that it was built from."""

    def arch(self, name: str) -> Arch:
        """Look up a target as people type it: in any case, with settings such as `:xnack-`, by product or `native`."""
        if name in self.archs:
            return self.archs[name]
        first, *others = self.named_archs([name])
        if others:
            raise OpusgenError(f"'{name}' names {', '.join(arch.name for arch in (first, *others))}; choose one")
        return first

    def named_archs(self, names: Iterable[str]) -> list[Arch]:
        """The archs that these names, or lists of names, stand for: once each and in table order."""
        return named_archs(self.archs, names)
