"""Global memory of three and four dimensions, from which an index picks a matrix."""

from opusgen.dsl.locations import KernelError
from opusgen.dsl.memory import Global, Matrix, from_the_start
from opusgen.dsl.values import Value

_Place = tuple[object, ...]


class Batch(Global):
    """Matrices of one shape. An index out of range gives an empty one."""

    @property
    def count(self) -> Value:
        """How many matrices there are."""
        return self._size("count")

    @property
    def rows(self) -> Value:
        """The height of each matrix."""
        return self._size("rows")

    @property
    def columns(self) -> Value:
        """The width of each matrix."""
        return self._size("columns")

    @property
    def shape(self) -> tuple[Value, Value, Value]:
        """As in NumPy."""
        return self.count, self.rows, self.columns

    def __getitem__(self, place: object) -> Matrix:
        """`[i]` is matrix i, and `[:, i]` the matrix that row i of each makes."""
        *before, index = _without_trailing_axes(place, 3)
        if isinstance(index, slice) or len(before) > 1 or not all(map(_is_whole, before)):
            raise KernelError("[i] or [:, i] picks a matrix of a batch; index that for an element, or use its .at")
        template = "tiles::across({}, {})" if before else "{}[{}]"
        return Matrix(self._derive(template, from_the_start(index, "an index"), hint="matrix"), self.dtype, self.access)


class Tensor(Global):
    """Batches of one shape. An index out of range gives empty matrices."""

    @property
    def shape(self) -> tuple[Value, ...]:
        """As in NumPy."""
        return tuple(map(self._size, ["batches", "count", "rows", "columns"]))

    def __getitem__(self, place: object) -> Batch | Matrix:
        """`[i]` is a batch, and `[i, j]` and `[i, :, j]` are matrices of it."""
        index, *rest = _without_trailing_axes(place, 4)
        if isinstance(index, slice):
            raise KernelError("index a tensor as [i], [i, j] or [i, :, j]; for another order, pass a transposed view")
        batch = Batch(self._derive("{}[{}]", from_the_start(index, "an index"), hint="batch"), self.dtype, self.access)
        return batch[tuple(rest)] if rest else batch


def _is_whole(index: object) -> bool:
    return isinstance(index, slice) and all(bound is None for bound in (index.start, index.stop, index.step))


def _without_trailing_axes(place: object, rank: int) -> _Place:
    """As in NumPy, `:` at the end says nothing."""
    indices = place if isinstance(place, tuple) and place else (place,)
    while 1 < len(indices) <= rank and _is_whole(indices[-1]):
        indices = indices[:-1]
    return indices
