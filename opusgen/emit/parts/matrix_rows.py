"""Every matrix builtin for matrix.hpp, in the order in which the selector prefers them."""

import itertools
from collections.abc import Hashable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from opusgen.emit import matrix_calls
from opusgen.emit.conditions import has_features
from opusgen.model import Arch, Model
from opusgen.model.matrix import Instruction, Layout, Operand
from opusgen.model.matrix.selector import ranked, tiles

# The builtins accept these whether or not the instruction obeys them. Each needs one of its modifiers.
_OBEYED_WITH = {"cbsz": {"cbsz"}, "abid": {"cbsz", "abid_index"}, "blgp": {"blgp", "blgp_neg"}}

_CELLS_IN_A_LINE = 25

_Item = TypeVar("_Item", bound=Hashable)


class Variant(NamedTuple):
    """A row as it is on the targets for which `condition` holds."""

    condition: str
    cells: dict[str, int]
    words: tuple[str, str, str]


class _Numbering(Generic[_Item]):
    """Lists each distinct run of items once."""

    def __init__(self, *first: _Item) -> None:
        self.items = list(first)
        self._starts: dict[tuple[_Item, ...], int] = {first: 0}

    def __call__(self, *run: _Item) -> int:
        if run not in self._starts:
            self._starts[run] = len(self.items)
            self.items += run
        return self._starts[run]


class _Catalog:
    """Turns rows into numbers, and keeps the lists that those count in."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.gates = _Numbering[str]()
        self.types = _Numbering[str]()
        self.control_sets = _Numbering[tuple[str, ...]]()
        self.layouts = _Numbering("")  # for absent operands
        self._texts: dict[int, str] = {}

    def variants(self, row: Instruction) -> list[Variant]:
        """Those of later features come first."""
        cells = self._cells(row)
        found: list[Variant] = []
        features = set(row.needs)
        for needs in [frozenset[str](), *(change.needs for change in row.changes)]:
            features |= needs
            there = row.where(features) if needs else row
            words = (row.name, there.mnemonic, row.confirmed)
            variant = Variant(has_features(needs), cells | self._changing_cells(there), words)
            if not found or variant[1:] != found[0][1:]:
                found.insert(0, variant)
        return found

    def _cells(self, row: Instruction) -> dict[str, int]:
        bits = {argument.role: argument.type.bits for argument in row.signature(row.since).arguments}
        choices = tiles(row) if row.c.type == row.d.type else []
        others = {"c": row.c, "d": row.d, "index": row.index, "scale_a": row.scale_a, "scale_b": row.scale_b}
        return {
            "gate": self.gates(matrix_calls.condition(self._model, row)),
            **{"wave": row.wave, "m": row.m, "n": row.n, "k": row.k, "blocks": row.blocks},
            **{name: self.types(row.operands[name].type) for name in "abcd"},
            "scale_block": row.scale_block,
            "sparse": row.sparse,
            "optional_scales": bool(row.unscaled_mnemonic),
            "double_rate": row.double_rate,
            "tile_rows": sum(choice.m for choice in choices),
            "tile_columns": max((choice.n for choice in choices), default=0),
            **{"words_a": bits["a"] // 32, "words_b": bits["b"] // 32},
            **self._input("a", row.a),
            **self._input("b", row.b),
            **{f"layout_{name}": self.layouts(self._text(o.layout)) if o else 0 for name, o in others.items()},
            "narrow_cycles": row.narrow_cycles or 0,
        }

    def _changing_cells(self, row: Instruction) -> dict[str, int]:
        takes = (f for f in matrix_calls.settable(row) if f not in _OBEYED_WITH or _OBEYED_WITH[f] & row.modifiers)
        return {
            "cycles": row.cycles or 0,
            "flushes_denormals": row.flushes_denormals,
            "takes": self.control_sets(tuple(takes)),
        }

    def _input(self, name: str, operand: Operand) -> dict[str, int]:
        texts = [self._text(layout) for layout in operand.layouts]
        varies = len(set(texts)) > 1
        return {f"layout_{name}": self.layouts(*(texts if varies else texts[:1])), f"{name}_varies": varies}

    def _text(self, layout: Layout) -> str:
        if id(layout) not in self._texts:  # many rows share one
            lanes, slots = ([f"{bit.axis[0]}{bit.index}" for bit in bits] for bits in (layout.lanes, layout.slots))
            self._texts[id(layout)] = " ".join([*lanes, "/", *slots])
        return self._texts[id(layout)]


def context(model: Model, archs: Sequence[Arch]) -> dict[str, Any]:
    instructions = ranked(model.matrix.instructions)
    callable_rows = matrix_calls.rows_of(model, archs)
    catalog = _Catalog(model)
    # Numbers are given in the tables' own order, so that a row added at the end changes no others.
    by_name = {row.name: catalog.variants(row) for row in model.matrix.instructions}
    every = list(itertools.chain.from_iterable(by_name.values()))
    cell_width = 1 + len(str(max(len(instructions), *(max(variant.cells.values()) for variant in every))))
    word_width = 1 + max(len(word) for variant in every for word in variant.words)
    layout_width = 2 + max(map(len, catalog.layouts.items))
    return {
        "names": [row.name for row in instructions],
        "gates": catalog.gates.items,
        "types": catalog.types.items,
        "control_sets": [_control_set(fields) for fields in catalog.control_sets.items],
        "layouts": [text.ljust(layout_width) for text in catalog.layouts.items],
        "columns": list(every[0].cells),
        "cell_width": cell_width,
        "word_width": word_width,
        "rows": [_lines(by_name[row.name], cell_width, word_width) for row in instructions],
        "candidates": _candidates(instructions, by_name, cell_width),
        "dtypes": {dtype.name: dtype.cxx for dtype in matrix_calls.dtypes_of(model)} | {"reduced": "reduced_fp32"},
        "intrinsics": matrix_calls.intrinsics(callable_rows),
        **matrix_calls.issue_context(model, callable_rows, lambda row: f"int(id::{row.name})"),
    }


def _candidates(rows: list[Instruction], variants: dict[str, list[Variant]], cell_width: int) -> dict[str, list[str]]:
    """For each type of A, the numbers of the rows that have tiles, as lines of cells."""
    found: dict[str, list[str]] = {}
    for number, row in enumerate(rows):
        if variants[row.name][0].cells["tile_columns"]:
            for name in ["reduced"] if row.a.mantissa else row.a.dtypes:
                found.setdefault(name, []).append(str(number).rjust(cell_width))
    return {
        name: ["".join(cells[at : at + _CELLS_IN_A_LINE]) for at in range(0, len(cells), _CELLS_IN_A_LINE)]
        for name, cells in found.items()
    }


def _control_set(fields: tuple[str, ...]) -> tuple[str, str]:
    word = sum(matrix_calls.CONTROL_FIELDS[name].mask for name in fields)
    return matrix_calls.hexadecimal(word), " ".join(fields) or "none"


def _lines(variants: list[Variant], cell_width: int, word_width: int) -> list[tuple[str, str, str]]:
    """For each variant: the directive that picks it, its cells and its words."""
    directives = [f"#{'elif' if i else 'if'} {variant.condition}" for i, variant in enumerate(variants[:-1])]
    directives.append("#else" if directives else "")
    cells = f"%{cell_width}d" * len(variants[0].cells)
    return [
        (
            directive,
            cells % tuple(variant.cells.values()),
            "".join(f"{word}\\0".ljust(word_width + 1) for word in variant.words),
        )
        for directive, variant in zip(directives, variants, strict=True)
    ]
