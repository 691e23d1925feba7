// Moving a register tile to and from memory: a global matrix or window, an LDS tile or part, or one of them transposed.
#pragma once
#include "tile/cells.hpp"
#include "tile/gather.hpp"

namespace opus::tiles {
namespace detail {

template <typename Memory> inline constexpr bool is_transposed = false;
template <typename View> inline constexpr bool is_transposed<transposed_view<View>> = true;

template <typename Memory> inline constexpr bool is_read_only = false;
template <typename T> inline constexpr bool is_read_only<global<const T>> = true;
template <typename T, bool Fast> inline constexpr bool is_read_only<window<const T, Fast>> = true;
template <typename T, typename Rows, bool Fast>
inline constexpr bool is_read_only<gathered<const T, Rows, Fast>> = true;

// The same memory. If it is gathered, an access of this layout then needs no other wave for its indices.
template <typename Layout, typename Memory> OPUS_TILE_D decltype(auto) with_indices_for(const Memory& place) {
    if constexpr (is_transposed<Memory>) return with_indices_for<transposed<Layout>>(place.inner).transposed();
    else if constexpr (is_gathered<Memory>) return place.matrix.at(tiles::indices_for<Layout>(place.indices), 0);
    else return place;
}

}  // namespace detail

// `As` converts the elements. Loads from LDS need all lanes of a wave.
template <typename Layout, typename As = void, typename Memory> OPUS_TILE_D auto load(const Memory& from) {
    using T = typename Memory::element;
    if constexpr (!__is_same(As, void)) {
        return tiles::convert<As>(tiles::load<Layout>(from));
    } else if constexpr (detail::is_transposed<Memory>) {
        return detail::relabel<tile<T, Layout>>(tiles::load<transposed<Layout>>(from.inner));
    } else {
        using order = detail::in_memory<T, Layout>;
        OPUS_EXPECT_THREADS(Layout::wave);
        const auto cells = detail::read<typename order::cells>(from.cells());
        if constexpr (__is_same(typename order::cells, Layout)) return cells;
        else return tiles::broadcast<Layout>(detail::relabel<tile<T, typename order::elements>>(cells));
    }
}

// One wait for all LDS loads so far, in place of the compiler's wait before each first use.
OPUS_TILE_D void finish_lds_loads() {
    opus::s_wait_dscnt<0>();
    sched::barrier();
}

// Converts to the memory's type.
template <typename Memory, typename From, typename Layout>
OPUS_TILE_D void store(const Memory& to, const tile<From, Layout>& from) {
    using T = typename Memory::element;
    static_assert(!detail::is_read_only<Memory>, "tiles: this matrix is const");
    if constexpr (!__is_same(T, From)) {
        tiles::store(to, tiles::convert<T>(from));
    } else if constexpr (detail::is_transposed<Memory>) {
        tiles::store(to.inner, tiles::transpose(from));
    } else {
        using order = detail::in_memory<T, Layout>;
        OPUS_EXPECT_THREADS(Layout::wave);
        using Cells = tile<typename detail::storage<T>::cell, typename order::cells>;
        if constexpr (__is_same(typename order::cells, Layout)) detail::write(to.cells(), from);
        else detail::write(to.cells(), detail::relabel<Cells>(tiles::broadcast<typename order::elements>(from)));
    }
}

// A store to global memory that the kernel also loads. Waves that only repeat a small tile read what another one
// writes, so they must meet.
template <typename Memory, typename T, typename Layout>
OPUS_TILE_D void store_in_place(const Memory& to, const tile<T, Layout>& from) {
    constexpr bool is_repeated = geometry<Layout>::copy_bits >= impl::wave_lanes;
    if constexpr (is_repeated) tiles::barrier();
    tiles::store(to, from);
    if constexpr (is_repeated) tiles::barrier();
}

// Adds a tile to memory that no other wave is using.
template <typename Memory, typename T, typename Layout>
OPUS_TILE_D void accumulate(const Memory& to, const tile<T, Layout>& from) {
    const auto& place = detail::with_indices_for<Layout>(to);
    if constexpr (geometry<Layout>::copy_bits < impl::wave_lanes) {
        tiles::store(place, tiles::load<Layout>(place) + from);
    } else if (!(detail::thread() & geometry<Layout>::copy_bits & -impl::wave_lanes)) {
        tiles::store(place, tiles::load<Layout>(place) + from);  // a wave that only repeats another must not even read
    }
}

// Asks for a block of a global matrix to be brought into the cache. An arch without such an instruction does nothing.
template <int Rows, int Columns, int Waves = 1, typename Memory> OPUS_TILE_D void prefetch(const Memory& from) {
    if constexpr (detail::is_transposed<Memory>) {
        tiles::prefetch<Columns, Rows, Waves>(from.inner);
    } else {
        constexpr int line_bits = 1024, bits = impl::bits_of<typename Memory::element>;
        using Layout = spread<Rows, (Columns * bits - 1) / line_bits + 1, Waves, 1>;
        using G = geometry<Layout>;
        const auto cells = detail::rows_of<Layout>(from.cells());
        OPUS_UNROLL for (int slot = 0; slot < G::slots; ++slot) {
            const int row = (detail::is_gathered<Memory> ? 0 : G::thread_row()) + G::slot_row(slot);
            const int column = (G::thread_column() + G::slot_column(slot)) * (line_bits / detail::most(bits, 8));
            if (G::is_owner() && G::holds(slot) && cells.has(row, column))
                __builtin_prefetch(cells.address(row, column), 0, 2);
        }
    }
}

}  // namespace opus::tiles
