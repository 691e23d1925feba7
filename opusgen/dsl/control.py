"""Branches, loops and barriers that happen when the kernel runs. Python's own happen while it is traced."""

from collections.abc import Callable, Iterable, Iterator
from types import TracebackType

from opusgen.dsl.bytecode import require_for_statement
from opusgen.dsl.dtypes import boolean, i32
from opusgen.dsl.locations import KernelError
from opusgen.dsl.pitfalls import BlockWatch
from opusgen.dsl.syntax import Binding, Block, Compound, Remark, Use, is_per_thread
from opusgen.dsl.trace import compose, current
from opusgen.dsl.values import Literal, Value, integer, value_of


class _Scope:
    """A `with` statement whose body becomes a block."""

    def __init__(self, start: Callable[[], Compound]) -> None:
        self._start = start
        current().owe(self, "this block is never entered; write `with` before it")

    def __enter__(self) -> None:
        current().settle(self)
        self._watch = BlockWatch()
        self._compound = self._start()

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        if kind is None:
            self._watch.finish(self._compound)


def if_(condition: object) -> _Scope:
    """`with dsl.if_(condition):`"""
    return _Scope(lambda: current().open("if", _condition(condition).code, Block()))


def else_() -> _Scope:
    """`with dsl.else_():`, right after an `if_`."""

    def start() -> Compound:
        items = current().blocks[-1].items
        if not items or not isinstance(first := items[-1], Compound) or first.keyword != "if":
            raise KernelError("else_ must come right after an if_")
        if any(isinstance(inner, Compound) and inner.source == first.source for inner in first.body.items[-1:]):
            raise KernelError("this else_ would belong to the first of two conditions; join them with & in one if_")
        compound = current().open("else", (), Block())
        compound.body.per_thread = is_per_thread(first.header)
        while isinstance(items[-2], Remark):
            compound.body.items.insert(0, items.pop(-2))
        return compound

    return _Scope(start)


def while_(condition: Callable[[], object]) -> _Scope:
    """`with dsl.while_(lambda: condition):`"""
    if not callable(condition):
        raise KernelError("while_ takes a function, so that it is computed on each turn: while_(lambda: i < n)")

    def start() -> Compound:
        trace, test = current(), Block()
        compound = trace.open("while", (), Block(is_loop=True))
        trace.enter(test)
        compound.header, compound.test, compound.epoch = _condition(condition()).code, test, trace.epoch
        compound.body.per_thread = is_per_thread(compound.header)
        trace.note_uses(compound.header)
        trace.close()
        return compound

    return _Scope(start)


class _Loop:
    """What a `for` statement iterates over: one turn, which becomes the body of a loop in the kernel."""

    def __init__(self, first: Value, end: Value, stride: Value, unroll: int | None) -> None:
        self._first, self._end, self._stride, self._unroll = first, end, stride, unroll

    def __iter__(self) -> Iterator[Value]:
        require_for_statement()
        return self._turn()

    def __next__(self) -> None:
        require_for_statement()

    def _turn(self) -> Iterator[Value]:
        first, stride, limit = self._first, self._stride, Use(self._end.node, Binding.SUM)
        trace, body = current(), Block(is_loop=True)
        index = Value(trace.declare("i", body), i32, natural=first.natural and stride.natural)
        if stride.natural or isinstance(stride, Literal):
            test = compose("{} {} {}", index, "<" if stride.natural else ">", limit)
        else:
            test = compose("{} > 0 ? {} < {} : {} > {}", Use(stride.node, Binding.SUM), index, limit, index, limit)
        by_one = isinstance(stride, Literal) and stride.number == 1
        advance = compose("++{}", index) if by_one else compose("{} += {}", index, stride)

        watch = BlockWatch()
        compound = trace.open("for", compose("int {} = {}; {}; {}", index, first, test, advance), body)
        compound.pragma = "" if self._unroll is None else f"#pragma unroll {self._unroll}"
        compound.epoch = -1  # the header runs on each turn, so no read may move into it
        yield index
        watch.finish(compound, index)


def range(start: object, stop: object = None, step: object = 1, *, unroll: int | None = None) -> Iterable[Value]:
    """`for i in dsl.range(...):`, a loop in the kernel. Python runs its body once."""
    start, stop = (0, start) if stop is None else (start, stop)
    if any(value_of(bound).dtype.bits > 32 for bound in (start, stop, step)):
        raise KernelError("a loop counts in 32 bits; convert its bounds with .to(dsl.i32)")
    first, end, stride = (integer(bound, "a loop's bound").to(i32) for bound in (start, stop, step))
    if isinstance(stride, Literal) and stride.number == 0:
        raise KernelError("a loop's step cannot be zero")
    if unroll is not None and not (isinstance(unroll, int) and 0 < unroll < 2**31):
        raise KernelError(f"unroll must be a positive Python int, not {unroll!r}")
    return _Loop(first, end, stride, unroll)


def break_() -> None:
    """Leaves the innermost `dsl.range` or `dsl.while_`."""
    _leave_turn("break")


def continue_() -> None:
    """Starts the next turn of the innermost `dsl.range` or `dsl.while_`."""
    _leave_turn("continue")


def return_() -> None:
    """Ends the kernel for the threads that reach it."""
    current().state(("return;",))


def barrier() -> None:
    """Every thread then sees what the workgroup wrote before. Fetches stay in flight; `land` finishes them."""
    current().state(("tiles::barrier();",))


def _leave_turn(keyword: str) -> None:
    if not any(block.is_loop for block in current().blocks):
        raise KernelError(f"{keyword}_ is outside any dsl.range or dsl.while_")
    current().state((f"{keyword};",))


def _condition(given: object) -> Value:
    value = value_of(given)
    if value.tile_layout:
        raise KernelError("a condition is a single value; dsl.where chooses element by element")
    return value if value.dtype == boolean else value != 0
