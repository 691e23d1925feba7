"""Names for the variants of one kernel, which must differ so that they link into one program."""

import hashlib
import re
from collections.abc import Mapping

import numpy as np

from opusgen.dsl.dtypes import NumberType
from opusgen.dsl.names import identifier
from opusgen.errors import OpusgenError

_IN_NUMBERS = str.maketrans(".-", "pm", "+")


def variant_name(stem: str, constants: Mapping[str, object]) -> str:
    """The stem, and then each constant's name and value in alphabetical order, as in gemm_dtype_fp8_waves_4."""
    return identifier("_".join([stem, *(f"{name}_{_word(constants[name])}" for name in sorted(constants))]))


def chosen_name(name: object) -> str:
    """A name of the user's own, which is kept as it is."""
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) or identifier(name) == f"{name}_":
        raise OpusgenError(f"{name!r} cannot name a C++ function; use letters, digits and _, and no reserved word")
    return name


def _word(value: object) -> str:
    """What a name cannot spell is hashed, without the addresses that would change from run to run."""
    if isinstance(value, int | float | np.number | np.bool_ | NumberType | None):
        return str(value).translate(_IN_NUMBERS)
    if isinstance(value, str) and re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", value):
        return value
    described = re.sub(r" at 0x[0-9a-f]+", "", repr(value))
    return hashlib.sha256(described.encode(errors="backslashreplace")).hexdigest()[:8]
