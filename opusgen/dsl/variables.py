"""Values that can be set again."""

from __future__ import annotations

from collections.abc import Callable

from opusgen.dsl.cuts import cuts
from opusgen.dsl.layouts import Layout, part_shape
from opusgen.dsl.locations import KernelError
from opusgen.dsl.syntax import Role
from opusgen.dsl.trace import call, compose, current
from opusgen.dsl.values import Value, binary, block_index, check_broadcasts, result, value_of


def variable(value: Value) -> Variable:
    """Declare a variable that starts as `value`."""
    node = current().define(value.code, Role.VARIABLE, hint="variable")
    node.declaration = f"{'auto' if value.tile_layout else value.dtype.cxx} {{name}} = {{code}};"
    return Variable(node, value.dtype, value.tile_layout)


def _updating(operator: str) -> Callable[[Variable, object], Variable]:
    def update(held: Variable, operand: object) -> Variable:
        held.set(binary(operator, held, operand))
        return held

    return update


class Variable(Value):
    """A number or tile that can change, and so carries a result out of a block or round a loop."""

    def set(self, value: object) -> None:
        """Gives it a new value, which is converted to its type and broadcast to its shape."""
        new = self._suited(value, self.tile_layout)
        self.node.per_thread |= new.node.per_thread
        if new.tile_layout == self.tile_layout and new.dtype == self.dtype:
            current().state(compose("{} = {};", self, new))
        elif self.tile_layout:
            current().state(compose("tiles::assign({}, {});", self, new))
        else:
            current().state(compose("{} = {};", self, new.to(self.dtype)))

    def set_part(self, rows: int, columns: int, i: object, j: object, value: object) -> None:
        """Sets block (i, j) of those of this size."""
        layout = self.layout.part(rows, columns)
        function = "tiles::set_slice<{}, {}>".format(*part_shape(self.shape, rows, columns))
        place = block_index(self.shape, layout.shape, i, j)
        current().state((*call(function, self, *place, self._suited(value, layout)), ";"))

    def __setitem__(self, place: object, value: object) -> None:
        down, across = cuts(self.shape, place)
        if down.first is not None or across.first is not None:
            raise KernelError("a slice with a step cannot be set; dsl.alternate joins even and odd elements")
        self.set_part(down.size, across.size, down.block, across.block, value)

    def frozen(self) -> Value:
        """A copy of what it holds now."""
        return result(self.code, self.dtype, self.tile_layout)

    def __copy__(self) -> Variable:
        return variable(self)

    def _suited(self, value: object, layout: Layout | None) -> Value:
        new = value_of(value, self.dtype)
        is_wider = new.dtype.is_float == self.dtype.is_float and new.dtype.bits == 64 > self.dtype.bits
        # An unsigned variable wraps, as a hash wants.
        if (new.dtype.is_float and not self.dtype.is_float) or (is_wider and self.dtype.is_signed):
            raise KernelError(
                f"this variable holds {self.dtype}; convert the {new.dtype} with .to, or give dsl.var that type"
            )
        if new.tile_layout:
            if not layout:
                raise KernelError(f"this variable holds a number, not {new!r}")
            check_broadcasts(new.shape, layout.shape)
        return new

    __iadd__, __isub__, __imul__, __itruediv__, __ifloordiv__, __imod__ = map(
        _updating, ["+", "-", "*", "/", "//", "%"]
    )
    __iand__, __ior__, __ixor__, __ilshift__, __irshift__ = map(_updating, ["&", "|", "^", "<<", ">>"])

    def __ipow__(self, exponent: object) -> Variable:
        self.set(self**exponent)
        return self
