// Reductions along rows or columns: over a thread's slots, then across lanes, then across waves.
#pragma once
#include "tile/retile.hpp"

namespace opus::tiles {
namespace detail {

// What is left of a tile once each wave has reduced its share: a column for each wave, held by it or by all.
constexpr bit_layout wave_totals(const bit_layout& layout, int gathered) {
    bit_layout totals = cut_to(layout, 1 << 15, 1);
    for (int i = lane_bits, next = column_axis; i < layout.lane_bits; ++i) {
        if (axis_at(layout, i) != column_axis) continue;
        if (gathered) append(totals, next++);
        else totals.at[i] = next++;
    }
    return totals;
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
            total = slot & column_slots ? T(op(total, from.values[slot])) : from.values[slot];
        }
        if constexpr (column_threads % impl::wave_lanes != 0) {
            OPUS_UNROLL for (T& total : totals.values) {
                total = wave::reduce_across<column_threads % impl::wave_lanes>(total, op);
            }
        }
        if constexpr (column_threads < impl::wave_lanes) {
            return totals;
        } else {
            using Apart = typename detail::derived<detail::wave_totals, Layout, 0>::type;
            using Gathered = typename detail::derived<detail::wave_totals, Layout, 1>::type;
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

}  // namespace opus::tiles
