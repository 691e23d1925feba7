"""A YAML file's values, each with its place."""

import msgspec

from opusgen.spec.problems import Location

MAX_FILE_BYTES = 8 << 20
MAX_NODES = 1_000_000  # in one file, with aliases expanded


class Node(msgspec.Struct, frozen=True, gc=False):
    """A value and its place. `key_at` is the place of the key that names it, where one does."""

    value: "str | list[Node] | dict[str, Node] | None"
    at: Location
    key_at: Location

    def holding(self, value: "list[Node] | dict[str, Node]") -> "Node":
        """Another value at this place."""
        return Node(value, self.at, self.key_at)


def items(node: Node | None) -> list[Node]:
    """A list's items. One value stands for a list of one, and nothing for an empty list."""
    return [] if node is None or node.value is None else node.value if isinstance(node.value, list) else [node]


def size(node: Node) -> int:
    """How many values it holds, itself included."""
    pending, count = [node], 0
    while pending:
        value, count = pending.pop().value, count + 1
        pending += value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return count
