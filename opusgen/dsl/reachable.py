"""Python's own state, as far as a frame can reach it."""

import functools
import gc
import itertools
import operator
import random
import sysconfig
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FrameType, FunctionType, GeneratorType, MethodType, ModuleType
from typing import Any

import numpy as np

from opusgen.dsl.dtypes import NumberType
from opusgen.dsl.trace import Traced

MOST_WATCHED = 4096

PLAIN = (int, float, np.generic, str, bytes, NumberType, type(None))
COLLECTIONS = (list, tuple, deque, set, dict)

Route = tuple[object, ...]
"""A variable's name, and then the keys and attributes that lead on from it."""

_LIBRARIES = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), f"{Path(__file__).parents[1]}/")


def reachable(frame: FrameType) -> dict[Route, Any]:
    """The frame's variables, the globals that it names, and what they hold, nearest first."""
    roots = _globals_named(frame.f_code, frame.f_globals) | dict(frame.f_locals)
    found: dict[Route, Any] = {(name,): held for name, held in roots.items()}
    pending, opened = deque(found), set[int]()
    while pending:
        route = pending.popleft()
        if not isinstance(held := found[route], (*PLAIN, Traced, ModuleType)) and id(held) not in opened:
            opened.add(id(held))
            for key, part in itertools.islice(_parts(held, frame), max(MOST_WATCHED - len(found), 0)):
                found[*route, key] = part
                pending.append((*route, key))
    return found


def _globals_named(code: CodeType, names: dict[str, object]) -> dict[str, object]:
    return {name: names[name] for name in code.co_names if name in names}


def _parts(held: object, frame: FrameType) -> Iterator[tuple[object, object]]:
    if isinstance(held, dict):
        yield from held.items()
    elif isinstance(held, COLLECTIONS):
        yield from enumerate(held)
    elif isinstance(held, np.ndarray):
        yield "values", held.flat[:MOST_WATCHED].tobytes()
    elif isinstance(held, FunctionType):
        file = held.__code__.co_filename
        if file == frame.f_code.co_filename or not file.startswith(_LIBRARIES):  # a helper may change what it shares
            yield from _globals_named(held.__code__, held.__globals__).items()
            for name, cell in zip(held.__code__.co_freevars, held.__closure__ or (), strict=True):
                with suppress(ValueError):  # nothing is assigned to it yet
                    yield name, cell.cell_contents
    elif isinstance(held, type):
        if held.__module__ == frame.f_globals.get("__name__", "builtins"):
            yield from vars(held).items()
    elif isinstance(held, random.Random):
        yield "state", hash(held.getstate())
    elif isinstance(held, np.random.Generator):
        yield "state", repr(held.bit_generator.state)
    elif isinstance(held, GeneratorType):
        if held.gi_frame and not held.gi_running:
            yield from {"place": held.gi_frame.f_lasti, **held.gi_frame.f_locals}.items()
            yield from enumerate(each for each in gc.get_referents(held) if isinstance(each, Iterator))
    elif isinstance(held, MethodType | functools.partial):
        yield from enumerate(gc.get_referents(held))
    elif isinstance(held, Iterator) and type(held).__module__ in ("builtins", "itertools"):
        yield "place", f"{held!r} {operator.length_hint(held)}"
        yield from enumerate(gc.get_referents(held))
    elif not type(held).__module__.startswith("opusgen."):
        state = object.__getstate__(held)  # its __dict__, or that and its slots
        for attributes in state if isinstance(state, tuple) else [state]:
            yield from (attributes or {}).items()  # type: ignore[union-attr]
