// The ways by which an LDS tile, or a part of one, is filled from global memory without passing through registers.
#pragma once
#include "tile/access.hpp"

namespace opus::tiles {

enum class route {
    best,
    registers,  // leaves the LDS tile alone until land, so others may still be reading it
    direct,     // loads to LDS
    tensor,     // tensor DMA
    deep,       // as best, for a fetch that should stay in flight across turns
};

namespace detail {

inline constexpr bool has_wide_copies = OPUS_HAS_ASYNC_LOAD_LDS || impl::hardware_places_lanes<widest_access>;
inline constexpr bool has_direct_route = has_wide_copies || impl::hardware_places_lanes<4>;

// In the order of the LDS addresses: a run, the lanes, `turns` of a wave's runs, the waves, and its other runs.
// Waves for which nothing is left repeat others.
constexpr bit_layout in_address_order(int rows, int columns, int waves, int run, int turns) {
    const int size = log2(rows * columns), lanes_from = log2(run), waves_from = lanes_from + lane_bits + log2(turns);
    const auto nth = [&](int b) {
        return b >= size ? copy : b < log2(columns) ? column_axis + b : row_axis + b - log2(columns);
    };
    bit_layout layout{lane_bits + log2(waves), 0, {}};
    for (int b = 0; b < lane_bits; ++b) append(layout, nth(lanes_from + b));
    for (int b = 0; b < log2(waves); ++b) append(layout, nth(waves_from + b));
    for (int b = 0; b < lanes_from; ++b) append(layout, nth(b));
    for (int b = lanes_from + lane_bits; b < size; ++b)
        if (b < waves_from || b >= waves_from + log2(waves)) append(layout, nth(b));
    return layout;
}

// A single column, of which all lanes of a wave hold the same band of rows.
constexpr bit_layout in_bands(int rows, int waves) {
    const int band_bits = log2(most(rows / waves, 1));
    bit_layout layout{lane_bits + log2(waves), 0, {}};
    for (int b = 0; b < lane_bits; ++b) append(layout, copy);
    for (int b = band_bits; b < band_bits + log2(waves); ++b) append(layout, b < log2(rows) ? row_axis + b : copy);
    for (int b = 0; b < band_bits; ++b) append(layout, row_axis + b);
    return layout;
}

// A single column, all of which each wave holds, with neighbouring rows in neighbouring lanes.
constexpr bit_layout in_every_wave(int rows, int waves) {
    bit_layout layout{lane_bits + log2(waves), 0, {}};
    for (int b = 0; b < layout.lane_bits; ++b)
        append(layout, b < least(lane_bits, bits_for(rows)) ? row_axis + b : copy);
    for (int b = lane_bits; b < bits_for(rows); ++b) append(layout, row_axis + b);
    return layout;
}

// Marks indices that the compiler knows to be the same in all lanes.
template <int Rows, int Waves> struct scalar_bands : made<in_bands, Rows, Waves>::type {};

// How that many waves fill a part. Each wave starts the same number of copies, since land counts on that.
template <int Waves, typename Part> struct copy_plan;
template <int Waves, typename Shared, int Rows, int Columns>
struct copy_plan<Waves, shared_part<Shared, Rows, Columns>> {
    using lds = Shared;
    using cell = typename Shared::cell;
    static constexpr int waves = Waves, rows = Rows, row_bytes = Columns * impl::bits_of<typename Shared::element> / 8;
    static constexpr int columns = row_bytes / sizeof(cell), share = Rows * row_bytes / (Waves * impl::wave_lanes);

    // A small tile is shared out in narrower runs, which take fewer registers and leave no thread idle.
    using in_registers =
        spread<Rows, columns, Waves, most(least(next_power_of_two(most(share, 4)), widest_access) / sizeof(cell), 1)>;

    static constexpr int width = has_wide_copies && share >= widest_access ? widest_access : 4;
    static constexpr int turns = (Rows * row_bytes - 1) / (Waves * impl::wave_lanes * width) + 1;
    // Whether bits of the thread number can tell where a lane's runs lie. If not, a division does.
    static constexpr bool is_binary = is_power_of_two(Rows * row_bytes);
    // Where copies share their counter with loads, they are made even on the rare path, for the reason that
    // loaded_runs gives. They then write zeros, so they must not repeat another wave's.
    static constexpr bool always_copies =
        !OPUS_HAS_ASYNC_LOAD_LDS && turns * Waves * impl::wave_lanes * width == Rows * row_bytes;
    template <bool neighbours>
    using direct =
        typename made<in_address_order, Rows, columns, Waves, width / sizeof(cell), neighbours ? turns : 1>::type;

    using all_rows = trimmed<typename made<in_every_wave, Rows, Waves>::type, Rows, 1>;

    static constexpr int band = (Rows - 1) / Waves + 1;
    // Tensor DMA pads only after a power of two. Other rows are copied wider than they are, which fills the gap.
    static constexpr int copied_columns = is_power_of_two(row_bytes) ? columns : Shared::pitch / sizeof(cell);

    // As an int, since each comparison of enums is slow to compile.
    static constexpr int best(bool gathers, bool is_deep) {
        constexpr bool whole_rows = Columns == Shared::columns;
        if (!has_direct_route || row_bytes % widest_access) return int(route::registers);
        // Narrow copies take more instructions than the way through registers, but only they can outlast a turn.
        if (!has_wide_copies && (gathers || !is_deep)) return int(route::registers);
#if OPUS_HAS_TDM
        constexpr bool pads = row_bytes <= 8 << impl::tdm_group1::pad_interval.limit() &&
                              Shared::padding <= 4 * (impl::tdm_group1::pad_amount.limit() + 1);
        const bool has_bands = !gathers || is_power_of_two(Rows);
        if (whole_rows && !Shared::swizzled_bits && (!Shared::padding || pads) && has_bands) return int(route::tensor);
#endif
        if (Rows * row_bytes < impl::wave_lanes * width || sizeof(cell) > width) return int(route::registers);
        return int(OPUS_HAS_ASYNC_LOAD_LDS || (whole_rows && !Shared::padding) ? route::direct : route::registers);
    }
};

template <typename Shared, int Rows, int Columns>
OPUS_TILE_D unsigned lds_address_of(const shared_part<Shared, Rows, Columns>& part, unsigned row, unsigned cell) {
    return part.base + Shared::offset(part.row + row, part.first_cell() + cell);
}

// The rare path, in which a thread writes elements to LDS itself. It first finishes all of the wave's copies: those
// that wrote zeros to the same place, or the earlier ones, which land would miscount if it started none.
template <typename Part, typename Cell, typename Layout>
OPUS_TILE_D void copy_at_once(const Part& to, const tile<Cell, Layout>& cells) {
    using G = geometry<Layout>;
    constexpr int run = run_of<Cell, Layout>, bytes = run * sizeof(Cell);
    opus::s_wait_asynccnt<impl::none_left<run>>();
    const auto [row, column] = thread_place<Layout, true>();
    OPUS_UNROLL for (int slot = 0; slot < G::slots; slot += run) {
        const unsigned address = lds_address_of(to, row + G::slot_row(slot), column + G::slot_column(slot));
        write_word<bytes>(impl::lds_pointer<char>(address), piece<impl::word<bytes>>(&cells, slot / run));
    }
}

// As impl::buffer_load_to_lds, from an address for each lane. The builtin takes no template argument as its width.
using global_bytes = __attribute__((address_space(1))) void*;
OPUS_D_EXTERN void pointer_load_to_lds(global_bytes from, OPUS_LDS_ADDR void* to, int bytes, int shift,
                                       int aux) __asm("llvm.amdgcn.global.load.lds");

// The LDS address behind which the hardware places the lanes of this wave's first copy.
template <typename Plan, int turns, typename Part> OPUS_TILE_D unsigned first_target(const Part& to) {
    constexpr int step = turns * impl::wave_lanes * Plan::width,
                  steps = least(Plan::rows * Plan::row_bytes / step, Plan::waves);
    return to.base + to.row * Plan::lds::pitch + wave::uniform(unsigned((thread() >> lane_bits) % steps * step));
}

// Lanes land side by side, so each fetches the piece that the swizzle puts at its place.
template <typename Plan, typename Part> OPUS_TILE_D int placed_column(const Part& to, int row, int column) {
    if constexpr (OPUS_HAS_ASYNC_LOAD_LDS) return column;
    else return column ^ Plan::lds::swizzle(to.row + row) / sizeof(typename Plan::cell);
}

#if OPUS_HAS_ASYNC_LOAD_LDS
template <typename Plan, typename Layout, typename Part>
OPUS_TILE_D void load_async(const Part& to, int slot, const char* source) {
    impl::async_load_to_lds<Plan::width, 0, 0>(source,
                                               reinterpret_cast<__UINTPTR_TYPE__>(to.template address<Layout>(slot)));
}
#endif

// These two start a part's copies. If `is_empty`, those read nothing.
template <typename Plan, typename Layout, typename Part, typename Cell, bool Fast>
OPUS_TILE_D void start_copies(const Part& to, const window<Cell, Fast>& from, [[maybe_unused]] bool is_empty) {
    using G = geometry<Layout>;
    constexpr int width = Plan::width, run = width / sizeof(Cell);
#if OPUS_HAS_ASYNC_LOAD_LDS
    OPUS_UNROLL for (int slot = 0; slot < G::slots; slot += run) {
        const int row = G::thread_row() + G::slot_row(slot), column = G::thread_column() + G::slot_column(slot);
        load_async<Plan, Layout>(to, slot, source_or_zeros(from, row, column));
    }
#else
    const run_buffer<G::rows, window<Cell, Fast>> runs(from, is_empty);
    unsigned first = first_target<Plan, Fast ? Plan::turns : 1>(to);
    if constexpr (!Fast) sched::pin_scalar(first);  // or each copy's target would keep a register
    const row_and_column own = thread_place<Layout, !Fast>();
    opus::static_for<Plan::turns>([&](auto i) OPUS_INLINE {
        const int row = own.row + G::slot_row(i.value * run);
        const int column = placed_column<Plan>(to, row, own.column + G::slot_column(i.value * run));
        // The immediate moves both ends. It spares a new LDS address, if the rows are long enough to take it back.
        constexpr int target = i.value * (Fast ? 1 : Plan::waves) * impl::wave_lanes * width;
        constexpr int shift = Fast ? target & impl::largest_lds_copy_shift(width) : 0;
        impl::buffer_load_to_lds(runs.buffer, impl::lds_pointer<void>(first + target - shift), width,
                                 runs.offset(row, column) - shift, runs.wave_offset, shift, 0);
    });
#endif
}

template <typename Plan, typename Layout, typename Part, typename Cell, bool Fast>
OPUS_TILE_D void start_copies(const Part& to, const own_rows<Layout, Cell, Fast>& from, bool is_empty) {
    using G = geometry<Layout>;
    constexpr int width = Plan::width, run = width / sizeof(Cell);
    const auto own = from.emptied(is_empty);
#if OPUS_HAS_ASYNC_LOAD_LDS
    OPUS_UNROLL for (int slot = 0; slot < G::slots; slot += run) {
        const int column = G::thread_column() + G::slot_column(slot);
        load_async<Plan, Layout>(to, slot, run_source(own.row(G::slot_row(slot)), column));
    }
#else
    const unsigned first = first_target<Plan, Plan::turns>(to);
    opus::static_for<Plan::turns>([&](auto i) OPUS_INLINE {
        constexpr int slot = i.value * run, target = i.value * impl::wave_lanes * width;
        constexpr int shift = target & impl::largest_lds_copy_shift(width);
        const int column =
            placed_column<Plan>(to, G::thread_row() + G::slot_row(slot), G::thread_column() + G::slot_column(slot));
        const char* source = run_source(own.row(G::slot_row(slot)), column, shift);
        pointer_load_to_lds((global_bytes)source, impl::lds_pointer<void>(first + target - shift), width, shift, 0);
    });
#endif
}

template <typename Plan, typename Part, typename Cell, bool Fast>
OPUS_TILE_D void copy_direct(const Part& to, const window<Cell, Fast>& from) {
    // In the fast form a wave's copies are neighbours, which immediates can reach. Else the waves take turns, so that
    // a lane's rows lie far enough apart to share a swizzle and a check of the column.
    using Layout = typename Plan::template direct<Fast>;
    const bool in_runs = takes_runs<Plan::width / sizeof(Cell), Plan::rows, Plan::columns>(from);
    if (Plan::always_copies || in_runs) start_copies<Plan, Layout>(to, from, !in_runs);
    if constexpr (!Fast) {
        if (!in_runs) copy_at_once(to, read_cells<Cell, Layout>(thread_window<Layout>(from)));
    }
}

template <typename Plan, typename Part, typename Cell, typename Rows, bool Fast>
OPUS_TILE_D void copy_direct(const Part& to, const gathered<Cell, Rows, Fast>& from) {
    using Layout = typename Plan::template direct<true>;
    const auto own = rows_of<Layout>(from);
    const bool in_runs = takes_gathered_runs<Plan::width / sizeof(Cell), Plan::columns>(from.matrix);
    if (Plan::always_copies || in_runs) start_copies<Plan, Layout>(to, own, !in_runs);
    if constexpr (!Fast) {
        if (!in_runs) copy_at_once(to, read_cells<Cell, Layout>(thread_rows(own)));
    }
}

// Moved down to a row that each lane chooses. Gathered rows have the layout all_rows.
template <typename Cell, bool Fast> OPUS_TILE_D auto lanes_row(const window<Cell, Fast>& from, unsigned row) {
    return from.at(row, 0);
}
template <typename Cell, typename Rows, bool Fast>
OPUS_TILE_D auto lanes_row(const gathered<Cell, Rows, Fast>& from, unsigned row) {
    int index = -1;
    OPUS_UNROLL for (int slot = 0; slot < Rows::elements; ++slot) {
        if (!geometry<Rows>::is_used(slot)) continue;
        const int offered = wave::shuffle(from.indices.values[slot], row % impl::wave_lanes);
        index = int(row / impl::wave_lanes) == slot ? offered : +index;
    }
    return row_at(from.matrix, index);
}

// The same for a part of any size. The last copies step back to end with it, and so repeat some of the others.
template <typename Plan, typename Part, typename View>
OPUS_TILE_D void copy_direct_by_division(const Part& to, const View& from) {
    using Cell = typename Plan::cell;
    constexpr int width = Plan::width, run = width / sizeof(Cell);
    constexpr unsigned runs_in_row = Plan::columns / run, last = Plan::rows * runs_in_row - impl::wave_lanes;
    struct place {
        unsigned first_run, row, column;  // the wave's first run in the part, and where this lane's comes from
    };
    const unsigned wave = (thread() >> lane_bits) % Plan::waves;  // a uniform copy could not leave a loop
    const auto place_in = [&](int turn, unsigned lane) OPUS_INLINE {
        const unsigned first = opus::min((turn * Plan::waves + wave) * impl::wave_lanes, last);
        const unsigned row = (first + lane) / runs_in_row, column = (first + lane) % runs_in_row * run;
        return place{first, row, unsigned(placed_column<Plan>(to, row, column))};
    };
    bool in_runs;
    if constexpr (is_gathered<View>) in_runs = takes_gathered_runs<run, Plan::columns>(from.matrix);
    else in_runs = takes_runs<run, Plan::rows, Plan::columns>(from);
    unsigned lane = thread() % impl::wave_lanes;
    if (Plan::always_copies || in_runs) {
        OPUS_UNROLL for (int turn = 0; turn < Plan::turns; ++turn) {
            const place own = place_in(turn, lane);
#if OPUS_HAS_ASYNC_LOAD_LDS
            impl::async_load_to_lds<width, 0, 0>(source_or_zeros(lanes_row(from, own.row), 0, own.column),
                                                 lds_address_of(to, own.row, own.column));
#else
            const auto target =
                impl::lds_pointer<void>(to.base + to.row * Plan::lds::pitch + wave::uniform(own.first_run * width));
            if constexpr (is_gathered<View>) {
                const char* source = source_or_zeros(lanes_row(from, own.row), 0, own.column);
                pointer_load_to_lds((global_bytes)(in_runs ? source : impl::zero_bytes), target, width, 0, 0);
            } else {
                const run_buffer<Plan::rows, View> runs(from, !in_runs);
                impl::buffer_load_to_lds(runs.buffer, target, width, runs.offset(own.row, own.column), runs.wave_offset,
                                         0, 0);
            }
#endif
        }
    }
    if (in_runs) return;
    // As copy_at_once, with a pin as in thread_place.
    sched::pin(lane);
    opus::s_wait_asynccnt<impl::none_left<run>>();
    _Pragma("nounroll") for (int turn = 0; turn < Plan::turns; ++turn) {
        const place own = place_in(turn, lane);
        const auto row = lanes_row(from, own.row);
        Cell cells[run];
        OPUS_UNROLL for (int i = 0; i < run; ++i) cells[i] = row.get(0, own.column + i);
        write_word<width>(impl::lds_pointer<char>(lds_address_of(to, own.row, own.column)),
                          piece<impl::word<width>>(cells, 0));
    }
}

#if OPUS_HAS_TDM
template <typename Plan, int gap = Plan::lds::pitch / sizeof(typename Plan::cell) - Plan::copied_columns>
using tensor_padding = tdm_traits::padding<bits_in<typename Plan::cell>, gap ? Plan::columns : 0, gap>;
template <typename Plan, int rows, typename... Policy>
using tensor_window =
    tdm<bits_in<typename Plan::cell>, seq<Plan::copied_columns, rows>, tensor_padding<Plan>, Policy...>;

// Set field by field, so that what does not change can leave a loop. The hardware sees to the far edges.
template <typename Plan, typename Window, typename Part, typename Cell, bool Fast>
OPUS_TILE_D auto describe_copy(const Part& to, int first_row, const window<Cell, Fast>& from) {
    typename Window::descriptor descriptor;
    descriptor.set_lds_addr(to.base + (to.row + first_row) * Plan::lds::pitch);
    descriptor.set_global_addr(reinterpret_cast<__UINTPTR_TYPE__>(from.address(0, 0)));
    const int left = Fast ? Plan::columns : most(from.columns - from.column, 0);
    descriptor.set_tensor_dim0(Plan::copied_columns == Plan::columns ? left : least(left, Plan::columns));
    descriptor.set_tensor_dim1(most(from.rows - from.row, 0));
    descriptor.set_tensor_dim0_stride(unsigned(from.stride));
    return descriptor;
}

template <typename Plan> OPUS_TILE_D int first_row_of_band() {
    constexpr int bands = (Plan::rows - 1) / Plan::band + 1;
    const int first = opus::waveid_in_workgroup() % Plan::waves % bands * Plan::band;
    return Plan::rows % Plan::band ? least(first, Plan::rows - Plan::band) : first;  // the last band steps back
}

// Each wave copies a band of rows.
template <typename Plan, typename Part, typename Cell, bool Fast>
OPUS_TILE_D void copy_tensor(const Part& to, const window<Cell, Fast>& from) {
    constexpr int run = widest_access / sizeof(Cell);
    if constexpr (Fast) {
        takes_runs<run, Plan::rows, Plan::columns>(from);
    } else if (!is_regular<run, Plan::rows>(from)) {
        using Layout = spread<Plan::rows, Plan::columns, Plan::waves, run>;
        write(to, read_cells<Cell, Layout>(thread_window<Layout>(from)));
        return opus::s_wait_tensorcnt<impl::none_left<run>>();  // as in copy_at_once
    }
    OPUS_EXPECT(impl::is_uniform(from.address(0, 0)), "tiles::fetch: all threads must give the same window");
    using Window = tensor_window<Plan, Plan::band>;
    const int first = first_row_of_band<Plan>();
    Window::async_load(describe_copy<Plan, Window>(to, first, from.at(first, 0)));
}

inline constexpr int indices_in_descriptor = sizeof(impl::tdm_upper_groups<true>) / sizeof(int);

template <typename Plan, typename Part, typename Cell, bool Fast, int count>
OPUS_TILE_D void copy_listed_rows(const Part& to, int first_row, const window<Cell, Fast>& matrix,
                                  const unsigned (&rows)[count]) {
    using Window = tensor_window<Plan, count, tdm_traits::gather<32>>;
    auto descriptor = describe_copy<Plan, Window>(to, first_row, matrix);
    __builtin_memcpy(static_cast<void*>(&descriptor.groups23), rows, sizeof(rows));
    Window::async_load(descriptor);
}

template <typename Plan, typename Part, typename Cell, typename Rows, bool Fast>
OPUS_TILE_D void copy_tensor(const Part& to, const gathered<Cell, Rows, Fast>& from) {
    constexpr int count = least(Plan::band, indices_in_descriptor), run = widest_access / sizeof(Cell);
    const int first = first_row_of_band<Plan>();
    window<Cell, Fast> matrix = from.matrix;
    matrix.row = 0;
    if constexpr (Fast) {
        takes_runs<run, 2, Plan::columns>(matrix);
    } else if (!is_regular<run, 2>(matrix)) {
        for_each_slot_rolled(from.indices, [&](int slot, int index) OPUS_INLINE {
            const auto row = row_at(from.matrix, index);
            const unsigned start = to.base + (to.row + first + slot) * Plan::lds::pitch;
            _Pragma("nounroll") for (int column = opus::lane_id(); column < Plan::columns; column += impl::wave_lanes)
                impl::lds_pointer<Cell>(start)[column] = row.get(0, column);
        });
        return opus::s_wait_tensorcnt<impl::none_left<run>>();  // as in copy_at_once
    }
    OPUS_EXPECT(impl::is_uniform(matrix.address(0, 0)), "tiles::fetch: all threads must give the same window");
    const unsigned height = most(matrix.rows, 0);
    OPUS_UNROLL for (int done = 0; done < Plan::band; done += count) {
        // The hardware notices rows outside the matrix only if the list ascends.
        unsigned rows[count];
        bool descends = false, leaves = false;
        OPUS_UNROLL for (int i = 0; i < count; ++i) {
            const unsigned row = row_at(from.matrix, from.indices.values[done + i]).row;
            rows[i] = row < height ? row : height;
            leaves |= row >= height, descends |= i && rows[i] < rows[i - 1];
        }
        if (__builtin_expect(!(descends & leaves), true)) {
            copy_listed_rows<Plan>(to, first + done, matrix, rows);
            continue;
        }
        _Pragma("nounroll") for (int i = 0; i < count; ++i) {
            copy_listed_rows<Plan>(to, first + done + i, matrix, {rows[0]});
            OPUS_UNROLL for (int next = 1; next < count; ++next) rows[next - 1] = rows[next];
        }
    }
}
#endif

}  // namespace detail
}  // namespace opus::tiles
