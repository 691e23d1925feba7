// Reductions along rows or columns: over a thread's slots, then across lanes, then across waves.
#pragma once
#include "tile/retile.hpp"

namespace opus::tiles {
namespace detail {

// The bits of the column that tell waves apart.
constexpr int wave_columns(const bit_layout& layout) {
    int found = 0;
    for (int i = lane_bits; i < layout.lane_bits; ++i)
        found |= (axis_at(layout, i) == column_axis) << (layout.at[i] & 15);
    return found;
}

// What is left of a tile once each wave has reduced its share: a column for each wave, held by it or by all. They
// keep their order, so waves that hold nothing come last.
constexpr bit_layout wave_totals(const bit_layout& layout, int gathered) {
    bit_layout totals = cut_to(layout, 1 << 15, 1);
    for (int i = lane_bits; i < layout.lane_bits; ++i) {
        if (axis_at(layout, i) != column_axis) continue;
        const int next = column_axis + __builtin_popcount(wave_columns(layout) & ((1 << (layout.at[i] & 15)) - 1));
        if (gathered) append(totals, next);
        else totals.at[i] = next;
    }
    return totals;
}
constexpr int waves_with_columns(const bit_layout& layout, int columns) {
    int count = 0;
    for (int all = wave_columns(layout), first = 0; !count || first; first = (first - all) & all)
        count += first < columns;
    return count;
}
template <typename Layout, bool gathered>
using totals_layout = trimmed<typename derived<wave_totals, untrimmed<Layout>, gathered>::type, geometry<Layout>::rows,
                              waves_with_columns(Layout::value, geometry<Layout>::columns)>;

// Combines a value of each lane that has part of a row. If the row ends before some lanes begin, they bring nothing.
template <typename Layout, typename T, typename Op> OPUS_TILE_D T across_lanes(T own, Op op) {
    using G = geometry<Layout>;
    constexpr int lanes = G::column_bits % impl::wave_lanes;
    if constexpr (is_power_of_two(G::columns) ||
                  position(Layout::value, column_axis + log2(G::columns)) >= log2(G::threads)) {
        return wave::reduce_across<lanes>(own, op);
    } else {
        struct share {
            T value;
            int exists;
        };
        const auto both = [&op](share a, share b) OPUS_INLINE {
            return !a.exists ? b : !b.exists ? a : share{impl::combine(op, a.value, b.value), true};
        };
        return wave::reduce_across<lanes>(share{own, G::thread_column() < G::columns}, both).value;
    }
}

}  // namespace detail

// Combines each row into one value, which every thread with a part of the row gets. `op` is associative and
// commutative. Where a row lies in several waves, the totals travel as in retile.
template <typename T, typename Layout, typename Op> OPUS_TILE_D auto reduce_rows(const tile<T, Layout>& from, Op op) {
    using Result = per_row<Layout>;
    using G = geometry<Layout>;
    if constexpr (!__is_same(T, detail::computed<T>)) {
        return tiles::reduce_rows(detail::widen(from), op);
    } else if constexpr (!__is_same(T, impl::total_of<T, Op>)) {
        return tiles::reduce_rows(detail::promote(from), op);
    } else {
        constexpr int column_slots = G::column_bits / G::threads, column_threads = G::column_bits % G::threads;
        tile<T, Result> totals;
        OPUS_UNROLL for (int slot = 0; slot < G::slots; ++slot) {
            T& total = totals.values[detail::deposit<detail::slot_map(Layout::value, Result::value)>(slot)];
            if (!(slot & column_slots)) total = from.values[slot];
            else if (G::holds(slot)) total = T(op(total, from.values[slot]));
        }
        if constexpr (column_threads % impl::wave_lanes != 0) {
            OPUS_UNROLL for (int slot = 0; slot < Result::elements; ++slot) {
                if (geometry<Result>::is_used(slot))
                    totals.values[slot] = detail::across_lanes<Layout>(totals.values[slot], op);
            }
        }
        if constexpr (column_threads < impl::wave_lanes) {
            return totals;
        } else {
            using Apart = detail::totals_layout<Layout, false>;
            using Gathered = detail::totals_layout<Layout, true>;
            return tiles::reduce_rows(detail::through_lds<Gathered>(detail::relabel<tile<T, Apart>>(totals)), op);
        }
    }
}

template <typename T, typename Layout, typename Op>
OPUS_TILE_D auto reduce_columns(const tile<T, Layout>& from, Op op) {
    return tiles::transpose(tiles::reduce_rows(tiles::transpose(from), op));
}

// These count as operators do: narrow floats in fp32, and bools and narrow integers in int.
template <typename Tile> OPUS_TILE_D auto row_sum(const Tile& x) {
    return tiles::reduce_rows(detail::promote(x), plus{});
}
template <typename Tile> OPUS_TILE_D auto row_max(const Tile& x) {
    return tiles::reduce_rows(detail::promote(x), wave::maximum{});
}
template <typename Tile> OPUS_TILE_D auto row_min(const Tile& x) {
    return tiles::reduce_rows(detail::promote(x), wave::minimum{});
}
template <typename Tile> OPUS_TILE_D auto column_sum(const Tile& x) {
    return tiles::reduce_columns(detail::promote(x), plus{});
}
template <typename Tile> OPUS_TILE_D auto column_max(const Tile& x) {
    return tiles::reduce_columns(detail::promote(x), wave::maximum{});
}
template <typename Tile> OPUS_TILE_D auto column_min(const Tile& x) {
    return tiles::reduce_columns(detail::promote(x), wave::minimum{});
}

namespace detail {

// Orders places so that the least is the first NaN, or else the first that holds the extreme.
inline constexpr unsigned place_mask = (1 << 30) - 1;
template <typename Tile, typename Extremes, typename Places>
OPUS_TILE_D auto ranks(const Tile& x, const Extremes& extremes, const Places& places) {
    const auto rank = [](auto value, auto extreme, unsigned place) {
        return place + (value != value ? 0 : value == extreme ? 1 : 2) * (place_mask + 1);
    };
    return tiles::map(rank, x, extremes, places);
}

template <typename Tile, typename Op> OPUS_TILE_D auto find_in_rows(const Tile& x, Op op) {
    const auto all = detail::ranks(x, tiles::reduce_rows(x, op), tiles::column_index<typename Tile::layout>());
    return tiles::convert<int>(tiles::row_min(all) & place_mask);
}

template <typename Tile, typename Op> OPUS_TILE_D int find_in_tile(const Tile& x, Op op) {
    using Layout = typename Tile::layout;
    const auto places = tiles::row_index<Layout>() * Tile::columns + tiles::column_index<Layout>();
    const auto all = detail::ranks(x, tiles::reduce_columns(tiles::reduce_rows(x, op), op), places);
    return tiles::column_min(tiles::row_min(all)).values[0] & place_mask;
}

}  // namespace detail

// As in NumPy, the first of equals wins, and a NaN wins over any number. The first two count row by row.
template <typename Tile> OPUS_TILE_D int argmax(const Tile& x) {
    return detail::find_in_tile(detail::promote(x), wave::maximum{});
}
template <typename Tile> OPUS_TILE_D int argmin(const Tile& x) {
    return detail::find_in_tile(detail::promote(x), wave::minimum{});
}
template <typename Tile> OPUS_TILE_D auto row_argmax(const Tile& x) {
    return detail::find_in_rows(detail::promote(x), wave::maximum{});
}
template <typename Tile> OPUS_TILE_D auto row_argmin(const Tile& x) {
    return detail::find_in_rows(detail::promote(x), wave::minimum{});
}
template <typename Tile> OPUS_TILE_D auto column_argmax(const Tile& x) {
    return tiles::transpose(tiles::row_argmax(tiles::transpose(x)));
}
template <typename Tile> OPUS_TILE_D auto column_argmin(const Tile& x) {
    return tiles::transpose(tiles::row_argmin(tiles::transpose(x)));
}

}  // namespace opus::tiles
