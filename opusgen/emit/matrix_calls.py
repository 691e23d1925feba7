"""Spells the calls of clang's matrix builtins, for opus.hpp and matrix.hpp alike.

The calls stand in a function whose operands are `a`, `b` and `c`, with `first` and `second` for the scales or the
indices, and whose constants are fields of `word` (cxx/mma/controls.hpp).
"""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from opusgen.emit.conditions import clang_range, has_features
from opusgen.model import Arch, Model
from opusgen.model.dtypes import Dtype
from opusgen.model.matrix import Argument, CType, Instruction, Operand, Signature

_T = TypeVar("_T")

_OPERANDS = {"a": "a", "b": "b", "c": "c", "index": "first", "scale_a": "first", "scale_b": "second"}
# A sign is the code of a dtype, as a format is.
_FIELDS = {"sign_a": "format_a", "sign_b": "format_b", "reserved": None}
_FROM_TYPES = {"format_a", "format_b"}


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
    names = {instruction.name for arch in archs for instruction in model.matrix.on(arch)}
    return [instruction for instruction in model.matrix.instructions if instruction.name in names]


def dtypes_of(model: Model) -> list[Dtype]:
    """The dtypes that some operand may have."""
    used = {name for row in model.matrix.types.values() for name in row.dtypes}
    return [dtype for dtype in model.dtypes.values() if dtype.name in used]


def condition(model: Model, instruction: Instruction) -> str:
    """The preprocessor condition under which a row's builtin can be called."""
    terms = [has_features(instruction.needs), f"OPUS_WAVE_SIZE == {instruction.wave}"]
    # Vendors' compilers get builtins ahead of upstream, so a version number would turn them away.
    if instruction.since > min(arch.since_clang for arch in model.archs.values()):
        peers = (i for i in model.matrix.instructions if _gate(i) == _gate(instruction))
        terms.append(f"__has_builtin({next(peers).builtin})")
    return " && ".join(terms)


def _gate(instruction: Instruction) -> tuple[frozenset[str], int, int]:
    return instruction.needs, instruction.wave, instruction.since


def grouped(items: Iterable[_T], key: Callable[[_T], str]) -> dict[str, list[_T]]:
    groups: dict[str, list[_T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def calls(model: Model, instructions: Iterable[Instruction]) -> dict[str, list[Call]]:
    """Each row's call for each of its signatures, by the condition under which it stands."""
    groups: dict[str, list[Call]] = {}
    for instruction in instructions:
        for (since, before), signature in _versions(instruction):
            versions = f" && {clang_range(since, before)}" * bool(since or before)
            groups.setdefault(condition(model, instruction) + versions, []).extend(_calls(instruction, signature))
    return groups


def _versions(instruction: Instruction) -> Iterable[tuple[tuple[int | None, int | None], Signature]]:
    """Each signature with its range of clang versions, which is open at both ends."""
    signatures = instruction.signatures
    return zip(itertools.pairwise([None, *list(signatures)[1:], None]), signatures.values(), strict=True)


def _calls(instruction: Instruction, signature: Signature) -> Iterable[Call]:
    """A variadic argument is checked before the template is instantiated, so each of its values gets a call."""
    function = _stand_in(instruction) if _drops_indices(instruction, signature) else instruction.builtin
    flags = [argument.role for argument in signature.arguments if argument.variadic]
    for values in itertools.product((False, True), repeat=len(flags)):
        literals = dict(zip(flags, values, strict=True))
        tests = [
            f"which == int(id::{instruction.name})",
            *("!" * (not on) + f"OPUS_GET_({flag})" for flag, on in literals.items()),
        ]
        arguments = [str(literals[a.role]).lower() if a.variadic else _argument(a) for a in signature.arguments]
        yield Call(" && ".join(tests), function, arguments)


def _stand_in(instruction: Instruction) -> str:
    return f"llvm_{instruction.name}"


def _drops_indices(instruction: Instruction, signature: Signature) -> bool:
    if instruction.index is None:
        return False
    layout = instruction.index.layout
    taken = next(argument.type.bits for argument in signature.arguments if argument.role == "index")
    return taken < layout.elements // layout.sets * layout.bits


def intrinsics(instructions: Iterable[Instruction]) -> list[Intrinsic]:
    """Declarations of the LLVM intrinsics behind the builtins that drop indices."""
    found = []
    for row in instructions:
        for (_, before), signature in _versions(row):
            if row.index and _drops_indices(row, signature):
                index = CType("long" if row.index.registers > 1 else "int", 1)
                types = {a.role: a.type for a in signature.arguments} | {"index": index}
                overloads = map(_mangled, (signature.result, types["a"], types["b"], index))
                found.append(
                    Intrinsic(
                        condition=f"{has_features(row.needs)} && {clang_range(None, before)}",
                        function=_stand_in(row),
                        symbol=".".join(["llvm.amdgcn", *row.mnemonic.split("_")[1:], *overloads]),
                        result=type_name(signature.result),
                        parameters=[type_name(types[argument.role]) for argument in signature.arguments],
                    )
                )
    return found


def _mangled(c_type: CType) -> str:
    kind = "i" if c_type.element in ("int", "long") else "f"
    return f"v{c_type.count}" * (c_type.count > 1) + f"{kind}{c_type.bits // c_type.count}"


def _argument(argument: Argument) -> str:
    if argument.constant:
        field = _FIELDS.get(argument.role, argument.role)
        return f"OPUS_GET_({field})" if field else "false"
    name = _OPERANDS[argument.role]
    if name in ("first", "second") and argument.type.count == 1:
        return name
    return f"OPUS_AS_({type_name(argument.type)}, {name})"


def type_name(c_type: CType) -> str:
    return f"{c_type.element.strip('_').lower()}_x{c_type.count}" if c_type.count > 1 else c_type.element


def vector_types(instructions: Iterable[Instruction]) -> dict[str, CType]:
    """The vector types that these rows' calls name."""
    types = {
        argument.type
        for instruction in instructions
        for signature in instruction.signatures.values()
        for argument in signature.arguments
        if argument.type.count > 1
    }
    return {type_name(t): t for t in sorted(types, key=lambda t: (t.element.strip("_").lower(), t.count))}


def settable(instruction: Instruction) -> list[str]:
    """The fields of `word` that a caller may set: the builtin's constants, less those that the types decide."""
    fields = (
        _FIELDS.get(parameter.role, parameter.role) for parameter in instruction.call.parameters if parameter.c_type
    )
    return [field for field in fields if field and field not in _FROM_TYPES]


def lane_bits(operand: Operand, axis: str) -> list[int]:
    """Which bits of a coordinate the lane number carries, from its low bit up."""
    return [bit.index for bit in operand.layout.lanes if bit.axis == axis]
