// Scales and weights that were shuffled ahead of time, so that what a wave loads together lies together in memory.
#pragma once
#include "tile/slices.hpp"

namespace opus::tiles {

// A matrix with k along its rows is cut into groups. Each group lies in one piece, and the groups of the same rows make
// one row of the shuffled matrix. Every order works on every arch.
enum class shuffle_order {
    mfma,     // scales of 32 rows and 8 blocks; a word has rows r and r + 16 of blocks b and b + 4
    wmma,     // scales of 32 rows and 4 blocks; a word has one row's
    weights,  // 16 rows of 16 bytes, one row after another
};

namespace detail {

// What each bit of an element's place in its group stands for.
OPUS_H_D constexpr bit_layout group_of(int order, int element_bits) {
    using namespace bits;
    if (order == int(shuffle_order::mfma)) return {0, 8, {m4, n2, m0, m1, m2, m3, n0, n1}};
    if (order == int(shuffle_order::wmma)) return {0, 7, {n0, n1, m0, m1, m2, m3, m4}};
    bit_layout group{};
    for (int i = 0; element_bits << i < 8 * widest_access; ++i) group.at[group.size++] = column_axis + i;
    for (int i = 0; i < 4; ++i) group.at[group.size++] = row_axis + i;
    return group;
}

// With further slots for what the layout lacks of a whole group.
constexpr bit_layout in_whole_groups(bit_layout layout, int order, int element_bits) {
    const bit_layout group = group_of(order, element_bits);
    for (int i = 0; i < group.size; ++i)
        if (position(layout, group.at[i]) < 0) append(layout, group.at[i]);
    return layout;
}

// The same registers, as a tile of the shuffled matrix.
constexpr bit_layout as_shuffled(bit_layout layout, int order, int element_bits) {
    const bit_layout group = group_of(order, element_bits);
    const int row_bits = group.count(matrix::axis::m);
    for (int i = 0; i < layout.size; ++i) {
        if (const int place = position(group, layout.at[i]); place >= 0) layout.at[i] = column_axis + place;
        else if (axis_at(layout, i) == row_axis) layout.at[i] -= row_bits;
        else if (axis_at(layout, i) == column_axis) layout.at[i] += row_bits;
    }
    return layout;
}

template <typename T, typename Layout, int order> struct shuffling {
    static constexpr int bits = impl::bits_of<T>;
    static_assert(is_power_of_two(bits), "tiles: 6-bit elements have no shuffled order; use load and store");
    static constexpr int group_rows = 1 << group_of(order, bits).count(matrix::axis::m);
    static constexpr int rows = rounded_up(geometry<Layout>::rows, group_rows);
    static constexpr int columns =
        rounded_up(geometry<Layout>::columns, 1 << group_of(order, bits).count(matrix::axis::n));
    using groups = typename derived<in_whole_groups, untrimmed<Layout>, order, bits>::type;
    using whole = trimmed<groups, rows, columns>;
    using stored =
        trimmed<typename derived<as_shuffled, groups, order, bits>::type, rows / group_rows, columns * group_rows>;
};

}  // namespace detail

// Where an element lies in the shuffled array, if each row has `columns`. Host code can call it. Rows and columns are
// padded to whole groups. T matters only to weights.
template <typename T = e8m0_t>
OPUS_H_D constexpr long long shuffled_index(int row, int column, int columns,
                                            shuffle_order order = shuffle_order::mfma) {
    const matrix::bit_layout group = detail::group_of(int(order), impl::bits_of<T>);
    const int height = 1 << group.count(matrix::axis::m), width = 1 << group.count(matrix::axis::n);
    const long long groups = (columns + width - 1) / width;
    int place = 0;
    for (int i = 0; i < group.size; ++i)
        place |= ((group.at[i] < detail::column_axis ? row : column) >> (group.at[i] & 15) & 1) << i;
    return (row / height * groups + column / width) << group.size | place;
}

// A tile in a layout such as product::scale_a, from a window or an LDS tile of the shuffled matrix. As with load, the
// layouts of B take it transposed. A layout that is smaller than a group gets block (i, j) of the group.
template <typename Layout, shuffle_order Order = shuffle_order::mfma, typename Memory>
OPUS_TILE_D auto load_shuffled(const Memory& from, int i = 0, int j = 0) {
    using T = typename Memory::element;
    if constexpr (detail::is_transposed<Memory>) {
        return tiles::transpose(tiles::load_shuffled<transposed<Layout>, Order>(from.inner, j, i));
    } else {
        using Plan = detail::shuffling<T, Layout, int(Order)>;
        const auto whole = detail::relabel<tile<T, typename Plan::whole>>(tiles::load<typename Plan::stored>(from));
        if constexpr (__is_same(typename Plan::whole, Layout)) {
            OPUS_EXPECT(!i && !j, "tiles::load_shuffled: i and j are 0 for a tile of whole groups; move the window");
            return whole;
        } else {
            return tiles::slice<geometry<Layout>::rows, geometry<Layout>::columns>(whole, i, j);
        }
    }
}

// Writes a tile of whole groups into the shuffled matrix, converted to its type.
template <shuffle_order Order = shuffle_order::mfma, typename Memory, typename T, typename Layout>
OPUS_TILE_D auto store_shuffled(const Memory& to, const tile<T, Layout>& from) {
    if constexpr (detail::is_transposed<Memory>) {
        tiles::store_shuffled<Order>(to.inner, tiles::transpose(from));
    } else {
        using Plan = detail::shuffling<typename Memory::element, Layout, int(Order)>;
        OPUS_TILE_ASSERT(__is_same(typename Plan::whole, Layout),
                         "tiles::store_shuffled: a tile has whole groups: 32 rows of 8 scales (mfma) or 4 (wmma), or "
                         "16 rows of 16 bytes (weights); shuffled_index places a single element");
        tiles::store(to, detail::relabel<tile<T, typename Plan::stored>>(from));
    }
}

}  // namespace opus::tiles
