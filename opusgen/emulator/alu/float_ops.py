"""Floating-point arithmetic, for the vector ALU and, under other names, the scalar one.

Reciprocals, roots and transcendentals are correctly rounded here; hardware may be one unit in the last place away.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from opusgen.emulator.alu.formats import BF16, F16, F32, F64, FLOATS, Float, Mode, bits_of
from opusgen.emulator.alu.fused import directed_sum, fma_narrow, fma_wide
from opusgen.emulator.alu.operation import Function, Operation, Reversed, Table, chain, named, uniform
from opusgen.emulator.arrays import FLOAT64, INT64, blend, some
from opusgen.emulator.registers import Array

_PAST_EVERY_RANGE = 4096
_OVERFLOWS_F16 = 2.0**17


def _ordered(lower: bool, a: Array, b: Array) -> Array:
    """IEEE minimum or maximum: -0 is below +0, and a NaN wins."""
    result, equal = (np.minimum if lower else np.maximum)(a, b), a == b
    if some(equal):
        merge = np.bitwise_or if lower else np.bitwise_and
        return blend(bits_of(result), merge(bits_of(a), bits_of(b)), equal).view(a.dtype)
    return np.asarray(result)


def _is_signalling(values: Array) -> Array:
    return np.asarray(np.isnan(values) & (bits_of(values) >> np.finfo(values.dtype).nmant - 1 & 1 == 0))


def _prefer_number(lower: bool, a: Array, b: Array, mode: Mode | None = None) -> Array:
    """A number beats a NaN. The opcodes that obey MODE.IEEE pass `mode`, and then a signalling NaN wins."""
    result = _ordered(lower, a, b)
    if not some(np.isnan(result)):
        return result
    result = np.where(np.isnan(a), b, np.where(np.isnan(b), a, result))
    if mode and mode.ieee:
        result = np.where(_is_signalling(a), a, np.where(_is_signalling(b), b, result))
    return result * 1  # quiets a NaN


def _median(a: Array, b: Array, c: Array, *mode: Mode) -> Array:
    low, high = partial(_prefer_number, True), partial(_prefer_number, False)
    middle = high(low(a, b), low(high(a, b), c))
    return np.where(np.isnan(a) | np.isnan(b) | np.isnan(c), chain(low, low)(a, b, c, *mode), middle)


def _extremes(kind: str) -> Table:
    rows = {}
    flavours: list[tuple[str, str, str, Function, bool]] = [
        ("min", "max", "", _prefer_number, True),
        ("min", "max", "_num", _prefer_number, False),
        ("minimum", "maximum", "", lambda lower, a, b: _ordered(lower, a, b) * 1, False),
    ]
    for least, most, suffix, function, takes_mode in flavours:
        low, high = partial(function, True), partial(function, False)
        forms: dict[str, tuple[int, Function]] = {
            least: (2, low),
            most: (2, high),
            f"{least}3": (3, chain(low, low)),
            f"{most}3": (3, chain(high, high)),
            least + most: (3, chain(low, high)),
            most + least: (3, chain(high, low)),
        }
        if least == "min":
            forms["med3"] = (3, _median)
        for name, (sources, form) in forms.items():
            rows[f"v_{name}{suffix}_{kind}"] = Operation(
                uniform(kind, sources), form, takes_mode=takes_mode, exact=True, denormals="keep_outputs"
            )
    return rows


def _turns(function: Function, offset: float) -> Function:
    """Sine or cosine of x turns; its zeros lie `offset` past each half turn and are exact."""

    def apply(x: Array) -> Array:
        turn = np.fmod(x, 1)
        return np.where((np.fmod(turn - offset, 0.5) == 0) & (x != 0), 0, function(2 * np.pi * turn))

    return apply


_APPROXIMATED: dict[str, Function] = {
    "rcp": np.reciprocal,
    "sqrt": np.sqrt,
    "rsq": lambda x: 1 / np.sqrt(x),
    "exp": np.exp2,
    "log": np.log2,
    "sin": _turns(np.sin, 0),
    "cos": _turns(np.cos, 0.25),
    "tanh": np.tanh,
}


def _approximated(kind: Float, name: str) -> Operation:
    function, flushes = _APPROXIMATED[name], kind is F32 and name not in ("sin", "cos", "tanh")

    def apply(x: Array) -> Array:
        result: Array = function(x.astype(np.float64))
        # A pole counts as an overflow, which MODE.FP16_OVFL saturates.
        return np.where(np.isfinite(x), result.clip(-_OVERFLOWS_F16, _OVERFLOWS_F16), result) if kind is F16 else result

    return Operation(uniform(kind.name, 1), apply, approximate=True, denormals="flush" if flushes else "mode")


def _multiply_adds(kind: Float, stem: str, operation: Operation) -> Table:
    """The forms with the addend in the destination (c) or in a literal (ak), and with a literal factor (mk)."""
    accumulate = replace(operation, signature=f"{uniform(kind.name, 2)} {kind.name}@dst")
    stems = {"fma": ("fmac", "fmaak", "fmamk"), "mad": ("mac", "madak", "madmk")}[stem]
    return {f"v_{name}_{kind.name}": operation for name in (stem, *stems[1:])} | {
        f"v_{stems[0]}_{kind.name}": accumulate
    }


def _unfused(kind: Float) -> Operation:
    def multiply_add(a: Array, b: Array, c: Array, mode: Mode) -> Array:
        controls = mode.controls[kind.name]
        product = kind.flushed(kind.decode(kind.encode(np.multiply(a, b, dtype=np.float64), controls)))
        if controls.rounding:
            return directed_sum(product.astype(np.float64), c.astype(np.float64), controls.rounding)
        return np.asarray(product + c)

    return Operation(uniform(kind.name, 3), multiply_add, takes_mode=True, denormals="flush")


def _arithmetic(kind: Float) -> Table:
    name, unary, binary = kind.name, uniform(kind.name, 1), uniform(kind.name, 2)
    power = "i16" if kind.bits == 16 else "i32"
    below_one = 1 - 2.0 ** -(kind.mantissa_bits + 1)
    fma = Operation(uniform(name, 3), fma_wide)
    if kind is not F64:
        fma = Operation(fma.signature, fma_narrow, directed=lambda a, b, c, way: directed_sum(a * b, c, way))

    def multiply(a: Array, b: Array, mode: Mode) -> Array:
        # A product that is an fp32 denormal would round twice: to a bf16, or before it is flushed.
        wide = kind is BF16 or mode.controls[name].flush_outputs
        return a.astype(FLOAT64) * b.astype(FLOAT64) if wide else a * b

    rows = {
        f"v_add_{name}": Operation(binary, np.add, directed=directed_sum),
        f"v_sub_{name}": Operation(binary, np.subtract, directed=lambda a, b, way: directed_sum(a, -b, way)),
        f"v_subrev_{name}": Operation(
            binary, Reversed(np.subtract), directed=lambda a, b, way: directed_sum(b, -a, way)
        ),
        f"v_mul_{name}": Operation(binary, multiply, directed=lambda a, b, way: a * b, takes_mode=True),
        f"v_ldexp_{name}": Operation(f"{name} <- {name} {power}", partial(_ldexp, kind)),
        f"v_frexp_mant_{name}": Operation(unary, lambda x: np.frexp(x)[0], exact=True),
        f"v_frexp_exp_{power}_{name}": Operation(f"{power} <- {name}", lambda x: np.frexp(x)[1] * np.isfinite(x)),
        f"v_fract_{name}": Operation(unary, lambda x: np.minimum(x.astype(np.float64) - np.floor(x), below_one)),
    }
    for stem, function in (("floor", np.floor), ("ceil", np.ceil), ("trunc", np.trunc), ("rndne", np.rint)):
        rows[f"v_{stem}_{name}"] = Operation(unary, function, exact=True)
    rows |= {f"v_{stem}_{name}": _approximated(kind, stem) for stem in _APPROXIMATED}
    return rows | _multiply_adds(kind, "fma", fma) | _multiply_adds(kind, "mad", _unfused(kind)) | _extremes(name)


def _ldexp(kind: Float, x: Array, power: Array) -> Array:
    limit = _PAST_EVERY_RANGE if kind is F64 else 512  # a narrow result stays a finite fp64 until it is rounded
    power = np.minimum(np.maximum(power, -limit), limit)
    if kind is F64:
        return np.asarray(np.ldexp(x, power))
    exponent: Array = power.astype(INT64) + 1023
    return np.asarray(x.astype(FLOAT64) * (exponent << 52).view(FLOAT64))  # far quicker than np.ldexp


def _zero_wins(a: Array, b: Array) -> Array:
    """Direct3D 9's product: zero times anything is zero."""
    return np.where((a == 0) | (b == 0), 0, np.multiply(a, b, dtype=np.float64))


def _lighting_product(a: Array, b: Array, c: Array) -> Array:
    lowest = np.finfo(np.float32).min
    return np.where((b > lowest) & (c > 0), _zero_wins(a, b), lowest)


def _cube(on_z: Function, on_y: Function, on_x: Function) -> Operation:
    """Each function gets x, y, z, and whether the major axis is negative."""

    def apply(x: Array, y: Array, z: Array) -> Array:
        other = np.where(np.abs(y) >= np.abs(x), on_y(x, y, z, y < 0), on_x(x, y, z, x < 0))
        major_z = (np.abs(z) >= np.abs(x)) & (np.abs(z) >= np.abs(y))
        return np.where(major_z, on_z(x, y, z, z < 0), other)

    return Operation(uniform("f32", 3), apply)


def table() -> Table:
    """The floating-point operations, by opcode."""
    rows = {name: operation for kind in FLOATS.values() for name, operation in _arithmetic(kind).items()}
    fma_zero_wins = Operation(
        uniform("f32", 3), lambda a, b, c: np.where((a == 0) | (b == 0), c, fma_narrow(a, b, c)), denormals="flush"
    )
    mad = rows["v_mad_f32"]
    return rows | named(
        {
            "v_rcp_iflag_f32": rows["v_rcp_f32"],
            "v_exp_legacy_f32": rows["v_exp_f32"],
            "v_log_legacy_f32": rows["v_log_f32"],
            "v_fma_legacy_f16": rows["v_fma_f16"],
            "v_mad_legacy_f16": rows["v_mad_f16"],
            "v_mul_legacy_f32 v_mul_dx9_zero_f32": Operation(uniform("f32", 2), _zero_wins),
            "v_mad_legacy_f32": replace(
                mad, function=lambda a, b, c, mode: np.where((a == 0) | (b == 0), c + 0, mad.function(a, b, c, mode))
            ),
            "v_fma_legacy_f32 v_fma_dx9_zero_f32": fma_zero_wins,
            "v_fmac_legacy_f32 v_fmac_dx9_zero_f32": replace(fma_zero_wins, signature="f32 <- f32 f32 f32@dst"),
            "v_mullit_f32": Operation(uniform("f32", 3), _lighting_product),
            "v_cubeid_f32": _cube(lambda x, y, z, n: 4.0 + n, lambda x, y, z, n: 2.0 + n, lambda x, y, z, n: 0.0 + n),
            "v_cubema_f32": _cube(lambda x, y, z, n: 2 * z, lambda x, y, z, n: 2 * y, lambda x, y, z, n: 2 * x),
            "v_cubesc_f32": _cube(
                lambda x, y, z, n: np.where(n, -x, x), lambda x, y, z, n: x, lambda x, y, z, n: np.where(n, z, -z)
            ),
            "v_cubetc_f32": _cube(lambda x, y, z, n: -y, lambda x, y, z, n: np.where(n, -z, z), lambda x, y, z, n: -y),
        }
    )
