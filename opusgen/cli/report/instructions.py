"""What `list` and `show` say of every matrix instruction, as data for the page."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from opusgen.cli.matrix.facts import formula_facts, instruction_facts
from opusgen.cli.matrix.summary import type_cells
from opusgen.cli.matrix.view import TITLES, OperandView, Settings
from opusgen.compare.support import inputs
from opusgen.model import Arch, Model
from opusgen.model.lookup import search_terms, type_spellings
from opusgen.model.matrix import Instruction, Layout, Operand

_NOTHING = (None, None, None)


def matrix_data(model: Model, archs: Sequence[Arch]) -> dict[str, Any]:
    """`instructions`, whose operands name their places by a position in `sheets`."""
    sheets, spellings = _Sheets(), type_spellings(model, None)
    instructions = []
    for row in model.matrix.instructions:
        there = [row.where(arch.features) if row.runs_on(arch) else None for arch in archs]
        forms = [(row.name, row, there)]
        if row.unscaled_mnemonic:  # `diff` and `show` know it as an instruction of its own
            forms.append((row.unscaled_mnemonic, row.without_scales(), [one and one.without_scales() for one in there]))
        if any(there):
            instructions += [_instruction(model, archs, *form, sheets, spellings) for form in forms]
    return {"instructions": instructions, "sheets": sheets.data, "spellings": spellings}


class _Sheets:
    """Where the elements of each operand are. Operands that lie alike share a sheet."""

    def __init__(self) -> None:
        self.data: list[dict[str, Any]] = []
        self._numbers: dict[tuple[Layout, tuple[int, ...]], int] = {}

    def number(self, row: Instruction, operand: Operand, dtype: str) -> int:
        """The position in `data` of this operand's sheet."""
        first = _view(row, operand, dtype)
        key = first.layout, first.extents
        if key not in self._numbers:
            self._numbers[key] = len(self.data)
            self.data.append(_sheet([_view(row, operand, dtype, number) for number in range(first.layout.sets)]))
        return self._numbers[key]


def _view(row: Instruction, operand: Operand, dtype: str, chosen_set: int = 0) -> OperandView:
    return OperandView(row, operand, Settings(dtype, dtype, opsel=chosen_set))


def _dtypes(operand: Operand) -> tuple[str, ...]:
    """What `show --dtype` can choose for it."""
    return operand.dtypes if operand.name in ("a", "b") and len(operand.dtypes) > 1 else (operand.type,)


def _instruction(
    model: Model,
    archs: Sequence[Arch],
    name: str,
    row: Instruction,
    there: Sequence[Instruction | None],
    sheets: _Sheets,
    spellings: Mapping[str, str],
) -> dict[str, Any]:
    a_views, b_views = ([_view(row, side, dtype) for dtype in _dtypes(side)] for side in (row.a, row.b))

    def on(arch: Arch, one: Instruction) -> dict[str, Any]:
        # An arch stands here for its twins too, so the fact that names it is left out.
        facts = {
            f"{a.dtype},{b.dtype}": [
                fact for fact in instruction_facts(model, arch, one, {"A": a, "B": b}).stated() if fact[0] != "target"
            ]
            for a, b in product(a_views, b_views)
        }
        cycles = {dtype: one.cycles_on([dtype]) for dtype in ("", *inputs(row))}
        return {"mnemonic": one.mnemonic, "cycles": cycles, "narrowCycles": one.narrow_cycles, "facts": facts}

    return {
        "name": name,
        "cells": type_cells(row),
        "kinds": row.kind.split(),
        "inputs": inputs(row),
        "search": search_terms(row, spellings, filter(row.runs_on, model.archs.values()))._asdict(),
        "caution": row.doubt * (row.confirmed == "disputed"),
        "on": [one and on(arch, one) for arch, one in zip(archs, there, strict=True)],
        "operands": {
            TITLES[operand.name]: {dtype: sheets.number(row, operand, dtype) for dtype in _dtypes(operand)}
            for operand in row.operands.values()
        },
    }


def _sheet(sets: Sequence[OperandView]) -> dict[str, Any]:
    """`sets[set][lane][axis][slot]` is a stored coordinate, or None. That order compresses far better than triples."""
    view = sets[0]
    return {
        "axes": [_axis(view, position) for position in range(3)],
        "slots": [view.register(slot) for slot in range(view.layout.elements)],
        "registers": [view.slots_in(register) for register in range(view.layout.registers)],
        "sets": [[list(zip(*[at or _NOTHING for at in lane], strict=True)) for lane in one.map()] for one in sets],
        "formulas": formula_facts(view).stated(),
        "countsStored": view.extents != view.layout.shape,
    }


def _axis(view: OperandView, position: int) -> dict[str, Any]:
    """The `labels` of the grid's cells along an axis, and the label of each stored and each dense coordinate."""
    name = view.layout.axes[position]
    of_stored = [view.span(name, stored) for stored in range(view.layout.shape[position])]
    of_dense = [of_stored[view.stored_along(name, dense)[0]] for dense in range(view.extents[position])]
    return {"name": name, "labels": list(dict.fromkeys(of_stored)), "ofStored": of_stored, "ofDense": of_dense}
