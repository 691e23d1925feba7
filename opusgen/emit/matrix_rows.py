"""Spells the matrix rows and their layouts. opus.hpp lists the dense ones in brief, and matrix.hpp all of them."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from opusgen.emit.conditions import has_features
from opusgen.emit.matrix_calls import any_of, condition
from opusgen.grouping import grouped
from opusgen.model import Model
from opusgen.model.dtypes import Dtype
from opusgen.model.matrix import Instruction, Layout, Operand
from opusgen.model.matrix.selector import ranked

_RECIPES = {"a": "ab", "b": "ab", "c": "c", "d": "c", "index": "index", "scale_a": "scale", "scale_b": "scale"}


def is_dense(row: Instruction) -> bool:
    """Whether AMD's API can name the row: by one shape, and one type for C and D."""
    return row.blocks == 1 and not row.sparse and not row.tied and row.c.type == row.d.type


def dtypes_of(model: Model) -> list[Dtype]:
    """The dtypes that the matrix types mention."""
    types = model.matrix.types.values()
    used = {name for row in types for name in itertools.chain(row.dtypes, row.alike_for, *row.only_for.values())}
    return [dtype for dtype in model.dtypes.values() if dtype.name in used]


def one_of(dtypes: Sequence[str]) -> str:
    """A choice of dtypes, as a `type`."""
    return " | ".join(f"{name} << {8 * code}" if code else name for code, name in enumerate(dtypes)) or "0"


def has_spare_lanes(operand: Operand) -> bool:
    """Whether some lanes repeat an operand, or hold none of it."""
    return any(bit.axis in ("copy", "unused") for bit in operand.layout.lanes)


def ids(model: Model) -> dict[str, int]:
    """Each row's number. It says which table has the row, and a row added at the end changes no other."""
    rows = enumerate(model.matrix.instructions)
    return {row.name: row.wave << 24 | _sizes(model, row)[0] << 16 | at for at, row in rows}


def _sizes(model: Model, row: Instruction) -> list[int]:
    return sorted({-(-model.dtypes[name].bits // 8) for name in row.a.dtypes})


def context(model: Model, rows: Sequence[Instruction], *, brief: bool) -> dict[str, Any]:
    """What matrix_rows.hpp.j2 lists. A brief row stands under its condition, and says only what a call needs."""
    speller, numbers = _Speller(model, brief), ids(model)
    tables = {}
    entries = [((size, 0 if brief else row.wave), row) for row in ranked(rows) for size in _sizes(model, row)]
    for key, table in sorted(grouped(entries, lambda entry: entry[0]).items()):
        runs = itertools.groupby((row for _, row in table), speller.gate)
        tables[key] = [(gate, list(map(speller.row, run))) for gate, run in runs]
    shared = grouped(sorted(speller.users), lambda definition: any_of(speller.users[definition]) if brief else "")
    gated = grouped(rows, speller.gate).items()
    named = {gate: [(row.name, numbers[row.name]) for row in group] for gate, group in gated}
    return {"ids": named, "shared": shared, "tables": tables}


class _Speller:
    """Spells rows as initialisers of `row` or `brief_row`, and collects the definitions that they name."""

    def __init__(self, model: Model, brief: bool) -> None:
        self._model, self._brief = model, brief
        self._layouts: dict[str, str] = {}
        self.users: dict[str, list[Instruction]] = {}

    def gate(self, row: Instruction) -> str:
        return condition(self._model, row) if self._brief else ""

    def row(self, row: Instruction) -> list[str]:
        call = f"{row.call.name}_call"
        self.users.setdefault(f"controls {call} = {self._controls(row, lambda _: True) or 0}", []).append(row)
        operands = {name: self._operand(row, operand) for name, operand in row.operands.items() if name != "d"}
        members: list[dict[str, object]] = [{"wmma": row.family == "wmma"}]
        if row.scale_a and row.scale_b:
            members[0] |= {
                "scale_bytes": row.scale_a.layout.elements,
                "sets_a": row.scale_a.layout.sets,
                "sets_b": row.scale_b.layout.sets,
                "optional_scales": bool(row.unscaled_mnemonic),
            }
        members.append({"scale_a": operands.get("scale_a")})
        if not self._brief:
            d = row.d.type != row.c.type and self._operand(row, row.d)
            members += [
                {"scale_b": operands.get("scale_b"), "index": operands.get("index"), "d": d},
                *self._traits(row),
            ]
        named = (", ".join(f".{key} = {_spelled(value)}" for key, value in line.items() if value) for line in members)
        head = f"{row.name}, {call}, {row.m}, {row.n}, {row.k}"
        return [head, ", ".join(operands[name] for name in "abc"), *filter(None, named)]

    def _traits(self, row: Instruction) -> list[dict[str, object]]:
        def ignored(there: Instruction) -> str:
            return self._controls(there, lambda needed: bool(needed) and there.modifiers.isdisjoint(needed))

        available = f"has_{'_and_'.join(sorted(row.needs))}_w{row.wave}_clang{row.since}"
        self.users.setdefault(f"bool {available} = {condition(self._model, row, 'default_wave')}", []).append(row)
        return [
            {
                "blocks": row.blocks * (row.blocks > 1),
                "scale_block": row.scale_block,
                "ignores": _by_feature(row, ignored),
            },
            {"available": available, "wave": row.wave},
            {"name": f'"{row.name}"', "confirmed": _by_feature(row, lambda there: f'"{there.confirmed}"')},
            {"mnemonic": _by_feature(row, lambda there: f'"{there.mnemonic}"')},
            {"cycles": _by_feature(row, lambda there: there.cycles), "narrow_cycles": row.narrow_cycles},
            {
                "flushes_denormals": _by_feature(row, lambda there: there.flushes_denormals),
                "double_rate": row.double_rate,
            },
        ]

    def _controls(self, row: Instruction, wanted: Callable[[tuple[str, ...]], bool]) -> str:
        controls = (self._model.matrix.controls.get(role) for role in row.call.roles)
        return " | ".join(one.field for one in controls if one and one.names and wanted(one.obeyed_with))

    def _operand(self, row: Instruction, operand: Operand) -> str:
        layouts = operand.layouts if len(set(operand.layouts)) > 1 and not self._brief else operand.layouts[:1]
        # An adaptor picks its own order of k, so of A it asks only whether lanes repeat it, and of B nothing.
        if self._brief and operand.name != "c" and not (operand.name == "a" and has_spare_lanes(operand)):
            layouts = ()
        names = [self._name(row, operand, layout) for layout in layouts]
        return "{" + ", ".join([operand.type if operand.dtypes else "0", *names]) + "}"

    def _name(self, row: Instruction, operand: Operand, layout: Layout) -> str:
        """It follows from the row and not from the bits, so an edit of a recipe leaves the rows as they are."""
        blocks, *shape = layout.shape
        rows, columns = reversed(shape) if operand.name in ("b", "scale_b") else shape
        plain = f"{row.layout}_{_RECIPES[operand.name]}_{rows}x{columns}{f'_{blocks}b' * (blocks > 1)}_w{row.wave}"
        width = (row.a.layout if operand.name == "index" else layout).bits
        renamed = {"n": "m"} if operand.name in ("b", "scale_b") else {}
        lanes, slots = ([f"{renamed.get(b.axis, b.axis)}{b.index}" for b in bs] for bs in (layout.lanes, layout.slots))
        bits = ", ".join(["lanes", *lanes, "slots", *slots, "end"])
        names = (plain, f"{plain}_{width}bit", f"{plain}_{width}bit_{operand.name}")
        name = next(name for name in names if self._layouts.setdefault(name, bits) == bits)
        self.users.setdefault(f"bit {name}[] = {{{bits}}}", []).append(row)
        return name


def _spelled(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else value or 0


def _by_feature(row: Instruction, fact: Callable[[Instruction], object]) -> object:
    """A fact, or a conditional expression if some feature changes it. Later features win."""
    spelled = latest = fact(row)
    features = set(row.needs)
    for change in row.changes:
        features |= change.needs
        if (value := fact(row.where(features))) != latest:
            spelled, latest = f"{has_features(change.needs)} ? {_spelled(value)} : {_spelled(spelled)}", value
    return spelled
