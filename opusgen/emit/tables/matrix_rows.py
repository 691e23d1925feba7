"""Every matrix builtin for matrix.hpp, in the order in which the selector prefers them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from opusgen.emit import matrix_calls
from opusgen.emit.conditions import has_features
from opusgen.emit.render import string_literal
from opusgen.model import Arch, Model
from opusgen.model.matrix import Instruction, Layout, Operand
from opusgen.model.selector import ranked, tiles

# The builtins accept these whether or not the instruction obeys them. Each needs one of its modifiers.
_OBEYED_WITH = {"cbsz": {"cbsz"}, "abid": {"cbsz", "abid_index"}, "blgp": {"blgp", "blgp_neg"}}


class Entry(NamedTuple):
    """`struct entry` of cxx/matrix/catalog.hpp, as lines of fields."""

    name: str
    lines: list[list[object]]


def context(model: Model, archs: Sequence[Arch]) -> dict[str, Any]:
    instructions = ranked(model.matrix.instructions)
    callable_rows = matrix_calls.rows_of(model, archs)
    return {
        "gates": {_gate(row): matrix_calls.condition(model, row) for row in model.matrix.instructions},
        "entries": [_entry(row) for row in instructions],
        "dtypes": {dtype.name: dtype.cxx for dtype in matrix_calls.dtypes_of(model)} | {"reduced": "reduced_fp32"},
        "intrinsics": matrix_calls.intrinsics(callable_rows),
        **matrix_calls.issue_context(model, callable_rows, lambda row: f"int(id::{row.name})"),
    }


def _gate(instruction: Instruction) -> str:
    return f"has_{'_'.join(sorted(instruction.needs))}_w{instruction.wave}_clang{instruction.since}"


def _entry(row: Instruction) -> Entry:
    signature = row.signature(row.since)
    bits = {argument.role: argument.type.bits for argument in signature.arguments}
    choices = tiles(row) if row.c.type == row.d.type else []
    names = [string_literal(row.name), _by_target(row, lambda r: string_literal(r.mnemonic))]
    shape = [row.wave, row.m, row.n, row.k, row.blocks]
    types = [row.a.type, row.b.type, row.c.type, row.d.type, row.scale_block]
    cycles = [_by_target(row, lambda r: str(r.cycles or 0)), row.narrow_cycles or 0]
    tile = [sum(choice.m for choice in choices), max((choice.n for choice in choices), default=0)]
    flags = [str(flag).lower() for flag in (row.double_rate, bool(row.unscaled_mnemonic))]
    flags.append(_by_target(row, lambda r: str(r.flushes_denormals).lower()))
    others = (row.c, row.d, row.index, row.scale_a, row.scale_b)
    return Entry(
        row.name,
        [
            [*names],
            [string_literal(row.confirmed), _gate(row), *shape, *types],
            [*cycles, bits["a"] // 32, bits["b"] // 32, *tile, *flags, _by_target(row, _takes)],
            [_layouts(row.a), _layouts(row.b)],
            [_text(operand.layout) if operand else "nullptr" for operand in others],
        ],
    )


def _by_target(row: Instruction, spell: Callable[[Instruction], str]) -> str:
    """An expression for a fact that later features change."""
    text = latest = spell(row)
    features = set(row.needs)
    for change in row.changes:
        features |= change.needs
        if (changed := spell(row.where(features))) != latest:
            text, latest = f"{has_features(change.needs)} ? {changed} : {text}", changed
    return text


def _takes(row: Instruction) -> str:
    fields = [f for f in matrix_calls.settable(row) if f not in _OBEYED_WITH or _OBEYED_WITH[f] & row.modifiers]
    return " | ".join(fields) or "0"


def _layouts(operand: Operand) -> str:
    texts = [_text(layout) for layout in operand.layouts]
    return "{" + ", ".join(texts if len(set(texts)) > 1 else texts[:1]) + "}"


def _text(layout: Layout) -> str:
    lanes, slots = (" ".join(f"{bit.axis[0]}{bit.index}" for bit in bits) for bits in (layout.lanes, layout.slots))
    return string_literal(f"{lanes} / {slots}")
