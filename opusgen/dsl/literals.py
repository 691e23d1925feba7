"""Python numbers as C++."""

import math

import numpy as np

from opusgen.dsl.dtypes import NumberType, boolean, fp32, i32, i64, u64


def spell(number: float, dtype: NumberType) -> str:
    if dtype == boolean:
        return str(number).lower()
    if not dtype.is_float:
        suffix = {i32: "", i64: "ll", u64: "ull"}[dtype]
        return f"({number + 1}{suffix} - 1)" if number == -(2 ** (dtype.bits - 1)) else f"{number}{suffix}"
    suffix = "f" if dtype == fp32 else ""
    with np.errstate(over="ignore"):
        rounded = np.float32(number) if dtype == fp32 else np.float64(number)
    if math.isnan(rounded):
        return f'__builtin_nan{suffix}("")'
    return f"{'-' * (number < 0)}__builtin_inf{suffix}()" if math.isinf(rounded) else f"{rounded!s}{suffix}"
