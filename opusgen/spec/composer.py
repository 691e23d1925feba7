"""Parses a YAML file into located nodes. Scalars stay text: their declared type reads them later."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from opusgen.spec.nodes import MAX_FILE_BYTES, MAX_NODES, Node
from opusgen.spec.problems import Location, Problem, Problems, TableError

MAX_DEPTH = 32

_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep; no table needs that"
# What pasting leaves in a file, which the parser's own words do not name.
_CAUSES = {
    rb"^ *\t": "indent with spaces, not tabs",
    rb"^```": "drop the Markdown fence (```)",
    rb"^[^#]*\xc2\xa0": "replace the no-break spaces (U+00A0) with plain ones",
}
_NULLS = frozenset({"", "~", "null", "Null", "NULL"})


def parse(content: bytes, file: str, problems: Problems) -> Node | None:
    """Return the file's one document, or None after reporting why there is none."""
    start = Location(file, 1, 1)
    if len(content) > MAX_FILE_BYTES:
        problems.add(start, f"the file is larger than {MAX_FILE_BYTES >> 20} MiB; split it into several")
        return None
    try:
        return _Composer(yaml.parse(content, Loader=yaml.CSafeLoader), file, problems).document()
    except yaml.MarkedYAMLError as error:
        problems.add(*_syntax_problem(error, file, content))
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        problems.add(Location(file, line, 1), f"{error.reason}; save the file as UTF-8")
    except TableError as error:
        problems.add(*error.problems[0])
    return None


def _syntax_problem(error: yaml.MarkedYAMLError, file: str, content: bytes) -> Problem:
    mark = error.problem_mark
    at = Location(file, mark.line + 1, mark.column + 1) if mark else Location(file, 1, 1)
    message = f"not valid YAML: {error.problem}"
    if error.context and error.context_mark:
        message += f", {error.context} from line {error.context_mark.line + 1}"
    if "maximum nesting depth" in message:  # the parser looks ahead, so its own limit may come before ours
        return Problem(at, _TOO_DEEP)
    lines = content.splitlines()[: at.line]
    causes = [advice for sign, advice in _CAUSES.items() if any(re.search(sign, line) for line in lines)]
    return Problem(at, "; ".join([*causes[:1], message]))


class _Composer:
    """Stands in for `yaml.compose`, which has no limits and keeps duplicate keys."""

    def __init__(self, events: Iterator[Any], file: str, problems: Problems) -> None:
        self._events = events
        self._file = file
        self._problems = problems
        self._anchors: dict[str, tuple[Node, int]] = {}
        self._count = 0

    def document(self) -> Node:
        documents = [self._node(next(self._events), 0) for e in self._events if type(e) is yaml.DocumentStartEvent]
        filled = [document for document in documents if document.value is not None]
        if len(filled) > 1:
            raise _fatal(filled[1].at, "a second YAML document starts here; give it a file of its own")
        start = Location(self._file, 1, 1)
        return filled[0] if filled else Node(None, start, start)

    def _node(self, event: Any, depth: int, key_at: Location | None = None) -> Node:
        mark = event.start_mark
        at = Location(self._file, mark.line + 1, mark.column + 1)
        kind = type(event)
        count_before = self._count
        self._count += 1
        if kind is yaml.ScalarEvent:
            value = None if not event.style and event.value in _NULLS else event.value
        elif kind is yaml.AliasEvent:
            return Node(self._alias(event.anchor, at).value, at, key_at or at)
        elif depth == MAX_DEPTH:
            raise _fatal(at, _TOO_DEEP)
        elif kind is yaml.SequenceStartEvent:
            value = [self._node(item, depth + 1) for item in self._until(yaml.SequenceEndEvent, at)]
        else:
            value = self._mapping(depth + 1, at)
        node = Node(value, at, key_at or at)
        if event.anchor:
            self._anchors[event.anchor] = (node, self._count - count_before)
        return node

    def _until(self, end: type, at: Location) -> Iterator[Any]:
        while type(event := next(self._events)) is not end:
            if self._count > MAX_NODES:
                raise _fatal(at, f"the file holds more than {MAX_NODES} values, with aliases expanded; split it")
            yield event

    def _alias(self, anchor: str, at: Location) -> Node:
        if anchor not in self._anchors:
            raise _fatal(at, f"*{anchor} names no anchor that ends before it; write &{anchor} first")
        node, size = self._anchors[anchor]
        self._count += size
        return node

    def _mapping(self, depth: int, at: Location) -> dict[str, Node]:
        entries: dict[str, Node] = {}
        for event in self._until(yaml.MappingEndEvent, at):
            key = self._node(event, depth)
            node = self._node(next(self._events), depth, key.at)
            if not isinstance(key.value, str):
                self._problems.add(key.at, "a key must be a plain name")
            elif first := entries.get(key.value):
                self._problems.add(key.at, f"'{key.value}' also stands on line {first.key_at.line}; keep one")
            else:
                entries[key.value] = node
        if merged := entries.pop("<<", None):
            for source in merged.value if isinstance(merged.value, list) else [merged]:
                if not isinstance(source.value, dict):
                    raise _fatal(source.at, "'<<' takes a mapping, or a list of them")
                entries = source.value | entries
        return entries


def _fatal(at: Location, message: str) -> TableError:
    return TableError([Problem(at, message)])
