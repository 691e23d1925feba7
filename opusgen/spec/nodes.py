"""A YAML file's values, each with its place."""

from typing import NamedTuple

from opusgen.spec.problems import Location

MAX_FILE_BYTES = 8 << 20


class Node(NamedTuple):
    """A value and its place. `key_at` is the place of the key that names it, where one does."""

    value: "str | list[Node] | dict[str, Node] | None"
    at: Location
    key_at: Location
