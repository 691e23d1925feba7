// The layouts of a product's tiles. The instruction gives them their low bits; slots and waves add the rest.
#pragma once
#include "tile/registers.hpp"

namespace opus::tiles::detail {

inline constexpr int k_axis = matrix::bits::k0;

// A new index for each bit of one axis. A product is blind to an order that both of its sides share.
struct renumbering {
    int index[16];
};

inline constexpr renumbering unchanged{{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}};

// The accumulator's slots come first, so that a thread holds neighbours in a row of C. To hold neighbours in a row of
// B too, some bits that count instructions go before them.
constexpr renumbering n_order(const bit_layout& c, int repeat_bits = 0) {
    renumbering order = unchanged;
    for (int i = 0; i < repeat_bits; ++i) order.index[__builtin_popcount(positions(c, column_axis)) + i] = i;
    for (int i = 0, next = repeat_bits; i < c.size; ++i) {
        const int b = c.at[(c.lane_bits + i) % c.size];
        if ((b & ~15) == column_axis) order.index[b & 15] = next++;
    }
    return order;
}

// Lanes take the bits of k above one access, or those that they have in an accumulator. Slots take the others. The
// lanes' bits must divide the depth, so that every lane's share of it lies in its first slots.
constexpr renumbering k_order(const bit_layout& a, const bit_layout& c, int run, int depth, bool keep, bool chain) {
    renumbering order = unchanged;
    if (keep) return order;
    const unsigned in_a = positions(a, k_axis), in_lanes = in_a & ((1 << a.lane_bits) - 1);
    chain = chain && !(in_lanes & ~positions(c, column_axis));
    unsigned taken = 0;
    for (int i = 0, next = least(log2(run), __builtin_ctz(depth) - __builtin_popcount(in_lanes)); i < a.size; ++i) {
        if (!(in_a >> i & 1)) continue;
        const int index = i >= a.lane_bits ? __builtin_ctz(~taken) : chain ? n_order(c).index[c.at[i] & 15] : next++;
        taken |= 1 << (order.index[a.at[i] & 15] = index);
    }
    return order;
}

// m and n are rounded up, to give each wave the same number of instructions.
struct product_shape {
    int side, m, n, waves_m, waves_n;
    renumbering n_bits, k_bits;
};

// An operand of one instruction, extended over the workgroup. Its rows are m or k, and its columns k or n.
constexpr bit_layout extended(const bit_layout& own, const product_shape& shape, bool has_m, bool has_n) {
    const auto renamed = [&](int b) {
        if ((b & ~15) == column_axis) return column_axis + shape.n_bits.index[b & 15];
        if ((b & ~15) == k_axis) return (has_m ? column_axis : row_axis) + shape.k_bits.index[b & 15];
        return (b & ~15) == row_axis ? b : copy;
    };
    // Waves take the highest bits that divide an extent.
    const int m_waves = lowest_bit(shape.m) - lowest_bit(shape.m) / shape.waves_m;
    const int n_waves = lowest_bit(shape.n) - lowest_bit(shape.n) / shape.waves_n;
    const int low = log2(shape.side), m_end = bits_for(shape.m), n_end = bits_for(shape.n);
    bit_layout layout{own.lane_bits + log2(shape.waves_m * shape.waves_n), 0, {}};
    for (int i = 0; i < own.lane_bits; ++i) append(layout, renamed(own.at[i]));
    for (int i = low; i < n_end; ++i)
        if (n_waves >> i & 1) append(layout, has_n ? column_axis + i : copy);
    for (int i = low; i < m_end; ++i)
        if (m_waves >> i & 1) append(layout, has_m ? row_axis + i : copy);
    for (int i = own.lane_bits; i < own.size; ++i)
        if (const int b = renamed(own.at[i]); b != copy) append(layout, b);
    for (int i = low; has_n && i < n_end; ++i)
        if (!(n_waves >> i & 1)) append(layout, renamed(column_axis + i));
    for (int i = low; has_m && i < m_end; ++i)
        if (!(m_waves >> i & 1)) append(layout, row_axis + i);
    return layout;
}

// The slots of scales end in the bits that count steps of k, then those that count repeats. The first of the repeats
// moves ahead of the steps, as in shuffled memory. Where lanes hold the sets, they then take the first of these bits.
constexpr bit_layout packing(const bit_layout& plain, int repeat_bits, int step_bits, int set_lanes) {
    const int first = plain.size - repeat_bits - step_bits;
    bit_layout layout = plain;
    for (int i = 0; repeat_bits && i <= step_bits; ++i)
        layout.at[first + i] = plain.at[first + (i + step_bits) % (step_bits + 1)];
    for (; set_lanes && first < layout.size; set_lanes &= set_lanes - 1) {
        layout.at[__builtin_ctz(set_lanes)] = layout.at[first];
        for (int i = first + 1; i < layout.size; ++i) layout.at[i - 1] = layout.at[i];
        --layout.size;
    }
    return layout;
}

// Where each instruction finds its scales: in which word of the tile, and in which of that word's sets.
template <typename Own, typename Plain, int repeats, int steps, bool packed> struct scale_plan {
    static constexpr int set_lanes = positions(Own::layout::value, bits::set0) % impl::wave_lanes;
    using layout =
        impl::choose<packed, typename derived<packing, Plain, log2(repeats), log2(steps), set_lanes>::type, Plain>;
    static constexpr int sets = packed ? least(Own::sets, repeats* steps) : 1;

    static constexpr int number(int repeat, int step) {
        constexpr int ahead = packed && repeats > 1 ? 2 : 1;
        return (repeat / ahead * steps + step) * ahead + repeat % ahead;
    }
    static constexpr int set(int repeat, int step) { return number(repeat, step) % sets; }

    template <typename Tile> OPUS_TILE_D static auto word(const Tile& scales, int repeat, int step) {
        using Held = impl::integer<8 * Tile::slots * sets / (repeats * steps)>;
        return impl::integer<8 * Own::bytes / steps>(piece<Held>(&scales, number(repeat, step) / sets));
    }
};

}  // namespace opus::tiles::detail
