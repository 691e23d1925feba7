"""Checks the rows of the matrix tables against each other, and turns them into instructions."""

import re
from collections.abc import Container, Mapping
from typing import Any

from msgspec.structs import asdict

from opusgen.errors import unknown
from opusgen.model.archs import Arch
from opusgen.model.dtypes import Dtype
from opusgen.model.matrix.catalog import Catalog
from opusgen.model.matrix.instruction import BUILTIN_PREFIX, Call, Change, Instruction, Operand, Parameter
from opusgen.model.matrix.layout import Coordinates, Layout, expand
from opusgen.model.resolve.cxx_names import MATRIX_ENGINE, check_name
from opusgen.model.resolve.dtypes import dtype_at
from opusgen.model.resolve.matrix_agreement import check_agreement
from opusgen.model.resolve.matrix_controls import ARGUMENT_OPERANDS, check_modifiers, resolve_controls
from opusgen.spec.matrix_records import CallRow, ControlRow, CTypeSpec, LayoutRow, MatrixRow, MatrixTypeRow
from opusgen.spec.tables import Tables
from opusgen.spec.types import Row

INDEX_BITS = 2
MAX_REGISTERS = 256
MAX_DTYPES = 8

_A_AXES, _B_AXES, _C_AXES = ("block", "m", "k"), ("block", "k", "n"), ("block", "m", "n")
# For each operand: its axes, and the recipes that may describe it, best first.
_OPERANDS = {
    "a": (_A_AXES, ("a", "ab")),
    "b": (_B_AXES, ("b", "ab")),
    "c": (_C_AXES, ("c",)),
    "d": (_C_AXES, ("c",)),
    "index": (_A_AXES, ("index",)),
    "scale_a": (_A_AXES, ("scale",)),
    "scale_b": (_B_AXES, ("scale",)),
}


class _BadRow(Exception):
    """The row's fault has been reported."""


def resolve_matrix(tables: Tables, archs: Mapping[str, Arch], dtypes: Mapping[str, Dtype]) -> Catalog:
    """The instruction of each row that is sound, and the place of each draft."""
    reader = _RowReader(tables, dtypes)
    instructions, drafts = [], {}
    for name, row in tables.rows(MatrixRow).items():
        if row.record.draft:
            tables.features(row)
            drafts[name] = row.at()
        elif instruction := reader.instruction(row):
            instructions.append(instruction)
    check_agreement(tables, archs, dtypes, reader.types, instructions)
    return Catalog(tuple(instructions), reader.types, reader.calls, resolve_controls(tables), drafts)


class _RowReader:
    def __init__(self, tables: Tables, dtypes: Mapping[str, Dtype]) -> None:
        self._tables, self._dtypes = tables, dtypes
        self._layouts = tables.rows(LayoutRow)
        self._controls = tables.rows(ControlRow)
        types = tables.rows(MatrixTypeRow)
        self.types = {name: row.record for name, row in types.items() if self._type_is_sound(row)}
        calls = tables.rows(CallRow)
        self.calls = {name: call for name, row in calls.items() if (call := self._call(row))}
        self._operands: dict[tuple[object, ...], Operand] = {}
        self._by_mnemonic: dict[tuple[str, int, frozenset[str]], Instruction] = {}

    def _type_is_sound(self, row: Row[MatrixTypeRow]) -> bool:
        record = row.record
        named = [(name, row.at("dtypes", index)) for index, name in enumerate(record.dtypes)]
        named += [(name, row.at("alike_for", index)) for index, name in enumerate(record.alike_for)]
        for scale, operands in record.only_for.items():
            named += [(name, row.at("only_for", scale)) for name in (scale, *operands)]
        for name, at in [(row.name, row.at()), *named]:
            check_name(self._tables.problems, name, at, MATRIX_ENGINE.split())
        if len(record.dtypes) > MAX_DTYPES:
            self._tables.problems.add(row.at("dtypes"), f"an argument picks among at most {MAX_DTYPES} dtypes")
        return None not in [dtype_at(self._tables, self._dtypes, name, at) for name, at in named]

    def _call(self, row: Row[CallRow]) -> Call | None:
        record, words = row.record, row.record.arguments.split()
        roles = [word.removesuffix("?") for word in words]
        deleted = [role for role in roles if ("matrix_controls", role) in self._tables.deleted]
        for role in deleted:
            self._tables.refers("matrix_controls", role, row.at("arguments"))
        known = [*ARGUMENT_OPERANDS, *self._tables.names("matrix_controls"), *deleted]
        faults = [unknown("argument", role, known) for role in roles if role not in known]
        wanted = ARGUMENT_OPERANDS[:3] + (ARGUMENT_OPERANDS[4:] if {"scale_a", "scale_b"} & set(roles) else ())
        faults += [f"the arguments must name '{role}' once" for role in wanted if roles.count(role) != 1]
        for fault in faults:
            self._tables.problems.add(row.at("arguments"), fault)
        keys = [*_OPERANDS, *self._tables.names("matrix_types")]
        stated = {("c_types",): record.c_types} | {
            ("c_types_before", str(v)): t for v, t in record.c_types_before.items()
        }
        for path, c_types in stated.items():
            for key in c_types.keys() - keys:
                self._tables.problems.add(row.at(*path, key), unknown("operand or matrix type", key, keys))
        if faults or not all(role in ARGUMENT_OPERANDS or role in self._controls for role in roles):
            return None
        parameters = []
        for role, word in zip(roles, words, strict=True):
            control = None if role in ARGUMENT_OPERANDS else self._controls[role].record
            c_type, means = (control.c_type, control.means) if control else (None, "")
            parameters.append(Parameter(role, c_type, means, variadic=word != role))
        return Call(row.name, record.family, record.since, tuple(parameters), record.c_types, record.c_types_before)

    def instruction(self, row: Row[MatrixRow]) -> Instruction | None:
        """The row's instruction, or None after reporting each of its faults."""
        record = row.record
        needs, changes = self._tables.features(row), self._changes(row)
        mnemonic = self._mnemonic(row)
        check_name(self._tables.problems, row.name.removeprefix(BUILTIN_PREFIX), row.at())
        check_modifiers(self._tables, row, "modifiers", listed=record.modifiers)
        if not self._references_hold(row):
            return None
        assert record.call and record.layout and record.wave
        call, layout = self.calls[record.call], self._layouts[record.layout].record
        try:
            operands = self._all_operands(row, call)
        except _BadRow:
            return None
        modifiers = frozenset(record.modifiers)
        instruction = Instruction(
            name=row.name,
            mnemonic=mnemonic,
            unscaled_mnemonic=record.unscaled,
            needs=needs,
            call=call,
            layout=record.layout,
            since=record.since or call.since,
            wave=record.wave,
            m=record.shape.m,
            n=record.shape.n,
            k=record.shape.k,
            blocks=record.blocks,
            a=operands["a"],
            b=operands["b"],
            c=operands["c"],
            d=operands["d"],
            index=operands.get("index"),
            scale_a=operands.get("scale_a"),
            scale_b=operands.get("scale_b"),
            scale_block=record.scale_block or 0,
            opcode=record.opcode,
            cycles=record.cycles,
            narrow_cycles=record.narrow_cycles,
            valu_delay=record.valu_delay,
            modifiers=modifiers if record.blocks > 1 else modifiers - {"cbsz"},
            flushes_denormals=record.flushes_denormals,
            rounding=record.rounding,
            tied=record.tied,
            double_rate=record.double_rate,
            confirmed=record.confirmed or layout.confirmed,
            doubt=f"{layout.doubt} {record.doubt}".strip(),
            changes=changes,
        )
        self._check_namesakes(row, instruction)
        return instruction

    def _check_namesakes(self, row: Row[MatrixRow], instruction: Instruction) -> None:
        """The emulator and `show` find an instruction by its mnemonic, so rows that share one must agree."""
        for mnemonic in instruction.mnemonics:
            first = self._by_mnemonic.setdefault((mnemonic, instruction.wave, instruction.needs), instruction)
            if first is not instruction and first.operands != instruction.operands:
                problem = f"{row.name} differs from {first.name}, which is also {mnemonic}; correct 'mnemonic'"
                self._tables.problems.add(row.at("mnemonic"), problem)

    def _mnemonic(self, row: Row[MatrixRow]) -> str:
        record, report = row.record, self._tables.problems.add
        if row.name.startswith(BUILTIN_PREFIX):
            report(row.at(), f"name the row without '{BUILTIN_PREFIX}'")
        named = re.search(r"\d+x\d+x\d+", row.name)
        if named and named[0] != str(record.shape):
            report(row.at("shape"), f"the shape {record.shape} is not the {named[0]} in the name; correct one")
        suffix = record.suffix.replace("{wave}", str(record.wave))
        if not row.name.endswith(suffix):
            report(row.at(), f"{row.name} does not end in its suffix {suffix!r}; correct 'wave' or 'suffix'")
        return record.mnemonic or f"v_{row.name.removesuffix(suffix)}"

    def _changes(self, row: Row[MatrixRow]) -> tuple[Change, ...]:
        changes = []
        for field in ("group_changes", "changes"):
            for feature, new in getattr(row.record, field).items():
                self._tables.refers("features", feature, row.at(field, feature))
                check_modifiers(self._tables, row, field, feature, "modifiers", listed=new.modifiers or ())
                modifiers = None if new.modifiers is None else frozenset(new.modifiers)
                stated: dict[str, Any] = asdict(new) | {"modifiers": modifiers}
                changes.append(Change(frozenset([feature]), **stated))
        return tuple(changes)

    def _references_hold(self, row: Row[MatrixRow]) -> bool:
        record, report = row.record, self._tables.problems.add
        required = ["wave", "call", "layout", "c", *(["a", "b"] if record.a or record.b else ["ab"])]
        call = self.calls.get(record.call or "")
        if call and "scale_a" in call.roles:
            required += ["scale", "scale_block"]
        elif call and (record.scale or record.scale_block or record.unscaled):
            report(row.at(), f"{row.name} is scaled, but its call '{record.call}' passes no scales; name one that does")
            return False
        if missing := [field for field in required if getattr(record, field) is None]:
            report(row.at(), f"{row.name} lacks {', '.join(missing)}; add that, or 'draft: true' until it is known")
        if record.ab and record.a and record.b:
            report(row.at("ab"), "'a' and 'b' leave nothing for 'ab' to say; drop it")
        sound = not missing
        references: tuple[tuple[str, str, Container[str]], ...] = (
            ("call", "matrix_calls", self.calls),
            ("layout", "layouts", self._layouts),
            *((field, "matrix_types", self.types) for field in ("ab", "a", "b", "c", "d", "scale")),
        )
        for field, section, usable in references:
            if (name := getattr(record, field)) and name not in usable:
                self._tables.refers(section, name, row.at(field))
                sound = False
        return sound

    def _all_operands(self, row: Row[MatrixRow], call: Call) -> dict[str, Operand]:
        record, roles = row.record, call.roles
        m, n, k, blocks = record.shape.m, record.shape.n, record.shape.k, record.blocks
        sparse = "index" in roles
        if k < (least := max(4 if sparse else 1, record.scale_block or 1)):
            self._tables.problems.add(
                row.at("shape"), f"K is {k}, less than one group of {least} sparse or scaled values"
            )
            raise _BadRow
        a_shape = (blocks, m, k // 2 if sparse else k)
        wanted = {
            "a": (record.a or record.ab, a_shape),
            "b": (record.b or record.ab, (blocks, k, n)),
            "c": (record.c, (blocks, m, n)),
            "d": (record.d or record.c, (blocks, m, n)),
        }
        if record.scale_block:
            wanted["scale_a"] = (record.scale, (blocks, m, k // record.scale_block))
            wanted["scale_b"] = (record.scale, (blocks, k // record.scale_block, n))
        self._check_arithmetic(row, {name: str(kind) for name, (kind, _) in wanted.items()})
        operands = {name: self._operand(row, name, str(kind), shape) for name, (kind, shape) in wanted.items()}
        picked = {self._controls[role].record.picks for role in roles if role in self._controls}
        for name, operand in operands.items():
            if len(operand.dtypes) > 1 and name not in picked:
                message = f"{name} is '{operand.type}', but no argument of '{record.call}' picks among its dtypes"
                self._tables.problems.add(row.at(), message)
                raise _BadRow
        if sparse:
            stated = "index" in self._layouts[str(record.layout)].record.recipes
            places = self._layout(row, "index", a_shape, INDEX_BITS) if stated else operands["a"].layout
            operands["index"] = Operand("index", "index", (), (places.with_sets(INDEX_BITS),), CTypeSpec("int"))
        return operands

    def _check_arithmetic(self, row: Row[MatrixRow], kinds: dict[str, str]) -> None:
        dtypes = {name: [self._dtypes[dtype] for dtype in self.types[kinds[name]].dtypes] for name in "abcd"}
        if len({dtype.is_float for choices in dtypes.values() for dtype in choices}) > 1:
            problem = "the inputs and the accumulator must both be floats, or both integers"
        elif any(dtype.bits < 16 for dtype in dtypes["c"] + dtypes["d"]):
            problem = "an accumulator has 16, 32 or 64 bits"
        else:
            return
        at = self._tables.blame(row, "c", "d", "ab", "a", "b")
        self._tables.problems.add(at, f"{problem}; {row.name} has {', '.join(kinds[name] for name in 'abcd')}")
        raise _BadRow

    def _operand(self, row: Row[MatrixRow], name: str, type_name: str, shape: Coordinates) -> Operand:
        key = (name, type_name, shape, row.record.layout, row.record.wave)
        if key not in self._operands:
            kind = self.types[type_name]
            layouts = tuple(self._layout(row, name, shape, self._dtypes[dtype].bits) for dtype in kind.dtypes)
            self._operands[key] = Operand(name, type_name, kind.dtypes, layouts, kind.c_type, kind.mantissa)
        return self._operands[key]

    def _layout(self, row: Row[MatrixRow], name: str, shape: Coordinates, bits: int) -> Layout:
        source = self._layouts[str(row.record.layout)]
        axes, keys = _OPERANDS[name]
        recipes = source.record.recipes
        key = next((key for plain in keys for key in (f"{plain}.{bits}", plain) if key in recipes), None)
        try:
            if key is None:
                raise ValueError(f"it has no recipe '{keys[-1]}'; add one")
            layout = expand(recipes[key], axes, shape, bits, row.record.wave)
            if layout.registers > MAX_REGISTERS:
                raise ValueError(f"it takes {layout.registers} registers, and an operand has at most {MAX_REGISTERS}")
            spare = {bit.axis for bit in layout.lanes} | {bit.axis for bit in layout.slots if bit.axis != "set"}
            if name == "d" and not spare <= set(axes):
                raise ValueError(
                    "an accumulator fills all its lanes; of copy, unused and set it may have only slot.set"
                )
        except ValueError as error:
            where = source.at("recipes", key or "")
            message = f"the layout '{source.name}' ({where}) does not fit {name} of {row.name}: {error}"
            self._tables.problems.add(row.at(), message)
            raise _BadRow from None
        return layout
