"""Where an element is, what a lane holds, and what is summed into a result."""

import re
from collections.abc import Iterable, Iterator

import msgspec

from opusgen.cli.matrix.view import OperandView
from opusgen.cli.render import Block, Heading, Name, Table
from opusgen.errors import OpusgenError, unknown
from opusgen.model.matrix import Place
from opusgen.model.matrix.layout import Coordinates

Views = dict[str, OperandView]


class Hit(msgspec.Struct, omit_defaults=True):
    """One element in one place. `block`, `row` and `column` count as the operand's map does."""

    operand: str
    element: str
    block: int
    row: int
    column: int
    lane: int
    slot: int
    register: int
    bits: tuple[int, int]
    location: str
    inputs: list[dict[str, str]] | None = None


def find_view(views: Views, title: str) -> OperandView:
    """The operand that a user names, in any case."""
    for view in views.values():
        if view.title.lower() == title.strip().lower():
            return view
    raise OpusgenError(unknown("operand", title, views))


def _hit(view: OperandView, at: Coordinates, place: Place) -> Hit:
    register, low, high = view.bit_range(place.slot)
    element = view.signed(view.element(at), place.slot)
    return Hit(view.title, element, *at, *place, register, (low, high), view.register(place.slot))


def where_is(views: Views, element: str, block: int | None) -> list[Hit]:
    """Takes `D[5][7]` or `D[5,7]`, with the block first where there is one: `D[1][5][7]`.

    A run of k is taken only as the answers name it, as in `A[3][8..11]`.
    """
    written = "".join(element.split()).replace("][", ",")
    match = re.fullmatch(r"(\w+)\[(\d{1,6}(?:,\d{1,6}){1,2})\]", re.sub(r"\.\.\d+", "", written, count=1))
    if not match:
        raise OpusgenError(f"bad element '{element}'; write D[ROW][COLUMN] or D[BLOCK][ROW][COLUMN]")
    view = find_view(views, match[1])
    *stated, row, column = map(int, match[2].split(","))
    stored = view.stored_at((stated[0] if stated else block or 0, row, column))
    if ".." in written and not written.endswith(",".join(view.indices(stored[0])[-2:]) + "]"):
        raise OpusgenError(f"'{element}' is not one element; name one, such as {view.element(stored[0])}")
    return [_hit(view, at, place) for at in stored for place in view.places(at)]


def what_is_in(views: Iterable[OperandView], lane: int | None, register: int | None, block: int | None) -> list[Hit]:
    """None stands for every lane, register or block."""
    views = list(views)
    wave, registers = views[0].layout.wave, max(view.layout.registers for view in views)
    if lane is not None and lane >= wave:
        raise OpusgenError(f"there is no lane {lane}; lanes go from 0 to {wave - 1}")
    if register is not None and register >= registers:
        raise OpusgenError(f"there is no register {register}; registers go from 0 to {registers - 1}")
    return [
        _hit(view, at, Place(number, slot))
        for view in views
        for number in (range(wave) if lane is None else [lane])
        for slot in (range(view.layout.elements) if register is None else view.slots_in(register))
        for at in view.held(number, slot)
        if block in (None, at[0])
    ]


def add_inputs(views: Views, hits: list[Hit]) -> None:
    """Give each element of D the places of all that is summed into it: one entry for each k, then one for C."""

    def places(title: str, dense: Coordinates) -> str:
        view = views[title]
        found = (view.places(at)[0] for at in view.stored_at(dense))
        return " ".join(view.signed(f"{view.register(slot)}{{{lane}}}", slot) for lane, slot in found)

    results = [hit for hit in hits if hit.operand == "D"]
    if not results:
        raise OpusgenError("--inputs explains an element of D; name one, as in --element 'D[5][7]'")
    factors = [title for title in views if title not in ("C", "D")]
    for hit in results:
        hit.inputs = []
        for k in range(views["A"].extents[2]):
            dense = {"m": (hit.block, hit.row, k), "k": (hit.block, k, hit.column)}  # by an operand's row axis
            hit.inputs.append({"k": str(k)} | {t: places(t, dense[views[t].layout.axes[1]]) for t in factors})
        hit.inputs.append({"C": places("C", (hit.block, hit.row, hit.column))})


def hit_blocks(hits: list[Hit]) -> Iterator[Block]:
    """A table of the hits, and then the inputs of those that have any."""
    yield Table(
        ["element", "lane", "slot", "register"],
        [[Name(hit.element), hit.lane, hit.slot, Name(hit.location)] for hit in hits],
    )
    for hit in hits:
        if hit.inputs:
            titles = [*hit.inputs[0], "C"]
            yield Heading(f"Summed into {hit.element}, as register{{lane}}")
            yield Table(titles, [[Name(term.get(title, "")) for title in titles] for term in hit.inputs])
