"""Refuses Python that would mean something else in a block, which is traced once however often it runs."""

import ast
import functools
import linecache
from collections.abc import Iterator

import numpy as np

from opusgen.dsl.locations import KernelError, line_of, user_frame
from opusgen.dsl.syntax import Compound
from opusgen.dsl.trace import Traced, current
from opusgen.harness.source_lines import SourceLine

_NUMBERS = (int, float, np.number)
_LONGEST_WATCHED = 256


class BlockWatch:
    """Looks at the Python that opens a block, and at its variables before and after."""

    def __init__(self) -> None:
        self._frame = user_frame()
        self._before = dict(self._held())
        self._first_epoch = current().epoch + 1
        file, line = line_of(self._frame)
        if jump := _jumps("".join(linecache.getlines(file))).get(line):
            keyword = type(jump).__name__.lower()
            raise KernelError(
                f"Python's {keyword} would leave this block while it is traced; use dsl.{keyword}_()",
                SourceLine(file, jump.lineno),
            )

    def finish(self, compound: Compound, index: Traced | None = None) -> None:
        """Close the block, and refuse any change to Python's state that the kernel would not make."""
        trace = current()
        if trace.blocks[-1] is not compound.body:
            raise KernelError("a dsl.range in this block was left early; use dsl.break_()", compound.source)
        trace.close()
        for (name, key), new in self._held():
            old = self._before.get((name, key), new)
            if new is not old and new is not index and self._loses(old, new, compound):
                raise KernelError(
                    f"'{name}' is assigned in this block, which changes it only while tracing; make it a dsl.var and "
                    "use .set or +=, or give the new value another name",
                    compound.source,
                )

    def _held(self) -> Iterator[tuple[tuple[str, object], object]]:
        """Each variable, and the entries of those that are short collections."""
        for name, held in list(self._frame.f_locals.items()):
            yield (name, None), held
            if isinstance(held, list | tuple | dict) and len(held) <= _LONGEST_WATCHED:
                entries = held.items() if isinstance(held, dict) else enumerate(held)
                yield from (((name, (key,)), entry) for key, entry in entries)

    def _loses(self, old: object, new: object, compound: Compound) -> bool:
        if isinstance(old, _NUMBERS):
            return not (isinstance(new, _NUMBERS) and new == old)
        if not isinstance(old, Traced) or not old.node.block.is_open:
            return False
        # A value from inside the block is refused if it is used later, so only the next turn could miss it.
        outlives = not isinstance(new, Traced) or new.node.block.is_open
        return outlives or (compound.body.is_loop and current().last_use.get(old.node, -1) >= self._first_epoch)


@functools.lru_cache(maxsize=16)
def _jumps(source: str) -> dict[int, ast.stmt]:
    """For each line of the head of a `with` or `for`, a statement that jumps out of it."""
    try:
        tree = ast.parse(source)
    except SyntaxError:  # the file has changed since it was imported
        return {}
    found: dict[int, ast.stmt] = {}
    for block in ast.walk(tree):
        if isinstance(block, ast.With | ast.For):
            leaving = (ast.Return, ast.Break) if isinstance(block, ast.For) else (ast.Return, ast.Break, ast.Continue)
            if jump := next(_find(block.body, leaving), None):
                found |= dict.fromkeys(range(block.lineno, max(block.body[0].lineno, block.lineno + 1)), jump)
    return found


def _find(nodes: list[ast.stmt] | list[ast.AST], kinds: tuple[type[ast.stmt], ...]) -> Iterator[ast.stmt]:
    for node in nodes:
        if isinstance(node, kinds):
            yield node
        elif not isinstance(node, ast.FunctionDef | ast.expr):
            inner = (ast.Return,) if isinstance(node, ast.For | ast.While) else kinds
            yield from _find(list(ast.iter_child_nodes(node)), inner)
