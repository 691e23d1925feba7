"""Gathers the rows of every file, with each later folder laid over the earlier ones."""

import functools
import os
import re
from collections.abc import Iterator, KeysView, Mapping, Sequence
from pathlib import Path
from typing import Any

from opusgen import discovery
from opusgen.errors import OpusgenError, unknown
from opusgen.spec import nodes
from opusgen.spec.decode import INVALID, decoder, describe, entries
from opusgen.spec.nodes import Node
from opusgen.spec.problems import Problems
from opusgen.spec.types import R, Record, Row

FORMAT = 1

Layer = Mapping[str, bytes]
"""A folder of tables: each file's name, as messages show it, and its content."""


@functools.cache
def sections() -> dict[str, type[Record]]:
    return {name: row for module in discovery.modules("opusgen.spec.records") for name, row in module.SECTIONS.items()}


def builtin_folder() -> Path:
    if stated := os.environ.get("OPUSGEN_TABLES"):
        return Path(stated)
    package = Path(__file__).resolve().parents[1]
    # An editable install keeps a stale copy inside the package, so a checkout's own tables come first.
    in_checkout = (package.parent / "pyproject.toml").is_file() and (package.parent / "specs").is_dir()
    return (package.parent if in_checkout else package) / "specs"


def is_table(path: str) -> bool:
    """Whether a path, relative to its folder, is a table and not a hidden file such as an editor's."""
    return path.lower().endswith((".yaml", ".yml")) and "/." not in f"/{path}"


def read_layer(source: Path) -> Layer:
    """Read one file, or every table below a folder."""
    here = Path.cwd()
    shown = source.relative_to(here) if source.is_relative_to(here) else source
    layer = {}
    try:
        for path in _tables_below(shown) if shown.is_dir() else [shown]:
            with path.open("rb") as file:
                layer[str(path)] = file.read(nodes.MAX_FILE_BYTES + 1)
    except OSError as error:
        raise OpusgenError(f"cannot read the tables: {error.filename or shown}: {error.strerror}") from None
    if not layer:
        raise OpusgenError(f"{source} holds no .yaml table; name a folder that does")
    return layer


def _tables_below(folder: Path) -> Iterator[Path]:
    """Unlike `rglob`, this does not pass over a folder that it cannot read."""
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
            yield from _tables_below(folder / entry.name)
        elif is_table(entry.name) and not entry.is_dir():
            yield folder / entry.name


class Tables:
    """Every section's rows by name. A section is decoded when it is first asked for."""

    def __init__(self, layers: Sequence[Layer], problems: Problems) -> None:
        self._problems = problems
        self._nodes: dict[str, dict[str, Node]] = {section: {} for section in sections()}
        self._rows: dict[str, dict[str, Row[Any]]] = {}
        self.complete = True
        """False if a file could not be read: its names are then missing, and no reference to them can be judged."""
        for layer in layers:
            self._lay_over(layer)

    def names(self, section: str) -> KeysView[str]:
        """Every row's name, bad rows included."""
        return self._nodes[section].keys()

    def rows(self, section: str, row_type: type[R]) -> dict[str, Row[R]]:
        """The rows that are well formed, in table order."""
        if section not in self._rows:
            decode = decoder(row_type)
            decoded = (Row(name, decode(node, self._problems), node) for name, node in self._nodes[section].items())
            self._rows[section] = {row.name: row for row in decoded if row.record is not INVALID}
        return self._rows[section]

    def _lay_over(self, layer: Layer) -> None:
        seen: dict[tuple[str, str], Node] = {}
        for file, content in layer.items():
            self._shared_values = 0
            for section, body in self._sections_of(file, content).items():
                row_type, rows = sections()[section], self._nodes[section]
                name_pattern = re.compile(row_type.name_pattern)
                for name, node in self._rows_of(body):
                    if not name_pattern.fullmatch(name):
                        self._problems.add(node.key_at, f"bad name {name!r}; it must match {name_pattern.pattern}")
                    elif (first := seen.setdefault((section, name), node)) is not node:
                        self._problems.add(node.key_at, f"'{name}' also stands at {first.key_at}; keep one")
                    else:
                        rows[name] = _over(rows.get(name), node, row_type.opposed_lists)

    def _sections_of(self, file: str, content: bytes) -> dict[str, Node]:
        from opusgen.spec.composer import parse  # imports yaml, which a model with its domains given never needs

        document = parse(content, file, self._problems)
        found = None if document is None else entries(document, self._problems)
        if document is None or found is None or not self._format_is_known(document, found.get("format")):
            self.complete = False
            return {}
        for name in found.keys() - sections().keys() - {"format"}:
            self._problems.add(found[name].key_at, unknown("section", name, sections()))
        return {name: body for name, body in found.items() if name in sections()}

    def _format_is_known(self, document: Node, stated: Node | None) -> bool:
        if stated is None:
            self._problems.add(document.at, f"the file states no format; start it with 'format: {FORMAT}'")
        elif stated.value != str(FORMAT):
            message = (
                f"unknown format {describe(stated)}; this opusgen reads 'format: {FORMAT}', a newer one may read more"
            )
            self._problems.add(stated.at, message)
            return False
        return True

    def _rows_of(self, body: Node) -> Iterator[tuple[str, Node]]:
        """A section is rows by name, or a list of groups, whose other fields are shared by their `rows`."""
        if not isinstance(body.value, list):
            yield from (entries(body, self._problems) or {}).items()
            return
        for group in body.value:
            shared = dict(entries(group, self._problems) or {})
            if "rows" not in shared:
                self._problems.add(group.at, "a group needs 'rows:'; to list rows by name, drop the dashes")
                continue
            rows = entries(shared.pop("rows"), self._problems) or {}
            self._shared_values += len(rows) * sum(map(nodes.size, shared.values()))
            if self._shared_values > nodes.MAX_NODES:
                self._problems.add(group.at, f"groups hand their rows over {nodes.MAX_NODES} values; split the file")
                self.complete = False
                return
            for name, row in rows.items():
                yield name, _over(group.holding(shared), row)


def _over(below: Node | None, above: Node, opposed: tuple[str, ...] = ()) -> Node:
    """Fields that `above` states replace those of `below`; the others stay."""
    if below is None or not isinstance(below.value, dict) or not isinstance(above.value, dict | None):
        return above
    stated = above.value or {}
    fields = below.value | stated
    for field, opposite in zip(opposed, reversed(opposed), strict=True):
        kept, added = (
            _without(first.get(field), second.get(opposite))
            for first, second in ((below.value, stated), (stated, below.value))
        )
        fields[field] = fields.get(field, above).holding(kept + added)
    return above.holding(fields)


def _without(listed: Node | None, dropped: Node | None) -> list[Node]:
    names = {item.value for item in nodes.items(dropped) if isinstance(item.value, str)}
    return [item for item in nodes.items(listed) if not (isinstance(item.value, str) and item.value in names)]
