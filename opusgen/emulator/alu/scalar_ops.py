"""The scalar ALU's integer and bitwise operations. Its float operations are the vector ALU's."""

import numpy as np

from opusgen.emulator.alu import bit_tricks as bit
from opusgen.emulator.alu.operation import Function, Operation, Table, identity, named, uniform
from opusgen.emulator.registers import Array

_LOGIC: dict[str, Function] = {
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "nand": lambda a, b: ~(a & b),
    "nor": lambda a, b: ~(a | b),
    "xnor": lambda a, b: ~(a ^ b),
    "andn1 and_not0": lambda a, b: ~a & b,
    "andn2 and_not1": lambda a, b: a & ~b,
    "orn1 or_not0": lambda a, b: ~a | b,
    "orn2 or_not1": lambda a, b: a | ~b,
}


def _tested(signature: str, function: Function) -> Operation:
    """SCC says whether the result is nonzero."""

    def apply(*values: Array) -> tuple[Array, Array]:
        result = function(*values)
        return result, result != 0

    return Operation(signature.replace("<-", "u32@scc <-"), apply)


def _overflowing(signature: str, function: Function) -> Operation:
    """SCC says whether the result fits its type."""
    dtype = np.int32 if signature.startswith("i") else np.uint32

    def apply(a: Array, b: Array) -> tuple[Array, Array]:
        exact = function(a.astype(np.int64), b)
        result = exact.astype(dtype)
        return result, result != exact

    return Operation(signature.replace("<-", "u32@scc <-"), apply)


def _choose(kind: str, prefer_first: Function) -> Operation:
    def apply(a: Array, b: Array) -> tuple[Array, Array]:
        first = prefer_first(a, b)
        return np.where(first, a, b), first

    return Operation(f"{kind} u32@scc <- {kind} {kind}", apply)


def _exec_update(kind: str, function: Function, save: bool) -> Operation:
    def apply(source: Array, old: Array) -> tuple[Array, Array, Array]:
        new = function(source, old)
        return old if save else new, new, new != 0

    return Operation(f"{kind} {kind}@exec u32@scc <- {kind} {kind}@exec", apply)


def _select(a: Array, b: Array, scc: Array) -> Array:
    return np.where(scc, a, b)


def _extract(value: Array, control: Array) -> Array:
    return bit.extract(value, control, control >> 16 & 0x7F)


def _quads(value: Array) -> list[Array]:
    return [quad != 0 for quad in bit.fields(value, 4)]


def _bitwise(bits: int) -> Table:
    kind, signed, b = f"u{bits}", f"i{bits}", f"b{bits}"
    unary, by_amount, count = uniform(kind, 1), f"{kind} <- {kind} u32", f"u32 <- {kind}"
    one = np.ones((1, 1), f"u{bits // 8}")
    rows: Table = {
        f"s_mov_{b}": Operation(unary, identity),
        f"s_cmov_{b}": Operation(f"{unary} {kind}@dst u32@scc", _select),
        f"s_cselect_{b}": Operation(f"{uniform(kind, 2)} u32@scc", _select),
        f"s_not_{b}": _tested(unary, np.invert),
        f"s_brev_{b}": Operation(unary, bit.reverse_bits),
        f"s_wqm_{b}": _tested(unary, lambda a: bit.from_fields([15 * quad for quad in _quads(a)], 4)),
        f"s_quadmask_{b}": _tested(unary, lambda a: bit.from_fields(_quads(a), 1)),
        f"s_lshl_{b}": _tested(by_amount, bit.shift_left),
        f"s_lshr_{b}": _tested(by_amount, bit.shift_right),
        f"s_ashr_{signed}": _tested(f"{signed} <- {signed} u32", bit.shift_right),
        f"s_bfe_{kind}": _tested(by_amount, _extract),
        f"s_bfe_{signed}": _tested(f"{signed} <- {signed} u32", _extract),
        f"s_bfm_{b}": Operation(f"{kind} <- u32 u32", lambda width, at: bit.field_mask(width, at, one.dtype.str)),
        f"s_bcnt0_i32_{b}": _tested(count, lambda a: bit.count_ones(~a)),
        f"s_bcnt1_i32_{b}": _tested(count, bit.count_ones),
        f"s_ff0_i32_{b}": Operation(count, lambda a: bit.trailing_zeros(~a)),
        f"s_ff1_i32_{b} s_ctz_i32_{b}": Operation(count, bit.trailing_zeros),
        f"s_flbit_i32_{b} s_clz_i32_{kind}": Operation(count, bit.leading_zeros),
        f"s_bitset0_{b}": Operation(f"{kind} <- u32 {kind}@dst", lambda at, old: old & ~bit.shift_left(one, at)),
        f"s_bitset1_{b}": Operation(f"{kind} <- u32 {kind}@dst", lambda at, old: old | bit.shift_left(one, at)),
        f"s_bitcmp0_{b}": Operation(f"u32@scc <- {kind} u32", lambda a, at: ~bit.shift_right(a, at) & 1),
        f"s_bitcmp1_{b}": Operation(f"u32@scc <- {kind} u32", lambda a, at: bit.shift_right(a, at) & 1),
    }
    for names, function in _LOGIC.items():
        for name in names.split():
            rows[f"s_{name}_{b}"] = _tested(uniform(kind, 2), function)
            rows[f"s_{name}_saveexec_{b}"] = _exec_update(kind, function, save=True)
            rows[f"s_{name}_wrexec_{b}"] = _exec_update(kind, function, save=False)
    return rows


def _shift_add(amount: int) -> Operation:
    return _overflowing(uniform("u32", 2), lambda a, b: (a << amount) + b)


def table() -> Table:
    """The scalar operations, by opcode."""
    unsigned, signed = uniform("u32", 2), uniform("i32", 2)
    rows: Table = {
        "s_add_u32 s_add_co_u32": Operation("u32 u32@scc <- u32 u32", bit.add_with_carry),
        "s_sub_u32 s_sub_co_u32": Operation("u32 u32@scc <- u32 u32", bit.subtract_with_borrow),
        "s_addc_u32 s_add_co_ci_u32": Operation("u32 u32@scc <- u32 u32 u32@scc", bit.add_with_carry),
        "s_subb_u32 s_sub_co_ci_u32": Operation("u32 u32@scc <- u32 u32 u32@scc", bit.subtract_with_borrow),
        "s_add_i32 s_add_co_i32": _overflowing(signed, np.add),
        "s_sub_i32 s_sub_co_i32": _overflowing(signed, np.subtract),
        "s_addk_i32 s_addk_co_i32": _overflowing("i32 <- i32@dst i16", np.add),
        "s_add_nc_u64": Operation(uniform("u64", 2), np.add),
        "s_sub_nc_u64": Operation(uniform("u64", 2), np.subtract),
        "s_mul_u64": Operation(uniform("u64", 2), np.multiply),
        "s_mul_i32": Operation(unsigned, np.multiply),
        "s_mulk_i32": Operation("i32 <- i32@dst i16", np.multiply),
        "s_mul_hi_u32": Operation(unsigned, bit.multiply_high),
        "s_mul_hi_i32": Operation(signed, bit.multiply_high),
        "s_min_i32": _choose("i32", np.less),
        "s_min_u32": _choose("u32", np.less),
        "s_max_i32": _choose("i32", np.greater_equal),
        "s_max_u32": _choose("u32", np.greater_equal),
        "s_abs_i32": _tested("i32 <- i32", np.abs),
        "s_absdiff_i32": _tested(signed, lambda a, b: np.abs(a - b)),
        "s_movk_i32 s_sext_i32_i16": Operation("i32 <- i16", identity),
        "s_cmovk_i32": Operation("i32 <- i16 i32@dst u32@scc", _select),
        "s_sext_i32_i8": Operation("i32 <- i32", lambda a: a << 24 >> 24),
        "s_flbit_i32 s_cls_i32": Operation("u32 <- i32", bit.leading_signs),
        "s_flbit_i32_i64 s_cls_i32_i64": Operation("u32 <- i64", bit.leading_signs),
        "s_pack_ll_b32_b16": Operation(unsigned, lambda a, b: a & 0xFFFF | b << 16),
        "s_pack_lh_b32_b16": Operation(unsigned, lambda a, b: a & 0xFFFF | b & 0xFFFF0000),
        "s_pack_hl_b32_b16": Operation(unsigned, lambda a, b: a >> 16 | b << 16),
        "s_pack_hh_b32_b16": Operation(unsigned, lambda a, b: a >> 16 | b & 0xFFFF0000),
        "s_bitreplicate_b64_b32": Operation("u64 <- u32", lambda a: bit.from_fields(bit.fields(a, 1), 2) * 3),
    }
    rows |= {f"s_lshl{amount}_add_u32": _shift_add(amount) for amount in range(1, 5)}
    return named(rows | _bitwise(32) | _bitwise(64))
