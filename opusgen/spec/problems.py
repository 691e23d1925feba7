"""Where something stands in a table, and what is wrong with it."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from opusgen.errors import OpusgenError

MAX_PROBLEMS = 500
_LONGEST_MESSAGE = 600


class Location(msgspec.Struct, frozen=True, order=True, gc=False):
    """A place in a table. Lines and columns count from 1."""

    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class Problem(NamedTuple):
    """A mistake, whose message says what is wrong and what would work."""

    at: Location
    message: str

    def __str__(self) -> str:
        """One printable line, whatever the table's text holds."""
        message = self.message[:_LONGEST_MESSAGE] + "..." * (len(self.message) > _LONGEST_MESSAGE)
        return "".join(c if c.isprintable() else repr(c)[1:-1] for c in f"{self.at}: {message}")


class TableError(OpusgenError):
    """One or more bad rows, a line each."""

    def __init__(self, problems: list[Problem]) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = problems


class Problems:
    """Gathers mistakes, so that one run reports them all."""

    def __init__(self) -> None:
        self._found: set[Problem] = set()  # a group's bad field is met once for each of its rows
        self._turns: dict[str, int] = {}

    def start_layer(self, files: Iterable[str]) -> None:
        """Note that these files lie over all before them."""
        self._turns |= dict.fromkeys(files, max(self._turns.values(), default=0) + 1)

    def latest(self, *places: Location) -> Location:
        """Of values that contradict each other, the one to blame: the first in the uppermost layer."""
        return max(places, key=lambda place: self._turns.get(place.file, 0))

    def add(self, at: Location, message: str) -> None:
        """Note a mistake. One too many ends the run at once."""
        if len(self._found) == MAX_PROBLEMS:  # each suggestion searches every name
            raise TableError([*sorted(self._found), Problem(at, f"stopped here, after {MAX_PROBLEMS} mistakes")])
        self._found.add(Problem(at, message))

    def raise_if_any(self) -> None:
        """Raise a TableError with all of them, in the order of their places."""
        if self._found:
            raise TableError(sorted(self._found))
