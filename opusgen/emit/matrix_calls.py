"""Spells the calls of clang's matrix builtins, for opus.hpp and matrix.hpp alike.

The calls stand in a function whose operands are `a`, `b` and `c`, with `first` and `second` for the scales or the
indices, and whose constants are fields of `word`.
"""

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from opusgen.emit.conditions import clang_range, has_features
from opusgen.grouping import grouped
from opusgen.model import Arch, Model
from opusgen.model.dtypes import Dtype
from opusgen.model.matrix import Argument, CType, Instruction, Operand

_OPERANDS = {"a": "a", "b": "b", "c": "c", "index": "first", "scale_a": "first", "scale_b": "second"}
# A sign is the code of a dtype, as a format is.
_FIELDS = {"sign_a": "format_a", "sign_b": "format_b", "reserved": None}
_NEVER = 999  # a clang version
_FROM_TYPES = {"format_a", "format_b"}


class Field(NamedTuple):
    shift: int
    limit: int

    @property
    def mask(self) -> int:
        return self.limit << self.shift


_FIELDS_OF_A = {"format": Field(0, 15), "scale_format": Field(4, 3), "scale_select": Field(6, 3), "reuse": Field(8, 1)}
CONTROL_FIELDS = {
    **{f"{name}_a": field for name, field in _FIELDS_OF_A.items()},
    **{f"{name}_b": Field(field.shift + 16, field.limit) for name, field in _FIELDS_OF_A.items()},
    "cbsz": Field(32, 7),
    "abid": Field(36, 15),
    "blgp": Field(40, 7),
    "mod_c": Field(44, 3),
    "opsel": Field(46, 1),
    "clamp": Field(47, 1),
}


class Call(NamedTuple):
    test: str
    builtin: str
    arguments: list[str]


class Intrinsic(NamedTuple):
    condition: str
    function: str
    symbol: str
    result: str
    parameters: list[str]


def rows_of(model: Model, archs: Sequence[Arch]) -> list[Instruction]:
    """The rows that at least one of these archs has."""
    gates = {gate for gate, first in model.matrix.first_of_gate.items() if any(map(first.runs_on, archs))}
    return [instruction for instruction in model.matrix.instructions if instruction.gate in gates]


def dtypes_of(model: Model) -> list[Dtype]:
    """The dtypes that some operand may have."""
    used = {name for row in model.matrix.types.values() for name in row.dtypes}
    return [dtype for dtype in model.dtypes.values() if dtype.name in used]


def condition(model: Model, instruction: Instruction) -> str:
    """The preprocessor condition under which a row's builtin can be called."""
    terms = [has_features(instruction.needs), f"OPUS_WAVE_SIZE == {instruction.wave}"]
    # Vendors' compilers get builtins ahead of upstream, so a version number would turn them away.
    if instruction.since > _oldest_clang(model):
        terms.append(f"__has_builtin({model.matrix.first_of_gate[instruction.gate].builtin})")
    return " && ".join(terms)


@functools.lru_cache(maxsize=1)
def _oldest_clang(model: Model) -> int:
    return min(arch.since_clang for arch in model.archs.values())


def hexadecimal(word: int) -> str:
    return f"{word:#_x}".replace("_", "'") if word else "0"


def issue_context(
    model: Model, instructions: Sequence[Instruction], id_of: Callable[[Instruction], object]
) -> dict[str, Any]:
    """What templates/mma_calls.hpp.j2 lists: the fields that a target reads, and each row's call."""
    calls: dict[str, list[Call]] = {}
    readers: dict[str, dict[str, None]] = {}
    for row in instructions:
        gate = condition(model, row)
        if before := _drops_indices_before(row):
            calls.setdefault(f"{gate} && {clang_range(None, before)}", []).extend(_calls(row, id_of(row), True))
            gate += f" && {clang_range(before)}"
        calls.setdefault(gate, []).extend(_calls(row, id_of(row), False))
        for field in _fields(row):
            readers.setdefault(field, {})[has_features(row.needs)] = None
    fields = [(name, CONTROL_FIELDS[name]) for name in readers]
    return {"calls": calls, "fields": grouped(fields, lambda field: " || ".join(readers[field[0]]))}


def _calls(instruction: Instruction, which: object, stands_in: bool) -> Iterable[Call]:
    """A variadic argument is checked before the template is instantiated, so each of its values gets a call."""
    given = list(instruction.signatures.values())[-1].arguments
    flags = [argument.role for argument in given if argument.variadic]
    for values in itertools.product((False, True), repeat=len(flags)):
        literals = dict(zip(flags, values, strict=True))
        tests = [f"which == {which}", *("!" * (not on) + flag for flag, on in literals.items())]
        arguments = [str(literals[a.role]).lower() if a.variadic else _argument(a, stands_in) for a in given]
        yield Call(" && ".join(tests), _stand_in(instruction) if stands_in else instruction.builtin, arguments)


def _argument(argument: Argument, stands_in: bool) -> str:
    if argument.constant:
        return _FIELDS.get(argument.role, argument.role) or "false"
    name = _OPERANDS[argument.role]
    is_integer = name in ("first", "second")
    return f"loose<X>{{{name}, 0}}" if is_integer and argument.type.count > 1 and not stands_in else name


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


def intrinsics(instructions: Iterable[Instruction]) -> list[Intrinsic]:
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


def _fields(instruction: Instruction) -> list[str]:
    roles = (parameter.role for parameter in instruction.call.parameters if parameter.c_type)
    return [field for role in roles if (field := _FIELDS.get(role, role))]


def settable(instruction: Instruction) -> list[str]:
    """The fields of `word` that a caller may set: the builtin's constants, less those that the types decide."""
    return [field for field in _fields(instruction) if field not in _FROM_TYPES]


def lane_bits(operand: Operand, axis: str) -> list[int]:
    """Which bits of a coordinate the lane number carries, from its low bit up."""
    return [bit.index for bit in operand.layout.lanes if bit.axis == axis]
