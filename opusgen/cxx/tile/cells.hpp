// The cells in which memory holds a tile's elements: the elements themselves, or the bytes that narrower ones share.
#pragma once
#include "tile/registers.hpp"

namespace opus::tiles {
namespace detail {

// With the slots that hold neighbours in a row first, as far as one access reaches.
constexpr bit_layout with_runs_first(bit_layout layout, int element_bits) {
    for (int i = 0; element_bits << i < 8 * widest_access; ++i) {
        int found = position(layout, column_axis + i);
        if (found < layout.lane_bits) break;
        for (; found > layout.lane_bits + i; --found) layout.at[found] = layout.at[found - 1];
        layout.at[found] = column_axis + i;
    }
    return layout;
}

// The layout of the bytes that hold pairs of columns.
constexpr bit_layout in_pairs(const bit_layout& layout) {
    bit_layout pairs{layout.lane_bits, 0, {}};
    for (int i = 0; i < layout.size; ++i)
        if (i != layout.lane_bits) append(pairs, layout.at[i] - (axis_at(layout, i) == column_axis));
    return pairs;
}

// The layout of the bytes that hold 6-bit elements, three for every four. Bits alone cannot describe it.
template <typename Elements> struct in_threes : Elements {
    static constexpr int elements = Elements::elements / 4 * 3;
};

// The order in which memory takes a tile's elements, and the layout of the cells that hold them.
template <typename T, typename Layout, bool = storage<T>::packing == 1> struct in_memory {
    using elements = typename derived<with_runs_first, Layout, impl::bits_of<T>>::type;
    using cells = elements;
};
template <typename T, typename Layout> struct in_memory<T, Layout, false> {
    using elements = typename derived<with_runs_first, Layout, impl::bits_of<T>>::type;
    using G = geometry<elements>;
    OPUS_TILE_ASSERT(
        G::run >= storage<T>::packing,
        "tiles: a thread must hold whole bytes of a row in memory: both 4-bit elements of a byte, or four 6-bit ones");
    using pairs = trimmed<typename derived<in_pairs, untrimmed<elements>>::type, G::rows, most(G::columns / 2, 1)>;
    using cells = impl::choose<storage<T>::packing == 2, pairs, in_threes<elements>>;
};

}  // namespace detail

template <typename Elements> struct geometry<detail::in_threes<Elements>> : geometry<Elements> {
private:
    using G = geometry<Elements>;

public:
    static constexpr int columns = G::columns / 4 * 3, slots = G::slots / 4 * 3, run = detail::most(G::run / 4, 1);
    static constexpr bool is_even = false;

    OPUS_TILE_D static int thread_column(unsigned thread = detail::thread()) {
        return G::thread_column(thread) / 4 * 3;
    }
    OPUS_TILE_D static int slot_row(int slot) { return G::slot_row(slot / 3 * 4); }
    OPUS_TILE_D static int slot_column(int slot) { return G::slot_column(slot / 3 * 4) / 4 * 3 + slot % 3; }
    OPUS_TILE_D static bool is_used(int slot) { return G::is_used(slot / 3 * 4); }
    OPUS_TILE_D static bool holds(int slot) { return G::holds(slot / 3 * 4); }
};

}  // namespace opus::tiles
