// Atomic updates of global memory and LDS.
#pragma once
#include "tile/access.hpp"

namespace opus::tiles {
namespace detail {

enum class update { add, max, min };

template <update how, typename Pointer, typename T> OPUS_TILE_D void update_at(Pointer to, T value) {
    if constexpr (how == update::add) __hip_atomic_fetch_add(to, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
    else if constexpr (how == update::max)
        __hip_atomic_fetch_max(to, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
    else __hip_atomic_fetch_min(to, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

template <update how, typename T, typename Layout, typename Shared, int Rows, int Columns>
OPUS_TILE_D void update_each(const shared_part<Shared, Rows, Columns>& to, const tile<T, Layout>& from) {
    OPUS_UNROLL for (int slot = 0; slot < Layout::elements; ++slot) {
        update_at<how>(reinterpret_cast<OPUS_LDS_ADDR T*>(to.template address<Layout>(slot)), from.values[slot]);
    }
}

template <update how, typename T, typename Layout, bool Fast>
OPUS_TILE_D void update_each(const window<T, Fast>& to, const tile<T, Layout>& from) {
    using G = geometry<Layout>;
    const int row = G::thread_row(), column = G::thread_column();
    const auto update_slot = [&](int slot, T value) OPUS_INLINE {
        const int down = row + G::slot_row(slot), right = column + G::slot_column(slot);
        if (to.has(down, right)) update_at<how>(to.address(down, right), value);
    };
    if constexpr (how != update::add) {
        OPUS_UNROLL for (int slot = 0; slot < G::slots; ++slot) update_slot(slot, from.values[slot]);
    } else if (takes_runs<1, G::rows, G::columns>(to)) {
        // Through a pointer, LLVM would turn a float's add into a compare-and-swap loop on most archs.
        const run_buffer<G::rows, T, Fast> runs(to);
        OPUS_UNROLL for (int slot = 0; slot < G::slots; ++slot) {
            const int offset = runs.offset(row + G::slot_row(slot), column + G::slot_column(slot));
            impl::atomic_add<0>(impl::native_vector<T, 1>(from.values[slot]), runs.buffer, offset, runs.wave_offset);
        }
    } else {
        for_each_slot_rolled(from, update_slot);
    }
}

template <update how, typename Memory, typename Tile> OPUS_TILE_D void atomically(const Memory& to, const Tile& from) {
    using T = typename Memory::element;
    static_assert(!is_read_only<Memory>, "tiles: this matrix is const");
    static_assert(sizeof(T) >= 4, "tiles: atomics take memory of 32-bit or 64-bit numbers; accumulate in fp32");
    OPUS_EXPECT_THREADS(Tile::layout::wave);
    if constexpr (is_transposed<Memory>) atomically<how>(to.inner, tiles::transpose(from));
    else if constexpr (sizeof(T) < 4) return;
    else if (geometry<typename Tile::layout>::is_owner()) update_each<how>(to.cells(), tiles::convert<T>(from));
}

}  // namespace detail

template <typename Memory, typename Tile> OPUS_TILE_D void atomic_add(const Memory& to, const Tile& from) {
    detail::atomically<detail::update::add>(to, from);
}
template <typename Memory, typename Tile> OPUS_TILE_D void atomic_max(const Memory& to, const Tile& from) {
    detail::atomically<detail::update::max>(to, from);
}
template <typename Memory, typename Tile> OPUS_TILE_D void atomic_min(const Memory& to, const Tile& from) {
    detail::atomically<detail::update::min>(to, from);
}

}  // namespace opus::tiles
