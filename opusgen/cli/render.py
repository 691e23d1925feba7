"""A command describes its answer once, as blocks and as plain data, and `--format` decides which is printed and how."""

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import click
import msgspec

_TEXT_WIDTH = 120
_WIDEST_LABEL = 48
_MARKDOWN_PUNCTUATION = r"[\\`*_\[\]<>|&#~$]"


class Name(str):
    """An identifier or an expression, which Markdown sets as code."""


class Heading(msgspec.Struct):
    """The title of the blocks that follow."""

    text: str


class Paragraph(msgspec.Struct):
    """Prose, which plain text wraps and Markdown escapes."""

    text: str


class Code(msgspec.Struct):
    """Lines that are printed as they are."""

    text: str
    language: str = "cpp"


class Table(msgspec.Struct):
    """None is an empty cell. Columns of numbers are set flush right."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]


class Facts(msgspec.Struct):
    """Labelled values. Those that are None or empty are left out, and a list takes a line for each item."""

    values: dict[str, object]

    def stated(self) -> list[tuple[str, object]]:
        """The labels and values that are shown."""
        return [(label, value) for label, value in self.values.items() if value not in (None, "")]


Block = Heading | Paragraph | Code | Table | Facts


def format_option(*more: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """`--format`, passed as `output_format`. "csv" in `more` is handled here; any other is the command's own."""
    choices = click.Choice(["text", "json", "markdown", *more], case_sensitive=False)
    return click.option("--format", "output_format", type=choices, default="text", show_default=True)


def print_answer(output_format: str, blocks: Callable[[], Iterable[Block]], data: Callable[[], Any]) -> None:
    """Both forms come as functions, so that only the one asked for is built."""
    if output_format == "json":
        click.echo(msgspec.json.format(msgspec.json.encode(data(), enc_hook=str), indent=0))
    else:
        click.echo(render(blocks(), output_format))


def render(blocks: Iterable[Block], output_format: str) -> str:
    """The blocks as text, Markdown or CSV."""
    style = {"text": _text, "markdown": _markdown, "csv": _csv}[output_format]
    return "\n\n".join(filter(None, map(style, blocks)))


def _cell(value: object) -> str:
    return "" if value is None else str(value)


def _aligned(table: Table, cell: Callable[[object], str]) -> list[list[str]]:
    """The header and the rows, each cell padded to the width of its column."""
    columns = []
    for title, *values in zip(table.header, *table.rows, strict=True):
        texts = [cell(title), *map(cell, values)]
        width = max(map(len, texts))
        numeric = all(isinstance(value, int | float | None) for value in values)
        columns.append([text.rjust(width) if numeric else text.ljust(width) for text in texts])
    return [list(row) for row in zip(*columns, strict=True)]


def _wrapped(text: str, label: str = "") -> str:
    if len(label + text) <= _TEXT_WIDTH or isinstance(text, Name):
        return label + text
    return textwrap.fill(
        text, _TEXT_WIDTH, initial_indent=label, subsequent_indent=" " * len(label), break_on_hyphens=False
    )


def _text(block: Block) -> str:
    match block:
        case Heading(text) | Paragraph(text):
            return _wrapped(text)
        case Code(text):
            return "\n".join(f"    {line}".rstrip() for line in text.splitlines())
        case Table():
            return "\n".join("  ".join(row).rstrip() for row in _aligned(block, _cell))
        case Facts():
            stated = block.stated()
            width = max((len(label) for label, _ in stated), default=0) + 2
            return "\n".join(line for label, value in stated for line in _fact_lines(label, value, width))


def _fact_lines(label: str, value: object, width: int) -> Iterator[str]:
    if width > _WIDEST_LABEL:
        yield label
        label, width = "", 4
    for item in value if isinstance(value, list) else [value]:
        yield _wrapped(item if isinstance(item, str) else str(item), label.ljust(width))
        label = ""


def _escaped(value: object) -> str:
    if isinstance(value, Name) and value and "`" not in value:
        return "`" + value.replace("|", r"\|") + "`"
    return re.sub(_MARKDOWN_PUNCTUATION, r"\\\g<0>", " ".join(_cell(value).split()))


def _markdown(block: Block) -> str:
    match block:
        case Heading(text):
            return f"## {_escaped(text)}"
        case Paragraph(text):
            return _escaped(text)
        case Code(text, language):
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            return f"{fence}{language}\n{text}\n{fence}"
        case Table():
            header, *rows = _aligned(block, _escaped)
            rule = ["-" * max(len(title), 1) for title in header]
            return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
        case Facts():
            return "\n".join(f"- **{_escaped(label)}**:{_markdown_value(value)}" for label, value in block.stated())


def _markdown_value(value: object) -> str:
    items = value if isinstance(value, list) else [value]
    return "".join(("\n  - " if len(items) > 1 else " ") + _escaped(item) for item in items)


def _csv(block: Block) -> str:
    """Tables only."""
    import csv
    import io

    text = io.StringIO()
    if isinstance(block, Table):
        csv.writer(text, lineterminator="\n").writerows([block.header, *block.rows])
    return text.getvalue().rstrip("\n")
