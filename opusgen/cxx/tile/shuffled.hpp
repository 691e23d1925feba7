// Block scales that were shuffled ahead of time, so that the four of a register are neighbours in memory.
#pragma once
#include "tile/slices.hpp"

namespace opus::tiles {

// A matrix of scales, with a column for each block of k, is cut into groups of 32 rows. Each group lies in one piece,
// and the groups of the same rows make one row of the shuffled matrix. Either order works on every arch.
enum class scale_order {
    mfma,  // groups of 8 blocks; a word has rows r and r + 16 of blocks b and b + 4
    wmma,  // groups of 4 blocks; a word has one row's
};

namespace detail {

inline constexpr int group_rows = 32;

// What each bit of a scale's place in its group stands for.
OPUS_H_D constexpr bit_layout group_of(int order) {
    using namespace bits;
    if (order == int(scale_order::mfma)) return {0, 8, {m4, n2, m0, m1, m2, m3, n0, n1}};
    return {0, 7, {n0, n1, m0, m1, m2, m3, m4}};
}

// With further slots for what the layout lacks of a whole group.
constexpr bit_layout in_whole_groups(bit_layout layout, int order) {
    const bit_layout group = group_of(order);
    for (int i = 0; i < group.size; ++i)
        if (position(layout, group.at[i]) < 0) append(layout, group.at[i]);
    return layout;
}

// The same registers, as a tile of the shuffled matrix.
constexpr bit_layout as_shuffled(bit_layout layout, int order) {
    const bit_layout group = group_of(order);
    for (int i = 0; i < layout.size; ++i) {
        if (const int place = position(group, layout.at[i]); place >= 0) layout.at[i] = column_axis + place;
        else if (axis_at(layout, i) == row_axis) layout.at[i] -= log2(group_rows);
        else if (axis_at(layout, i) == column_axis) layout.at[i] += log2(group_rows);
    }
    return layout;
}

template <typename Layout, int order> struct shuffling {
    static constexpr int rows = rounded_up(geometry<Layout>::rows, group_rows);
    static constexpr int blocks = rounded_up(geometry<Layout>::columns, (1 << group_of(order).size) / group_rows);
    using groups = typename derived<in_whole_groups, untrimmed<Layout>, order>::type;
    using whole = trimmed<groups, rows, blocks>;
    using stored = trimmed<typename derived<as_shuffled, groups, order>::type, rows / group_rows, blocks * group_rows>;
};

}  // namespace detail

// Where the scale of a row and a block lies in the shuffled array, if each row has `blocks`. Host code can call it.
// Rows are padded to a multiple of 32, and blocks to whole groups.
OPUS_H_D constexpr long long shuffled_index(int row, int block, int blocks, scale_order order = scale_order::mfma) {
    const matrix::bit_layout group = detail::group_of(int(order));
    const int width = (1 << group.size) / detail::group_rows;
    const long long groups = (blocks + width - 1) / width;
    int place = 0;
    for (int i = 0; i < group.size; ++i)
        place |= ((group.at[i] < detail::column_axis ? row : block) >> (group.at[i] & 15) & 1) << i;
    return (row / detail::group_rows * groups + block / width) << group.size | place;
}

// Scales in a layout such as product::scale_a, from a window or an LDS tile of the shuffled matrix. As with load,
// scale_b takes it transposed. A layout that is smaller than a group gets block (i, j) of the group.
template <typename Layout, scale_order Order = scale_order::mfma, typename Memory>
OPUS_TILE_D auto load_shuffled(const Memory& from, int i = 0, int j = 0) {
    using T = typename Memory::element;
    if constexpr (detail::is_transposed<Memory>) {
        return tiles::transpose(tiles::load_shuffled<transposed<Layout>, Order>(from.inner, j, i));
    } else {
        using Plan = detail::shuffling<Layout, int(Order)>;
        const auto whole = detail::relabel<tile<T, typename Plan::whole>>(tiles::load<typename Plan::stored>(from));
        if constexpr (__is_same(typename Plan::whole, Layout)) {
            OPUS_EXPECT(!i && !j, "tiles::load_shuffled: i and j are 0 for a tile of whole groups; move the window");
            return whole;
        } else {
            return tiles::slice<geometry<Layout>::rows, geometry<Layout>::columns>(whole, i, j);
        }
    }
}

// Writes a tile of whole groups of scales into the shuffled matrix, converted to its type.
template <scale_order Order = scale_order::mfma, typename Memory, typename T, typename Layout>
OPUS_TILE_D auto store_shuffled(const Memory& to, const tile<T, Layout>& from) {
    if constexpr (detail::is_transposed<Memory>) {
        tiles::store_shuffled<Order>(to.inner, tiles::transpose(from));
    } else {
        using Plan = detail::shuffling<Layout, int(Order)>;
        OPUS_TILE_ASSERT(__is_same(typename Plan::whole, Layout),
                         "tiles::store_shuffled: a tile has whole groups, of 32 rows and 8 blocks (mfma) or 4 (wmma); "
                         "shuffled_index places a single scale");
        tiles::store(to, detail::relabel<tile<T, typename Plan::stored>>(from));
    }
}

}  // namespace opus::tiles
