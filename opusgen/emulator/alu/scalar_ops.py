"""The scalar ALU's operations that count and rearrange bits. Its float operations are the vector ALU's."""

from opusgen.emulator.alu import bit_tricks as bit
from opusgen.emulator.alu.operation import Function, Operation, Table, named, uniform
from opusgen.emulator.registers import Array


def _tested(signature: str, function: Function) -> Operation:
    """SCC says whether the result is nonzero."""

    def apply(*values: Array) -> tuple[Array, Array]:
        result = function(*values)
        return result, result != 0

    return Operation(signature.replace("<-", "u32@scc <-"), apply)


def _extract(value: Array, control: Array) -> Array:
    return bit.extract(value, control, control >> 16 & 0x7F)


def _quads(value: Array) -> list[Array]:
    return [quad != 0 for quad in bit.fields(value, 4)]


def _bitwise(bits: int) -> Table:
    kind, signed, b = f"u{bits}", f"i{bits}", f"b{bits}"
    unary, by_amount, count = uniform(kind, 1), f"{kind} <- {kind} u32", f"u32 <- {kind}"
    return {
        f"s_brev_{b}": Operation(unary, bit.reverse_bits),
        f"s_wqm_{b}": _tested(unary, lambda a: bit.from_fields([15 * quad for quad in _quads(a)], 4)),
        f"s_quadmask_{b}": _tested(unary, lambda a: bit.from_fields(_quads(a), 1)),
        f"s_bfe_{kind}": _tested(by_amount, _extract),
        f"s_bfe_{signed}": _tested(f"{signed} <- {signed} u32", _extract),
        f"s_bfm_{b}": Operation(f"{kind} <- u32 u32", lambda width, at: bit.field_mask(width, at, f"u{bits // 8}")),
        f"s_bcnt0_i32_{b}": _tested(count, lambda a: bit.count_ones(~a)),
        f"s_bcnt1_i32_{b}": _tested(count, bit.count_ones),
        f"s_ff0_i32_{b}": Operation(count, lambda a: bit.trailing_zeros(~a)),
        f"s_ff1_i32_{b} s_ctz_i32_{b}": Operation(count, bit.trailing_zeros),
        f"s_flbit_i32_{b} s_clz_i32_{kind}": Operation(count, bit.leading_zeros),
    }


def table() -> Table:
    """These operations, by opcode."""
    rows: Table = {
        "s_flbit_i32 s_cls_i32": Operation("u32 <- i32", bit.leading_signs),
        "s_flbit_i32_i64 s_cls_i32_i64": Operation("u32 <- i64", bit.leading_signs),
        "s_bitreplicate_b64_b32": Operation("u64 <- u32", lambda a: bit.from_fields(bit.fields(a, 1), 2) * 3),
    }
    return named(rows | _bitwise(32) | _bitwise(64))
