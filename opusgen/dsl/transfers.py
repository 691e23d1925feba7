"""Moving tiles between registers, LDS and global memory."""

from opusgen.dsl.dtypes import NumberType, boolean, i32, number_type
from opusgen.dsl.layouts import Layout, Shape, extent, layout_of, text_of, wave_count
from opusgen.dsl.locations import KernelError
from opusgen.dsl.memory import Loaded, Matrix, Shared
from opusgen.dsl.operations import where
from opusgen.dsl.syntax import Code, Role
from opusgen.dsl.trace import call, compose, current
from opusgen.dsl.values import Value, result, value_of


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
    if dtype != source.dtype and isinstance(source, Matrix) and current().fresh_fetches:
        # The load goes ahead of those fetches. The conversion would wait for it there.
        return _padded(load(source, layout).to(dtype), source, pad)
    source = with_indices_for(source, layout)
    converting = "" if dtype == source.dtype else f", {dtype.cxx}"
    tile = result(compose("tiles::load<{}{}>({})", layout.code, converting, source), dtype, layout)
    tile.node.role = Role.READ
    if isinstance(source, Matrix):
        source.access.loads_tiles = True
        current().put_ahead_of_fetches(tile.node)
    return _padded(tile, source, pad)


def _padded(tile: Value, source: Matrix | Shared, pad: object) -> Value:
    if not isinstance(source, Matrix):
        if pad is None:
            return tile
        raise KernelError("an LDS tile does not know where the matrix ended; mask it with dsl.where and its indices")
    loaded = Loaded(tile, source)
    if pad is None:
        return loaded
    padding = value_of(pad, tile.dtype)
    if padding.dtype.is_float and not tile.dtype.is_float:
        raise KernelError(f"a tile of {tile.dtype} is padded with an integer, not {pad!r}")
    return where(result(loaded.inside, boolean, tile.layout), tile, padding)


def store(destination: Matrix | Shared, tile: Value) -> None:
    """Writes a tile, converted to the memory's type."""
    is_loaded_too = isinstance(destination, Matrix) and destination.access.loads_tiles
    may_hold_a_barrier = not any(block.per_thread for block in current().blocks)
    _write("store_in_place" if is_loaded_too and may_hold_a_barrier else "store", destination, tile)


def accumulate(destination: Matrix | Shared, tile: Value) -> None:
    """Adds a tile to memory that no other wave is using."""
    _write("accumulate", destination, tile)


def _write(function: str, destination: Matrix | Shared, tile: Value) -> None:
    check_memory(destination, value_of(tile).shape)
    destination = with_indices_for(destination, tile.layout)
    destination.access.writes = True
    current().state(compose("tiles::{}({}, {});", function, destination, tile))


def prefetch(source: Matrix, shape: Shape, *, waves: int | None = None) -> None:
    """Asks for a block to be brought into the cache, on archs that have such an instruction."""
    if not isinstance(source, Matrix) or not isinstance(shape, tuple) or len(shape) != 2:
        raise KernelError("prefetch takes a global matrix and a shape")
    rows, columns = extent(shape[0], "rows"), extent(shape[1], "columns")
    check_memory(source, (rows, columns))
    current().state(compose("tiles::prefetch<{}, {}, {}>({});", rows, columns, wave_count(waves), source))


def finish_lds_loads() -> None:
    """One wait for all LDS loads so far, in place of the compiler's wait before each first use."""
    current().state(("tiles::finish_lds_loads();",))


def check_memory(memory: object, shape: Shape) -> Matrix | Shared:
    """Refuses what is no memory for a tile of this shape."""
    if not isinstance(memory, Matrix | Shared):
        raise KernelError(f"expected a matrix or an LDS tile, not {memory!r}")
    if isinstance(memory, Shared) and memory.shape != shape:
        raise KernelError(
            f"the LDS tile is {text_of(memory.shape)} and the register tile {text_of(shape)}; take a .part"
        )
    if isinstance(memory, Matrix) and memory.indices is not None:
        given, rows = max(memory.indices.shape), shape[memory.transposed]
        if given != rows:
            raise KernelError(f"there are {given} row indices, and a tile of {text_of(shape)} needs {rows}")
    return memory


def with_indices_for(memory: Matrix | Shared, layout: Layout) -> Matrix | Shared:
    """A view to use with a tile of this layout."""
    if not isinstance(memory, Matrix) or memory.indices is None:
        return memory
    return with_indices_ready(
        memory, compose("tiles::indices_for<{}>", (layout.T if memory.transposed else layout).code)
    )


def with_indices_ready(matrix: Matrix, function: Code) -> Matrix:
    """Its indices are retiled by `function` right where they were made: once, and not on each turn of a loop."""
    if (indices := matrix.indices) is None:
        return matrix
    node = current().define_after(indices.node, call(function, indices), hint="indices")
    return matrix.changed(indices=Value(node, i32, indices.layout))
