"""Numbers and register tiles, and the arithmetic on them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import NoReturn

import numpy as np

from opusgen.dsl.cuts import cuts
from opusgen.dsl.dtypes import NumberType, boolean, computed, fp32, fp64, i32, i64, number_type, spell, u32, u64
from opusgen.dsl.layouts import Layout, Shape, layout_of, text_of
from opusgen.dsl.locations import KernelError, line_of, user_frame
from opusgen.dsl.syntax import Binding, Code, Node, Role, Use
from opusgen.dsl.trace import Traced, call, compose, current

_Method = Callable[["Value", object], "Value"]

# How tightly each operator holds, and what it asks of its left and right operands. Some ask for more parentheses than
# C++ needs, as a reader would.
_ADDING = (Binding.SUM, Binding.SUM, Binding.PRODUCT)
_MULTIPLYING = (Binding.PRODUCT, Binding.PRODUCT, Binding.PREFIX)
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_BINDINGS = {
    **dict.fromkeys(["+", "-"], _ADDING),
    **dict.fromkeys(["*", "/", "%"], _MULTIPLYING),
    **dict.fromkeys(_COMPARISONS, (Binding.COMPARISON, Binding.SUM, Binding.SUM)),
    **dict.fromkeys(["&", "|", "^", "<<", ">>"], (Binding.BITWISE, Binding.PREFIX, Binding.PREFIX)),
    **dict.fromkeys(["&&", "||"], (Binding.LOGICAL, Binding.COMPARISON, Binding.COMPARISON)),
}
_ON_BOOLS = {"&": "&&", "|": "||", "^": "!="}
# C++'s own operators are undefined for some operands, and the compiler then takes it that those never come.
_FOR_ANY_OPERANDS = {"//": "floor_div", "%": "floor_mod", "<<": "shift_left", ">>": "shift_right"}
_NEUTRAL = {"+": 0, "-": 0, "|": 0, "^": 0, "<<": 0, ">>": 0, "*": 1, "//": 1}


def _forward(operator: str) -> _Method:
    return lambda left, right: binary(operator, left, right)


def _both_ways(operator: str) -> tuple[_Method, _Method]:
    return _forward(operator), lambda right, left: binary(operator, left, right)


class Value(Traced):
    """A number, for each thread its own, or a register tile if it has a layout."""

    __array_ufunc__ = None  # so that NumPy's scalars leave an operation to us

    def __init__(self, node: Node, dtype: NumberType, layout: Layout | None = None, *, natural: bool = False) -> None:
        self.node = node
        self.dtype = dtype
        self.tile_layout = layout
        self.natural = natural or not dtype.is_signed  # known not to be negative

    @property
    def layout(self) -> Layout:
        """Which thread holds which element. A single number has no layout."""
        if not self.tile_layout:
            raise KernelError(f"this needs a tile, not a single {self.dtype}")
        return self.tile_layout

    @property
    def shape(self) -> Shape:
        """A tile's rows and columns."""
        return self.layout.shape

    @property
    def T(self) -> Value:
        """The transposed tile, in the same registers."""
        return result(call("tiles::transpose", self), self.dtype, self.layout.T)

    def to(self, dtype: NumberType | str, *, saturate: bool = False) -> Value:
        """Converted as by opus::cast. With `saturate`, a value out of range gives the nearest finite one."""
        dtype = number_type(dtype)
        if dtype == self.dtype and not saturate:
            return self.frozen()
        function = f"tiles::{'saturate' if saturate else 'convert'}<{dtype.cxx}>"
        return result(call(function, self), dtype, self.tile_layout)

    def bitcast(self, dtype: NumberType | str) -> Value:
        """The same bits, as another type of the same width."""
        dtype = number_type(dtype)
        if dtype.bits != self.dtype.bits or dtype == boolean:
            raise KernelError(f"the {self.dtype.bits} bits of {self.dtype} cannot be read as {dtype}; .to converts")
        return result(call(f"tiles::bitcast<{dtype.cxx}>", self), dtype, self.tile_layout)

    def retile(self, layout: Layout | Shape) -> Value:
        """The same matrix in another layout, which may move data between lanes or through LDS."""
        layout = layout_of(layout)
        if layout.shape != self.shape:
            raise KernelError(f"cannot retile {text_of(self.shape)} into a layout of {text_of(layout.shape)}")
        return result(compose("tiles::retile<{}>({})", layout.code, self), self.dtype, layout)

    def broadcast(self, layout: Layout) -> Value:
        """A single row or column, repeated to fill `layout`."""
        layout = layout_of(layout)
        check_broadcasts(self.shape, layout.shape)
        return result(compose("tiles::broadcast<{}>({})", layout.code, self), self.dtype, layout)

    def part(self, rows: int, columns: int, i: object = 0, j: object = 0) -> Value:
        """Block (i, j) of those of this size."""
        layout = self.layout.part(rows, columns)
        function = "tiles::slice<{}, {}>".format(*layout.shape)
        return result(call(function, self, *block_index(self.shape, layout.shape, i, j)), self.dtype, layout)

    def __getitem__(self, place: object) -> Value:
        """One element, in every thread. With a slice it is a tile: an aligned block, or every other row or column."""
        down, across = cuts(self.shape, place)
        if down.is_index and across.is_index:
            return result(
                call("tiles::element", self, *block_index(self.shape, (1, 1), down.block, across.block)), self.dtype
            )
        is_whole = (down.size, across.size) == self.shape
        block = self.frozen() if is_whole else self.part(down.size, across.size, down.block, across.block)
        block = block if across.first is None else block._every_other_column(across.first)
        return block if down.first is None else block.T._every_other_column(down.first).T

    def __setitem__(self, place: object, value: object) -> None:
        raise KernelError("only a variable can be set in part; make one with dsl.var, or choose with dsl.where")

    def _every_other_column(self, first: int) -> Value:
        layout = Layout((self.shape[0], self.shape[1] // 2), "tiles::halved<{}>", self.layout)
        return result(call(f"tiles::{'odd' if first else 'even'}_columns", self), self.dtype, layout)

    def sum(self, axis: int | None = None, *, keepdims: bool = True) -> Value:
        """As in NumPy with keepdims: axis 1 leaves a value for each row. No axis leaves a single number."""
        return self._reduce("sum", _kept(axis, keepdims))

    def max(self, axis: int | None = None, *, keepdims: bool = True) -> Value:
        """The largest of each column (axis 0), of each row (axis 1) or of all. A NaN loses to a number."""
        return self._reduce("max", _kept(axis, keepdims))

    def min(self, axis: int | None = None, *, keepdims: bool = True) -> Value:
        """The smallest of each column (axis 0), of each row (axis 1) or of all. A NaN loses to a number."""
        return self._reduce("min", _kept(axis, keepdims))

    def argmax(self, axis: int | None = None, *, keepdims: bool = True) -> Value:
        """Where the first largest lies along an axis, or in the flattened tile. As in NumPy, a NaN is the largest."""
        return self._find("argmax", _kept(axis, keepdims))

    def argmin(self, axis: int | None = None, *, keepdims: bool = True) -> Value:
        """Where the first smallest lies along an axis, or in the flattened tile. As in NumPy, a NaN is the smallest."""
        return self._find("argmin", _kept(axis, keepdims))

    def any(self, axis: int | None = None, *, keepdims: bool = True) -> Value:
        """Whether some element of each column (axis 0), of each row (axis 1) or of all is true."""
        return self.to(boolean).max(axis, keepdims=keepdims) > 0

    def all(self, axis: int | None = None, *, keepdims: bool = True) -> Value:
        """Whether every element of each column (axis 0), of each row (axis 1) or of all is true."""
        return self.to(boolean).min(axis, keepdims=keepdims) > 0

    def cumsum(self, axis: int) -> Value:
        """Running totals down each column (axis 0) or along each row (axis 1), each with its own element."""
        return result(call(f"tiles::{lines_along(axis)}_cumsum", self), computed(self.dtype), self.layout)

    def _reduce(self, name: str, axis: int | None) -> Value:
        if axis is None:
            return self._reduce(name, 1)._reduce(name, 0)[0, 0]
        return self._for_each(lines_along(axis), name, computed(self.dtype))

    def _find(self, name: str, axis: int | None) -> Value:
        if axis is None and self.tile_layout:
            return result(call(f"tiles::{name}", self), i32, natural=True)
        return self._for_each(lines_along(axis or 0), name, i32, natural=True)

    def _for_each(self, line: str, name: str, dtype: NumberType, *, natural: bool = False) -> Value:
        layout = self.layout.per_row if line == "row" else self.layout.per_column
        return result(call(f"tiles::{line}_{name}", self), dtype, layout, natural=natural)

    def frozen(self) -> Value:
        """What it holds now, whatever is set later."""
        return self

    __add__, __radd__ = _both_ways("+")
    __sub__, __rsub__ = _both_ways("-")
    __mul__, __rmul__ = _both_ways("*")
    __truediv__, __rtruediv__ = _both_ways("/")
    __floordiv__, __rfloordiv__ = _both_ways("//")
    __mod__, __rmod__ = _both_ways("%")
    __and__, __rand__ = _both_ways("&")
    __or__, __ror__ = _both_ways("|")
    __xor__, __rxor__ = _both_ways("^")
    __lshift__, __rlshift__ = _both_ways("<<")
    __rshift__, __rrshift__ = _both_ways(">>")
    __lt__, __le__, __gt__, __ge__ = map(_forward, ["<", "<=", ">", ">="])
    __eq__, __ne__ = map(_forward, ["==", "!="])  # type: ignore[assignment]

    def __hash__(self) -> NoReturn:
        raise KernelError("Python cannot look this value up in a set or dict while tracing; use == and dsl.where")

    def __copy__(self) -> Value:
        return self.frozen()

    def __deepcopy__(self, _: object) -> Value:
        return self.__copy__()

    def __pow__(self, exponent: object) -> Value:
        return _power(self, exponent)

    def __rpow__(self, base: object) -> Value:
        return _power(base, self)

    def __divmod__(self, divisor: object) -> tuple[Value, Value]:
        return self // divisor, self % divisor

    def __rdivmod__(self, dividend: object) -> tuple[Value, Value]:
        return binary("//", dividend, self), binary("%", dividend, self)

    def __floor__(self) -> Value:
        return rounded("floor", self)

    def __ceil__(self) -> Value:
        return rounded("ceil", self)

    def __trunc__(self) -> Value:
        return rounded("trunc", self)

    def __round__(self, digits: object = None) -> Value:
        if digits is not None:
            raise KernelError("a kernel rounds only to whole numbers; scale the value first")
        return rounded("round", self)

    def __pos__(self) -> Value:
        return self.frozen()

    def __neg__(self) -> Value:
        return self._prefixed("-", computed(self.dtype))

    def __invert__(self) -> Value:
        if self.dtype.is_float:
            raise KernelError(f"~ takes integers or bools, not {self.dtype}")
        return self._prefixed("!", boolean) if self.dtype == boolean else self._prefixed("~", computed(self.dtype))

    def __abs__(self) -> Value:
        dtype = computed(self.dtype)
        return result(call("tiles::abs", self), dtype, self.tile_layout) if dtype.is_signed else self.frozen()

    def _prefixed(self, operator: str, dtype: NumberType) -> Value:
        code = (operator, Use(_widened(self).node, Binding.ATOM))
        return result(code, dtype, self.tile_layout, Binding.PREFIX)

    def __bool__(self) -> NoReturn:
        raise KernelError(
            "Python cannot know this value while tracing; use dsl.if_, dsl.while_ or dsl.where for a choice, "
            "& | ~ for and, or and not, dsl.minimum or dsl.maximum, and dsl.assert_"
        )

    def __index__(self) -> NoReturn:
        raise KernelError("Python cannot know this value while tracing; loop with dsl.range, and convert with .to")

    def __iter__(self) -> NoReturn:
        raise KernelError("a traced value cannot be unpacked or iterated over")

    def __repr__(self) -> str:
        return f"a {text_of(self.shape)} tile of {self.dtype}" if self.tile_layout else f"a traced {self.dtype}"


class Literal(Value):
    """A Python number."""

    def __init__(self, number: float, dtype: NumberType) -> None:
        text = spell(number, dtype)
        binding = Binding.PREFIX if text[0] == "-" else Binding.ATOM
        node = Node((text,), Role.PURE, current().top, line_of(user_frame()), 0, binding)
        super().__init__(node, dtype, natural=number >= 0)
        self.number = number


def result(
    code: Code,
    dtype: NumberType,
    layout: Layout | None = None,
    binding: Binding = Binding.ATOM,
    *,
    natural: bool = False,
) -> Value:
    """Record an expression that depends only on its operands, and return its value."""
    node = current().define(code, Role.PURE, binding, "tile" if layout else "value")
    if not layout:
        node.declaration = f"const {dtype.cxx} {{name}} = {{code}};"
    return Value(node, dtype, layout, natural=natural)


def value_of(given: object, beside: NumberType | None = None) -> Value:
    """A Python number becomes a literal: an int, or a float as precise as the type that it stands `beside`."""
    if isinstance(given, Value):
        return given
    if isinstance(given, bool | np.bool_):
        return Literal(bool(given), boolean)
    if isinstance(given, int | np.integer):
        for dtype, lowest, end in (i32, -(2**31), 2**31), (i64, -(2**63), 2**63), (u64, 0, 2**64):
            if lowest <= int(given) < end:
                return Literal(int(given), dtype)
        raise KernelError("this integer does not fit in 64 bits")
    if isinstance(given, float | np.floating):
        return Literal(float(given), fp64 if beside == fp64 else fp32)
    raise KernelError(f"expected a number or a register tile, not {given!r}")


def values_of(*given: object) -> list[Value]:
    """Operands as values. Python's floats are fp64 if one of the others is."""
    beside = fp64 if any(isinstance(each, Value) and each.dtype == fp64 for each in given) else None
    return [value_of(each, beside) for each in given]


def by_value(first: Value, second: Value) -> tuple[Value, Value]:
    """The two in a type that holds both, where C++ would take a negative one for a large unsigned one."""
    dtype = computed(first.dtype, second.dtype)
    if dtype.is_signed:
        return first, second
    common = dtype if dtype == u64 or (first.natural and second.natural) else i64

    def converted(value: Value) -> Value:
        if isinstance(value, Literal) and (value.natural or common == i64):
            return Literal(int(value.number), common)
        if isinstance(value, Literal):
            raise KernelError("no type holds both a u64 and a negative number; convert one with .to")
        if value.natural or common == i64:
            return value.to(common)
        return result(call("tiles::as_unsigned", value), u64, value.tile_layout)

    return converted(first), converted(second)


def integer(given: object, what: str) -> Value:
    """`given` as an index of up to 32 bits. One that is too large stays out of range. An error calls it `what`."""
    value = value_of(given)
    if value.tile_layout or value.dtype.is_float or (isinstance(value, Literal) and value.dtype.bits > 32):
        raise KernelError(f"{what} must be an integer of at most 32 bits, not {given!r}")
    return value.to(i32, saturate=True) if value.dtype.bits > 32 else value


def pair(place: object) -> tuple[object, object]:
    """The row and the column in a subscript."""
    if not isinstance(place, tuple) or len(place) != 2 or any(isinstance(each, slice) for each in place):
        raise KernelError("index an element as [row, column]; .part and .at give blocks")
    return place[0], place[1]


def block_index(whole: Shape, part: Shape, i: object, j: object) -> list[Value]:
    """Block (i, j) of those of shape `part`. A constant index must be in range."""
    place = [integer(i, "an index"), integer(j, "an index")]
    for index, count in zip(place, (whole[0] // part[0], whole[1] // part[1]), strict=True):
        if isinstance(index, Literal) and not 0 <= index.number < count:
            raise KernelError(
                f"index {index.number} is out of range: {text_of(whole)} has {count} of {text_of(part)} that way"
            )
    return place


def check_broadcasts(shape: Shape, to: Shape) -> None:
    """Refuse a shape unless each of its extents is 1 or that of `to`."""
    if any(own not in (1, wanted) for own, wanted in zip(shape, to, strict=True)):
        raise KernelError(f"a tile of {text_of(shape)} does not broadcast to {text_of(to)}")


def common_layout(*values: Value) -> Layout | None:
    """That of tiles::map's result."""
    layouts = [value.tile_layout for value in values if value.tile_layout]
    if not layouts:
        return None
    tall, wide = max(layouts, key=lambda each: each.shape), max(layouts, key=lambda each: each.shape[::-1])
    shape = (tall.shape[0], wide.shape[1])
    for layout in layouts:
        check_broadcasts(layout.shape, shape)
    return tall if tall is wide else Layout(shape, "tiles::outer<{}, {}>", tall, wide)


def binary(operator: str, first: object, second: object) -> Value:
    """One of Python's operators, on numbers or tiles."""
    left, right = values_of(first, second)
    if operator in (*_COMPARISONS, "//", "%"):
        left, right = by_value(left, right)
    elif operator == "*" and {left.dtype, right.dtype} == {u32, i64} and left.natural and right.natural:
        left, right = left.to(u64), right.to(u64)  # times a constant of 32 bits, a u32 would overflow an i64
    layout, dtype = common_layout(left, right), computed(left.dtype, right.dtype)
    natural = left.natural and right.natural
    constant = right.number if isinstance(right, Literal) else None
    if dtype.is_float and (operator in ("//", "%") or _BINDINGS[operator][0] is Binding.BITWISE):
        raise KernelError(f"{operator} takes integers, not {dtype}")
    if operator in ("//", "%") and constant == 0:
        raise KernelError("division by zero")
    if operator in ("<<", ">>"):
        dtype = computed(left.dtype)
        if constant is not None and not 0 <= constant < dtype.bits:
            raise KernelError(f"cannot shift {dtype} by {constant} bits")
    if not dtype.is_float and dtype == left.dtype and constant is not None and constant == _NEUTRAL.get(operator):
        return left.frozen()

    if operator == "/" and not dtype.is_float:
        dtype, right = fp32, right.to(fp32) if constant is None else value_of(float(constant))
    elif operator in _FOR_ANY_OPERANDS and (constant is None or (operator in ("//", "%") and not natural)):
        code = call(f"tiles::{_FOR_ANY_OPERANDS[operator]}", left, right)
        return result(code, dtype, layout, natural=natural and operator != "<<")
    elif left.dtype == right.dtype == boolean and operator in _ON_BOOLS:
        operator, dtype = _ON_BOOLS[operator], boolean
    operator = "/" if operator == "//" else operator
    binding, of_left, of_right = _BINDINGS[operator]
    code = (Use(_widened(left).node, of_left), f" {operator} ", Use(_widened(right).node, of_right))
    dtype = boolean if binding is Binding.COMPARISON else dtype
    return result(code, dtype, layout, binding, natural=natural and operator not in ("-", "<<"))


def rounded(how: str, given: object) -> Value:
    """`tiles::floor` or one of its kin. A float stays a float, as in NumPy."""
    value = value_of(given)
    return result(call(f"tiles::{how}", value), computed(value.dtype), value.tile_layout)


def _power(first: object, second: object) -> Value:
    base, exponent = values_of(first, second)
    dtype = computed(base.dtype, exponent.dtype)
    if isinstance(exponent, Literal):
        if exponent.number < 0 and not dtype.is_float:
            dtype = fp32  # as in Python
        if exponent.number in (1, 2, 3):
            return functools.reduce(Value.__mul__, [base.to(dtype)] * int(exponent.number))
        if dtype == fp64 and exponent.dtype.is_float and exponent.number % 1 == 0:
            exponent = value_of(int(exponent.number))
    if dtype == fp64 and exponent.dtype.is_float:
        raise KernelError("** raises fp64 only to an integer; convert it to fp32 with .to")
    return result(call("tiles::pow", base.to(dtype), exponent), dtype, common_layout(base, exponent))


def _kept(axis: int | None, keepdims: bool) -> int | None:
    if axis is not None and not keepdims:
        raise KernelError("a tile has two dimensions, so a reduction keeps both; .T turns a column into a row")
    return axis


def lines_along(axis: object) -> str:
    """What runs along an axis."""
    if not isinstance(axis, int | np.integer) or not -2 <= axis < 2:
        raise KernelError(f"a tile has axes 0 and 1, not {axis!r}")
    return "row" if axis % 2 else "column"


def _widened(value: Value) -> Value:
    """tile.hpp widens tiles itself, but C++ would take a lone fp8 for an integer."""
    is_narrow = value.dtype.bits < (32 if value.dtype.is_float else 8)
    return value.to(computed(value.dtype)) if is_narrow and not value.tile_layout else value
