"""The vector ALU's integer and bitwise operations."""

from functools import reduce

import numpy as np

from opusgen.emulator.alu import bit_tricks as bit
from opusgen.emulator.alu.formats import TYPES
from opusgen.emulator.alu.operation import (
    Function,
    Operation,
    Reversed,
    Table,
    chain,
    identity,
    named,
    saturating,
    uniform,
)
from opusgen.emulator.arrays import blend
from opusgen.emulator.registers import Array

UNARY, BINARY, TERNARY = (uniform("u32", sources) for sources in (1, 2, 3))


def _saturable(signature: str, function: Function) -> Operation:
    return Operation(signature, function, clamped=saturating(function, signature.split()[0]))


def _multiply_add(a: Array, b: Array, c: Array) -> Array:
    return np.asarray(a * b + c)


def _median(a: Array, b: Array, c: Array) -> Array:
    return np.asarray(np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c)))


def _with_relu(signature: str, function: Function) -> Operation:
    return Operation(signature, function, clamped=lambda *values: np.maximum(function(*values), 0))


def _arithmetic(kind: str) -> Table:
    binary, ternary, add = uniform(kind, 2), uniform(kind, 3), saturating(np.add, kind)
    return {
        f"v_add_{kind} v_add_nc_{kind}": _saturable(binary, np.add),
        f"v_sub_{kind} v_sub_nc_{kind}": _saturable(binary, np.subtract),
        f"v_subrev_{kind} v_subrev_nc_{kind}": _saturable(binary, Reversed(np.subtract)),
        f"v_mul_lo_{kind}": Operation(binary, np.multiply),
        f"v_mad_{kind} v_mad_legacy_{kind}": _saturable(ternary, _multiply_add),
        f"v_min_{kind}": Operation(binary, np.minimum),
        f"v_max_{kind}": Operation(binary, np.maximum),
        f"v_min3_{kind}": _with_relu(ternary, chain(np.minimum, np.minimum)),
        f"v_max3_{kind}": _with_relu(ternary, chain(np.maximum, np.maximum)),
        f"v_med3_{kind}": Operation(ternary, _median),
        f"v_minmax_{kind}": Operation(ternary, chain(np.minimum, np.maximum)),
        f"v_maxmin_{kind}": Operation(ternary, chain(np.maximum, np.minimum)),
        f"v_add_min_{kind}": _with_relu(ternary, chain(add, np.minimum)),
        f"v_add_max_{kind}": _with_relu(ternary, chain(add, np.maximum)),
    }


def _multiplies(sign: str) -> Table:
    word, wide = f"{sign}32", f"{sign}64"

    def low24(value: Array) -> Array:
        spare = 8 * value.itemsize - 24
        return value << spare >> spare if sign == "i" else value & 0xFFFFFF

    def multiply_add_wide(a: Array, b: Array, c: Array) -> tuple[Array, Array]:
        product = bit.multiply_wide(a, b)
        total, carry = bit.add_with_carry(product.view(np.uint64), c.view(np.uint64))
        return total, carry if sign == "u" else carry ^ (product < 0) ^ (c < 0)  # bit 64 of the extended terms' sum

    return {
        f"v_mul_hi_{word}": Operation(uniform(word, 2), bit.multiply_high),
        f"v_mul_{word}_{sign}24": _saturable(uniform(word, 2), lambda a, b: low24(a) * low24(b)),
        f"v_mul_hi_{word}_{sign}24": Operation(uniform(word, 2), lambda a, b: bit.multiply_high(low24(a), low24(b))),
        f"v_mad_{word}_{sign}24": _saturable(uniform(word, 3), lambda a, b, c: low24(a) * low24(b) + c),
        f"v_mad_{word}_{sign}16": _saturable(
            f"{word} <- {sign}16 {sign}16 {word}", lambda a, b, c: a.astype(c.dtype) * b + c
        ),
        f"v_mad_{wide}_{word} v_mad_co_{wide}_{word}": Operation(
            f"{wide} mask <- {word} {word} {wide}", multiply_add_wide
        ),
        f"v_mad_nc_{wide}_{word}": Operation(
            f"{wide} <- {word} {word} {wide}", lambda a, b, c: bit.multiply_wide(a, b) + c
        ),
        f"v_min_{wide}": Operation(uniform(wide, 2), np.minimum),
        f"v_max_{wide}": Operation(uniform(wide, 2), np.maximum),
        f"v_bfe_{word}": Operation(f"{word} <- {word} u32 u32", lambda x, at, width: bit.extract(x, at, width & 31)),
    }


def _carrying(function: Function, limit: int, sources: str) -> Operation:
    def clamped(*values: Array) -> tuple[Array, Array]:
        result, carry = function(*values)
        return np.where(carry, np.uint32(limit), result), carry

    return Operation(f"u32 mask <- {sources}", function, clamped)


def _sum64(function: Function, limit: int) -> Function:
    def clamped(a: Array, b: Array) -> Array:
        result, carry = function(a, b)
        return np.where(carry, np.uint64(limit), result)

    return clamped


def _bitwise(bits: int) -> Table:
    kind = f"u{bits}"
    return {
        f"v_mov_b{bits}": Operation(uniform(kind, 1), identity),
        f"v_not_b{bits}": Operation(uniform(kind, 1), np.invert),
        f"v_and_b{bits}": Operation(uniform(kind, 2), np.bitwise_and),
        f"v_or_b{bits}": Operation(uniform(kind, 2), np.bitwise_or),
        f"v_xor_b{bits}": Operation(uniform(kind, 2), np.bitwise_xor),
        f"v_cndmask_b{bits}": Operation(f"{kind} <- {kind} {kind} mask", blend),
    }


def _shifts(bits: int) -> Table:
    def shift(kind: str, function: Function) -> Operation:
        if bits == 16:  # the amount is half a register too
            return Operation(
                f"{kind} <- u16 {kind}", lambda amount, value: function(value, (amount & 15).view(value.dtype))
            )
        return Operation(f"{kind} <- {kind}%{bits} {kind}", Reversed(function))

    return {
        f"v_lshlrev_b{bits}": shift(f"u{bits}", np.left_shift),
        f"v_lshrrev_b{bits}": shift(f"u{bits}", np.right_shift),
        f"v_ashrrev_i{bits}": shift(f"i{bits}", np.right_shift),
    }


def truth_table(table: int, kind: str, sources: int) -> Operation:
    """v_bitop3. Bit 4a + 2b + c of `table` is the result for the bits a, b and c; a missing c is zero."""
    rows = [row for row in range(8) if table >> row & 1 and (sources == 3 or not row & 1)]

    def apply(*values: Array) -> Array:
        choices = [(~value, value) for value in values]
        terms = (reduce(np.bitwise_and, (pair[row >> 2 - at & 1] for at, pair in enumerate(choices))) for row in rows)
        return reduce(np.bitwise_or, terms, np.zeros((1, 1), TYPES[kind].dtype))

    return Operation(uniform(kind, sources), apply)


def _align(high: Array, low: Array, amount: Array) -> Array:
    return np.asarray(low >> amount | high << 32 - amount)  # NumPy shifts a whole word out to zero


def _permute_bytes(high: Array, low: Array, selectors: Array) -> Array:
    def pick(selector: int) -> Array:
        if selector < 8:
            return (low, high)[selector // 4] >> 8 * (selector % 4) & 0xFF
        if selector < 12:  # the sign of a 16-bit half
            return ((low, high)[selector // 2 % 2] >> 16 * (selector % 2) + 15 & 1) * 0xFF
        return np.full((1, 1), 0xFF * (selector > 12), np.uint32)

    result: Array = np.zeros((1, 1), np.uint32)
    for at in range(0, 32, 8):
        selector = np.minimum(selectors >> at & 0xFF, 13)
        first, last = int(selector.min()), int(selector.max())
        byte = pick(first) if first == last else np.choose(selector, [pick(choice) for choice in range(14)])
        result = result | byte << at
    return result


def _count_lower_lanes(first_lane: int) -> Function:
    def count(mask: Array, base: Array, lane: Array) -> Array:
        lower = ((np.uint64(1) << lane) - 1 >> first_lane).astype(np.uint32)
        return np.asarray(bit.count_ones(mask & lower) + base)

    return count


def _differences(width: int, *, masked: bool = False, shift: int = 0) -> Function:
    """The sum of absolute differences, as an int64. `masked` skips the fields of b that are zero."""

    def total(a: Array, b: Array, c: Array) -> Array:
        pairs = zip(bit.fields(a.astype(np.uint32), width), bit.fields(b.astype(np.uint32), width), strict=True)
        return np.asarray((sum(np.abs(x - y) * ((y != 0) | (not masked)) for x, y in pairs) << shift) + c)

    return total


def _sliding_differences(masked: bool) -> Operation:
    total = _differences(8, masked=masked)
    return Operation(
        "u64 <- u64 u32 u64",
        lambda a, b, c: bit.from_fields([total(a >> 8 * at, b, part) for at, part in enumerate(bit.fields(c, 16))], 16),
    )


def _average_bytes(a: Array, b: Array, round_up: Array) -> Array:
    triples = zip(bit.fields(a, 8), bit.fields(b, 8), bit.fields(round_up, 8), strict=True)
    return bit.from_fields([x + y + (up & 1) >> 1 for x, y, up in triples], 8)


def _narrow(parts: list[Array], width: int, signed: bool) -> Array:
    low = -(1 << width - 1) if signed else 0
    return bit.from_fields([np.clip(part.astype(np.int64), low, low + (1 << width) - 1) for part in parts], width)


def table() -> Table:
    """The integer operations, by opcode."""
    add, subtract, ones = bit.add_with_carry, bit.subtract_with_borrow, 0xFFFFFFFF
    rows: Table = {
        "v_accvgpr_read_b32 v_accvgpr_write_b32 v_accvgpr_mov_b32": Operation(UNARY, identity),
        "v_add_co_u32": _carrying(add, ones, "u32 u32"),
        "v_sub_co_u32": _carrying(subtract, 0, "u32 u32"),
        "v_subrev_co_u32": _carrying(Reversed(subtract), 0, "u32 u32"),
        "v_addc_co_u32 v_add_co_ci_u32": _carrying(add, ones, "u32 u32 mask"),
        "v_subb_co_u32 v_sub_co_ci_u32": _carrying(subtract, 0, "u32 u32 mask"),
        "v_subbrev_co_u32 v_subrev_co_ci_u32": _carrying(Reversed(subtract), 0, "u32 u32 mask"),
        "v_add_nc_u64": Operation(uniform("u64", 2), np.add, _sum64(add, (1 << 64) - 1)),
        "v_sub_nc_u64": Operation(uniform("u64", 2), np.subtract, _sum64(subtract, 0)),
        "v_mul_u64": Operation(uniform("u64", 2), np.multiply),
        "v_mad_u32": Operation(TERNARY, _multiply_add),
        "v_add3_u32": Operation(TERNARY, lambda a, b, c: a + b + c),
        "v_xad_u32": Operation(TERNARY, lambda a, b, c: (a ^ b) + c),
        "v_lshl_add_u32": Operation("u32 <- u32 u32%32 u32", lambda a, b, c: (a << b) + c),
        "v_lshl_add_u64": Operation("u64 <- u64 u64%8 u64", lambda a, b, c: (a << b) + c),
        "v_add_lshl_u32": Operation("u32 <- u32 u32 u32%32", lambda a, b, c: a + b << c),
        "v_lshl_or_b32": Operation("u32 <- u32 u32%32 u32", lambda a, b, c: a << b | c),
        "v_and_or_b32": Operation(TERNARY, lambda a, b, c: a & b | c),
        "v_or3_b32": Operation(TERNARY, lambda a, b, c: a | b | c),
        "v_xor3_b32": Operation(TERNARY, lambda a, b, c: a ^ b ^ c),
        "v_xnor_b32": Operation(BINARY, lambda a, b: ~(a ^ b)),
        "v_bfi_b32": Operation(TERNARY, lambda mask, a, b: mask & a | ~mask & b),
        "v_bfm_b32": Operation(BINARY, lambda width, offset: bit.field_mask(width, offset, "u4")),
        "v_bfrev_b32": Operation(UNARY, bit.reverse_bits),
        "v_ffbh_u32 v_clz_i32_u32": Operation(UNARY, bit.leading_zeros),
        "v_ffbl_b32 v_ctz_i32_b32": Operation(UNARY, bit.trailing_zeros),
        "v_ffbh_i32 v_cls_i32": Operation("u32 <- i32", bit.leading_signs),
        "v_bcnt_u32_b32": Operation(BINARY, lambda a, b: bit.count_ones(a) + b),
        "v_mbcnt_lo_u32_b32": Operation("u32 <- u32 u32 u32@lane", _count_lower_lanes(0)),
        "v_mbcnt_hi_u32_b32": Operation("u32 <- u32 u32 u32@lane", _count_lower_lanes(32)),
        "v_permlane_idx_gen_b32": Operation(
            "u32 <- u32 u32 u32@lane", lambda pick, width, lane: ((pick & 63 & width - 1) + (lane & ~(width - 1))) << 2
        ),
        "v_alignbit_b32": Operation("u32 <- u32 u32 u16", lambda a, b, c: _align(a, b, c & 31)),
        "v_alignbyte_b32": Operation("u32 <- u32 u32 u16", lambda a, b, c: _align(a, b, (c & 3) * 8)),
        "v_perm_b32": Operation(TERNARY, _permute_bytes),
        "v_prng_b32": Operation(UNARY, bit.next_random),
        "v_lerp_u8": Operation(TERNARY, _average_bytes),
        "v_sad_u8": _saturable(TERNARY, _differences(8)),
        "v_sad_hi_u8": _saturable(TERNARY, _differences(8, shift=16)),
        "v_sad_u16": _saturable(TERNARY, _differences(16)),
        "v_sad_u32": _saturable(TERNARY, _differences(32)),
        "v_msad_u8": _saturable(TERNARY, _differences(8, masked=True)),
        "v_qsad_pk_u16_u8": _sliding_differences(masked=False),
        "v_mqsad_pk_u16_u8": _sliding_differences(masked=True),
        "v_cvt_i32_i16": Operation("i32 <- i16", identity),
        "v_cvt_u32_u16": Operation("u32 <- u16", identity),
        "v_cvt_pk_i16_i32": Operation("u32 <- i32 i32", lambda a, b: _narrow([a, b], 16, True)),
        "v_cvt_pk_u16_u32": Operation(BINARY, lambda a, b: _narrow([a, b], 16, False)),
        "v_sat_pk_u8_i16": Operation("u16 <- u32", lambda a: _narrow(bit.fields(a, 16, True), 8, False)),
        "v_sat_pk4_i4_i8": Operation("u16 <- u32", lambda a: _narrow(bit.fields(a, 8, True), 4, True)),
        "v_sat_pk4_u4_u8": Operation("u16 <- u32", lambda a: _narrow(bit.fields(a, 8), 4, False)),
        "v_ashr_pk_i8_i32": Operation(
            "u16 <- i32 i32 u32", lambda a, b, n: _narrow([a >> n % 32, b >> n % 32], 8, True)
        ),
        "v_ashr_pk_u8_i32": Operation(
            "u16 <- i32 i32 u32", lambda a, b, n: _narrow([a >> n % 32, b >> n % 32], 8, False)
        ),
    }
    families = [*map(_arithmetic, ("u16", "i16", "u32", "i32")), *map(_multiplies, "ui"), *map(_bitwise, (16, 32, 64))]
    families += map(_shifts, (16, 32, 64))
    return {name: operation for family in (*families, rows) for name, operation in named(family).items()}
