"""Refuses Python that would mean something else in a block, which is traced once however often it runs."""

import ast
import dis
import functools
import itertools
import linecache
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

import numpy as np

from opusgen.dsl.dtypes import NumberType
from opusgen.dsl.locations import KernelError, user_frame
from opusgen.dsl.syntax import Compound
from opusgen.dsl.trace import Traced, current
from opusgen.harness.source_lines import SourceLine

MOST_WATCHED = 4096

_PLAIN = (int, float, np.generic, str, bytes, NumberType, type(None))
_COLLECTIONS = (list, tuple, deque, set)
_COLLECTING = ("LIST_APPEND", "SET_ADD", "MAP_ADD")  # how a comprehension's turn ends

_Path = tuple[object, ...]
"""A variable's name, and then the keys and attributes that lead on from it."""


def require_for_statement() -> None:
    """Refuse anything else that iterates over a dsl.range: it would see a single turn."""
    frame = user_frame()
    if frame.f_lasti not in _for_statements(frame.f_code):
        raise KernelError(
            "a dsl.range must stand right after the `in` of a for statement that does not yield: enumerate, zip, "
            "comprehensions and generators would see one turn; compute from its index, or count in a dsl.var"
        )


@functools.lru_cache(maxsize=64)
def _for_statements(code: CodeType) -> set[int]:
    """The offsets at which a `for` with no `yield` in it asks for its iterator. Bytecode needs no source file."""
    if code.co_name.endswith("comp>"):  # before Python 3.12, a comprehension is a function
        return set()
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    yields = [step.offset for step in steps if step.opname == "YIELD_VALUE"]
    pairs = list(itertools.pairwise(steps))
    repeats = [jump.argval for add, jump in pairs if add.opname in _COLLECTING and jump.opname == "JUMP_BACKWARD"]
    return {
        ask.offset
        for ask, loop in pairs
        if (ask.opname, loop.opname) == ("GET_ITER", "FOR_ITER")
        and not any(ask.offset < target <= loop.offset for target in repeats)
        and not any(loop.offset < offset < loop.argval for offset in yields)
    }


class BlockWatch:
    """Looks at the Python that opens a block, and at all that its variables reach, before and after."""

    def __init__(self) -> None:
        self._frame = user_frame()
        self._first_epoch = current().epoch + 1
        self._before = _reachable(self._frame)
        self._sizes = {path: len(held) for path, held in self._before.items() if isinstance(held, _COLLECTIONS)}
        file = self._frame.f_code.co_filename
        self._syntax = _blocks("".join(linecache.getlines(file))).get(self._frame.f_lineno)
        if self._syntax:
            _refuse_jumps(self._syntax[0], file)

    def finish(self, compound: Compound, index: Traced | None = None) -> None:
        """Close the block, and refuse any change to Python's state that the kernel would not make."""
        trace = current()
        if trace.blocks[-1] is not compound.body:
            raise KernelError("a dsl.range in this block was left early; use dsl.break_()", compound.source)
        trace.close()
        for path, new in _reachable(self._frame).items():
            old = self._before.get(path, new)
            if new is old:
                lost = path in self._sizes and len(new) != self._sizes[path]
            else:
                lost = (index is None or new is not index) and self._loses(old, new, compound)
            if lost and not self._is_python_index(str(path[0])):
                raise KernelError(
                    f"'{path[0]}' is assigned in this block, which changes it only while tracing; make it a dsl.var "
                    "and use .set or +=, or give the new value another name",
                    compound.source,
                )

    def _loses(self, old: object, new: object, compound: Compound) -> bool:
        # A value from inside the block is refused if it is used later, so only the next turn could miss it.
        outlives = not isinstance(new, Traced) or new.node.block.is_open
        if old is None:
            return outlives or compound.body.is_loop
        if isinstance(old, _PLAIN):
            return not (isinstance(new, _PLAIN) and new == old)
        if not isinstance(old, Traced) or not old.node.block.is_open:
            return False
        return outlives or (compound.body.is_loop and current().last_use.get(old.node, -1) >= self._first_epoch)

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


def _reachable(frame: FrameType) -> dict[_Path, Any]:
    """The frame's variables, the globals that it names, and what they hold, nearest first."""
    roots = _globals_named(frame.f_code, frame.f_globals) | dict(frame.f_locals)
    found: dict[_Path, Any] = {(name,): held for name, held in roots.items()}
    pending, opened = deque(found), set[int]()
    while pending:
        path = pending.popleft()
        if not isinstance(held := found[path], (*_PLAIN, Traced, ModuleType, type)) and id(held) not in opened:
            opened.add(id(held))
            for key, part in itertools.islice(_parts(held, frame.f_code), max(MOST_WATCHED - len(found), 0)):
                found[*path, key] = part
                pending.append((*path, key))
    return found


def _globals_named(code: CodeType, names: dict[str, object]) -> dict[str, object]:
    return {name: names[name] for name in code.co_names if name in names}


def _parts(held: object, user_code: CodeType) -> Iterator[tuple[object, object]]:
    if isinstance(held, dict):
        yield from held.items()
    elif isinstance(held, _COLLECTIONS):
        yield from enumerate(held)
    elif isinstance(held, np.ndarray):
        yield "values", held.flat[:MOST_WATCHED].tobytes()
    elif isinstance(held, FunctionType):
        if held.__code__.co_filename == user_code.co_filename:  # a helper may change what it shares
            yield from _globals_named(held.__code__, held.__globals__).items()
            for name, cell in zip(held.__code__.co_freevars, held.__closure__ or (), strict=True):
                with suppress(ValueError):  # nothing is assigned to it yet
                    yield name, cell.cell_contents
    elif not type(held).__module__.startswith("opusgen."):
        state = object.__getstate__(held)  # its __dict__, or that and its slots
        for attributes in state if isinstance(state, tuple) else [state]:
            yield from (attributes or {}).items()  # type: ignore[union-attr]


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
