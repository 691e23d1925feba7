"""Drafts the row of a matrix builtin, from its name, its prototype and what it compiles to."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from opusgen.model import Model
from opusgen.model.matrix import CType
from opusgen.model.matrix.instruction import Call
from opusgen.probe import probes
from opusgen.probe.clang import Clang, Prototype
from opusgen.spec.matrix_records import Shape

_NAME = re.compile(r"(?P<kind>[a-z]+)_(?P<scale>scale\d*_)?(?P<result>[a-z0-9]+)_(?P<shape>\d+x\d+x\d+)_?(?P<rest>\w*)")
_MATRIX_MNEMONIC = re.compile(r"v_(mfma|smfmac|wmma|swmmac)_")
# Each kind's family, and whether it is sparse.
_KINDS = {"mfma": ("mfma", False), "smfmac": ("mfma", True), "wmma": ("wmma", False), "swmmac": ("wmma", True)}
_INTEGERS = ("bool", "short", "int")
_BLOCKS = (2, 4, 8, 16, 32, 64)


class BuiltinDraft(NamedTuple):
    """What the compiler tells of a new matrix builtin, and the targets for which it builds."""

    name: str
    targets: tuple[str, ...]
    fields: dict[str, object]
    unknown: list[str]
    """The fields that it needs, and that the compiler cannot tell."""


class _Guess(NamedTuple):
    name: str
    prototype: Prototype
    fields: dict[str, object]
    call: Call | None

    def probe(self, *, with_scales: bool = True) -> probes.Probe:
        """Without a known call, every small integer is taken for a constant."""
        types = self.prototype.parameters
        constant = [one.count == 1 and one.element in _INTEGERS for one in types]
        if self.call and with_scales:
            constant = [bool(parameter.c_type) for parameter in self.call.parameters if not parameter.variadic]
        return probes.Probe(self.name, frozenset(), probes.call(self.name, zip(types, constant, strict=True)), ())


def draft_builtins(model: Model, clang: Clang, names: Sequence[str], targets: Sequence[str]) -> Iterator[BuiltinDraft]:
    """A draft for each of `names` that states a shape and builds for one of `targets`."""
    guesses = [guess for name in names if (guess := _guess(model, name, clang.matrix_builtins[name]))]
    built: dict[str, dict[str, tuple[int, str]]] = {guess.name: {} for guess in guesses}
    for target in targets if guesses else ():
        for wave, offered in clang.offered(target).items():
            trying = [guess for guess in guesses if guess.name in offered and target not in built[guess.name]]
            outcomes = probes.build_each(clang, target, wave, [guess.probe() for guess in trying])
            for guess, outcome in zip(trying, outcomes, strict=True):
                if mnemonic := _matrix_mnemonic(outcome):
                    built[guess.name][target] = wave, mnemonic
    yield from (_draft(clang, guess, built[guess.name]) for guess in guesses if built[guess.name])


def _matrix_mnemonic(outcome: probes.Outcome) -> str | None:
    return next(filter(_MATRIX_MNEMONIC.match, outcome.mnemonics), None)


def _draft(clang: Clang, guess: _Guess, built: dict[str, tuple[int, str]]) -> BuiltinDraft:
    target, (wave, mnemonic) = list(built.items())[-1]
    since, _ = clang.first_version(lambda one: guess.name in one.matrix_builtins)
    fields, shape = guess.fields | {"wave": wave, "since": since}, Shape.parse(str(guess.fields["shape"]))
    if (
        guess.name.startswith("mfma")
        and (blocks := guess.prototype.result.count * wave // (shape.m * shape.n)) in _BLOCKS
    ):
        fields["blocks"] = blocks
    if mnemonic != f"v_{guess.name}":
        fields["mnemonic"] = mnemonic
    needed = ["layout", "call", "c", *(["a", "b"] if "a" in fields else ["ab"])]
    if "_scale" in guess.name:
        needed += ["scale", "scale_block"]
        plain = _matrix_mnemonic(probes.build_together(clang, target, wave, [guess.probe(with_scales=False)])[0])
        fields |= {"unscaled": plain} if plain not in (None, mnemonic) else {}
    return BuiltinDraft(guess.name, tuple(built), fields, [field for field in needed if field not in fields])


def _guess(model: Model, name: str, prototype: Prototype) -> _Guess | None:
    if not (parts := _NAME.fullmatch(name)):
        return None
    try:
        fields: dict[str, object] = {"shape": Shape.parse(parts["shape"])}
    except ValueError:
        return None
    inputs = [kind for word in parts["rest"].split("_") if (kind := _matrix_type(model, word))]
    if inputs:
        fields |= {"ab": inputs[0]} if len(set(inputs)) == 1 else {"a": inputs[0], "b": inputs[1]}
    if result := _matrix_type(model, parts["result"]):
        fields["c"] = result
    elif (mixed := re.fullmatch(r"(\D+\d+)(\D+\d+)", parts["result"])) and all(
        kinds := [_matrix_type(model, word) for word in mixed.groups()]
    ):
        fields |= {"c": kinds[1], "d": kinds[0]}
    for call_name, call in model.matrix.calls.items():
        sparse, scaled = "index" in call.roles, "scale_a" in call.roles
        alike = (call.family, sparse, scaled) == (*_KINDS[parts["kind"]], bool(parts["scale"]))
        if alike and _fits(model, call, prototype, fields):
            return _Guess(name, prototype, fields | {"call": call_name}, call)
    return _Guess(name, prototype, fields, None)


def _matrix_type(model: Model, word: str) -> str | None:
    return next((name for name in (word, re.sub(r"^f(?=\d)", "fp", word)) if name in model.matrix.types), None)


def _fits(model: Model, call: Call, prototype: Prototype, fields: dict[str, object]) -> bool:
    """Whether the constants stand where the call has them, and the operands have its element types."""
    parameters = [parameter for parameter in call.parameters if not parameter.variadic]
    if len(parameters) != len(prototype.parameters):
        return False
    for parameter, found in zip(parameters, prototype.parameters, strict=True):
        if parameter.c_type:
            if found != CType(parameter.c_type.element, 1):
                return False
            continue
        kind = str(fields.get(parameter.role) or (fields.get("ab") if parameter.role in ("a", "b") else ""))
        default = model.matrix.types[kind].c_type if kind in model.matrix.types else None
        stated = call.c_types.get(parameter.role) or call.c_types.get(kind) or default
        if found.element != (stated.element if stated else "int") and (stated or parameter.role not in ("a", "b", "c")):
            return False
    return True
