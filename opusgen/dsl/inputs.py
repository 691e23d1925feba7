"""Notices when Python values that a kernel's function reads have changed, so that it must be traced again."""

import dis
import functools
import inspect
import itertools
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from operator import getitem, is_
from types import CodeType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any

import numpy as np

from opusgen.dsl.reachable import MOST_WATCHED

_CONSTANT = (int, float, complex, str, bytes, range, np.generic, np.dtype, type(None))
_FIXED_PACKAGES = ("opusgen", "numpy", "ml_dtypes", "torch", "builtins")
# Attributes that are followed though no code names them: those of methods, properties, partials and wrappers.
_IMPLIED = frozenset("__call__ __getitem__ __func__ __self__ __wrapped__ fget func args keywords".split())  # noqa: SIM905
_REFLECTION = frozenset(("getattr", "vars", "__dict__", "asdict", "astuple"))


class Inputs:
    """The globals that a function names, its closure, and the items, attributes and functions that those lead to."""

    def __init__(self, *roots: object) -> None:
        self._names = set(_IMPLIED)
        known = 0
        while len(self._names) > known:  # a function that is met late may name an attribute of what was met early
            known = len(self._names)
            self._items: list[tuple[Any, Any, object]] = []
            self._attributes: list[tuple[object, str, object]] = []
            self._contents: list[tuple[Any, object]] = []
            self._walk(roots)
        groups = (getitem, self._items), (getattr, self._attributes)
        self._columns: list[Any] = [(read, *zip(*group, strict=True)) for read, group in groups if group]

    def are_unchanged(self) -> bool:
        """Whether all is known to be as it was. Each launch asks, so the loops are left to `map`."""
        if not self._is_complete:
            return False
        try:
            for read, holders, keys, values in self._columns:
                if not all(map(is_, map(read, holders, keys), values)):
                    return False
        except (LookupError, AttributeError, ValueError):  # it has been deleted
            return False
        return not self._contents or all(_summary(holder) == summary for holder, summary in self._contents)

    def _walk(self, roots: tuple[object, ...]) -> None:
        pending, seen, room = deque(roots), dict[int, object](), MOST_WATCHED
        while pending:
            held = pending.popleft()
            if not isinstance(held, _CONSTANT) and id(held) not in seen:
                seen[id(held)] = held
                parts = list(itertools.islice(self._parts(held), room))
                room -= len(parts)
                pending += parts
        self._is_complete = room > 0

    def _parts(self, held: Any) -> Iterator[object]:
        """What `held` leads to. Each is noted, so that its replacement shows."""
        if isinstance(held, dict | list | deque | set | bytearray | np.ndarray):
            self._contents.append((held, _summary(held)))
        if isinstance(held, dict | list | deque):
            yield from (self._item(held, key) for key in (list(held) if isinstance(held, dict) else range(len(held))))
        elif isinstance(held, tuple | frozenset | set):
            yield from held
        elif isinstance(held, FunctionType):
            yield from self._parts_of_function(held)
        if isinstance(held, ModuleType):
            if not _is_fixed(held.__name__):
                yield from (self._item(vars(held), name) for name in sorted(self._names & vars(held).keys()))
        elif not isinstance(held, dict | list | tuple | np.ndarray) or hasattr(held, "__dict__"):
            yield from self._attributes_of(held)

    def _parts_of_function(self, function: FunctionType) -> Iterator[object]:
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # nothing is assigned to it yet
                yield self._attribute(cell, "cell_contents")
        if not _is_fixed(function.__globals__.get("__name__", "")):
            loaded, named = _names_in(function.__code__)
            self._names |= named
            yield from (self._item(function.__globals__, name) for name in loaded if name in function.__globals__)
            yield from (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())

    def _attributes_of(self, held: object) -> Iterator[object]:
        kind = held if isinstance(held, type) else type(held)
        if kind.__module__.startswith("opusgen."):  # ours do not change, but a kernel has a function of the user's
            yield getattr(held, "__dict__", {}).get("function")
            return
        own = getattr(held, "__dict__", ()) if self._names & _REFLECTION else ()
        for name in sorted(self._names.union(own).intersection([*dir(held), *_IMPLIED])):
            found = inspect.getattr_static(held, name, self)
            if found is self:
                continue
            if isinstance(found, MemberDescriptorType) or not hasattr(type(found), "__get__"):
                with suppress(AttributeError):  # an empty slot
                    yield self._attribute(held, name)
            elif isinstance(found, FunctionType) and getattr(held, name) is found:
                yield self._attribute(held, name)
            elif isinstance(found, FunctionType | property | staticmethod | classmethod):
                yield found

    def _item(self, holder: Any, key: object) -> object:
        self._items.append((holder, key, holder[key]))
        return holder[key]

    def _attribute(self, holder: object, name: str) -> object:
        self._attributes.append((holder, name, getattr(holder, name)))
        return getattr(holder, name)


def _is_fixed(module: str) -> bool:
    return module.partition(".")[0] in _FIXED_PACKAGES


def _summary(holder: Any) -> object:
    """What the items that are noted one by one do not show."""
    if isinstance(holder, np.ndarray):
        return holder.shape, holder.tobytes()
    return holder.copy() if isinstance(holder, set | bytearray) else len(holder)


@functools.lru_cache(maxsize=256)
def _names_in(code: CodeType) -> tuple[list[str], frozenset[str]]:
    """The globals that the code and its inner functions load, and all the names that they mention."""
    loaded = {step.argval for step in dis.get_instructions(code) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    named = set(code.co_names)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            more_loaded, more_named = _names_in(inner)
            loaded.update(more_loaded)
            named.update(more_named)
    return sorted(loaded), frozenset(named)
