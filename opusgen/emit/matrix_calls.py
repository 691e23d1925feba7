"""Spells the calls of clang's matrix builtins, for opus.hpp and matrix.hpp alike.

The calls stand in a function whose operands are `a`, `b` and `c`, with `first` and `second` for the scales or the
indices, and whose constants are fields of `word`.
"""

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from opusgen.emit.conditions import clang_range, has_features
from opusgen.grouping import grouped
from opusgen.model import Arch, Model
from opusgen.model.matrix import Argument, CType, Instruction

_OPERANDS = {"a": "a", "b": "b", "c": "c", "index": "first", "scale_a": "first", "scale_b": "second"}
_NEVER = 999  # a clang version


class Call(NamedTuple):
    """One branch of `issue`."""

    test: str
    builtin: str
    arguments: list[str]


class Intrinsic(NamedTuple):
    """The declaration of an LLVM intrinsic that stands in for a builtin."""

    condition: str
    function: str
    symbol: str
    result: str
    parameters: list[str]


def rows_of(model: Model, archs: Sequence[Arch]) -> list[Instruction]:
    """The rows that at least one of these archs has."""
    gates = {gate for gate, first in model.matrix.first_of_gate.items() if any(map(first.runs_on, archs))}
    return [instruction for instruction in model.matrix.instructions if instruction.gate in gates]


def condition(model: Model, instruction: Instruction, wave: str = "OPUS_WAVE_SIZE") -> str:
    """The condition under which a row's builtin can be called."""
    terms = [has_features(instruction.needs), f"{wave} == {instruction.wave}"]
    # Vendors' compilers get builtins ahead of upstream, so a version number would turn them away.
    if instruction.since > _oldest_clang(model):
        terms.append(f"__has_builtin({model.matrix.first_of_gate[instruction.gate].builtin})")
    return " && ".join(terms)


@functools.lru_cache(maxsize=1)
def _oldest_clang(model: Model) -> int:
    return min(arch.since_clang for arch in model.archs.values())


def any_of(rows: Iterable[Instruction]) -> str:
    """The condition that the target has the features of one of these rows."""
    needs = {row.needs for row in rows}
    return " || ".join(sorted(has_features(one) for one in needs if not any(less < one for less in needs))) or "0"


def context(model: Model, instructions: Sequence[Instruction]) -> dict[str, Any]:
    """What matrix_rows.hpp.j2 lists in `issue`: the controls that a target reads, and each row's call."""
    calls: dict[str, list[Call]] = {}
    for row in instructions:
        gate = condition(model, row)
        if before := _drops_indices_before(row):
            calls.setdefault(f"{gate} && {clang_range(None, before)}", []).extend(_calls(row, stands_in=True))
            gate += f" && {clang_range(before)}"
        calls.setdefault(gate, []).extend(_calls(row, stands_in=False))
    controls = grouped(
        model.matrix.controls.values(), lambda one: any_of(row for row in instructions if one.name in row.call.roles)
    )
    controls.pop("0", None)
    return {"calls": calls, "controls": controls, "intrinsics": _intrinsics(instructions)}


def _calls(instruction: Instruction, stands_in: bool) -> Iterable[Call]:
    """A variadic argument is checked before the template is instantiated, so each of its values gets a call."""
    given = list(instruction.signatures.values())[-1].arguments
    flags = [argument.role for argument in given if argument.variadic]
    for values in itertools.product((False, True), repeat=len(flags)):
        literals = dict(zip(flags, values, strict=True))
        tests = [f"which == int({instruction.name})", *("!" * (not on) + flag for flag, on in literals.items())]
        arguments = [str(literals[a.role]).lower() if a.variadic else _argument(a, stands_in) for a in given]
        yield Call(" && ".join(tests), _stand_in(instruction) if stands_in else instruction.builtin, arguments)


def _argument(argument: Argument, stands_in: bool) -> str:
    if argument.constant:
        return argument.role
    name = _OPERANDS[argument.role]
    is_integer = name in ("first", "second")
    return f"loose<X>{{{name}}}" if is_integer and argument.type.count > 1 and not stands_in else name


def _stand_in(instruction: Instruction) -> str:
    return f"llvm_{instruction.name}"


def _drops_indices_before(instruction: Instruction) -> int | None:
    """The first clang whose builtin takes all of a set of indices, if an older one does not."""
    if instruction.index is None:
        return None
    layout = instruction.index.layout
    whole = [
        version
        for version, signature in instruction.signatures.items()
        for argument in signature.arguments
        if argument.role == "index" and argument.type.bits >= layout.elements // layout.sets * layout.bits
    ]
    return None if whole[:1] == [instruction.since] else min(whole, default=_NEVER)


def _intrinsics(instructions: Iterable[Instruction]) -> list[Intrinsic]:
    """Declarations of the LLVM intrinsics behind the builtins that drop indices."""
    found = []
    for row in instructions:
        if row.index and (before := _drops_indices_before(row)):
            signature = row.signature(row.since)
            index = CType("long" if row.index.registers > 1 else "int", 1)
            types = {argument.role: argument.type for argument in signature.arguments} | {"index": index}
            overloads = map(_mangled, (signature.result, types["a"], types["b"], index))
            found.append(
                Intrinsic(
                    condition=f"{has_features(row.needs)} && {clang_range(None, before)}",
                    function=_stand_in(row),
                    symbol=".".join(["llvm.amdgcn", *row.mnemonic.split("_")[1:], *overloads]),
                    result=_spelled(signature.result),
                    parameters=[_spelled(types[argument.role]) for argument in signature.arguments],
                )
            )
    return found


def _mangled(c_type: CType) -> str:
    kind = "i" if c_type.element in ("int", "long") else "f"
    return f"v{c_type.count}" * (c_type.count > 1) + f"{kind}{c_type.bits // c_type.count}"


def _spelled(c_type: CType) -> str:
    return f"native_vector<{c_type.element}, {c_type.count}>" if c_type.count > 1 else c_type.element
