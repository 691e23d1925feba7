// Aligned blocks of a register tile. Block (i, j) may be chosen at run time, and must exist.
#pragma once
#include "tile/retile.hpp"

namespace opus::tiles {
namespace detail {

constexpr int dropped_bits(bit_map map, int count) {
    int dropped = 0;
    for (int i = 0; i < count; ++i) dropped |= !(map >> 4 * i & 15) << i;
    return dropped;
}

// The thread and slot bits that tell one block from another, and their values in block (i, j).
template <typename Layout, int Rows, int Columns> struct block_of {
    using G = geometry<Layout>;
    static_assert(is_extent(Rows) && is_extent(Columns) && Rows <= G::rows && Columns <= G::columns,
                  "tiles: a slice's extents are powers of two, and no larger than the whole");
    using part = sliced<Layout, Rows, Columns>;
    static constexpr unsigned thread_bits = geometry<part>::copy_bits & ~G::copy_bits;
    static constexpr bit_map to_part = slot_map(Layout::value, part::value);
    static constexpr int slot_bits = dropped_bits(to_part, log2(G::slots));
    int i, j;

    OPUS_TILE_D matrix::place first() const {
        OPUS_EXPECT_THREADS(Layout::wave);
        OPUS_EXPECT(unsigned(i) < G::rows / Rows && unsigned(j) < G::columns / Columns,
                    "tiles: a slice or an element must lie within its tile");
        OPUS_EXPECT(impl::is_uniform(i) && impl::is_uniform(j),
                    "tiles: all threads must ask for the same slice or element");
        matrix::coordinates corner{};
        corner[matrix::axis::m] = i * Rows, corner[matrix::axis::n] = j * Columns;
        return Layout::find(corner);
    }
};

}  // namespace detail

// Free if the block is constant and no other thread holds it. Otherwise it travels as in retile.
template <int Rows, int Columns, typename T, typename Layout>
OPUS_TILE_D auto slice(const tile<T, Layout>& whole, int i, int j) {
    static_assert(impl::bits_of<T> >= 8, "tiles::slice: convert a tile of 4-bit elements first");
    using Block = detail::block_of<Layout, Rows, Columns>;
    using Part = typename Block::part;
    if constexpr (Block::thread_bits >= impl::wave_lanes) {
        return detail::through_lds<Part>(whole, i, j);
    } else {
        const matrix::place first = Block{i, j}.first();
        tile<T, Part> part{};
        OPUS_UNROLL for (int slot = 0; slot < Layout::elements; ++slot) {
            T& kept = part.values[detail::deposit<Block::to_part>(slot)];
            const T old = kept, offered = whole.values[slot];
            kept = (slot & Block::slot_bits) == first.slot ? offered : old;
        }
        if constexpr (Block::thread_bits == 0) return part;
        else return wave::shuffle(part, (opus::lane_id() & ~Block::thread_bits) | first.lane);
    }
}

// `from` is a number, or a tile that broadcasts to the slice's layout.
template <int Rows, int Columns, typename T, typename Layout, typename X>
OPUS_TILE_D void set_slice(tile<T, Layout>& whole, int i, int j, const X& from) {
    static_assert(impl::bits_of<T> >= 8, "tiles::set_slice: convert a tile of 4-bit elements first");
    using Block = detail::block_of<Layout, Rows, Columns>;
    tile<T, typename Block::part> part;
    tiles::assign(part, from);
    const matrix::place first = Block{i, j}.first();
    const bool holds = int(detail::thread() & Block::thread_bits) == first.lane;
    OPUS_UNROLL for (int slot = 0; slot < Layout::elements; ++slot) {
        const T old = whole.values[slot], offered = part.values[detail::deposit<Block::to_part>(slot)];
        whole.values[slot] = holds && (slot & Block::slot_bits) == first.slot ? offered : old;
    }
}

// One element, in every thread.
template <typename T, typename Layout> OPUS_TILE_D T element(const tile<T, Layout>& whole, int row, int column) {
    return tiles::slice<1, 1>(whole, row, column).values[0];
}

}  // namespace opus::tiles
