"""Refuses Python that would mean something else in a block, which is traced once however often it runs."""

import ast
import contextlib
import functools
import inspect
import linecache
from collections.abc import Iterator
from types import FrameType

from opusgen.dsl.bytecode import leaves_by_jump
from opusgen.dsl.locations import KernelError, line_of, user_frame
from opusgen.dsl.reachable import COLLECTIONS, PLAIN, reachable
from opusgen.dsl.syntax import Compound
from opusgen.dsl.trace import Traced, current
from opusgen.harness.source_lines import SourceLine


class BlockWatch:
    """Looks at the Python that opens a block, and at all that its variables reach, before and after."""

    def __init__(self) -> None:
        self._frame = _frame_with_the_body()
        self._entry, self._source = self._frame.f_lasti, line_of(self._frame)
        self._first_epoch = current().epoch + 1
        self._before = reachable(self._frame)
        self._sizes = {route: len(held) for route, held in self._before.items() if isinstance(held, COLLECTIONS)}
        self._syntax = _blocks("".join(linecache.getlines(self._source.file))).get(self._source.line)
        if self._syntax:
            _refuse_jumps(self._syntax[0], self._source.file)

    def finish(self, compound: Compound, index: Traced | None = None) -> None:
        """Close the block, and refuse any change to Python's state that the kernel would not make."""
        trace = current()
        if trace.blocks[-1] is not compound.body:
            raise KernelError("a dsl.range in this block was left early; use dsl.break_()", self._source)
        if not self._syntax and index is None and leaves_by_jump(self._frame.f_code, self._entry, self._frame.f_lasti):
            problem = "Python leaves this block while it is traced; use dsl.return_(), dsl.break_() or dsl.continue_()"
            raise KernelError(problem, self._source)
        trace.close()
        for route, new in reachable(self._frame).items():
            old, name = self._before.get(route, new), str(route[0])
            if new is old:
                lost = route in self._sizes and len(new) != self._sizes[route]
            else:
                lost = (index is None or new is not index) and self._loses(old, new, compound)
                lost |= len(route) == 1 and not isinstance(old, (*PLAIN, Traced)) and self._is_read_next(name)
            if lost and not self._is_python_index(name):
                raise KernelError(
                    f"'{name}' is assigned in this block, which changes it only while tracing; make it a dsl.var "
                    "and use .set or +=, or give the new value another name",
                    self._source,
                )

    def _loses(self, old: object, new: object, compound: Compound) -> bool:
        # A value from inside the block is refused if it is used later, so only the next turn could miss it.
        outlives = not isinstance(new, Traced) or new.node.block.is_open
        if old is None:
            return outlives or compound.body.is_loop
        if isinstance(old, PLAIN):
            return not (isinstance(new, PLAIN) and new == old)
        if not isinstance(old, Traced) or not old.node.block.is_open:
            return False
        return outlives or (compound.body.is_loop and current().last_use.get(old.node, -1) >= self._first_epoch)

    def _is_read_next(self, name: str) -> bool:
        """Whether the function goes on to read the variable before it assigns to it again."""
        if not self._syntax:
            return False
        block, function = self._syntax
        later = [use for use in _uses(function, name) if use.lineno > (block.end_lineno or 0)]
        first = min((use.lineno for use in later), default=0)
        again = (node for node in ast.walk(function) if isinstance(node, ast.FunctionDef) and node.name == name)
        if any((block.end_lineno or 0) < node.lineno <= first for node in again):
            return False
        return any(use.lineno == first and isinstance(use.ctx, ast.Load) for use in later)

    def _is_python_index(self, name: str) -> bool:
        """Whether it is read only in loops that set it afresh, none of which lies around this block."""
        if not self._syntax:
            return False
        block, function = self._syntax
        loops = [node for node in ast.walk(function) if isinstance(node, ast.For) and _uses(node.target, name)]
        apart = [loop for loop in loops if block not in ast.walk(loop)]
        fresh = [*(loop.target for loop in loops), *(statement for loop in apart for statement in loop.body)]
        covered = {use for tree in fresh for use in _uses(tree, name)}
        return any(node in apart for node in ast.walk(block)) and covered.issuperset(_uses(function, name))


def _uses(tree: ast.AST, name: str) -> list[ast.Name]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id == name]


def _frame_with_the_body() -> FrameType:
    """The user's frame, unless that is a context manager which opens the block for its caller."""
    frame = user_frame()
    while (caller := frame.f_back) and (
        frame.f_code.co_filename == contextlib.__file__
        or frame.f_code.co_name == "__enter__"
        or (caller.f_code.co_name == "__enter__" and _yields_in_block(frame))
    ):
        frame = caller
    return frame


def _yields_in_block(frame: FrameType) -> bool:
    if not frame.f_code.co_flags & inspect.CO_GENERATOR:
        return False
    syntax = _blocks("".join(linecache.getlines(frame.f_code.co_filename))).get(frame.f_lineno)
    return not syntax or any(isinstance(node, ast.Yield) for node in ast.walk(syntax[0]))


@functools.lru_cache(maxsize=16)
def _blocks(source: str) -> dict[int, tuple[ast.With | ast.For, ast.FunctionDef]]:
    """For each line of the head of a `with` or `for`: that statement, and the innermost function around it."""
    try:
        tree = ast.parse(source)
    except SyntaxError:  # the file has changed since it was imported
        return {}
    return {
        line: (block, function)
        for function in ast.walk(tree)
        if isinstance(function, ast.FunctionDef)
        for block in ast.walk(function)
        if isinstance(block, ast.With | ast.For)
        for line in range(block.lineno, max(block.body[0].lineno, block.lineno + 1))
    }


def _refuse_jumps(block: ast.With | ast.For, file: str) -> None:
    leaving = (ast.Return, ast.Break) if isinstance(block, ast.For) else (ast.Return, ast.Break, ast.Continue)
    if jump := next(_find(block.body, leaving), None):
        keyword = type(jump).__name__.lower()
        problem = f"Python's {keyword} would leave this block while it is traced; use dsl.{keyword}_()"
        raise KernelError(problem, SourceLine(file, jump.lineno))
    if isinstance(block, ast.For) and block.orelse:
        raise KernelError("the else of this loop would run even after dsl.break_(); note the break in a dsl.var")


def _find(nodes: list[ast.stmt] | list[ast.AST], kinds: tuple[type[ast.stmt], ...]) -> Iterator[ast.stmt]:
    for node in nodes:
        if isinstance(node, kinds):
            yield node
        elif not isinstance(node, ast.FunctionDef | ast.expr):
            inner = (ast.Return,) if isinstance(node, ast.For | ast.While) else kinds
            yield from _find(list(ast.iter_child_nodes(node)), inner)
