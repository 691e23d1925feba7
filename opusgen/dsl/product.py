"""Matrix products."""

from opusgen.dsl.dtypes import NumberType, fp32, fp64, i32, number_type
from opusgen.dsl.layouts import Layout, check_fits, extent, power_of_two, room_for, text_of, wave_count
from opusgen.dsl.locations import KernelError
from opusgen.dsl.syntax import Role
from opusgen.dsl.trace import Traced, call, compose, current, in_force, model_in_force
from opusgen.dsl.values import Value
from opusgen.dsl.variables import Variable
from opusgen.model import Arch, Model
from opusgen.model.dtypes import Dtype
from opusgen.model.matrix.selector import Choice, Request, select
from opusgen.spec.tables import Specs

_SCALE_BLOCKS = (0, 16, 32)


class Product(Traced):
    """C (m x n) += A (m x k) @ B (k x n). `a`, `b` and `c` are the layouts of the three tiles.

    `dtype` is that of A and B, or a pair. `waves` says how many share the rows and the columns; by default all share
    the rows. `chained` orders k so that an accumulator retiles into A where it lies. `row_major_b` suits the
    layouts to a B that comes from memory in which n runs fastest. With `packed_scales`, instructions share a register
    of scales, which suits `load_shuffled`.
    """

    def __init__(
        self,
        dtype: NumberType | str | tuple[NumberType | str, NumberType | str],
        m: int,
        n: int,
        k: int,
        *,
        waves: tuple[int, int] | None = None,
        accumulator: NumberType | str | None = None,
        chained: bool = False,
        row_major_b: bool = False,
        scale_block: int = 0,
        packed_scales: bool = False,
        side: int = 16,
    ) -> None:
        trace = current()
        self.a_dtype, self.b_dtype, self.c_dtype = _types(dtype, accumulator)
        m, n, k, side = extent(m, "m"), extent(n, "n"), extent(k, "k"), power_of_two(side, "side")
        if not isinstance(waves := waves or (trace.waves, 1), tuple) or len(waves) != 2:
            raise KernelError(f"waves is a pair, for the rows and the columns, not {waves!r}")
        down, across = power_of_two(waves[0], "waves"), power_of_two(waves[1], "waves")
        check_fits((m, n), wave_count(down * across))
        if room_for(m) < side * down or room_for(n) < side * across:
            raise KernelError(f"{down}x{across} waves need a product of at least {side * down}x{side * across}")
        if scale_block not in _SCALE_BLOCKS:
            raise KernelError(f"scale_block is 16 or 32, not {scale_block!r}")
        if packed_scales and not scale_block:
            raise KernelError("packed_scales goes with a scale_block")
        request = _request(self.a_dtype, self.b_dtype, self.c_dtype, side, k, scale_block)._replace(
            wave=trace.wave_size
        )
        if not (choices := _choices(trace.model, trace.arch, request)):
            raise KernelError(_why_not(trace.model, trace.arch, request))

        flags = {"chained": chained, "row_major_b": row_major_b, f"scale_{scale_block}": scale_block}
        flags["packed_scales"] = packed_scales
        options = " | ".join(f"tiles::{name}" for name, wanted in flags.items() if wanted)
        rest = [options or 0, side] if side != 16 else [options] if options else []
        arguments = [self.a_dtype.cxx, self.b_dtype.cxx, self.c_dtype.cxx, m, n, k, down, across, *rest]
        self.node = trace.define((f"tiles::product<{', '.join(map(str, arguments))}>",), Role.TOP, hint="product")
        self.node.declaration = "using {name} = {code};"
        self.a, self.b, self.c = self._layout("a", m, k), self._layout("b", k, n), self._layout("c", m, n)
        self.scale_block = scale_block
        if scales := scale_block and choices[0].instruction.scale_a:
            self._scale_types = [NumberType(name) for name in scales.dtypes]
            self.scale_a = self._layout("scale_a", m, -(-k // scale_block))
            self.scale_b = self._layout("scale_b", -(-k // scale_block), n)

    def zeros(self) -> Variable:
        """A new accumulator."""
        node = current().define(
            compose("tiles::tile<{}, {}>", self.c_dtype.cxx, self.c.code), Role.VARIABLE, hint="sum"
        )
        node.declaration = "{code} {name}{{}};"
        return Variable(node, self.c_dtype, self.c)

    def mma(self, total: Variable, a: Value, b: Value, *scales: Value) -> None:
        """Adds a @ b to `total`. With a scale block, the scales of A and of B follow."""
        if not isinstance(total, Variable):
            raise KernelError("mma adds to a variable, such as product.zeros() or dsl.var(tile)")
        wanted = [("the sum", self.c_dtype, self.c), ("A", self.a_dtype, self.a), ("B", self.b_dtype, self.b)]
        if self.scale_block:
            # Which of these go with which operands is checked by tile.hpp.
            of_a, of_b = (self._scale_type(scale) for scale in (*scales, None, None)[:2])
            wanted += [("A's scales", of_a, self.scale_a), ("B's scales", of_b, self.scale_b)]
        if len(scales) != len(wanted) - 3:
            raise KernelError("mma takes two tiles of scales if the product has a scale_block, and otherwise none")
        for given, (name, dtype, layout) in zip((total, a, b, *scales), wanted, strict=True):
            if (
                not isinstance(given, Value)
                or not given.tile_layout
                or (given.dtype, given.shape) != (dtype, layout.shape)
            ):
                raise KernelError(f"{name} must be a {text_of(layout.shape)} tile of {dtype}, not {given!r}")
        current().state((*call(compose("{}::mma", self), total, a, b, *scales), ";"))

    def _scale_type(self, given: object) -> NumberType:
        allowed = self._scale_types
        return given.dtype if isinstance(given, Value) and given.dtype in allowed else allowed[0]

    def _layout(self, name: str, rows: int, columns: int) -> Layout:
        return Layout((rows, columns), "{}::" + name, self)


def has_product(
    arch: str | Arch,
    dtype: NumberType | str | tuple[NumberType | str, NumberType | str],
    *,
    k: int | None = None,
    scale_block: int = 0,
    specs: Specs = (),
) -> bool:
    """Whether an arch can multiply these types, with the default accumulator and side."""
    with in_force(model := model_in_force(specs)):
        request = _request(*_types(dtype, None), 16, k, scale_block)
    return bool(_choices(model, model.arch(arch) if isinstance(arch, str) else arch, request))


def _request(a: NumberType, b: NumberType, c: NumberType, side: int, k: int | None, scale_block: int) -> Request:
    """tile.hpp asks for the transposed product, in which a lane holds neighbours in a row."""
    return Request(b.name, a.name, c.name, side, side, k and extent(k, "k"), scale_block=scale_block)


def _choices(model: Model, arch: Arch, request: Request) -> list[Choice]:
    """The instructions for these types, or else for those to which tile.hpp widens values narrower than a byte."""
    request = request._replace(k=request.k and room_for(request.k))
    if (choices := select(model.matrix, arch, request)) or request.scale_block:
        return choices
    a, b = model.dtypes.get(request.a), model.dtypes.get(request.b)
    if not a or not b:
        return []
    return select(model.matrix, arch, request._replace(a=_widened(a, b), b=_widened(b, a)))


def _widened(own: Dtype, other: Dtype) -> str:
    if own.bits >= 8:
        return own.name
    return other.name if other.is_float and other.bits >= 16 else own.name if own.is_float else "i8"


def _types(dtype: object, accumulator: object) -> tuple[NumberType, NumberType, NumberType]:
    a, b = map(number_type, dtype if isinstance(dtype, tuple) and len(dtype) == 2 else (dtype, dtype))
    usual = fp64 if fp64 in (a, b) else fp32 if a.is_float or b.is_float else i32
    return a, b, usual if accumulator is None else number_type(accumulator)


def _why_not(model: Model, arch: Arch, request: Request) -> str:
    scaled = f" with a scale for each {request.scale_block}" if request.scale_block else ""
    types = f"{request.b} x {request.a} into {request.c}{scaled}"
    missing = f"{arch.name} has no {request.m}x{request.n} matrix instruction for {types}"
    if deeper := _choices(model, arch, request._replace(k=None)):
        return f"{missing} at k={request.k}; make k a multiple of {min(choice.instruction.k for choice in deeper)}"
    anywhere = request._replace(k=None, wave=None)
    others = [other.name for other in model.archs.values() if other.first_class and _choices(model, other, anywhere)]
    elsewhere = f" ({', '.join(others)} can)" if others else ""
    return f"{missing}{elsewhere}; `opusgen list --arch {arch.name}` shows what it has"
