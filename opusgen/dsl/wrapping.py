"""Breaks long lines of C++, and makes text safe as a comment."""

import re
import textwrap
from collections.abc import Iterator

WIDTH = 120

_FARTHEST_ALIGNMENT = 72
# A template's angle brackets touch their neighbours, while comparisons have spaces around them.
_TOKEN = re.compile(
    r'"(?:\\.|[^"\\])*"|(?P<open>[(\[]|(?<=\w)<)|(?P<close>[)\]]|(?<! )>)|(?P<gap>[,;] | (?:[-+*/=]|&&|\|\|) )| >> '
)


def wrapped(line: str, indent: int) -> list[str]:
    """Breaks at the outermost commas and operators that will do, and aligns what follows with its bracket."""
    line = " " * indent + line
    if len(line) <= WIDTH or "\n" in line:
        return line.split("\n")
    gaps = list(_gaps(line))
    lines, start, shift = [], 0, 0
    columns: dict[int, int] = {}  # of the brackets on earlier lines
    while len(line) - start + shift > WIDTH:
        ahead = [gap for gap in gaps if gap[0] > start]
        fitting = [gap for gap in ahead if gap[0] - 1 - start + shift <= WIDTH]
        if not ahead:
            break
        end, _, bracket = min(fitting or ahead[:1], key=lambda gap: (gap[1], -gap[0]))
        lines.append(" " * shift + line[start:end].rstrip())
        columns |= {gap[2]: gap[2] - start + shift for gap in gaps if start <= gap[2] <= end}
        column = columns[bracket] if bracket else indent + 4
        start, shift = end, column if column <= _FARTHEST_ALIGNMENT else indent + 8
    return [*lines, " " * shift + line[start:]]


def _gaps(line: str) -> Iterator[tuple[int, int, int]]:
    """Where a line may break, how bad that would be, and where the enclosing bracket's contents start."""
    brackets: list[int] = []
    for token in _TOKEN.finditer(line):
        if token["open"]:
            brackets.append(token.end())
        elif token["close"]:
            del brackets[-1:]
        elif token["gap"]:
            inside = brackets[-1] if brackets else 0
            in_template = line[inside - 1 : inside] == "<"
            penalty = 1.5 if "=" in token["gap"] else 0 if token["gap"][0] in ",;" else 0.25
            yield token.end(), int(4 * (len(brackets) + penalty + 8 * in_template)), inside


def comment(text: str, indent: int) -> list[str]:
    """No line ends in what would splice the next one to it."""
    printable = "".join(character if character.isprintable() else " " for character in text)
    lines = textwrap.wrap(printable, WIDTH - indent - 3, break_long_words=False, break_on_hyphens=False)
    return [" " * indent + f"// {line}" + "." * line.endswith(("\\", "??/")) for line in lines]
