"""The formats of NumPy's and C++'s own number types, against which the rows of `dtypes` are held."""

import re
from typing import NamedTuple


class Format(NamedTuple):
    """What the codes of a type mean. The names are those of a dtype's columns."""

    kind: str
    bits: int
    signed: bool
    exponent: int = 0
    bias: int = 0
    specials: str = "none"


def _float(bits: int, exponent: int, specials: str, bias: int = 0, *, signed: bool = True) -> Format:
    return Format("float", bits, signed, exponent, bias or (1 << exponent - 1) - 1, specials)


# Listed here because importing NumPy takes longer than most commands. A test holds the list against NumPy.
NUMPY_FORMATS = {
    "float64": _float(64, 11, "ieee"),
    "float32": _float(32, 8, "ieee"),
    "float16": _float(16, 5, "ieee"),
    "bfloat16": _float(16, 8, "ieee"),
    "float8_e3m4": _float(8, 3, "ieee"),
    "float8_e4m3": _float(8, 4, "ieee"),
    "float8_e4m3fn": _float(8, 4, "nan"),
    "float8_e4m3fnuz": _float(8, 4, "fnuz", bias=8),
    "float8_e4m3b11fnuz": _float(8, 4, "fnuz", bias=11),
    "float8_e5m2": _float(8, 5, "ieee"),
    "float8_e5m2fnuz": _float(8, 5, "fnuz", bias=16),
    "float8_e8m0fnu": _float(8, 8, "nan", signed=False),
    "float6_e2m3fn": _float(6, 2, "none"),
    "float6_e3m2fn": _float(6, 3, "none"),
    "float4_e2m1fn": _float(4, 2, "none"),
    **{f"{sign}int{bits}": Format("int", bits, not sign) for sign in ("", "u") for bits in (4, 8, 16, 32, 64)},
}
_CXX_FLOATS = {
    "double": "float64",
    "float": "float32",
    "__fp16": "float16",
    "_Float16": "float16",
    "__bf16": "bfloat16",
}
_CXX_INTEGER = re.compile(r"(?:(signed|unsigned) ?)?(?:(char|short|long long|long|)(?: ?int)?|_BitInt\((\d+)\))")
_INTEGER_BITS = {"char": 8, "short": 16, "": 32, "long": 64, "long long": 64}
_CHARACTERS = {"char16_t": "uint16", "char32_t": "uint32"}


def numpy_format(name: str) -> Format | None:
    """The format of a type of NumPy or ml_dtypes, if there is one of this name."""
    if name not in NUMPY_FORMATS:  # perhaps another name for one, such as `half`
        import numpy as np

        name = np.dtype(name).name if name in np.sctypeDict or name in np.typecodes["All"] else name
    return NUMPY_FORMATS.get(name)


def cxx_format(spelling: str) -> Format | None:
    """The format of a built-in C++ type, if this is one. A `_BitInt` counts as the bytes that it takes."""
    if named := (_CXX_FLOATS | _CHARACTERS).get(spelling):
        return NUMPY_FORMATS[named]
    if not (match := _CXX_INTEGER.fullmatch(spelling)):
        return None
    sign, word, width = match.groups()
    return Format(
        "int", max(8, 1 << (int(width) - 1).bit_length()) if width else _INTEGER_BITS[word], sign != "unsigned"
    )
