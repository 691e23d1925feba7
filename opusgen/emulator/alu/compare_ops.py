"""Comparisons, which the two ALUs name by the same predicates."""

import operator
import re
from functools import partial

import numpy as np

from opusgen.emulator.alu.formats import FLOATS, TYPES, Float, bits_of
from opusgen.emulator.alu.operation import Function, Operation
from opusgen.emulator.decode.decoder import Decoder
from opusgen.emulator.registers import Array

_OPCODE = re.compile(r"(v_cmp|v_cmpx|s_cmp)_([a-z]+)_([fiu](?:16|32|64))")
ORDERS: dict[str, Function] = {name: getattr(operator, name) for name in ("lt", "eq", "le", "gt", "ge", "ne")}
_POSITIVE: dict[str, Function] = ORDERS | {
    "f": lambda a, b: np.zeros((1, 1), np.bool_),
    "neq": operator.ne,
    "lg": lambda a, b: (a < b) | (a > b),
    "u": lambda a, b: np.isnan(a) | np.isnan(b),
}
_NEGATIONS = {"t": "f", "tru": "f", "o": "u"} | {f"n{name}": name for name in ("lt", "le", "gt", "ge", "lg")}


def _in_class(kind: Float, values: Array, classes: Array) -> Array:
    """Bits 0 to 9 of `classes`: signalling and quiet NaN, then from -infinity through both zeros to +infinity."""
    magnitude = np.abs(values)
    size = (magnitude > 0).astype(np.uint32) + (magnitude >= 2.0**kind.min_exponent) + np.isinf(values)
    quiet = bits_of(values) >> np.finfo(values.dtype).nmant - 1 & 1
    position = np.where(np.isnan(values), quiet, np.where(np.signbit(values), 5 - size, 6 + size))
    return np.asarray(classes >> position & 1 == 1)


def comparison(d: Decoder) -> Operation | None:
    """The operation that a comparison's opcode spells."""
    if not (match := _OPCODE.fullmatch(d.opcode)):
        return None
    unit, predicate, kind = match.groups()
    second = kind
    function: Function
    if predicate == "class":
        second, function = "u16" if kind == "f16" else "u32", partial(_in_class, FLOATS[kind])
    elif predicate in _NEGATIONS:
        opposite = _POSITIVE[_NEGATIONS[predicate]]
        function = lambda a, b: ~opposite(a, b)  # noqa: E731
    else:
        function = _POSITIVE[predicate]
    if isinstance(TYPES[kind], Float):
        d.modifier("clamp")  # only asks for an exception
    results = {"v_cmp": "mask", "v_cmpx": "mask@exec"}.get(unit, "u32@scc")
    if unit == "v_cmpx" and len(d.operands) == 3:  # the older form also writes an SGPR pair
        test = function
        results, function = "mask mask@exec", lambda a, b: (test(a, b),) * 2
    return Operation(f"{results} <- {kind} {second}", function, denormals="keep" if predicate == "class" else "mode")
