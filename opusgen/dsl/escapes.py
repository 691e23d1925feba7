"""Raw C++, and promises to the compiler."""

import string
import textwrap

from opusgen.dsl.dtypes import NumberType, boolean, number_type
from opusgen.dsl.layouts import Layout, Shape, layout_of
from opusgen.dsl.locations import KernelError, line_of, user_frame
from opusgen.dsl.memory import Memory
from opusgen.dsl.syntax import Binding, Code, Role, Statement, Use
from opusgen.dsl.trace import Traced, compose, current
from opusgen.dsl.values import Value, value_of


def cxx(text: str, /, **operands: object) -> None:
    """C++ statements. `$name` stands for a value, view, product, layout or number type, and `$$` for a dollar."""
    current().state(_substituted(text, operands), verbatim=True)


def cxx_value(text: str, dtype: NumberType | str, layout: Layout | Shape | None = None, /, **operands: object) -> Value:
    """A C++ expression of a number type, or a tile of it in a layout. It is evaluated here, once."""
    dtype, layout = number_type(dtype), None if layout is None else layout_of(layout)
    spelled = compose("tiles::tile<{}, {}>", dtype.cxx, layout.code) if layout else dtype.cxx
    node = current().define(compose("static_cast<{}>({})", spelled, _substituted(text, operands)), Role.EFFECT)
    node.declaration = "[[maybe_unused]] const auto {name} = {code};"
    return Value(node, dtype, layout)


def cxx_preamble(text: str) -> None:
    """C++ to stand before the kernel, such as an #include or a __device__ function."""
    current().preamble.append(Statement((_dedented(text),), line_of(user_frame()), 0, verbatim=True))


def assume(condition: object) -> None:
    """Promises the compiler that a condition holds. The emulator reports a broken promise."""
    value = value_of(condition)
    if value.tile_layout or value.dtype != boolean:
        raise KernelError(f"assume takes a comparison of numbers, not {value!r}")
    current().state(compose('OPUS_EXPECT(({}), "assume: the condition must hold");', value))
    current().state(compose("if (!{}) __builtin_unreachable();", Use(value.node, Binding.ATOM)))


def _dedented(text: object) -> str:
    if not isinstance(text, str):
        raise KernelError(f"expected C++ as a string, not {text!r}")
    return textwrap.dedent(text).strip()


def _substituted(text: str, operands: dict[str, object]) -> Code:
    current().tells_threads_apart = True
    text, code, done = _dedented(text), list[str | Use](), 0
    for hole in string.Template.pattern.finditer(text):
        name = hole["named"] or hole["braced"]
        if not hole["escaped"] and name not in operands:
            raise KernelError(f"the C++ has {hole[0]}, but no such operand is given; write $$ for a dollar")
        code += [text[done : hole.start()], *(_spelled(operands[name]) if name else "$")]
        done = hole.end()
    return (*code, text[done:])


def _spelled(operand: object) -> Code:
    if isinstance(operand, NumberType):
        return (operand.cxx,)
    traced = operand if isinstance(operand, Traced) else value_of(operand)
    if isinstance(traced, Memory):
        traced.access.writes = True
    traced.node.is_pinned = True
    return tuple(Use(part.node, Binding.ATOM) if isinstance(part, Use) else part for part in traced.code)
