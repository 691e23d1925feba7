// Taking a tile's even and odd columns apart, and putting them together.
#pragma once
#include "tile/retile.hpp"

namespace opus::tiles {
namespace detail {

// With the lowest column bit in the slots. Other waves' bits come along while there is room, to save trips through LDS.
constexpr bit_layout with_pairs_in_slots(bit_layout layout) {
    constexpr int roomy_slot_bits = 5;
    const int first = position(layout, column_axis);
    if (first < 0 || first >= layout.lane_bits) return layout;
    layout = after_move(layout, first, -1);
    for (int i = lane_bits; first >= lane_bits && i < layout.lane_bits; ++i) {
        if (axis_at(layout, i) == column_axis && layout.size - layout.lane_bits < roomy_slot_bits)
            layout = after_move(layout, i, -1);
    }
    return layout;
}

// One column for each pair of columns.
constexpr bit_layout by_pairs(bit_layout layout) {
    layout = with_pairs_in_slots(layout);
    bit_layout pairs{layout.lane_bits, 0, {}};
    for (int i = 0; i < layout.size; ++i)
        if (layout.at[i] != column_axis) append(pairs, layout.at[i] - (axis_at(layout, i) == column_axis));
    return pairs;
}

// Two columns for each, as the first two slots.
constexpr bit_layout with_columns_doubled(const bit_layout& layout) {
    bit_layout doubled{layout.lane_bits, 0, {}};
    for (int i = 0; i <= layout.size; ++i) {
        if (i == layout.lane_bits) append(doubled, column_axis);
        if (i < layout.size) append(doubled, layout.at[i] + (axis_at(layout, i) == column_axis));
    }
    return doubled;
}

}  // namespace detail

// The layouts of even_columns and odd_columns, and of alternate_columns.
template <typename Layout>
using halved = trimmed<typename detail::derived<detail::by_pairs, untrimmed<Layout>>::type, geometry<Layout>::rows,
                       geometry<Layout>::columns / 2>;
template <typename Layout>
using doubled = trimmed<typename detail::derived<detail::with_columns_doubled, untrimmed<Layout>>::type,
                        geometry<Layout>::rows, geometry<Layout>::columns * 2>;

namespace detail {

template <int First, typename T, typename Layout> OPUS_TILE_D auto every_other_column(const tile<T, Layout>& from) {
    static_assert(impl::bits_of<T> >= 8, "tiles: convert a tile of 4-bit or 6-bit elements before splitting it");
    OPUS_TILE_ASSERT(geometry<Layout>::columns % 2 == 0, "tiles: only an even number of columns can be split");
    const auto pairs = tiles::retile<doubled<halved<Layout>>>(from);
    tile<T, halved<Layout>> half;
    OPUS_UNROLL for (int slot = 0; slot < half.slots; ++slot) half.values[slot] = pairs.values[2 * slot + First];
    return half;
}

}  // namespace detail

// Free if each thread holds both columns of a pair. Otherwise they travel as in retile.
template <typename Tile> OPUS_TILE_D auto even_columns(const Tile& from) { return detail::every_other_column<0>(from); }
template <typename Tile> OPUS_TILE_D auto odd_columns(const Tile& from) { return detail::every_other_column<1>(from); }

// Twice as wide, with the columns of the two in turn. `odd` is a number, or a tile that broadcasts to `even`.
template <typename T, typename Layout, typename X>
OPUS_TILE_D auto alternate_columns(const tile<T, Layout>& even, const X& odd) {
    static_assert(impl::bits_of<T> >= 8, "tiles: convert a tile of 4-bit or 6-bit elements before joining it");
    tile<T, Layout> second;
    tiles::assign(second, odd);
    tile<T, doubled<Layout>> both;
    OPUS_UNROLL for (int slot = 0; slot < second.slots; ++slot) {
        both.values[2 * slot] = even.values[slot], both.values[2 * slot + 1] = second.values[slot];
    }
    return both;
}

}  // namespace opus::tiles
