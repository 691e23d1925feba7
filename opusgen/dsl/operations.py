"""Functions that make numbers and tiles, or work on each element."""

from collections.abc import Callable

from opusgen.dsl.dtypes import NumberType, boolean, computed, fp32, fp64, i32, number_type, u32
from opusgen.dsl.layouts import Layout, Shape, extent, layout_of
from opusgen.dsl.locations import KernelError
from opusgen.dsl.trace import call, compose, current
from opusgen.dsl.values import (
    Literal,
    Value,
    by_value,
    common_layout,
    lines_along,
    result,
    rounded,
    value_of,
    values_of,
)
from opusgen.dsl.variables import Variable, variable


def block_id(axis: int = 0) -> Value:
    """The workgroup's place in the grid."""
    return result((f"opus::block_id_{_axis(axis)}()",), i32, natural=True)


def grid_size(axis: int = 0) -> Value:
    """In workgroups."""
    threads = result((f"opus::grid_size_{_axis(axis)}()",), i32, natural=True)
    return threads if axis else threads // (current().waves * current().wave_size)


def thread_id() -> Value:
    """The thread's number in its workgroup."""
    return _place_in_workgroup("opus::thread_id_x()")


def wave_id() -> Value:
    """The wave's number in its workgroup."""
    return _place_in_workgroup("int(opus::waveid_in_workgroup())")


def lane_id() -> Value:
    """The thread's number in its wave."""
    return _place_in_workgroup("int(opus::lane_id())")


def _place_in_workgroup(code: str) -> Value:
    place = result((code,), i32, natural=True)
    current().tells_threads_apart = place.node.per_thread = True
    return place


def _axis(axis: int) -> str:
    if not isinstance(axis, int) or axis not in (0, 1, 2):
        raise KernelError(f"the grid has axes 0, 1 and 2, not {axis!r}")
    return "xyz"[axis]


def fill(layout: Layout | Shape, value: object, dtype: NumberType | str | None = None) -> Value:
    """A tile that holds one number everywhere."""
    layout, wanted = layout_of(layout), None if dtype is None else number_type(dtype)
    number = value_of(value, wanted)
    if number.tile_layout:
        raise KernelError("fill takes a number; a tile has .broadcast")
    dtype = wanted or number.dtype
    return result(compose("tiles::fill<{}, {}>({})", dtype.cxx, layout.code, number), dtype, layout)


def var(initial: object, dtype: NumberType | str | None = None) -> Variable:
    """A number or tile that `.set`, `+=` and their kin change in place."""
    value = value_of(initial, None if dtype is None else number_type(dtype))
    if dtype is not None and number_type(dtype) != value.dtype:
        value = value.to(dtype)
    return variable(value)


def row_index(layout: Layout | Shape) -> Value:
    """A tile in which each element is its own row."""
    return _index("row", layout_of(layout))


def column_index(layout: Layout | Shape) -> Value:
    """A tile in which each element is its own column."""
    return _index("column", layout_of(layout))


def _index(axis: str, layout: Layout) -> Value:
    return result(compose("tiles::{}_index<{}>()", axis, layout.code), i32, layout, natural=True)


def where(mask: object, yes: object, no: object) -> Value:
    """`yes` where `mask` holds and `no` elsewhere. Both are computed, and all three broadcast."""
    condition, (first, second) = value_of(mask), by_value(*values_of(yes, no))
    if condition.dtype != boolean:
        raise KernelError(f"the mask must hold bools, not {condition.dtype}; compare it with something")
    dtype = computed(first.dtype, second.dtype)
    if first.dtype == second.dtype and not dtype.is_float and first.dtype.bits >= 8:
        dtype = first.dtype
    return result(call("tiles::where", condition, first, second), dtype, common_layout(condition, first, second))


def maximum(first: object, second: object) -> Value:
    """The larger of two numbers, or of two tiles element by element."""
    return _extreme("max", any, first, second)


def minimum(first: object, second: object) -> Value:
    """The smaller of two numbers, or of two tiles element by element."""
    return _extreme("min", all, first, second)


def clip(operand: object, low: object, high: object) -> Value:
    """The operand, raised to `low` and then lowered to `high`."""
    return minimum(maximum(operand, low), high)


def alternate(even: Value, odd: Value, axis: int = 1) -> Value:
    """The columns (axis 1) or rows (axis 0) of two tiles in turn, which undoes `[:, 0::2]` and `[:, 1::2]`."""
    even, odd = value_of(even), value_of(odd)
    if lines_along(axis) == "column":
        return alternate(even.T, odd.T).T
    if even.shape != odd.shape or even.dtype != odd.dtype:
        raise KernelError(f"alternate takes two tiles of one shape and type, not {even!r} and {odd!r}")
    layout = Layout((even.shape[0], extent(2 * even.shape[1], "columns")), "tiles::doubled<{}>", even.layout)
    return result(call("tiles::alternate_columns", even, odd), even.dtype, layout)


def _extreme(name: str, is_natural: Callable[[list[bool]], bool], *given: object) -> Value:
    values = values_of(*given)
    operands, natural = by_value(*values), is_natural([each.natural for each in values])
    dtype = computed(*(each.dtype for each in operands))
    extreme = result(call(f"tiles::{name}", *operands), dtype, common_layout(*operands), natural=natural)
    was_widened = dtype != computed(*(each.dtype for each in values))
    return extreme.to(u32 if natural else i32) if was_widened else extreme


def _approximation(name: str) -> Callable[[object], Value]:
    def function(operand: object) -> Value:
        value = value_of(operand)
        if value.dtype == fp64:
            raise KernelError(f"{name} is computed in fp32; convert the fp64 with .to")
        if isinstance(value, Literal):
            value = value_of(float(value.number))
        return result(call(f"tiles::{name}", value), fp32, value.tile_layout)

    function.__name__, function.__doc__ = name, f"{name} of a number or of each element, in fp32."
    return function


exp, exp2, log, log2, rcp, rsqrt, sqrt = map(_approximation, ["exp", "exp2", "log", "log2", "rcp", "rsqrt", "sqrt"])
sin, cos, tanh, erf, sigmoid = map(_approximation, ["sin", "cos", "tanh", "erf", "sigmoid"])


def floor(operand: object) -> Value:
    """The nearest whole number below, as a float if the operand is one."""
    return rounded("floor", operand)


def ceil(operand: object) -> Value:
    """The nearest whole number above, as a float if the operand is one."""
    return rounded("ceil", operand)


def trunc(operand: object) -> Value:
    """The nearest whole number toward zero, as a float if the operand is one."""
    return rounded("trunc", operand)


def round(operand: object) -> Value:
    """The nearest whole number, and of two the even one, as a float if the operand is one."""
    return rounded("round", operand)
