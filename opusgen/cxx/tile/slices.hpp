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
                  "tiles: a slice is no larger than the whole");
    using part = sliced<Layout, Rows, Columns>;
    static constexpr unsigned thread_bits = geometry<part>::copy_bits & ~G::copy_bits;
    static constexpr bit_map to_part = slot_map(Layout::value, part::value);
    static constexpr int slot_bits = dropped_bits(to_part, log2(G::slots));
    // Bits tell the place of a block whose size is a power of two, or that has no neighbour. Others go in pieces.
    static constexpr int piece_rows = 2 * Rows > G::rows ? Rows : lowest_bit(Rows);
    static constexpr int piece_columns = 2 * Columns > G::columns ? Columns : lowest_bit(Columns);
    static constexpr int down = Rows / piece_rows, across = Columns / piece_columns;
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

template <int Rows, int Columns, typename T, typename Layout, typename X>
OPUS_TILE_D void set_slice(tile<T, Layout>& whole, int i, int j, const X& from);

// Free if the block is constant and no other thread holds it. Otherwise it travels as in retile.
template <int Rows, int Columns, typename T, typename Layout>
OPUS_TILE_D auto slice(const tile<T, Layout>& whole, int i, int j) {
    static_assert(impl::bits_of<T> >= 8, "tiles::slice: convert a tile of 4-bit or 6-bit elements first");
    using Block = detail::block_of<Layout, Rows, Columns>;
    using Part = typename Block::part;
    if constexpr (Block::thread_bits >= impl::wave_lanes) {
        return detail::through_lds<Part>(whole, i, j);
    } else if constexpr (Block::down > 1 && Block::across > 1) {
        return tiles::slice<Rows, Columns>(tiles::slice<Rows, Block::G::columns>(whole, i, 0), 0, j);
    } else if constexpr (Block::down * Block::across > 1) {
        constexpr int rows = Block::piece_rows, columns = Block::piece_columns;
        tile<T, Part> part{};
        OPUS_UNROLL for (int n = 0; n < Block::down * Block::across; ++n) {
            const int a = n / Block::across, b = n % Block::across;
            tiles::set_slice<rows, columns>(
                part, a, b, tiles::slice<rows, columns>(whole, i * Block::down + a, j * Block::across + b));
        }
        return part;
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
    static_assert(impl::bits_of<T> >= 8, "tiles::set_slice: convert a tile of 4-bit or 6-bit elements first");
    using Block = detail::block_of<Layout, Rows, Columns>;
    tile<T, typename Block::part> part;
    tiles::assign(part, from);
    if constexpr (Block::down > 1 && Block::across > 1) {
        auto band = tiles::slice<Rows, Block::G::columns>(whole, i, 0);
        tiles::set_slice<Rows, Columns>(band, 0, j, part);
        tiles::set_slice<Rows, Block::G::columns>(whole, i, 0, band);
    } else if constexpr (Block::down * Block::across > 1) {
        constexpr int rows = Block::piece_rows, columns = Block::piece_columns;
        OPUS_UNROLL for (int n = 0; n < Block::down * Block::across; ++n) {
            const int a = n / Block::across, b = n % Block::across;
            tiles::set_slice<rows, columns>(whole, i * Block::down + a, j * Block::across + b,
                                            tiles::slice<rows, columns>(part, a, b));
        }
    } else {
        const matrix::place first = Block{i, j}.first();
        const bool holds = int(detail::thread() & Block::thread_bits) == first.lane;
        OPUS_UNROLL for (int slot = 0; slot < Layout::elements; ++slot) {
            const int own = detail::deposit<Block::to_part>(slot);
            const bool in_block = (slot & Block::slot_bits) == first.slot && geometry<typename Block::part>::holds(own);
            const T old = whole.values[slot], offered = part.values[own];
            whole.values[slot] = holds && in_block ? offered : old;
        }
    }
}

// One element, in every thread.
template <typename T, typename Layout> OPUS_TILE_D T element(const tile<T, Layout>& whole, int row, int column) {
    return tiles::slice<1, 1>(whole, row, column).values[0];
}

}  // namespace opus::tiles
