// How a tile reaches global memory: in runs where they are aligned and the edge cuts none, else element by element.
#pragma once
#include "tile/global.hpp"
#include "tables/transposes.hpp"

namespace opus::tiles::detail {

// How many of a thread's first slots lie side by side in memory, up to the widest access.
template <typename Cell, typename Layout>
inline constexpr int run_of = least(geometry<Layout>::run, widest_access / sizeof(Cell));

// Whether a transposing load fills a layout: the lanes among which it deals a run must be neighbours in a row.
template <typename Layout> constexpr bool is_dealt_by(const impl::transposing_load& load) {
    using G = geometry<Layout>;
    const bit_layout& layout = Layout::value;
    for (int i = 0; i < load.element_bits; ++i)
        if (layout.at[load.element[i]] != column_axis + i) return false;
    return load.element_bits && load.lane_bits == lane_bits && layout.size - layout.lane_bits >= load.element_bits &&
           G::is_even && slots_kept_together(layout, G::rows, G::columns) >> load.element_bits;
}

// The layout by which lanes must address their runs for that.
constexpr bit_layout addressing(const bit_layout& layout, int bits, int in_lds) {
    const impl::transposing_load load = in_lds ? impl::transposing_lds_load(bits) : impl::transposing_global_load(bits);
    bit_layout sources = layout;
    for (int i = 0; i < load.lane_bits; ++i) {
        const int from = load.lane[i];
        sources.at[i] = layout.at[from < load.lane_bits ? from : layout.lane_bits + from - load.lane_bits];
    }
    for (int i = 0; i < load.element_bits; ++i) sources.at[layout.lane_bits + i] = column_axis + i;
    return sources;
}

template <int run, int Rows, typename Cell, bool Fast> OPUS_TILE_D bool is_regular(const window<Cell, Fast>& place) {
    constexpr int alignment = least(run * sizeof(Cell), 4);
    const bool regular = place.template has_regular_rows<Rows, alignment>();
    return regular & (place.column * sizeof(Cell) % alignment == 0) & (place.row >= 0) & (place.column >= 0);
}

template <int run, int Rows, int Columns, typename Cell, bool Fast>
OPUS_TILE_D bool takes_runs(const window<Cell, Fast>& place) {
    const int left = place.columns - place.column;
    if constexpr (Fast) {
        OPUS_EXPECT((is_regular<run, Rows>(place)) && left >= Columns,
                    "tiles: a tile at fast_at must start at no negative row, at a multiple of 4 bytes, and end within "
                    "fast_columns; use `at`");
        return true;
    } else {
        const bool uncut = !((place.columns | place.column) & (run - 1)) | (unsigned(left) >= Columns);
        return __builtin_expect(is_regular<run, Rows>(place) & uncut, true);
    }
}

template <int Rows, typename View> struct run_buffer;

// The buffer starts at the tile's first row, so a matrix may be larger than 4 GiB, and a loop along the row changes
// only the wave's offset.
template <int Rows, typename Cell, bool Fast> struct run_buffer<Rows, window<Cell, Fast>> {
    __amdgpu_buffer_rsrc_t buffer;
    unsigned pitch;
    int wave_offset, columns_left;

    OPUS_TILE_D run_buffer(const window<Cell, Fast>& place, bool is_empty = false)
        : pitch(Rows == 1 ? 0 : place.stride * sizeof(Cell)), columns_left(place.columns - place.column) {
        const int skipped = Rows == 1 ? 0 : Fast ? place.column : least(place.column, most(place.columns, 0));
        const int rows_left = is_empty ? 0 : place.rows - place.row;
        const unsigned bytes = rows_left <= 0 ? 0 : Rows == 1 ? outside : least(rows_left, Rows) * pitch;
        const Cell* const first_row = place.data + static_cast<long long>(place.row) * place.stride;
        buffer = opus::make_buffer_rsrc(first_row + (Rows == 1 ? place.column : 0), bytes);
        wave_offset = skipped * sizeof(Cell);
    }
    OPUS_TILE_D unsigned offset(int row, int column, bool wanted = true) const {
        const bool inside = wanted & (Fast || column < columns_left);
        return (inside ? column * unsigned(sizeof(Cell)) : outside) + row * pitch;
    }
};

template <typename Cell> using bits_in = impl::integer<8 * sizeof(Cell)>;

// Drops a run's first element, and appends another.
template <typename V, typename T, int... i> OPUS_TILE_D V shifted(V run, T last, impl::indices<int, i...>) {
    return __builtin_shufflevector(run, V(last), (i + 1)...);
}

// Moved to the thread's first element. The pins keep a rare path's addresses from being computed ahead of a loop, or
// stepped inside it, where they would cost the common path registers and instructions.
template <typename Layout, typename Window> OPUS_TILE_D Window thread_window(const Window& place) {
    const auto [row, column] = thread_place<Layout, true>();
    Window own = place.at(row, column);
    sched::pin(own.row), sched::pin(own.column);
    return own;
}

// These two serve any thread_window. The loop along a run stays rolled, to keep this rare path short.
template <typename Cell, typename Layout, typename Own> OPUS_TILE_D tile<Cell, Layout> read_cells(const Own& own) {
    using G = geometry<Layout>;
    constexpr int run = run_of<Cell, Layout>, count = G::slots / run;
    impl::native_vector<bits_in<Cell>, run> runs[count] = {};
    _Pragma("nounroll") for (int step = 0; step < run; ++step) {
        OPUS_UNROLL for (int i = 0; i < count; ++i) {
            if (!G::holds(i * run)) continue;
            const Cell cell = own.get(G::slot_row(i * run), G::slot_column(i * run) + step);
            runs[i] = shifted(runs[i], __builtin_bit_cast(bits_in<Cell>, cell), impl::iota<run>{});
        }
    }
    return relabel<tile<Cell, Layout>>(runs);
}

template <typename Own, typename Cell, typename Layout>
OPUS_TILE_D void write_cells(const Own& own, const tile<Cell, Layout>& from) {
    using G = geometry<Layout>;
    constexpr int run = run_of<Cell, Layout>, count = G::slots / run;
    if (!G::is_owner()) return;
    impl::native_vector<bits_in<Cell>, run> runs[count];
    __builtin_memcpy(runs, &from, sizeof(runs));
    _Pragma("nounroll") for (int step = 0; step < run; ++step) {
        OPUS_UNROLL for (int i = 0; i < count; ++i) {
            if (!G::holds(i * run)) continue;
            const bits_in<Cell> cell = runs[i][0];
            own.set(G::slot_row(i * run), G::slot_column(i * run) + step, __builtin_bit_cast(Cell, cell));
            runs[i] = shifted(runs[i], cell, impl::iota<run>{});
        }
    }
}

// A thread's runs as loads leave them, with the narrow ones each in a register of its own.
// The loads are made in any case, and the rare path replaces what they gave. Behind an if and an else, LLVM could not
// count what is in flight, and would wait for everything.
template <typename Cell, typename Layout> struct loaded_runs {
    static constexpr int run = run_of<Cell, Layout>, bytes = run * sizeof(Cell), count = Layout::elements / run;
    impl::word<most(bytes, 4)> at[count];

    OPUS_TILE_D void replace_by(const tile<Cell, Layout>& cells) {
        OPUS_UNROLL for (int i = 0; i < count; ++i) {
            if (!geometry<Layout>::is_used(i * run)) continue;
            at[i] = piece<impl::word<bytes>>(&cells, i);
            sched::pin(at[i]);  // so that the rare path does its own waiting
        }
    }
    template <bool Fast> OPUS_TILE_D tile<Cell, Layout> cells() const {
        tile<Cell, Layout> all;
        OPUS_UNROLL for (int i = 0; i < count; ++i) {
            // LLVM would pack a few narrow runs, such as scales, ahead of the rare path, and so wait for them at once.
            // A shift by no bytes hides them from that.
            if constexpr (bytes < 4 && count <= 8 && !Fast)
                set_piece<impl::word<bytes>>(&all, i, __builtin_amdgcn_alignbyte(0, at[i], 0));
            else set_piece<impl::word<bytes>>(&all, i, at[i]);
        }
        return all;
    }
};

template <typename Layout, typename Cell, bool Fast>
OPUS_TILE_D tile<Cell, Layout> read(const window<Cell, Fast>& from) {
    using G = geometry<Layout>;
    constexpr int run = run_of<Cell, Layout>;
    constexpr int bits = 8 * sizeof(Cell);
    constexpr impl::transposing_load load = impl::transposing_global_load(bits);
    if constexpr (is_dealt_by<Layout>(load)) {
        // It knows no bounds, so it serves only a tile that lies wholly inside.
        using Sources = geometry<typename derived<addressing, Layout, bits, false>::type>;
        constexpr int dealt = 1 << load.element_bits;
        if (is_regular<dealt, G::rows>(from) && from.has(G::rows - 1, G::columns - 1)) {
            const auto own = from.at(Sources::thread_row(), Sources::thread_column());
            tile<Cell, Layout> to{};
            OPUS_UNROLL for (int i = 0; i < G::slots; i += dealt) {
                if (!G::holds(i)) continue;
                set_piece(
                    &to, i / dealt,
                    impl::load_global_transposed<bits>(own.address(Sources::slot_row(i), Sources::slot_column(i))));
            }
            return to;
        }
    }
    const bool in_runs = takes_runs<run, G::rows, G::columns>(from);
    const run_buffer<G::rows, window<Cell, Fast>> runs(from, !in_runs);
    const auto [row, column] = thread_place<Layout, !Fast>();
    loaded_runs<Cell, Layout> to{};
    OPUS_UNROLL for (int i = 0; i < G::slots / run; ++i) {
        if (!G::is_used(i * run)) continue;
        const int offset = runs.offset(row + G::slot_row(i * run), column + G::slot_column(i * run), G::holds(i * run));
        to.at[i] = impl::buffer_load<run * sizeof(Cell), 0>(runs.buffer, offset, runs.wave_offset);
    }
    if constexpr (!Fast) {
        if (!in_runs) to.replace_by(read_cells<Cell, Layout>(thread_window<Layout>(from)));
    }
    return to.template cells<Fast>();
}

template <typename Layout, typename Cell, bool Fast>
OPUS_TILE_D void write(const window<Cell, Fast>& to, const tile<Cell, Layout>& from) {
    using G = geometry<Layout>;
    constexpr int run = run_of<Cell, Layout>, bytes = run * sizeof(Cell);
    [[maybe_unused]] const bool in_runs = takes_runs<run, G::rows, G::columns>(to);
    if constexpr (!Fast) {
        if (!in_runs) return write_cells(thread_window<Layout>(to), from);
    }
    const run_buffer<G::rows, window<Cell, Fast>> runs(to);
    const int row = G::thread_row(), column = G::thread_column();
    OPUS_UNROLL for (int i = 0; i < G::slots / run; ++i) {
        if (!G::is_used(i * run)) continue;
        const bool wanted = G::is_owner() && G::holds(i * run);
        const int offset = runs.offset(row + G::slot_row(i * run), column + G::slot_column(i * run), wanted);
        impl::store_word<bytes, 0>(piece<impl::word<bytes>>(&from, i), runs.buffer, offset, runs.wave_offset);
    }
}

}  // namespace opus::tiles::detail
