"""PTX's floating-point and matrix results, computed in NumPy, and how near to them a result must be."""

import ml_dtypes
import numpy as np

NAN = 0x7FFFFFFF
SMALLEST_NORMAL = 2.0**-126
MMA_TYPES = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "e4m3": ml_dtypes.float8_e4m3fn, "s8": np.int8}

_FUNCTIONS = {
    "sqrt": np.sqrt,
    "rcp": np.reciprocal,
    "rsqrt": lambda a: 1 / np.sqrt(a),
    "ex2": np.exp2,
    "lg2": np.log2,
    "tanh": np.tanh,
    "div": np.divide,
}


def _flushed(x):
    return np.where(abs(x) < SMALLEST_NORMAL, np.copysign(0, x), x)


@np.errstate(all="ignore")
def math_errors(name, inputs, bits):
    """Which results break PTX's promise. NaN, infinity and zero must have the very bits."""
    stem, rounding = name.split("_")[:2]
    flush = _flushed if name.endswith("_ftz") else lambda x: x
    operands = [flush(inputs[x].view(np.float32).astype(np.float64)) for x in "ab"[: 1 + (stem == "div")]]
    true = flush(_FUNCTIONS[stem](*operands))
    if (stem, rounding) == ("div", "approx"):
        a, b = operands
        true = np.where(abs(b) > 2.0**126, a * np.copysign(0, b), true)
    rounded = true.astype(np.float32)
    wanted = np.where(np.isnan(true), NAN, rounded.view(np.uint32))
    if rounding == "rn":
        return bits != wanted

    ulp = 2.0 ** (np.floor(np.log2(np.maximum(abs(true), SMALLEST_NORMAL))) - 23)
    bound = {
        "sqrt": abs(true) * 2.0**-23,
        "rcp": ulp,
        "rsqrt": abs(true) * 2**-22.9,
        "ex2": 2.5 * ulp,
        "lg2": np.maximum(abs(true), 1) * 2.0**-22,
        "tanh": abs(true) * 2.0**-11,
        "div": 2 * ulp,
    }[stem]
    near = abs(bits.view(np.float32) - true) <= bound
    return (bits != wanted) & ~(near & np.isfinite(true) & (true != 0))


@np.errstate(all="ignore")
def mma_result(name, inputs):
    """a * b + c in fp64, laid out as in the PTX manual, and the sum of its terms' sizes."""
    dtype = MMA_TYPES[name.split("_")[1]]
    a, b = (inputs[x].view(dtype).astype(np.float64) for x in "ab")
    c = inputs["c"].view(np.int32 if dtype == np.int8 else np.float32).astype(np.float64)
    cases, packed = len(a), a.shape[2] // 4
    # Axes: case, lane / 4, lane % 4, the register's bits from the top, element.
    a, b = a.reshape(cases, 8, 4, 2, 2, packed), b.reshape(cases, 8, 4, 2, packed)

    def product(a, b):
        return np.einsum("cgtkhe,cntke->cghn", a, b).reshape(cases, 8, 2, 4, 2).swapaxes(2, 3).reshape(cases, 32, 4)

    return product(a, b) + c, product(abs(a), abs(b)) + abs(c)


@np.errstate(all="ignore")
def mma_errors(name, inputs, bits):
    """Which results are further from the true sum than fp32 additions in some order can explain."""
    true, size = mma_result(name, inputs)
    if "s8" in name:
        whole = true.clip(-(2**31), 2**31 - 1) if name.endswith("satfinite") else true
        return bits != whole.astype(np.int64).astype(np.uint32)
    wanted = np.where(np.isnan(true), NAN, true.astype(np.float32).view(np.uint32))
    near = abs(bits.view(np.float32) - true) <= size * 2.0**-21 + 2.0**-145
    return (bits != wanted) & ~(near & np.isfinite(true))
