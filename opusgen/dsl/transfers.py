"""Moving tiles between registers, LDS and global memory."""

from collections.abc import Callable

from opusgen.dsl.dtypes import NumberType, boolean, number_type
from opusgen.dsl.layouts import Layout, Shape, extent, layout_of, text_of, wave_count
from opusgen.dsl.locations import KernelError
from opusgen.dsl.memory import Matrix, Shared
from opusgen.dsl.operations import where
from opusgen.dsl.syntax import Node, Role
from opusgen.dsl.trace import Traced, call, compose, current
from opusgen.dsl.values import Value, result, value_of


class Fetch(Traced):
    """A copy into LDS that is under way."""

    def __init__(self, node: Node) -> None:
        self.node = node


def load(
    source: Matrix | Shared,
    layout: Layout | Shape | None = None,
    dtype: NumberType | str | None = None,
    *,
    pad: object = None,
) -> Value:
    """A register tile. A shape stands for its spread layout, and an LDS tile needs neither.

    Outside a matrix it holds zeros, or `pad`, such as -math.inf for a maximum. Narrow floats then give fp32.
    """
    layout = layout_of(source.shape if layout is None and isinstance(source, Shared) else layout)
    check_memory(source, layout.shape)
    dtype = source.dtype if dtype is None else number_type(dtype)
    converting = "" if dtype == source.dtype else f", {dtype.cxx}"
    tile = result(compose("tiles::load<{}{}>({})", layout.code, converting, source), dtype, layout)
    tile.node.role = Role.READ
    if pad is None:
        return tile
    padding = value_of(pad, dtype)
    if not isinstance(source, Matrix):
        raise KernelError("an LDS tile does not know where the matrix ended; mask it with dsl.where and its indices")
    if padding.dtype.is_float and not dtype.is_float:
        raise KernelError(f"a tile of {dtype} is padded with an integer, not {pad!r}")
    return where(result(compose("tiles::inside<{}>({})", layout.code, source), boolean, layout), tile, padding)


def writing(name: str, about: str) -> Callable[[Matrix | Shared, Value], None]:
    """The function that writes a tile with `tiles::name`."""

    def write(destination: Matrix | Shared, tile: Value) -> None:
        check_memory(destination, value_of(tile).shape)
        destination.access.writes = True
        current().state(compose("tiles::{}({}, {});", name, destination, tile))

    write.__name__, write.__doc__ = name, about
    return write


store = writing("store", "Writes a tile, converted to the memory's type.")
accumulate = writing("accumulate", "Adds a tile to memory that no other wave is using.")


def fetch(destination: Shared, source: Matrix, *, through_registers: bool = False, waves: int | None = None) -> Fetch:
    """Starts to fill an LDS tile. `through_registers` leaves the tile alone until `land`, so it may still be in use."""
    if not isinstance(destination, Shared) or not destination.is_whole or not isinstance(source, Matrix):
        raise KernelError(f"fetch fills a whole LDS tile from a matrix, not {destination!r} from {source!r}")
    if destination.transposed != source.transposed or destination.dtype != source.dtype:
        raise KernelError("fetch neither converts nor transposes; load and store do")
    if source.transposed:
        destination, source = destination.T, source.T
    route = ", tiles::route::registers" if through_registers else ""
    code = call(f"tiles::fetch<{wave_count(waves)}{route}>", destination, source)
    started = Fetch(current().define(code, Role.EFFECT, hint="fetch"))
    current().owe(started, "this fetch never lands; pass it to dsl.land")
    return started


def land(*fetches: Fetch) -> None:
    """Finishes this wave's share of some fetches. Other waves see it after the next barrier."""
    for each in fetches:
        if not isinstance(each, Fetch):
            raise KernelError(f"land takes what fetch returns, not {each!r}")
        current().settle(each)
    epochs = [each.node.epoch for each in fetches]
    if epochs == list(range(current().epoch - len(fetches), current().epoch)):
        for each in fetches:
            each.node.role = Role.PURE  # nothing lies between, so it can be written inside the call
    current().state((*call("tiles::land", *fetches), ";"))


def prefetch(source: Matrix, shape: Shape, *, waves: int | None = None) -> None:
    """Asks for a block to be brought into the cache, on archs that have such an instruction."""
    if not isinstance(source, Matrix) or not isinstance(shape, tuple) or len(shape) != 2:
        raise KernelError("prefetch takes a global matrix and a shape")
    rows, columns = extent(shape[0], "rows"), extent(shape[1], "columns")
    current().state(compose("tiles::prefetch<{}, {}, {}>({});", rows, columns, wave_count(waves), source))


def finish_lds_loads() -> None:
    """One wait for all LDS loads so far, in place of the compiler's wait before each first use."""
    current().state(("tiles::finish_lds_loads();",))


def check_memory(memory: object, shape: Shape) -> None:
    """Refuses what is no memory for a tile of this shape."""
    if not isinstance(memory, Matrix | Shared):
        raise KernelError(f"expected a matrix or an LDS tile, not {memory!r}")
    if isinstance(memory, Shared) and memory.shape != shape:
        raise KernelError(
            f"the LDS tile is {text_of(memory.shape)} and the register tile {text_of(shape)}; take a .part"
        )
