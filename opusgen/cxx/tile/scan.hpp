// Running totals along rows or columns. Neighbours are paired, the pairs are scanned, and each pair shares its result.
#pragma once
#include "tile/pairs.hpp"

namespace opus::tiles {
namespace detail {

// For each element, `op` over those to its left.
template <typename T, typename Layout, typename Op>
OPUS_TILE_D tile<T, Layout> totals_before(const tile<T, Layout>& from, T neutral, Op op) {
    using Paired = typename derived<with_pairs_in_slots, Layout>::type;
    if constexpr (geometry<Layout>::columns == 1 || !OPUS_DEVICE_PASS) {
        return tiles::fill<T, Layout>(neutral);
    } else if constexpr (!__is_same(Paired, Layout)) {
        return tiles::retile<Layout>(detail::totals_before(tiles::retile<Paired>(from), neutral, op));
    } else {
        const auto combined = [&op](T a, T b) OPUS_INLINE { return impl::combine(op, a, b); };
        const auto left = tiles::even_columns(from);
        const auto before = detail::totals_before(tiles::map(combined, left, tiles::odd_columns(from)), neutral, op);
        return tiles::broadcast<Layout>(tiles::alternate_columns(before, tiles::map(combined, before, left)));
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
