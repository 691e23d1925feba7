"""The scalar ALU's arithmetic, logic and comparisons.

The waves mostly agree on these operands, which are then Python ints. So each function uses Python's operators alone,
and serves for arrays too. It computes with whole numbers, and the destination keeps the low bits.
"""

import operator
from collections.abc import Callable
from functools import cache
from typing import Literal, NamedTuple

from opusgen.emulator.alu.compare_ops import ORDERS
from opusgen.emulator.alu.elementwise import applied, slot_operands
from opusgen.emulator.alu.formats import Amount, Type
from opusgen.emulator.alu.operands import Operands
from opusgen.emulator.alu.operation import Function, Operation, identity, uniform
from opusgen.emulator.arrays import BOOL, INT64, UINT32, UINT64, Scalar, as_scalar, every
from opusgen.emulator.decode.decoder import Decoder, Step
from opusgen.emulator.decode.instruction import Operand, parse_operand
from opusgen.emulator.registers import SCC, Waves


class _Row(NamedTuple):
    """`scc` is what that bit then tells: that the result is nonzero, that it did not fit, or a test of the sources."""

    signature: str
    function: Function
    scc: Literal["nonzero", "overflow"] | Function | None = None
    is_bitwise: bool = False  # so that its arrays need not be widened
    exec: Literal["saveexec", "wrexec"] | None = (
        None  # the result goes to EXEC, and the old or the new one to the SGPRs
    )


def _select(a: Scalar, b: Scalar, first: Scalar) -> Scalar:
    return b ^ (a ^ b) * first


def _choice(kind: str, prefer_first: Function) -> _Row:
    return _Row(uniform(kind, 2), lambda a, b: _select(a, b, prefer_first(a, b)), prefer_first)


def _bitwise(bits: int) -> dict[str, _Row]:
    kind, ones, b = f"u{bits}", (1 << bits) - 1, f"b{bits}"
    amount = f"{kind}%{bits}"
    rows = {
        f"s_mov_{b}": _Row(uniform(kind, 1), identity, is_bitwise=True),
        f"s_not_{b}": _Row(uniform(kind, 1), operator.invert, "nonzero", is_bitwise=True),
        f"s_cmov_{b}": _Row(f"{kind} <- {kind} {kind}@dst u32@scc", _select),
        f"s_cselect_{b}": _Row(f"{uniform(kind, 2)} u32@scc", _select),
        f"s_lshl_{b}": _Row(f"{kind} <- {kind} {amount}", operator.lshift, "nonzero"),
        f"s_lshr_{b}": _Row(f"{kind} <- {kind} {amount}", operator.rshift, "nonzero"),
        f"s_ashr_i{bits}": _Row(f"i{bits} <- i{bits} i{bits}%{bits}", operator.rshift, "nonzero"),
        f"s_bitset0_{b}": _Row(f"{kind} <- {amount} {kind}@dst", lambda at, old: old & (1 << at ^ ones)),
        f"s_bitset1_{b}": _Row(f"{kind} <- {amount} {kind}@dst", lambda at, old: old | 1 << at),
        f"s_bitcmp0_{b}": _Row(f"u32@scc <- {kind} {amount}", lambda a, at: a >> at & 1 ^ 1),
        f"s_bitcmp1_{b}": _Row(f"u32@scc <- {kind} {amount}", lambda a, at: a >> at & 1),
    }
    logic: dict[str, Function] = {
        "and": operator.and_,
        "or": operator.or_,
        "xor": operator.xor,
        "nand": lambda a, b: ~(a & b),
        "nor": lambda a, b: ~(a | b),
        "xnor": lambda a, b: ~(a ^ b),
        "andn1 and_not0": lambda a, b: a & b ^ b,
        "andn2 and_not1": lambda a, b: a & b ^ a,
        "orn1 or_not0": lambda a, b: a ^ ones | b,
        "orn2 or_not1": lambda a, b: a | b ^ ones,
    }
    for names, function in logic.items():
        for name in names.split():
            rows[f"s_{name}_{b}"] = _Row(uniform(kind, 2), function, "nonzero", is_bitwise=True)
            for form in ("saveexec", "wrexec"):
                rows[f"s_{name}_{form}_{b}"] = _Row(f"{kind} <- {kind} {kind}@exec", function, "nonzero", True, form)
    return rows


def _comparisons() -> dict[str, _Row]:
    rows = {}
    for name, test in ORDERS.items():
        for sign in "ui":
            stem = f"{'lg' if name == 'ne' else name}_{sign}"
            rows[f"s_cmp_{stem}32"] = _Row(f"u32@scc <- {sign}32 {sign}32", test)
            rows[f"s_cmp_{stem}64"] = _Row(f"u32@scc <- {sign}64 {sign}64", test)
            rows[f"s_cmpk_{stem}32"] = _Row(f"u32@scc <- {sign}32 {sign}16", test)
    return rows


def _shift_add(amount: int) -> _Row:
    return _Row(uniform("u32", 2), lambda a, b: (a << amount) + b, "overflow")


@cache
def _table() -> dict[str, _Row]:
    unsigned, signed, wide = uniform("u32", 2), uniform("i32", 2), uniform("u64", 2)
    rows = {
        "s_add_u32 s_add_co_u32": _Row(unsigned, operator.add, "overflow"),
        "s_sub_u32 s_sub_co_u32": _Row(unsigned, operator.sub, "overflow"),
        "s_addc_u32 s_add_co_ci_u32": _Row(f"{unsigned} u32@scc", lambda a, b, carry: a + b + carry, "overflow"),
        "s_subb_u32 s_sub_co_ci_u32": _Row(f"{unsigned} u32@scc", lambda a, b, borrow: a - (b + borrow), "overflow"),
        "s_add_i32 s_add_co_i32": _Row(signed, operator.add, "overflow"),
        "s_sub_i32 s_sub_co_i32": _Row(signed, operator.sub, "overflow"),
        "s_addk_i32 s_addk_co_i32": _Row("i32 <- i32@dst i16", operator.add, "overflow"),
        "s_add_nc_u64": _Row(wide, operator.add),
        "s_sub_nc_u64": _Row(wide, operator.sub),
        "s_mul_u64": _Row(wide, operator.mul),
        "s_mul_i32": _Row(unsigned, operator.mul),
        "s_mulk_i32": _Row("i32 <- i32@dst i16", operator.mul),
        "s_mul_hi_u32": _Row(unsigned, lambda a, b: a * b >> 32),
        "s_mul_hi_i32": _Row(signed, lambda a, b: a * b >> 32),
        "s_min_i32": _choice("i32", operator.lt),
        "s_min_u32": _choice("u32", operator.lt),
        "s_max_i32": _choice("i32", operator.ge),
        "s_max_u32": _choice("u32", operator.ge),
        "s_abs_i32": _Row("i32 <- i32", abs, "nonzero"),
        "s_absdiff_i32": _Row(signed, lambda a, b: abs(_signed(a - b, 32)), "nonzero"),
        "s_movk_i32 s_sext_i32_i16": _Row("i32 <- i16", identity),
        "s_cmovk_i32": _Row("i32 <- i16 i32@dst i32@scc", _select),
        "s_sext_i32_i8": _Row("i32 <- i32", lambda a: _signed(a, 8)),
        "s_pack_ll_b32_b16": _Row(unsigned, lambda a, b: a & 0xFFFF | b << 16),
        "s_pack_lh_b32_b16": _Row(unsigned, lambda a, b: a & 0xFFFF | b & 0xFFFF0000),
        "s_pack_hl_b32_b16": _Row(unsigned, lambda a, b: a >> 16 | b << 16),
        "s_pack_hh_b32_b16": _Row(unsigned, lambda a, b: a >> 16 | b & 0xFFFF0000),
    }
    rows |= {f"s_lshl{amount}_add_u32": _shift_add(amount) for amount in range(1, 5)}
    rows |= _bitwise(32) | _bitwise(64) | _comparisons()
    return {name: row for names, row in rows.items() for name in names.split()}


def _signed(value: Scalar, bits: int) -> Scalar:
    """The low bits as a signed number."""
    sign = 1 << bits - 1
    return (value & 2 * sign - 1 ^ sign) - sign


def _source(d: Decoder, operand: Operand, kind: Type, *, is_bitwise: bool) -> Callable[[Waves], Scalar]:
    """An int, or an array of int64 for a signed type and of uint64 for an unsigned one."""
    is_amount = isinstance(kind, Amount)
    used = kind.limit - 1 if isinstance(kind, Amount) else (1 << kind.bits) - 1
    sign = 1 << kind.bits - 1 if kind.dtype.kind == "i" and not is_amount else 0
    wide, read = INT64 if kind.dtype.kind == "i" else UINT64, d.read_number(operand, max(kind.bits, 32))
    if operand.kind != "scalar":
        constant = (Operands(d).constant(operand, kind) & used ^ sign) - sign
        return lambda w: constant

    def whole(w: Waves) -> Scalar:
        if type(value := read(w)) is int:
            return (value & used ^ sign) - sign
        return (kind.decode(value) if is_amount else value.astype(kind.dtype, copy=False)).astype(wide, copy=False)

    return read if is_bitwise else whole


def _as_bit(value: Scalar) -> Scalar:
    """1 where it is nonzero."""
    if isinstance(value, int):
        return 1 if value else 0
    return 1 if every(value) else as_scalar(value.astype(BOOL).astype(UINT32), UINT32)


def decode(d: Decoder) -> Step | None:
    """The step of one of these instructions."""
    if (row := _table().get(d.opcode)) is None:
        return None
    operation = Operation(row.signature, row.function)
    (result, *slots), scc = operation.results + operation.sources, row.scc
    target, *sources = slot_operands(d, [result, *slots])
    readers = [_source(d, one, slot.type, is_bitwise=row.is_bitwise) for one, slot in zip(sources, slots, strict=True)]
    compute, write = applied(row.function, readers), d.write_number(target, result.type.bits)

    def plain(w: Waves) -> None:
        write(w, compute(w))

    if scc is None:
        return plain
    d.defines(parse_operand("scc"))
    if row.exec:
        write = _exec_writer(d, write, sources[-1], result.type.bits, saves=row.exec == "saveexec")
    lowest = -(1 << 31) if result.type.dtype.kind == "i" else 0

    def nonzero(w: Waves) -> None:
        w.sgprs[SCC] = _as_bit(write(w, compute(w)))

    def overflow(w: Waves) -> None:
        write(w, exact := compute(w))
        w.sgprs[SCC] = _as_bit(exact - lowest >> 32)

    if isinstance(scc, str):
        return nonzero if scc == "nonzero" else overflow
    test = applied(scc, readers)

    def tested(w: Waves) -> None:
        passed = test(w)
        write(w, compute(w))
        w.sgprs[SCC] = _as_bit(passed)

    return tested


def _exec_writer(d: Decoder, write: Function, mask: Operand, bits: int, *, saves: bool) -> Function:
    read_exec, write_exec = d.read_number(mask, bits), d.write_number(mask, bits)

    def write_both(w: Waves, new: Scalar) -> Scalar:
        write(w, read_exec(w) if saves else new)
        return write_exec(w, new)

    return write_both
