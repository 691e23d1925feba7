// Running totals along rows or columns. Neighbours are paired, the pairs are scanned, and each pair shares its result.
#pragma once
#include "tile/retile.hpp"

namespace opus::tiles {
namespace detail {

// With the lowest column bit in the slots. Other waves' bits come along while there is room, to save trips through LDS.
constexpr bit_layout with_pairs_in_slots(bit_layout layout) {
    constexpr int roomy_slot_bits = 5;
    const int first = position(layout, column_axis);
    layout = after_move(layout, first, -1);
    for (int i = lane_bits; first >= lane_bits && i < layout.lane_bits; ++i) {
        if (axis_at(layout, i) == column_axis && layout.size - layout.lane_bits < roomy_slot_bits)
            layout = after_move(layout, i, -1);
    }
    return layout;
}

// One column for each pair of columns.
constexpr bit_layout pair_totals(const bit_layout& layout) {
    bit_layout totals{layout.lane_bits, 0, {}};
    for (int i = 0; i < layout.size; ++i)
        if (layout.at[i] != column_axis) append(totals, layout.at[i] - (axis_at(layout, i) == column_axis));
    return totals;
}

// For each element, `op` over those to its left.
template <typename T, typename Layout, typename Op>
OPUS_TILE_D tile<T, Layout> totals_before(const tile<T, Layout>& from, T neutral, Op op) {
    constexpr int slot_bit = position(Layout::value, column_axis) - Layout::value.lane_bits;
    if constexpr (position(Layout::value, column_axis) < 0 || !OPUS_DEVICE_PASS) {
        return tiles::fill<T, Layout>(neutral);
    } else if constexpr (slot_bit < 0) {
        using Wider = typename derived<with_pairs_in_slots, Layout>::type;
        return tiles::retile<Layout>(detail::totals_before(tiles::retile<Wider>(from), neutral, op));
    } else {
        constexpr int right = 1 << slot_bit, pairs = Layout::elements / 2;
        tile<T, typename derived<pair_totals, Layout>::type> totals;
        OPUS_UNROLL for (int pair = 0; pair < pairs; ++pair) {
            const int left = pair + (pair & -right);
            totals.values[pair] = impl::combine(op, from.values[left], from.values[left + right]);
        }
        totals = detail::totals_before(totals, neutral, op);
        tile<T, Layout> before;
        OPUS_UNROLL for (int pair = 0; pair < pairs; ++pair) {
            const int left = pair + (pair & -right);
            before.values[left] = totals.values[pair];
            before.values[left + right] = impl::combine(op, totals.values[pair], from.values[left]);
        }
        return before;
    }
}

}  // namespace detail

// For each element, `op` over its row up to and with itself. `op` is associative, and `neutral` changes nothing under
// it. Where a row lies in several waves, totals travel as in retile.
template <typename Tile, typename Op, typename X> OPUS_TILE_D auto scan_rows(const Tile& from, Op op, X neutral) {
    const auto values = detail::promote(from);
    using T = typename decltype(values)::element;
    const auto combined = [&op](T a, T b) OPUS_INLINE { return impl::combine(op, a, b); };
    const T start = tiles::convert<T>(neutral);
    const auto before = detail::totals_before(detail::padded_with(values, start), start, op);
    return tiles::map(combined, detail::relabel<__remove_cvref(decltype(values))>(before), values);
}
template <typename Tile, typename Op, typename X> OPUS_TILE_D auto scan_columns(const Tile& from, Op op, X neutral) {
    return tiles::transpose(tiles::scan_rows(tiles::transpose(from), op, neutral));
}

// Adding -0 changes no float, so the compiler drops it.
template <typename Tile> OPUS_TILE_D auto row_cumsum(const Tile& x) { return tiles::scan_rows(x, plus{}, -0.0f); }
template <typename Tile> OPUS_TILE_D auto column_cumsum(const Tile& x) { return tiles::scan_columns(x, plus{}, -0.0f); }

}  // namespace opus::tiles
