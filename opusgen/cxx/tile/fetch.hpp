// Copies from global memory to LDS that run behind other work: fetch starts one, and land finishes it.
#pragma once
#include "tile/access.hpp"

namespace opus::tiles {

enum class route {
    best,
    registers,  // leaves the LDS tile alone until land, so others may still be reading it
    direct,     // loads to LDS
    tensor,     // tensor DMA
};

namespace detail {

// A load to LDS that is narrower than the widest access would take more instructions than the way through registers.
template <typename Shared, int Waves> constexpr route best_route() {
    constexpr int row_bytes = Shared::row_bytes;
    if (row_bytes < widest_access) return route::registers;
#if OPUS_HAS_TDM
    constexpr bool pads = row_bytes <= 8 << impl::tdm_group1::pad_interval.limit() &&
                          Shared::padding <= 4 * (impl::tdm_group1::pad_amount.limit() + 1);
    if (!Shared::swizzled_bits && (!Shared::padding || pads)) return route::tensor;
#endif
    if (Shared::rows * row_bytes < Waves * impl::wave_lanes * widest_access) return route::registers;
    if (impl::async_load_widths >> widest_access & 1) return route::direct;
    return impl::hardware_places_lanes<widest_access> && !Shared::padding ? route::direct : route::registers;
}

// In the order of the LDS addresses: a run, the lanes, `turns` of a wave's runs, the waves, and its other runs.
constexpr bit_layout in_address_order(int rows, int columns, int waves, int run, int turns) {
    const int size = log2(rows * columns), lanes_from = log2(run), waves_from = lanes_from + lane_bits + log2(turns);
    const auto nth = [&](int b) { return b < log2(columns) ? column_axis + b : row_axis + b - log2(columns); };
    bit_layout layout{lane_bits + log2(waves), 0, {}};
    for (int b = 0; b < lane_bits; ++b) append(layout, nth(lanes_from + b));
    for (int b = 0; b < log2(waves); ++b) append(layout, nth(waves_from + b));
    for (int b = 0; b < lanes_from; ++b) append(layout, nth(b));
    for (int b = lanes_from + lane_bits; b < size; ++b)
        if (b < waves_from || b >= waves_from + log2(waves)) append(layout, nth(b));
    return layout;
}

template <int Waves, typename Shared, typename Cell, bool Fast>
OPUS_TILE_D void copy_direct(const shared_part<Shared, Shared::rows, Shared::columns>& to,
                             const window<Cell, Fast>& from) {
    constexpr int run = widest_access / sizeof(Cell), columns = Shared::row_bytes / sizeof(Cell);
    // In the fast form a wave's copies are neighbours, which immediates can reach. Else the waves take turns, so that
    // a lane's rows lie far enough apart to share a swizzle and a check of the column.
    constexpr int copy_bytes = impl::wave_lanes * widest_access;
    constexpr int turns = Fast ? Shared::rows * Shared::row_bytes / Waves / copy_bytes : 1;
    using Layout = typename made<in_address_order, Shared::rows, columns, Waves, run, turns>::type;
    using G = geometry<Layout>;
    [[maybe_unused]] const bool in_runs = takes_runs<run, G::rows, columns>(from);
    if constexpr (!Fast) {
        if (!in_runs) return write(to, read_cells<Layout>(from));
    }
#if OPUS_HAS_ASYNC_LOAD_LDS
    OPUS_UNROLL for (int slot = 0; slot < G::slots; slot += run) {
        const int row = G::thread_row() + G::slot_row(slot), column = G::thread_column() + G::slot_column(slot);
        const char* source = from.has(row, column) ? (const char*)from.address(row, column) : impl::zero_bytes;
        impl::async_load_to_lds<widest_access, 0, 0>(
            source, reinterpret_cast<__UINTPTR_TYPE__>(to.template address<Layout>(slot)));
    }
#else
    const run_buffer<G::rows, Cell, Fast> runs(from);
    const unsigned first = to.base + wave::uniform(unsigned((thread() >> lane_bits) % Waves * (turns * copy_bytes)));
    opus::static_for<G::slots / run>([&](auto i) OPUS_INLINE {
        // Lanes land side by side, so each fetches the piece that the swizzle puts at its place.
        const int row = G::thread_row() + G::slot_row(i.value * run);
        const int column = (G::thread_column() + G::slot_column(i.value * run)) ^ Shared::swizzle(row) / sizeof(Cell);
        // The immediate moves both ends. It spares a new LDS address, if the rows are long enough to take it back.
        constexpr int target = i.value * (Fast ? 1 : Waves) * copy_bytes;
        constexpr int shift = Fast ? target & impl::largest_lds_copy_shift(widest_access) : 0;
        impl::buffer_load_to_lds(runs.buffer, impl::lds_pointer<void>(first + target - shift), widest_access,
                                 runs.offset(row, column) - shift, runs.wave_offset, shift, 0);
    });
#endif
}

#if OPUS_HAS_TDM
// Each wave copies a band of rows. The hardware sees to the far edges.
template <int Waves, typename Shared, typename Cell, bool Fast>
OPUS_TILE_D void copy_tensor(const shared_part<Shared, Shared::rows, Shared::columns>& to,
                             const window<Cell, Fast>& from) {
    constexpr int run = widest_access / sizeof(Cell), columns = Shared::row_bytes / sizeof(Cell);
    constexpr int bands = least(Waves, Shared::rows), band = Shared::rows / bands;
    using Word = bits_in<Cell>;
    using Padding = tdm_traits::padding<Word, Shared::padding ? columns : 0, Shared::padding / sizeof(Word)>;
    if constexpr (Fast) takes_runs<run, Shared::rows, columns>(from);
    else if (!is_regular<run, Shared::rows>(from))
        return write(to, read_cells<spread<Shared::rows, columns, Waves, run>>(from));
    OPUS_EXPECT(impl::is_uniform(from.address(0, 0)), "tiles::fetch: all threads must give the same window");
    const unsigned wave = opus::waveid_in_workgroup() % Waves;
    if (wave >= bands) return;
    // Set field by field, so that what does not change can leave a loop.
    const auto own = from.at(wave * band, 0);
    const auto shape = opus::make_tdm<Word, seq<columns, band>, Padding>(0, nullptr, 0, 0, 0);
    auto descriptor = shape.make_descriptor();
    descriptor.set_lds_addr(to.base + wave * band * Shared::pitch);
    descriptor.set_global_addr(reinterpret_cast<__UINTPTR_TYPE__>(own.address(0, 0)));
    descriptor.set_tensor_dim0(Fast ? columns : most(own.columns - own.column, 0));
    descriptor.set_tensor_dim1(most(own.rows - own.row, 0));
    descriptor.set_tensor_dim0_stride(unsigned(own.stride));
    shape.async_load(descriptor);
}
#endif

template <route way> struct copy_in_flight {
    OPUS_TILE_D void land() const {
        if constexpr (int(way) == int(route::tensor)) opus::s_wait_tensorcnt<0>();
        else opus::s_wait_asynccnt<0>();
    }
};
template <typename Part, typename Tile> struct copy_in_registers {
    Part to;
    Tile cells;
    OPUS_TILE_D void land() const { write(to, cells); }
};

}  // namespace detail

// Starts to fill an LDS tile from a global matrix or window. `Waves` is all of the workgroup's waves, or 1 where each
// fills a tile of its own.
template <int Waves, route Route = route::best, typename Shared, typename Memory>
[[nodiscard("pass the result to tiles::land")]] OPUS_TILE_D auto fetch(Shared& to, const Memory& from) {
    static_assert(!detail::is_transposed<Memory> && __is_same(typename Shared::element, typename Memory::element),
                  "tiles::fetch neither converts nor transposes; load and store do");
    // As ints, since each comparison of enums is slow to compile.
    constexpr int best = int(detail::best_route<Shared, Waves>()),
                  way = int(Route) == int(route::best) ? best : int(Route);
    OPUS_TILE_ASSERT(way == best || way == int(route::registers),
                     "tiles::fetch: " OPUS_ARCH_NAME " cannot fill this LDS tile by that route; use route::best");
    OPUS_EXPECT_THREADS(Waves * impl::wave_lanes);
    if constexpr (detail::is_transposed<Memory>) {
        return detail::copy_in_flight<route(way)>{};
    } else if constexpr (way == int(route::registers) || way != best) {
        constexpr int cell_bytes = sizeof(typename Shared::cell);
        // A small tile is shared out in narrower runs, which take fewer registers and leave no thread idle.
        constexpr int share = Shared::rows * Shared::row_bytes / (Waves * impl::wave_lanes);
        constexpr int run_bytes =
            detail::least(detail::most(share, detail::most(cell_bytes, 4)), detail::widest_access);
        using Layout = spread<Shared::rows, Shared::row_bytes / cell_bytes, Waves, run_bytes / cell_bytes>;
        using Copy = detail::copy_in_registers<decltype(to.cells()), tile<typename Shared::cell, Layout>>;
        return Copy{to.cells(), detail::read<Layout>(from.cells())};
    } else {
#if OPUS_HAS_TDM
        if constexpr (way == int(route::tensor)) detail::copy_tensor<Waves>(to.cells(), from.cells());
#endif
        if constexpr (way == int(route::direct)) detail::copy_direct<Waves>(to.cells(), from.cells());
        return detail::copy_in_flight<route(way)>{};
    }
}

// Finishes this wave's share of some fetches. Other waves see it after the next barrier.
template <typename... Fetch> OPUS_TILE_D void land(const Fetch&... fetches) {
    sched::barrier();  // or LLVM puts the wait ahead of the work that should hide it
    (fetches.land(), ...);
    wave::barrier();
}

// `stages[index]`, for an array of LDS tiles. The harness checks the index.
template <typename Shared, int Count> OPUS_TILE_D Shared& stage(Shared (&stages)[Count], int index) {
    OPUS_EXPECT(unsigned(index) < Count, "tiles: a stage must lie within its array");
    return stages[index];
}

}  // namespace opus::tiles
