"""Draws operands as their matrices, each cell naming its lane and register.

The result has no ids, scripts or style sheet, so that any number of them can stand in one HTML page.
"""

import colorsys
from collections.abc import Iterable, Iterator
from html import escape
from typing import NamedTuple

from opusgen.cli.matrix.grids import cell_starts
from opusgen.cli.matrix.view import OperandView

_MARGIN, _GAP, _LINE, _CELL_HEIGHT = 16, 20, 16, 26
_PAGE_WIDTH = 1280
_CHARACTER_WIDTH = 0.62  # of a monospace font, in ems
_INK, _FAINT = "#1b1f24", "#4b5563"
_LANE_GROUP = 16
_HUES = (0.58, 0.09, 0.36, 0.8)  # one for each group of lanes


class _Panel(NamedTuple):
    width: int
    height: int
    body: str


def _width(texts: Iterable[str], size: int) -> int:
    return round(max(map(len, texts)) * size * _CHARACTER_WIDTH)


def _text(x: float, y: float, text: str, size: int, anchor: str = "middle", fill: str = _INK) -> str:
    return f'<text x="{x:g}" y="{y:g}" font-size="{size}" text-anchor="{anchor}" fill="{fill}">{escape(text)}</text>'


def _colour(lane: int) -> str:
    group, position = divmod(lane, _LANE_GROUP)
    channels = colorsys.hls_to_rgb(_HUES[group], 0.93 - 0.17 * position / _LANE_GROUP, 0.7)
    return "#" + "".join(f"{round(channel * 255):02x}" for channel in channels)


def _panel(view: OperandView, block: int) -> _Panel:
    _, row_axis, column_axis = view.layout.axes
    rows, columns = cell_starts(view)
    row_labels = [view.span(row_axis, row, rows.step) for row in rows]
    column_labels = [view.span(column_axis, column, columns.step) for column in columns]
    places = [[view.places((block, row, column)) for column in columns] for row in rows]
    registers = {slot: view.signed(view.register(slot, view.run), slot) for slot in range(view.layout.elements)}
    cell_width = 8 + _width(["000", *column_labels, *(registers[cell[0].slot] for line in places for cell in line)], 9)
    left, top = _width(row_labels, 9) + 6, 2 * _LINE + 2
    title = view.title + f" block {block}" * (view.extents[0] > 1) + f": {row_axis} x {column_axis}, {view.dtype}"
    title += f", in {len(places[0][0])} copies" * (len(places[0][0]) > 1)
    parts = [_text(left, _LINE - 3, title, 12, "start")]
    for number, label in enumerate(column_labels):
        parts.append(_text(left + (number + 0.5) * cell_width, top - 5, label, 9, fill=_FAINT))
    for number, (label, line) in enumerate(zip(row_labels, places, strict=True)):
        y = top + number * _CELL_HEIGHT
        parts.append(_text(left - 4, y + 16, label, 9, "end", _FAINT))
        for x, ((lane, slot), *_) in zip(range(left, left + len(line) * cell_width, cell_width), line, strict=True):
            size = f'width="{cell_width - 1}" height="{_CELL_HEIGHT - 1}"'
            parts.append(
                f'<rect x="{x}" y="{y}" {size} fill="{_colour(lane)}"/>'
                + _text(x + cell_width / 2, y + 11, str(lane), 11)
                + _text(x + cell_width / 2, y + 22, registers[slot], 9, fill=_FAINT)
            )
    width = left + max(len(columns) * cell_width, _width([title], 12))
    return _Panel(width, top + len(rows) * _CELL_HEIGHT, "\n".join(parts))


def _panels(views: Iterable[OperandView], block: int | None) -> Iterator[tuple[bool, _Panel]]:
    """Each panel, and whether it starts a line, as the first of several blocks does."""
    for view in views:
        blocks = range(view.extents[0]) if block is None else [block]
        for number in blocks:
            yield len(blocks) > 1 and number == 0, _panel(view, number)


def layout_svg(title: str, note: str, views: Iterable[OperandView], block: int | None = None) -> str:
    """One `<svg>` element. `block` picks one of several blocks."""
    legend = "Each cell gives the lane, and below it the register. Each colour is a group of 16 lanes."
    parts = [_text(_MARGIN, _MARGIN + 12, title, 15, "start")]
    parts += [
        _text(_MARGIN, _MARGIN + 32 + i * _LINE, line, 11, "start", _FAINT) for i, line in enumerate((legend, note))
    ]
    x, y = _MARGIN, _MARGIN + 4 * _LINE
    right, bottom = _MARGIN + max(_width([title], 15), _width([legend, note], 11)), y
    for starts_line, panel in _panels(views, block):
        if x > _MARGIN and (starts_line or x + panel.width > _PAGE_WIDTH):
            x, y = _MARGIN, bottom + _GAP
        parts.append(f'<g transform="translate({x} {y})">\n{panel.body}\n</g>')
        right, bottom = max(right, x + panel.width), max(bottom, y + panel.height)
        x += panel.width + _GAP
    width, height = right + _MARGIN, bottom + _MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
            ' role="img" font-family="monospace">',
            f"<title>{escape(title)}</title>",
            f'<rect width="{width}" height="{height}" fill="#ffffff"/>',
            *parts,
            "</svg>",
        ]
    )
