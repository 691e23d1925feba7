// Gather and scatter: how a tile reaches the rows that a tile of indices names. Each run has a 64-bit address, since
// the rows may lie further apart than a buffer reaches.
#pragma once
#include "tile/elementwise.hpp"
#include "tile/shared.hpp"

namespace opus::tiles {

template <typename To, typename T, typename From> OPUS_TILE_D tile<T, To> retile(const tile<T, From>& from);

// Row indices in the layout in which a tile of `Layout` uses them. An access that gets them in any other retiles them
// each time, so call this ahead of a loop.
template <typename Layout, typename Index, typename Given>
OPUS_TILE_D auto indices_for(const tile<Index, Given>& indices) {
    const auto column = detail::as_indices(indices);
    OPUS_TILE_ASSERT(column.rows == geometry<Layout>::rows, "tiles: give one index for each row of the tile");
    if constexpr (column.rows != geometry<Layout>::rows) return tile<int, per_row<Layout>>{};
    else return tiles::retile<per_row<Layout>>(column);
}

namespace detail {

// From a row to the slot that holds it, in a single column.
constexpr bit_map row_to_slot(const bit_layout& layout) {
    bit_map map = 0;
    for (int i = layout.lane_bits; i < layout.size; ++i)
        map |= bit_map(i - layout.lane_bits + 1) << 4 * (layout.at[i] & 15);
    return map;
}

// The rows of which a thread holds a part. `down` is a slot's row.
template <typename Layout, typename Cell, bool Fast> struct own_rows {
    using element = Cell;
    window<Cell, Fast> matrix;
    tile<int, per_row<Layout>> indices;

    OPUS_TILE_D window<Cell, Fast> row(int down) const {
        // A choice, since indexing in a rolled loop would send the indices to scratch memory.
        const int slot = deposit<row_to_slot(per_row<Layout>::value)>(down);
        int index = -1;
        OPUS_UNROLL for (int i = 0; i < per_row<Layout>::elements; ++i) index = i == slot ? +indices.values[i] : +index;
        return row_at(matrix, index);
    }
    OPUS_TILE_D own_rows emptied(bool is_empty) const {
        own_rows other = *this;
        other.matrix.rows = is_empty ? 0 : matrix.rows;
        return other;
    }
    OPUS_TILE_D Cell get(int down, int right) const { return row(down).get(0, right); }
    OPUS_TILE_D void set(int down, int right, Cell value) const { row(down).set(0, right, value); }
    OPUS_TILE_D bool has(int down, int right) const { return row(down).has(0, right); }
    OPUS_TILE_D Cell* address(int down, int right) const { return row(down).address(0, right); }
};

template <typename View> inline constexpr bool is_own_rows = false;
template <typename Layout, typename Cell, bool Fast>
inline constexpr bool is_own_rows<own_rows<Layout, Cell, Fast>> = true;

template <typename Layout, typename Cell, typename Rows, bool Fast>
OPUS_TILE_D own_rows<Layout, Cell, Fast> rows_of(const gathered<Cell, Rows, Fast>& place) {
    return {place.matrix, tiles::indices_for<Layout>(place.indices)};
}

template <typename Layout, typename View> OPUS_TILE_D const View& rows_of(const View& place) { return place; }

// For the rare path, with a pin as in thread_window.
template <typename Layout, typename Cell, bool Fast> OPUS_TILE_D auto thread_rows(own_rows<Layout, Cell, Fast> own) {
    own.matrix.column += geometry<Layout>::thread_column();
    sched::pin(own.matrix.column), sched::pin(own.indices);
    return own;
}

// Only the columns and the alignment matter, whatever the rows are.
template <int run, int Columns, typename Cell, bool Fast>
OPUS_TILE_D bool takes_gathered_runs(window<Cell, Fast> place) {
    place.row = 0;
    return takes_runs<run, 1, Columns>(place);
}

// Atomic adds are best made through a buffer, so they ask whether one reaches the whole matrix.
template <int run, int Rows, int Columns, typename Layout, typename Cell, bool Fast>
OPUS_TILE_D bool takes_runs(const own_rows<Layout, Cell, Fast>& own) {
    const auto& all = own.matrix;
    return takes_gathered_runs<run, Columns>(all) && all.stride >= all.columns &&
           static_cast<long long>(all.rows) * all.stride < static_cast<long long>(outside / sizeof(Cell));
}
template <int Rows, typename Layout, typename Cell, bool Fast> struct run_buffer<Rows, own_rows<Layout, Cell, Fast>> {
    static constexpr int wave_offset = 0;
    own_rows<Layout, Cell, Fast> own;
    __amdgpu_buffer_rsrc_t buffer = opus::make_buffer_rsrc(own.matrix.data, outside);

    OPUS_TILE_D unsigned offset(int down, int right) const {
        return own.has(down, right) ? unsigned(own.address(down, right) - own.matrix.data) * sizeof(Cell) : outside;
    }
};

// Hides where a value came from. Unlike sched::pin, it can move, and leave a loop.
OPUS_TILE_D unsigned opaque(unsigned value) {
#if OPUS_DEVICE_PASS && __has_attribute(noconvergent)
    [[clang::noconvergent]] { asm("" : "+v"(value)); }
#endif
    return value;
}

template <typename Window> OPUS_TILE_D const char* source_or_zeros(const Window& from, int down, int right) {
    return from.has(down, right) ? (const char*)from.address(down, right) : impl::zero_bytes;
}

// `shift` bytes before the run at this column of a single row, or before zeros.
template <typename Cell, bool Fast>
OPUS_TILE_D const char* run_source(const window<Cell, Fast>& row, int column, int shift = 0) {
    if constexpr (Fast) {
        // A loop along the row changes only the last term, and a step that LLVM cannot see through keeps it one
        // instruction.
        const bool inside = unsigned(row.row) < unsigned(most(row.rows, 0));
        const Cell* const start = row.data + static_cast<long long>(row.row) * row.stride + column;
        const unsigned long long step = opaque(inside ? sizeof(Cell) : 0);
        return (inside ? (const char*)start : impl::zero_bytes) - shift + step * unsigned(row.column);
    } else {
        return source_or_zeros(row, 0, column) - shift;
    }
}

template <int bytes> struct unaligned {
    using word [[gnu::may_alias, gnu::aligned(least(bytes, 4))]] = impl::word<bytes>;
    using pointer = __attribute__((address_space(1))) word*;
};

template <typename Layout, typename Cell, bool Fast>
OPUS_TILE_D tile<Cell, Layout> read(const own_rows<Layout, Cell, Fast>& from) {
    using G = geometry<Layout>;
    constexpr int run = run_of<Cell, Layout>, bytes = run * sizeof(Cell);
    const bool in_runs = takes_gathered_runs<run, G::columns>(from.matrix);
    const auto runs = from.emptied(!in_runs);
    loaded_runs<Cell, Layout> to{};
    OPUS_UNROLL for (int i = 0; i < G::slots / run; ++i) {
        if (!G::is_used(i * run)) continue;
        const auto row = runs.emptied(!G::holds(i * run)).row(G::slot_row(i * run));
        to.at[i] = *(typename unaligned<bytes>::pointer)run_source(row, G::thread_column() + G::slot_column(i * run));
    }
    if constexpr (!Fast) {
        if (!in_runs) to.replace_by(read_cells<Cell, Layout>(thread_rows(from)));
    }
    return to.template cells<Fast>();
}

template <typename Layout, typename Cell, typename Rows, bool Fast>
OPUS_TILE_D tile<Cell, Layout> read(const gathered<Cell, Rows, Fast>& from) {
    return read<Layout>(rows_of<Layout>(from));
}

template <typename Layout, typename Cell, typename Rows, bool Fast>
OPUS_TILE_D void write(const gathered<Cell, Rows, Fast>& to, const tile<Cell, Layout>& from) {
    using G = geometry<Layout>;
    constexpr int run = run_of<Cell, Layout>, bytes = run * sizeof(Cell);
    const auto own = rows_of<Layout>(to);
    [[maybe_unused]] const bool in_runs = takes_gathered_runs<run, G::columns>(to.matrix);
    if constexpr (!Fast) {
        if (!in_runs) return write_cells(thread_rows(own), from);
    }
    OPUS_UNROLL for (int i = 0; i < G::slots / run; ++i) {
        const int down = G::slot_row(i * run), right = G::thread_column() + G::slot_column(i * run);
        if (G::is_owner() && G::holds(i * run) && own.has(down, right))
            *(typename unaligned<bytes>::pointer)own.address(down, right) = piece<impl::word<bytes>>(&from, i);
    }
}

}  // namespace detail

template <typename Layout, typename T, typename Rows, bool Fast>
OPUS_TILE_D tile<bool, Layout> inside(const gathered<T, Rows, Fast>& place) {
    const auto has = [&](int index, int column) { return detail::row_at(place.matrix, index).has(0, column); };
    return tiles::map(has, tiles::indices_for<Layout>(place.indices), tiles::column_index<Layout>());
}

}  // namespace opus::tiles
