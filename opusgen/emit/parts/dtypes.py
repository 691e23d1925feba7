"""The number types and their formats."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from opusgen.model import Arch, Model
from opusgen.model.dtypes import Dtype

_ALIASED_LENGTHS = (1, 2, 4, 8, 16, 32, 64)
_LANGUAGE_FLOATS = {"fp64": "double", "fp32": "float", "fp16": "_Float16"}
_SPECIALS = {"none": "0", "ieee": "top_exponent", "nan": "top_code", "fnuz": "minus_zero"}
_INTEGERS = {8: "char", 16: "short", 32: "int", 64: "long long"}


class Spelling(NamedTuple):
    """A built-in type with a dtype's format, where `condition` holds."""

    type: str
    dtype: Dtype
    condition: str | None


def context(model: Model, archs: Sequence[Arch]) -> dict[str, Any]:
    """The dtypes, sorted by how C++ declares them."""
    dtypes: list[Dtype] = list(model.dtypes.values())
    formats = [dtype for dtype in dtypes if not dtype.fnuz]
    return {
        "formats": [(dtype, _fields(dtype)) for dtype in formats],
        "held": [_held(dtype) for dtype in formats],
        "lengths": _ALIASED_LENGTHS,
        "built_in": [dtype for dtype in dtypes if dtype.spellings],
        "coded": [dtype for dtype in formats if not dtype.spellings],
        "flavoured": [dtype for dtype in dtypes if dtype.fnuz],
        "spellings": _spellings(formats),
    }


def _fields(dtype: Dtype) -> str:
    """The initialisers of an `impl::format`."""
    fields = f"{dtype.bits}, {str(dtype.signed).lower()}, {dtype.max_code:#x}ull"
    if not dtype.is_float:
        return fields
    shape = f"{dtype.exponent}, {dtype.mantissa}, {dtype.bias}, {_SPECIALS[dtype.specials]}"
    largest, smallest = dtype.magnitude(dtype.max_code), dtype.magnitude(dtype.mantissa and 1 << dtype.mantissa)
    return f"{fields}, {shape}, {_hex(largest)}, {_hex(smallest)}"


def _held(dtype: Dtype) -> str:
    if dtype.name in _LANGUAGE_FLOATS:
        return _LANGUAGE_FLOATS[dtype.name]
    is_signed = dtype.signed and not dtype.is_float and dtype.bits >= 8
    return f"{'signed' if is_signed else 'unsigned'} {_INTEGERS[max(dtype.bits, 8)]}"


def _hex(value: float) -> str:
    fraction, _, exponent = float(value).hex().partition("p")
    return f"{fraction.rstrip('0').rstrip('.')}p{exponent}"


def _spellings(formats: Sequence[Dtype]) -> list[Spelling]:
    """Each spelling always has its dtype's format, unless two dtypes share it: their gates then say whose it is."""
    every = [spelling for dtype in formats for spelling in dtype.spellings]
    return [
        Spelling(spelling, dtype, f"{'!' * index}OPUS_CLANG_{dtype.gate.upper()}" if shared and dtype.gate else None)
        for dtype in formats
        for index, spelling in enumerate(dtype.spellings)
        for shared in [every.count(spelling) > 1]
    ]
