"""Views of global memory and of LDS."""

from __future__ import annotations

import copy
from typing import NamedTuple, NoReturn, TypeGuard

from opusgen.dsl.dtypes import NumberType, TypeParameter, boolean, computed, i32, number_type
from opusgen.dsl.layouts import Shape, extent, part_shape
from opusgen.dsl.locations import KernelError
from opusgen.dsl.syntax import Binding, Code, Node, Role, Use
from opusgen.dsl.trace import Access, Traced, call, compose, current
from opusgen.dsl.values import Literal, Value, block_index, integer, pair, result, value_of


class Annotation(NamedTuple):
    """What `Matrix[dsl.bf16]` and its kin evaluate to."""

    kind: type[Global]
    dtype: NumberType | TypeParameter | str


def from_the_start(given: object, what: str) -> Value:
    """`given` as an index. A negative constant is refused, since it would not count from the end."""
    index = integer(given, what)
    if isinstance(index, Literal) and index.number < 0:
        raise KernelError(f"{index.number} does not count from the end here, and lies outside; add the size to it")
    return index


def _is_tile(given: object) -> TypeGuard[Value]:
    return isinstance(given, Value) and given.tile_layout is not None


def _as_indices(tile: Value) -> Value:
    if tile.dtype.is_float or tile.dtype == boolean or tile.dtype.bits < 8 or 1 not in tile.shape:
        raise KernelError(f"row indices are a single column or row of integers, not {tile!r}")
    if not isinstance(tile, Loaded):
        return tile.frozen()
    # The zeros that it holds past the end of its list would name row 0.
    listed = current().define_after(tile.node, compose("tiles::where({}, {}, -1)", tile.inside, tile), hint="listed")
    return Value(listed, computed(tile.dtype, i32), tile.layout)


class Loaded(Value):
    """A tile as it came from a matrix. `inside` is the mask of the elements that lay in that."""

    def __init__(self, tile: Value, source: Matrix) -> None:
        super().__init__(tile.node, tile.dtype, tile.layout)
        self.inside = compose("tiles::inside<{}>({})", tile.layout.code, source)
        self._source = source

    @property
    def T(self) -> Value:
        """The transposed tile, in the same registers."""
        return Loaded(super().T, self._source.T)

    def to(self, dtype: NumberType | str, *, saturate: bool = False) -> Value:
        """The tile in another type."""
        return Loaded(super().to(dtype, saturate=saturate), self._source)


class Element(Value):
    """A number that is read from memory. `place` is where it lies, as the atomics of tile.hpp take that."""

    def __init__(self, node: Node, memory: Memory, place: Code) -> None:
        super().__init__(node, memory.dtype)
        self.memory = memory
        self.place = place


class Memory(Traced):
    """A view of global memory or LDS. Views of one argument share their `access`."""

    def __init__(self, node: Node, dtype: NumberType, access: Access, *, transposed: bool = False) -> None:
        self.node = node
        self.dtype = dtype
        self.access = access
        self.transposed = transposed

    @property
    def code(self) -> Code:
        """The view in C++, with its transposition."""
        return (Use(self.node, Binding.ATOM), ".transposed()") if self.transposed else (Use(self.node),)

    def _derive(self, template: str, *parts: object, hint: str) -> Node:
        """A view of the memory as it lies, whether or not this one is transposed."""
        return current().define(compose(template, Use(self.node), *parts), hint=hint)

    def _size(self, member: str) -> Value:
        return result(compose("{}." + member, Use(self.node)), i32, natural=True)

    def _as_stored(self, row: object, column: object) -> tuple[object, object]:
        return (column, row) if self.transposed else (row, column)

    def _read(self, code: Code, place: Code) -> Element:
        node = result(code, self.dtype).node
        node.role = Role.READ
        if isinstance(self, Global):
            current().put_ahead_of_fetches(node)
        return Element(node, self, place)

    def _written(self, given: object) -> Value:
        value = value_of(given, self.dtype)
        if value.tile_layout:
            raise KernelError(f"an element takes a number, not {value!r}; use dsl.store")
        self.access.writes = True
        return value if value.dtype == self.dtype else value.to(self.dtype)

    def __iter__(self) -> NoReturn:
        raise KernelError("memory cannot be unpacked or iterated over")

    def __repr__(self) -> str:
        return f"a dsl.{type(self).__name__} of {self.dtype}"


class Global(Memory):
    """What a kernel's argument can be, besides a number. `Matrix[dsl.bf16]` is its annotation."""

    def __class_getitem__(cls, dtype: NumberType | TypeParameter | str) -> Annotation:
        return Annotation(cls, dtype)


class Matrix(Global):
    """A row-major matrix, or a place in one. Outside the matrix, reads give zeros and writes are dropped."""

    is_window = False
    indices: Value | None = None  # the rows that it gathers, counted from the window's own

    @property
    def code(self) -> Code:
        """The view in C++, with its indices and its transposition."""
        if self.indices is None:
            return super().code
        return compose("{}.at({}, 0)" + ".transposed()" * self.transposed, Use(self.node), self.indices)

    @property
    def rows(self) -> Value:
        """The height of the whole matrix, wherever a window starts."""
        return self._size("columns" if self.transposed else "rows")

    @property
    def columns(self) -> Value:
        """The width of the whole matrix, wherever a window starts."""
        return self._size("rows" if self.transposed else "columns")

    @property
    def shape(self) -> tuple[Value, Value]:
        """The rows and columns of the whole matrix."""
        return self.rows, self.columns

    @property
    def T(self) -> Matrix:
        """The same memory, with rows and columns exchanged."""
        return self.changed(transposed=not self.transposed)

    def at(self, row: object, column: object) -> Matrix:
        """The same matrix, for a tile whose first element lies this much further on.

        `row` may be a tile of integers, with one for each row of the tile. A negative one names no row.
        """
        return self._window("at", row, column)

    def fast_at(self, row: object, column: object) -> Matrix:
        """For inner loops: bounds the rows and checks nothing else. The tile must end within `fast_columns`."""
        self._require_whole("fast_at")
        return self._window("fast_at", row, column)

    def fast_columns(self, rows: int) -> Value:
        """All the columns, or none if the matrix is misaligned or too large for fast tiles of that many rows."""
        self._require_whole("fast_columns")
        return self._size(f"fast_columns<{extent(rows, 'rows')}>()")

    def top(self, rows: object) -> Matrix:
        """No more than its first rows, such as those of a page that are in use."""
        self._require_whole("top")
        return self.changed(node=self._derive("{}.top({})", integer(rows, "a number of rows"), hint="matrix"))

    def changed(self, **attributes: object) -> Matrix:
        """A view like this one, but for some attributes."""
        other = copy.copy(self)
        vars(other).update(attributes)
        return other

    def __getitem__(self, place: object) -> Value:
        window = self._element(place)
        return self._read(compose("{}.get(0, 0)", window), compose("tiles::address_of({})", window))

    def __setitem__(self, place: object, value: object) -> None:
        current().state(compose("{}.set(0, 0, {});", self._element(place), self._written(value)))

    def _element(self, place: object) -> Use:
        row, column = pair(place)
        if self.indices is not None or _is_tile(row) or _is_tile(column):
            raise KernelError("[row, column] is one element; for a tile of rows, write dsl.load(x.at(rows, 0), layout)")
        if not self.is_window:
            row, column = from_the_start(row, "a row"), from_the_start(column, "a column")
        return Use(self.at(row, column).node)

    def _window(self, function: str, row: object, column: object) -> Matrix:
        down, right = self._as_stored(row, column)
        indices = self.indices
        if _is_tile(right):
            raise KernelError(
                "a tile of indices names rows as they lie in memory: write x.at(rows, k) or x.T.at(k, rows)"
            )
        if _is_tile(down):
            if indices is not None:
                raise KernelError("this window has a tile of rows already; give the new one to the matrix itself")
            indices = _as_indices(down)
            row, column = self._as_stored(0, right)
        place = self._as_stored(integer(row, "a row"), integer(column, "a column"))
        node = self._derive("{}." + function + "({}, {})", *place, hint="window")
        return self.changed(node=node, is_window=True, indices=indices)

    def _require_whole(self, name: str) -> None:
        if self.is_window or self.transposed:
            raise KernelError(f"{name} works on a whole matrix, before .at and .T")


class Pointer(Global):
    """Global memory without bounds."""

    def __add__(self, offset: object) -> Pointer:
        code = (Use(self.node, Binding.SUM), " + ", Use(self._offset(offset).node, Binding.PRODUCT))
        return Pointer(current().define(code, binding=Binding.SUM, hint="pointer"), self.dtype, self.access)

    def __getitem__(self, index: object) -> Value:
        element = compose("{}[{}]", self, self._offset(index))
        return self._read(element, ("&", *element))

    def __setitem__(self, index: object, value: object) -> None:
        current().state(compose("{}[{}] = {};", self, self._offset(index), self._written(value)))

    def matrix(self, rows: object, columns: object, stride: object = None) -> Matrix:
        """The memory from here on as a matrix, whose rows start `stride` elements apart, or `columns`."""
        sizes = [integer(size, "a size") for size in (rows, columns, columns if stride is None else stride)]
        return Matrix(
            current().define(call("tiles::make_global", self, *sizes), hint="matrix"), self.dtype, self.access
        )

    def _offset(self, given: object) -> Value:
        offset = value_of(given)
        if offset.tile_layout or offset.dtype.is_float:
            raise KernelError(f"an offset must be an integer, not {given!r}")
        if self.dtype.bits < 8:
            raise KernelError("a 4-bit or 6-bit element has no address; take a .matrix and load a tile")
        return offset


class _LdsType(NamedTuple):
    """What a whole LDS tile was declared as."""

    dtype: NumberType
    shape: Shape
    cxx: str


class Shared(Memory):
    """A tile in LDS, or an aligned block of one."""

    def __init__(self, node: Node, whole: _LdsType, shape: Shape, *, transposed: bool = False) -> None:
        super().__init__(node, whole.dtype, Access(), transposed=transposed)
        self.shape = shape
        self._whole = whole

    @property
    def cxx_type(self) -> str:
        """The C++ type of the tile or part, as it lies."""
        shape = self._as_stored(*self.shape)
        return (
            self._whole.cxx
            if shape == self._whole.shape
            else "tiles::shared_part<{}, {}, {}>".format(self._whole.cxx, *shape)
        )

    @property
    def T(self) -> Shared:
        """The same LDS, with rows and columns exchanged."""
        shape = (self.shape[1], self.shape[0])
        return Shared(self.node, self._whole, shape, transposed=not self.transposed)

    def part(self, rows: int, columns: int, i: object = 0, j: object = 0) -> Shared:
        """Block (i, j) of those of this size."""
        shape = part_shape(self.shape, rows, columns)
        place = self._as_stored(*block_index(self.shape, shape, i, j))
        if shape == self.shape:
            return self
        node = self._derive("{}.part<{}, {}>({}, {})", *self._as_stored(*shape), *place, hint="part")
        return Shared(node, self._whole, shape, transposed=self.transposed)

    def __getitem__(self, place: object) -> Value:
        element = self._element(place)
        return self._read(element, ("&", *element))

    def __setitem__(self, place: object, value: object) -> None:
        current().state(compose("{} = {};", self._element(place), self._written(value)))

    def _element(self, place: object) -> Code:
        return call((Use(self.node),), *self._as_stored(*block_index(self.shape, (1, 1), *pair(place))))


class SharedArray(Traced):
    """Several LDS tiles alike, such as the stages of a pipeline."""

    def __init__(self, node: Node, each: _LdsType, count: int) -> None:
        self.node = node
        self.dtype = each.dtype
        self.shape = each.shape
        self.count = count
        self._each = each

    def __getitem__(self, given: object) -> Shared:
        index = integer(given, "an index")
        if isinstance(index, Literal) and not 0 <= index.number < self.count:
            raise KernelError(f"index {index.number} is out of range: there are {self.count} tiles")
        element = compose("{}[{}]", self, index) if isinstance(index, Literal) else call("tiles::stage", self, index)
        node = current().define(element, hint="stage")
        node.declaration = "auto& {name} = {code};"
        return Shared(node, self._each, self.shape)

    def __repr__(self) -> str:
        return f"{self.count} LDS tiles of {self.dtype}; index them"


_ARRANGEMENTS = ("conflict_free", "swizzled", "padded")


def shared(
    dtype: NumberType | str,
    rows: int,
    columns: int,
    *,
    count: int | None = None,
    arrangement: str = "conflict_free",
    piece: int = 16,
) -> Shared | SharedArray:
    """A tile in LDS, or `count` of them. `piece` is the bytes that are swizzled together, or that pad each row."""
    trace, dtype, shape = current(), number_type(dtype), (extent(rows, "rows"), extent(columns, "columns"))
    if arrangement not in _ARRANGEMENTS:
        raise KernelError(f"the arrangement is one of {', '.join(_ARRANGEMENTS)}, not {arrangement!r}")
    if not isinstance(piece, int) or piece < 0 or piece > trace.arch.lds_bytes:
        raise KernelError(f"piece is a number of bytes, not {piece!r}")
    if count is not None and not (isinstance(count, int) and count > 0):
        raise KernelError(f"count must be a positive Python int, not {count!r}")
    size = (count or 1) * shape[0] * shape[1] * dtype.bits // 8
    total = size + sum(earlier for earlier, _ in trace.lds)
    if total > trace.arch.lds_bytes:
        raise KernelError(
            f"too much LDS: these {size} bytes bring the kernel to {total}, "
            f"and {trace.arch.name} has {trace.arch.lds_bytes}"
        )
    option = "" if (arrangement, piece) == ("conflict_free", 16) else f", tiles::{arrangement}<{piece}>"
    each = _LdsType(dtype, shape, f"tiles::shared<{dtype.cxx}, {shape[0]}, {shape[1]}{option}>")
    node = trace.define((each.cxx,), Role.TOP, hint="lds")
    node.declaration = "__shared__ {code} {name}" + (f"[{count}];" if count else ";")
    trace.lds.append((size, node.source))
    return SharedArray(node, each, count) if count else Shared(node, each, shape)
