"""A whole operand as a table: what each register holds, or where each element is."""

from opusgen.cli.matrix.view import OperandView
from opusgen.cli.render import Table


def register_grid(view: OperandView, block: int | None = None) -> Table:
    """A row for each lane and a column for each register. A cell is `row,column`, or `block,row,column`."""

    def cell(lane: int, slot: int) -> str:
        held = (at for at in view.held(lane, slot) if block in (None, at[0]))
        return " ".join(view.signed(",".join(view.indices(at, whole_run=True)), slot) for at in held)

    lanes = range(view.layout.wave)
    columns = {slot: [cell(lane, slot) for lane in lanes] for slot in range(0, view.layout.elements, view.run)}
    used = {slot: cells for slot, cells in columns.items() if any(cells)}
    rows = [row for row in zip(lanes, *used.values(), strict=True) if any(row[1:])]
    return Table(["lane", *(view.register(slot, view.run) for slot in used)], rows)


def cell_starts(view: OperandView) -> tuple[range, range]:
    """The first row and the first column of each cell of a matrix grid."""
    (_, rows, columns), (_, row_axis, column_axis) = view.layout.shape, view.layout.axes
    return range(0, rows, view.step(row_axis)), range(0, columns, view.step(column_axis))


def matrix_grid(view: OperandView, block: int) -> Table:
    """One block, laid out as the matrix. A cell is `register{lane}`."""
    _, row_axis, column_axis = view.layout.axes

    def cell(row: int, column: int) -> str:
        places = view.places((block, row, column))
        slot, lanes = places[0].slot, ",".join(str(place.lane) for place in places)
        return view.signed(f"{view.register(slot, view.run)}{{{lanes}}}", slot)

    rows, columns = cell_starts(view)
    return Table(
        [f"{row_axis}\\{column_axis}", *(view.span(column_axis, column, columns.step) for column in columns)],
        [[view.span(row_axis, row, rows.step), *(cell(row, column) for column in columns)] for row in rows],
    )


def transposed(table: Table) -> Table:
    """Rows and columns swapped, and with them the two names in the corner."""
    header, *rows = zip(table.header, *table.rows, strict=True)
    return Table(["\\".join(reversed(str(header[0]).split("\\"))), *map(str, header[1:])], rows)
