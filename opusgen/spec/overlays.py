"""How a row is laid over the one of its name in an earlier layer. docs/tables.md has the rules."""

from opusgen.errors import unknown
from opusgen.spec import nodes, records
from opusgen.spec.nodes import Node
from opusgen.spec.problems import Problems
from opusgen.spec.types import Record

DELETE = "delete"
_EXTENDS = "+"


def deletes(node: Node) -> bool:
    """Whether the value is the word that deletes, in any case."""
    return isinstance(node.value, str) and node.value.lower() == DELETE


def laid_over(below: Node | None, above: Node, name: str, row_type: type[Record], problems: Problems) -> Node:
    """The row that results. Its fields replace those below, but for a `field+`, which changes only what it names."""
    if below and row_type is records.DescriptorRow:
        above = _keeping_fields(name, below, above)
    row = replaced(below, above, row_type.opposed_lists)
    if not isinstance(row.value, dict) or not any(key.endswith(_EXTENDS) for key in row.value):
        return row
    fields = {key: value for key, value in row.value.items() if not key.endswith(_EXTENDS)}
    for key, change in row.value.items():
        if key not in fields:
            field = key.removesuffix(_EXTENDS)
            fields[field] = _extended(fields.get(field), change, problems)
    return row.holding(fields)


def replaced(below: Node | None, above: Node, opposed: tuple[str, ...] = ()) -> Node:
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


def _extended(below: Node | None, change: Node, problems: Problems) -> Node:
    """A list gains the items, and a mapping the entries."""
    if isinstance(change.value, dict):
        return _merged(below, change, problems)
    if below and isinstance(below.value, dict) and change.value is None:
        return below
    return change.holding(nodes.items(below) + nodes.items(change))


def _merged(below: Node | None, change: Node, problems: Problems) -> Node:
    """Mappings are merged at every depth, and anything else is replaced."""
    if not isinstance(change.value, dict):
        return change
    entries = dict(below.value) if below and isinstance(below.value, dict) else {}
    for key, entry in change.value.items():
        if not deletes(entry):
            entries[key] = _merged(entries.get(key), entry, problems)
        elif entries.pop(key, None) is None:
            problems.add(entry.key_at, f"nothing to delete: {unknown('entry', key, entries)}")
    return change.holding(entries)


def _keeping_fields(name: str, below: Node, row: Node) -> Node:
    """`fields` that could not make the descriptor by themselves stand for `fields+`."""
    if not isinstance(below.value, dict) or not isinstance(row.value, dict):
        return row
    stated, role = row.value.get("fields"), (below.value | row.value).get("role")
    if not (stated and isinstance(stated.value, dict)):
        return row
    essential = records.ESSENTIAL_FIELDS.get(role.value if role and isinstance(role.value, str) else name, "")
    complete = all(isinstance(field.value, dict) and "bits" in field.value for field in stated.value.values())
    if complete and stated.value.keys() >= set(essential.split()):
        return row
    return row.holding({key + _EXTENDS * (key == "fields"): value for key, value in row.value.items()})


def _without(listed: Node | None, dropped: Node | None) -> list[Node]:
    names = {item.value for item in nodes.items(dropped) if isinstance(item.value, str)}
    return [item for item in nodes.items(listed) if not (isinstance(item.value, str) and item.value in names)]
