// For instructions whose lanes do not simply count through an operand.
#pragma once

namespace opus::impl::mma {

// An operand's quirk, which concerns the last p dim of an axis.
constexpr int wrapped = 1,  // lanes repeat the data, so the columns' coordinate counts modulo its extent
    reversed_columns = 2,   // the coordinate's bits count from the top down
    reversed_rows = 3;

template <int quirk, index_t extent, typename X> OPUS_INLINE constexpr auto lane_coordinate(X x) {
    if constexpr (!quirk) return x;
    else if constexpr (quirk == wrapped) return index_t(x) & (extent - 1);
    else return index_t(__builtin_bitreverse32(index_t(x)) >> __builtin_clz(extent - 1));
}

// The p coordinates that a lane's data has. Rows and columns have half of them each.
template <int quirk, index_t... extent, typename Coord, index_t... i>
OPUS_INLINE constexpr auto in_order(tuple<number<extent>...>, const Coord& coord, indices<index_t, i...>) {
    constexpr index_t extents[] = {extent...}, odd = sizeof...(extent) / (1 + (quirk == reversed_rows)) - 1;
    return opus::make_tuple(lane_coordinate<i == odd ? quirk : 0, extents[odd]>(opus::get<i>(coord))...);
}

}  // namespace opus::impl::mma
