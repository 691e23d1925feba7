"""The number types and their formats."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from opusgen.model import Arch, Model
from opusgen.model.dtypes import Dtype


class Spelling(NamedTuple):
    """A built-in type with a dtype's format, where `condition` holds."""

    type: str
    dtype: Dtype
    condition: str | None


def context(model: Model, archs: Sequence[Arch]) -> dict[str, Any]:
    dtypes: list[Dtype] = list(model.dtypes.values())
    formats = [dtype for dtype in dtypes if not dtype.fnuz]
    return {
        "formats": [(dtype, _hex(dtype.magnitude(dtype.max_code)), _hex(_smallest_normal(dtype))) for dtype in formats],
        "built_in": [dtype for dtype in dtypes if dtype.spellings],
        "coded": [dtype for dtype in formats if not dtype.spellings],
        "flavoured": [dtype for dtype in dtypes if dtype.fnuz],
        "spellings": _spellings(formats),
    }


def _smallest_normal(dtype: Dtype) -> float:
    return dtype.magnitude(1 << dtype.mantissa if dtype.mantissa else 0) if dtype.is_float else 1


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
