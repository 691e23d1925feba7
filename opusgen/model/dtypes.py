"""Number types and their formats."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import msgspec

from opusgen.model.archs import Arch
from opusgen.spec.records import Kind, Specials

if TYPE_CHECKING:
    import numpy as np


class Dtype(msgspec.Struct, frozen=True, kw_only=True):
    """A number type. fp8 and bf8 carry their OCP figures here; `on(arch)` gives the format that an arch uses."""

    name: str
    kind: Kind
    bits: int
    signed: bool
    exponent: int
    bias: int
    specials: Specials
    numpy_name: str | None
    stem: str
    spellings: tuple[str, ...]
    gate: str | None
    ocp: Dtype | None = None
    fnuz: Dtype | None = None

    @property
    def mantissa(self) -> int:
        """The bits that are neither sign nor exponent."""
        return self.bits - self.exponent - self.signed

    @property
    def is_float(self) -> bool:
        """False for integers."""
        return self.kind == "float"

    @property
    def cxx(self) -> str:
        """The type's name in namespace opus."""
        return f"{self.stem}_t"

    @property
    def numpy(self) -> np.dtype[Any]:
        """Its type in NumPy or ml_dtypes. Raises LookupError if the row names none."""
        import ml_dtypes  # slow to import, and only running kernels needs it
        import numpy as np

        if self.numpy_name is None:
            raise LookupError(f"NumPy and ml_dtypes have no {self.name}")
        return np.dtype(getattr(ml_dtypes, self.numpy_name, self.numpy_name))

    def on(self, arch: Arch) -> Dtype:
        """The format that it has on this arch, which for most types is the type itself."""
        return (self.fnuz if arch.has("fp8_fnuz") else self.ocp) or self

    @property
    def max_code(self) -> int:
        """The code of the largest finite value."""
        reserved = {"ieee": 1 << self.mantissa, "nan": 1}.get(self.specials, 0)
        return (1 << (self.bits - self.signed)) - 1 - reserved

    def magnitude(self, code: int) -> float:
        """The value of a finite code whose sign is clear."""
        if not self.is_float:
            return code
        field, fraction = divmod(code, 1 << self.mantissa)
        normal = field > 0 or self.mantissa == 0
        return (normal + fraction / (1 << self.mantissa)) * 2.0 ** (field + (not normal) - self.bias)

    def __str__(self) -> str:
        return self.name
