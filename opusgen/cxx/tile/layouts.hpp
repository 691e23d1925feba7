// A tile's layout says which row bit (m0, m1, ...) or column bit (n0, ...) each bit of the thread number and of the
// slot number carries. Threads that differ only in a bit marked copy0 hold the same elements.
// Where an extent is no power of two, the layout is that of the next one, and what lies past the extent is spare.
#pragma once
#include "tile/bit_maps.hpp"

namespace opus::tiles {

namespace bits = matrix::bits;
using matrix::slots;
template <matrix::bit... thread_bit> using threads = matrix::lanes<thread_bit...>;
template <typename Threads, typename Slots> using layout = matrix::fragment<Threads, Slots>;

namespace detail {

template <typename Layout, int Rows, int Columns> struct with_extents : Layout {};

}  // namespace detail

// The first rows and columns of a layout of powers of two: more than half of each.
template <typename Layout, int Rows, int Columns>
using trimmed = impl::choose<!(Rows & (Rows - 1)) && !(Columns & (Columns - 1)), Layout,
                             detail::with_extents<Layout, Rows, Columns>>;

// An element's row is thread_row() + slot_row(slot), and its column likewise.
template <typename Layout> struct geometry {
private:
    static constexpr const matrix::bit_layout& all = Layout::value;
    OPUS_TILE_ASSERT(detail::is_valid(all),
                     "tiles: a layout names each row bit and column bit once, copy0 only among its threads, and at "
                     "least a whole wave of " OPUS_ARCH_NAME);
    static_assert(Layout::wave <= 1024 && Layout::elements <= 1024,
                  "tiles: a layout has at most 1024 threads, and 1024 elements in each; use a smaller tile");
    static constexpr int split = all.lane_bits;

public:
    using untrimmed = Layout;
    static constexpr unsigned row_bits = detail::positions(all, detail::row_axis);
    static constexpr unsigned column_bits = detail::positions(all, detail::column_axis);
    static constexpr int rows = 1 << __builtin_popcount(row_bits), columns = 1 << __builtin_popcount(column_bits);
    static constexpr int threads = Layout::wave, slots = Layout::elements;
    static constexpr unsigned copy_bits = (threads - 1) & ~(row_bits | column_bits);
    // How many of a thread's first slots are neighbours in a row. Such a run is spare as a whole, or not at all.
    static constexpr int run =
        1 << detail::run_length(detail::coordinate_map(all, split, all.size, detail::column_axis), 1);
    // Whether all threads have the same spare slots, and no bit of a thread's coordinates is one of a slot's.
    static constexpr bool is_even = true;

    // Whether this thread's slot holds an element. A spare one may have any value, which nothing may use, so that the
    // compiler can drop its register and all that is computed for it.
    OPUS_TILE_D static bool holds(int) { return true; }
    // Whether any thread's does.
    OPUS_TILE_D static bool is_used(int) { return true; }

    OPUS_TILE_D static int thread_row(unsigned thread = detail::thread()) {
        return detail::deposit<detail::coordinate_map(all, 0, split, detail::row_axis)>(thread);
    }
    OPUS_TILE_D static int thread_column(unsigned thread = detail::thread()) {
        return detail::deposit<detail::coordinate_map(all, 0, split, detail::column_axis)>(thread);
    }
    OPUS_TILE_D static int slot_row(int slot) {
        return detail::deposit<detail::coordinate_map(all, split, all.size, detail::row_axis)>(slot);
    }
    OPUS_TILE_D static int slot_column(int slot) {
        return detail::deposit<detail::coordinate_map(all, split, all.size, detail::column_axis)>(slot);
    }
    // True in one of the threads that hold the same elements.
    OPUS_TILE_D static bool is_owner() { return !copy_bits || !(detail::thread() & copy_bits); }
};

template <typename Layout, int Rows, int Columns>
struct geometry<detail::with_extents<Layout, Rows, Columns>> : geometry<Layout> {
private:
    using G = geometry<Layout>;
    OPUS_TILE_ASSERT(detail::next_power_of_two(Rows) == G::rows && detail::next_power_of_two(Columns) == G::columns,
                     "tiles::trimmed: the layout's extents must be the next powers of two");

public:
    static constexpr int rows = Rows, columns = Columns, run = detail::least(G::run, detail::lowest_bit(Columns));
    static constexpr bool is_even = !detail::threads_reach(Layout::value, detail::row_axis, Rows) &&
                                    !detail::threads_reach(Layout::value, detail::column_axis, Columns);

    OPUS_TILE_D static bool is_used(int slot) { return G::slot_row(slot) < Rows && G::slot_column(slot) < Columns; }
    OPUS_TILE_D static bool holds(int slot) {
        if (is_even || !is_used(slot)) return is_used(slot);
        const int row = G::thread_row() + G::slot_row(slot), column = G::thread_column() + G::slot_column(slot);
        return (row < Rows) & (column < Columns);
    }
};

// The layout of powers of two that it was cut from.
template <typename Layout> using untrimmed = typename geometry<Layout>::untrimmed;

namespace detail {

struct row_and_column {
    int row, column;
};

// A thread's row and column. `Anew` keeps all that follows from them inside a loop: ahead of it, the compiler would
// give a register to the result for each slot.
template <typename Layout, bool Anew> OPUS_TILE_D row_and_column thread_place() {
    unsigned own = thread();
    if constexpr (Anew) sched::pin(own);
    return {geometry<Layout>::thread_row(own), geometry<Layout>::thread_column(own)};
}

// Whether a tile has another's extents, or 1 in their place.
template <typename From, typename To>
inline constexpr bool has_extents_of =
    (geometry<From>::rows == 1 || geometry<From>::rows == geometry<To>::rows) &&
    (geometry<From>::columns == 1 || geometry<From>::columns == geometry<To>::columns);

// The layout that `make` gives for some numbers, or for a layout and some numbers.
template <auto make, int... numbers> struct made {
    static constexpr bit_layout value = make(numbers...);
    using type = matrix::fragment_of<value>;
};
template <auto make, typename Layout, int... numbers> struct derived {
    static constexpr bit_layout value = make(Layout::value, numbers...);
    using type = matrix::fragment_of<value>;
};

// An axis keeps its extent if it keeps its bits.
template <auto make, typename Layout, int Rows, int Columns, int... numbers>
struct derived<make, with_extents<Layout, Rows, Columns>, numbers...> {
    using whole = typename derived<make, Layout, numbers...>::type;
    static constexpr int rows = geometry<whole>::rows, columns = geometry<whole>::columns;
    using type = trimmed<whole, rows == geometry<Layout>::rows ? Rows : rows,
                         columns == geometry<Layout>::columns ? Columns : columns>;
};

constexpr bit_layout exchange_axes(bit_layout layout) {
    for (int i = 0; i < layout.size; ++i)
        if (layout.at[i] != copy) layout.at[i] = layout.at[i] ^ row_axis ^ column_axis;
    return layout;
}

template <typename Layout, int Rows, int Columns> struct derived<exchange_axes, with_extents<Layout, Rows, Columns>> {
    using type = with_extents<typename derived<exchange_axes, Layout>::type, Columns, Rows>;
};

constexpr bit_layout cut_to(const bit_layout& layout, int rows, int columns) {
    bit_layout cut{layout.lane_bits, 0, {}};
    for (int i = 0; i < layout.size; ++i) {
        const bool stays = 1 << (layout.at[i] & 15) < (axis_at(layout, i) == row_axis ? rows : columns);
        if (stays || i < layout.lane_bits) append(cut, stays ? layout.at[i] : copy);
    }
    return cut;
}

constexpr bit_layout crossed(const bit_layout& tall, const bit_layout& wide) {
    bit_layout both = wide;
    for (int i = 0; i < tall.size; ++i) {
        if (axis_at(tall, i) != row_axis || position(both, tall.at[i]) >= 0) continue;
        if (i < both.lane_bits && both.at[i] == copy) both.at[i] = tall.at[i];
        else append(both, tall.at[i]);
    }
    return both;
}
template <typename Tall, typename Wide> struct crossing {
    static constexpr bit_layout value = crossed(Tall::value, Wide::value);
    using type = trimmed<matrix::fragment_of<value>, geometry<Tall>::rows, geometry<Wide>::columns>;
};
template <typename Layout> struct crossing<Layout, Layout> {
    using type = Layout;
};

// Lanes go along a row. Waves take rows first, so that a reduction along a row stays within a wave where it can.
// Threads first take the bits that divide the extents, so that none is idle, unless that would scatter a row's runs.
constexpr bit_layout spread_over(int rows, int columns, int waves, int run) {
    const int row_end = row_axis + bits_for(rows), column_end = column_axis + bits_for(columns);
    const int even_rows = row_axis + __builtin_ctz(rows);
    const int even_columns = lowest_bit(columns) > run ? column_axis + __builtin_ctz(columns) : column_end;
    const int run_end = least(column_axis + log2(run), column_end);
    int row = row_axis, column = run_end;
    bit_layout layout{lane_bits + log2(waves), 0, {}};
    while (layout.size < layout.lane_bits) {
        const bool rows_first = layout.size >= lane_bits || column >= even_columns;
        if (rows_first && row < even_rows) append(layout, row++);
        else append(layout, column < column_end ? column++ : row < row_end ? row++ : copy);
    }
    for (int b = column_axis; b < run_end; ++b) append(layout, b);
    while (column < column_end) append(layout, column++);
    while (row < row_end) append(layout, row++);
    return layout;
}

template <int Rows, int Columns, int Waves, int Run>
struct checked_spread : made<spread_over, Rows, Columns, Waves, Run> {
    static_assert(is_extent(Rows) && is_extent(Columns) && is_power_of_two(Waves) && is_power_of_two(Run),
                  "tiles::spread: rows and columns are 1 to 32768; waves and the run are powers of two");
};

}  // namespace detail

// The layout that suits row-major memory: each thread holds runs of `Run` neighbours in a row.
template <int Rows, int Columns, int Waves = 1, int Run = 8>
using spread = trimmed<typename detail::checked_spread<Rows, Columns, Waves, Run>::type, Rows, Columns>;

template <typename Layout> using transposed = typename detail::derived<detail::exchange_axes, Layout>::type;

// The layout of a slice.
template <typename Layout, int Rows, int Columns>
using sliced = trimmed<typename detail::derived<detail::cut_to, untrimmed<Layout>, Rows, Columns>::type, Rows, Columns>;

// One value for each row, or for each column, held by every thread that has a part of it.
template <typename Layout> using per_row = sliced<Layout, geometry<Layout>::rows, 1>;
template <typename Layout> using per_column = sliced<Layout, 1, geometry<Layout>::columns>;

// What a single column and a single row broadcast to together.
template <typename Column, typename Row> using outer = typename detail::crossing<Column, Row>::type;

}  // namespace opus::tiles
