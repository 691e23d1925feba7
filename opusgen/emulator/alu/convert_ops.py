"""Conversions among integers, fp64, fp32, fp16 and bf16."""

from dataclasses import replace

import numpy as np

from opusgen.emulator.alu.elementwise import clamp_to_unit
from opusgen.emulator.alu.formats import BF16, F16, TYPES, Float, Mode, Rounding, join_halves
from opusgen.emulator.alu.operation import Function, Operation, Table, identity, named
from opusgen.emulator.arrays import FLOAT64, some
from opusgen.emulator.registers import Array

_BY_ROUNDING: tuple[Function, ...] = (np.rint, np.ceil, np.floor, np.trunc)


def _to_integer(kind: str, to_whole: Function = identity) -> Function:
    """Truncates and saturates; NaN gives 0."""
    dtype = TYPES[kind].dtype
    lowest, highest = (np.array(limit, FLOAT64) for limit in (np.iinfo(dtype).min, np.iinfo(dtype).max))

    def convert(values: Array) -> Array:
        if some(is_nan := np.isnan(values)):
            values = np.where(is_nan, 0, values)
        return np.asarray(np.minimum(np.maximum(to_whole(values.astype(FLOAT64)), lowest), highest).astype(dtype))

    return convert


def _normalised(kind: str) -> Function:
    largest = np.iinfo(TYPES[kind].dtype).max
    return _to_integer(kind, lambda values: np.rint(np.clip(values, -1, 1) * largest))


def _integer_pair(source: str, convert: Function) -> Operation:
    return Operation(
        f"u32 <- {source} {source}", lambda a, b: join_halves(convert(a).view(np.uint16), convert(b).view(np.uint16))
    )


def _float_pair(source: str, kind: Float, rounding: Rounding) -> Operation:
    def convert(a: Array, b: Array, mode: Mode) -> Array:
        controls = replace(mode.controls[kind.name], rounding=rounding)
        return join_halves(kind.encode(a * 1, controls), kind.encode(b * 1, controls))

    def clamped(a: Array, b: Array, mode: Mode) -> Array:
        return convert(clamp_to_unit(a), clamp_to_unit(b), mode)

    return Operation(f"u32 <- {source} {source}", convert, clamped, takes_mode=True)


def _insert_byte(value: Array, position: Array, others: Array, mode: Mode) -> Array:
    byte = np.minimum(_to_integer("u32", _BY_ROUNDING[mode.controls["f32"].rounding])(value), 0xFF)
    shift = (position & 3) * 8
    return np.asarray(others & ~(0xFF << shift) | byte << shift)


def _byte_to_float(shift: int) -> Operation:
    return Operation("f32 <- u32", lambda a: (a >> shift & 0xFF).astype(np.float32))


def table() -> Table:
    """The conversions, by opcode."""
    rows: Table = {
        "v_cvt_f32_bf16": Operation("f32 <- bf16", identity, denormals="keep"),
        "v_cvt_off_f32_i4": Operation("f32 <- i32", lambda a: (a << 28 >> 28) / 16),
        "v_cvt_flr_i32_f32 v_cvt_floor_i32_f32": Operation("i32 <- f32", _to_integer("i32", np.floor)),
        "v_cvt_rpi_i32_f32 v_cvt_nearest_i32_f32": Operation(
            "i32 <- f32", _to_integer("i32", lambda values: np.floor(values + 0.5))
        ),
        "v_cvt_pkrtz_f16_f32 v_cvt_pk_rtz_f16_f32": _float_pair("f32", F16, Rounding.ZERO),
        "v_cvt_pk_f16_f32": _float_pair("f32", F16, Rounding.NEAREST),
        "v_cvt_pk_bf16_f32": _float_pair("f32", BF16, Rounding.NEAREST),
        "v_pack_b32_f16": _float_pair("f16", F16, Rounding.NEAREST),
        "v_cvt_pk_u8_f32": Operation("u32 <- f32 u32 u32", _insert_byte, takes_mode=True),
        "v_cvt_pkaccum_u8_f32": Operation("u32 <- f32 u32 u32@dst", _insert_byte, takes_mode=True),
    }
    for narrow, wide in (("f16", "f32"), ("f32", "f64")):
        rows[f"v_cvt_{narrow}_{wide}"] = Operation(f"{narrow} <- {wide}", lambda x: x * 1)  # quiets a NaN
        rows[f"v_cvt_{wide}_{narrow}"] = Operation(f"{wide} <- {narrow}", lambda x: x * 1, exact=True)
    for sign in "ui":
        short = f"{sign}16"
        for real, whole in (("f16", short), ("f32", f"{sign}32"), ("f64", f"{sign}32")):
            truncate = _to_integer(whole)  # here `clamp` only asks for an exception
            rows[f"v_cvt_{whole}_{real}"] = Operation(f"{whole} <- {real}", truncate, clamped=truncate)
            rows[f"v_cvt_{real}_{whole}"] = Operation(f"{real} <- {whole}", lambda n: n.astype(np.float64), exact=True)
        rows[f"v_cvt_norm_{short}_f16"] = Operation(f"{short} <- f16", _normalised(short))
        rows[f"v_cvt_pk_{short}_f32"] = _integer_pair("f32", _to_integer(short))
        for real in ("f16", "f32"):
            rows[f"v_cvt_pknorm_{short}_{real} v_cvt_pk_norm_{short}_{real}"] = _integer_pair(real, _normalised(short))
    return named(rows) | {f"v_cvt_f32_ubyte{byte}": _byte_to_float(8 * byte) for byte in range(4)}
