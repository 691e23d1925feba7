"""The one object through which everything else reads the tables."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from opusgen import discovery
from opusgen.collector import collector_paused
from opusgen.errors import OpusgenError, unknown
from opusgen.spec.problems import Location, Problem, Problems, TableError
from opusgen.spec.tables import Layer, Tables, builtin_folder, read_layer, sections
from opusgen.spec.types import Row

if TYPE_CHECKING:
    from opusgen.model.archs import Arch
    from opusgen.model.compilers import CompilerGate
    from opusgen.model.conversions import Conversion
    from opusgen.model.descriptors import Descriptors
    from opusgen.model.dtypes import Dtype
    from opusgen.model.matrix import Catalog
    from opusgen.model.memory import Memory
    from opusgen.model.waits import Waits
    from opusgen.spec.records.archs import FeatureRow


class Model:
    """Resolves each domain on first use, so that a quick command pays only for what it reads."""

    def __init__(self, layers: Sequence[Layer], resolved: dict[str, Any] | None = None) -> None:
        self.layers = layers
        self.problems = Problems()
        self.resolved: dict[str, Any] = resolved or {}
        self._gathering = False

    @functools.cached_property
    def tables(self) -> Tables:
        return Tables(self.layers, self.problems)

    @property
    def archs(self) -> dict[str, Arch]:
        return cast("dict[str, Arch]", self.domain("archs"))

    @property
    def feature_rows(self) -> dict[str, FeatureRow]:
        return cast("dict[str, FeatureRow]", self.domain("features"))

    @property
    def compiler_gates(self) -> dict[str, CompilerGate]:
        return cast("dict[str, CompilerGate]", self.domain("compilers"))

    @property
    def dtypes(self) -> dict[str, Dtype]:
        return cast("dict[str, Dtype]", self.domain("dtypes"))

    @property
    def conversions(self) -> dict[str, Conversion]:
        return cast("dict[str, Conversion]", self.domain("conversions"))

    @property
    def matrix(self) -> Catalog:
        return cast("Catalog", self.domain("matrix"))

    @property
    def waits(self) -> Waits:
        return cast("Waits", self.domain("waits"))

    @property
    def descriptors(self) -> Descriptors:
        return cast("Descriptors", self.domain("descriptors"))

    @property
    def memory(self) -> Memory:
        return cast("Memory", self.domain("memory"))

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
        from opusgen.model.arch_names import named_archs

        return named_archs(self.archs, names)

    def archs_with(self, features: Iterable[str]) -> list[Arch]:
        wanted = frozenset(features)
        return [arch for arch in self.archs.values() if wanted <= arch.features]

    def domain(self, name: str) -> Any:
        """What `resolve` of the module `opusgen.model.<name>` returns."""
        if name not in self.resolved:
            outermost, self._gathering = not self._gathering, True
            try:
                resolved = importlib.import_module(f"opusgen.model.{name}").resolve(self)
            finally:
                self._gathering = not outermost
            if outermost:
                self.problems.raise_if_any()
            self.resolved[name] = resolved
        return self.resolved[name]

    @collector_paused()
    def check(self) -> None:
        """Raise a TableError that lists every mistake in every table."""
        for section, row_type in sections().items():
            self.tables.rows(section, row_type)
        self._gathering = True
        try:
            for module in discovery.modules("opusgen.model"):
                if hasattr(module, "resolve"):
                    self.domain(module.__name__.rpartition(".")[2])
        finally:
            self._gathering = False
        self.problems.raise_if_any()

    def refuse_drafts(self) -> None:
        """Stop whatever would ship a guess."""
        advice = "from the ISA guide and drop 'draft', or remove the row"
        drafts = [
            Problem(at, f"{name} is a draft; give it a layout {advice}") for name, at in self.matrix.drafts.items()
        ]
        for name in (arch.name for arch in self.archs.values() if arch.draft):
            at = self.tables.rows("archs", sections()["archs"])[name].at()
            drafts.append(Problem(at, f"{name} is a draft; complete its features and figures {advice}"))
        if drafts:
            raise TableError(sorted(drafts))

    def refers(self, section: str, name: str, at: Location) -> bool:
        """Whether `name` is a well-formed row of `section`. Reports it, unless that row's own fault is known."""
        if name in self.tables.rows(section, sections()[section]):
            return True
        if self.tables.complete and name not in self.tables.names(section):
            kind = section.removesuffix("s").replace("_", " ")
            self.problems.add(at, unknown(kind, name, self.tables.names(section)))
        return False

    def features(self, row: Row[Any], field: str = "needs") -> frozenset[str]:
        """The features that a row's field lists. Reports the unknown ones."""
        names: tuple[str, ...] = getattr(row.record, field)
        for index, name in enumerate(names):
            self.refers("features", name, row.at(field, index))
        return frozenset(names)


def read_layers(overlays: Sequence[Path], base: Path | None = None) -> list[Layer]:
    return [read_layer(Path(folder)) for folder in (base or builtin_folder(), *overlays)]


def load_model(overlays: Sequence[Path] = (), base: Path | None = None) -> Model:
    """Read the built-in tables, or those in `base`, with each of `overlays` laid over them."""
    model = Model(read_layers(overlays, base))
    if overlays or base:
        model.check()  # a user's mistake must show whichever command they run
    return model
