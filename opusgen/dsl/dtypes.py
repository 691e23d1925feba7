"""Number types, their literals, and the type in which an operation computes."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from opusgen.dsl.locations import KernelError
from opusgen.dsl.trace import current, in_force, model_in_force
from opusgen.errors import OpusgenError, unknown
from opusgen.model import Arch, Model
from opusgen.model.dtypes import Dtype
from opusgen.spec.tables import Specs

_PLAIN_SPELLINGS = {"bool": "bool", "i32": "int", "u32": "unsigned", "fp32": "float", "fp64": "double"}


@dataclass(frozen=True)
class NumberType:
    """A row of specs/dtypes.yaml, or bool."""

    name: str

    @property
    def bits(self) -> int:
        """The width of one value. A bool takes a byte."""
        return self._facts.bits

    @property
    def is_float(self) -> bool:
        """False for integers and bool."""
        return self._facts.is_float

    @property
    def is_signed(self) -> bool:
        """Whether it has negative values."""
        return self._facts.signed

    @property
    def largest(self) -> float:
        """The largest finite value, on the arch that the kernel is being traced for."""
        trace = current()
        if self._facts.fnuz:
            trace.assumptions.add(f"OPUS_HAS_FP8_FNUZ == {trace.arch.has('fp8_fnuz'):d}")
        facts = self._facts.on(trace.arch)
        return facts.magnitude(facts.max_code)

    @property
    def cxx(self) -> str:
        """Its name in the kernel that is being traced, whose file then declares that name."""
        if self.name in _PLAIN_SPELLINGS:
            return _PLAIN_SPELLINGS[self.name]
        current().type_names.add(self._facts.cxx)
        return self._facts.cxx

    def numpy(self, arch: str | Arch, *, specs: Specs = ()) -> np.dtype[Any]:
        """The arrays that a kernel for `arch` takes. Values narrower than a byte come as `pack` gives them."""
        with in_force(model := model_in_force(specs)):
            facts = self._facts.on(model.arch(arch) if isinstance(arch, str) else arch)
        if self == boolean:
            return np.dtype(bool)
        return facts.numpy if facts.numpy_name and facts.bits >= 8 else np.dtype(np.uint8)

    def pack(self, values: ArrayLike) -> NDArray[np.uint8]:
        """On the host: values of 4 or 6 bits as a kernel takes them. A row's follow each other, lowest bits first.

        Floats are rounded to the nearest, and integers must be in range.
        """
        bits, given = self._packed_bits(), np.atleast_1d(values)
        if given.shape[-1] * bits % 8:
            raise OpusgenError(f"{given.shape[-1]} values of {self} do not fill whole bytes; pad the rows")
        with np.errstate(invalid="ignore"):
            narrow = given.astype(self._facts.numpy)
        if np.isnan(given).any() if self.is_float else (narrow.astype(np.int8) != given).any():
            raise OpusgenError(f"{self} cannot hold some of these values")
        digits = np.unpackbits(narrow.view(np.uint8)[..., None], axis=-1, count=bits, bitorder="little")
        return np.packbits(digits.reshape(*given.shape[:-1], given.shape[-1] * bits), axis=-1, bitorder="little")

    def unpack(self, packed: NDArray[np.uint8]) -> NDArray[Any]:
        """On the host: the values in bytes such as `pack` gives, as an array of their type in ml_dtypes."""
        bits = self._packed_bits()
        if (
            not isinstance(packed, np.ndarray)
            or packed.dtype != np.uint8
            or not packed.ndim
            or packed.shape[-1] * 8 % bits
        ):
            raise OpusgenError(f"unpack takes an array of uint8 whose rows hold a whole number of {self}")
        digits = np.unpackbits(packed, axis=-1, bitorder="little")
        by_value = digits.reshape(*packed.shape[:-1], packed.shape[-1] * 8 // bits, bits)
        return np.packbits(by_value, axis=-1, bitorder="little")[..., 0].view(self._facts.numpy)

    def _packed_bits(self) -> int:
        if self.bits >= 8:
            raise OpusgenError(f"{self} is not packed; convert an array with .astype(dsl.{self}.numpy(arch))")
        return self.bits

    @property
    def _facts(self) -> Dtype:
        dtypes = model_in_force().dtypes
        if self.name != "bool" and self.name not in dtypes:
            raise KernelError(unknown("number type", self.name, dtypes))
        return dtypes["u8" if self.name == "bool" else self.name]

    def __repr__(self) -> str:
        return self.name


@dataclass(frozen=True)
class TypeParameter:
    """Stands for a number type in annotations. A launch takes it from the arrays; otherwise it is a constant."""

    name: str
    default: NumberType | str


boolean = NumberType("bool")
fp64, fp32, fp16, bf16 = map(NumberType, ["fp64", "fp32", "fp16", "bf16"])
fp8, bf8, fp4, e8m0, e5m3 = map(NumberType, ["fp8", "bf8", "fp4", "e8m0", "e5m3"])
i64, i32, i16, i8, u64, u32, u16, u8 = map(NumberType, ["i64", "i32", "i16", "i8", "u64", "u32", "u16", "u8"])
fp6, bf6, i4, u4 = map(NumberType, ["fp6", "bf6", "i4", "u4"])

_BY_RANK = (i32, u32, i64, u64, fp32, fp64)


def number_type(given: object) -> NumberType:
    """A number type, or one by its name."""
    found = NumberType(given) if isinstance(given, str) else given
    if not isinstance(found, NumberType):
        raise KernelError(f"expected a number type, such as dsl.fp32 or a matrix's .dtype, not {given!r}")
    if found.bits < 8 and found.bits not in (4, 6):
        raise KernelError(f"tiles hold elements of 4 bits, 6 bits or whole bytes, and {found} has {found.bits} bits")
    return found


def computed(*dtypes: NumberType) -> NumberType:
    """As in C++, but narrow floats count as fp32."""
    wide = [dtype if dtype in _BY_RANK else fp32 if dtype.is_float else i32 for dtype in dtypes]
    return max(wide, key=_BY_RANK.index)


def of_array(dtype: np.dtype[Any], model: Model, arch: Arch) -> NumberType | None:
    """The number type that a kernel sees in such an array. The arch's own flavour of fp8 is plain fp8."""
    for facts in sorted(model.dtypes.values(), key=lambda facts: facts.ocp is None):
        if facts.bits >= 8 and facts.on(arch).numpy_name == dtype.name:
            return NumberType(facts.name)
    return boolean if dtype.kind == "b" else None


def spell(number: float, dtype: NumberType) -> str:
    """A Python number as a C++ literal of that type."""
    if dtype == boolean:
        return str(number).lower()
    if not dtype.is_float:
        suffix = {i32: "", u32: "u", i64: "ll", u64: "ull"}[dtype]
        return f"({number + 1}{suffix} - 1)" if number == -(2 ** (dtype.bits - 1)) else f"{number}{suffix}"
    suffix = "f" if dtype == fp32 else ""
    with np.errstate(over="ignore"):
        rounded = np.float32(number) if dtype == fp32 else np.float64(number)
    if math.isnan(rounded):
        return f'__builtin_nan{suffix}("")'
    return f"{'-' * (number < 0)}__builtin_inf{suffix}()" if math.isinf(rounded) else f"{rounded!s}{suffix}"
