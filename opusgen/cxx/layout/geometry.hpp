// The arithmetic behind every layout, as folds over its axes: one function for each question, none for each axis.
#pragma once
#include "core/contracts.hpp"
#include "core/tuple_algebra.hpp"

namespace opus::impl {

// Offsets wrap at 32 bits, as the hardware's do. The checked build widens them so that it can see that happen.
#if OPUS_CHECKED
using offset_t = long_index_t;
using wrapping_offset_t = unsigned long long;
constexpr bool fits_32_bits(offset_t offset) { return offset >= -(1ll << 31) && offset < 1ll << 32; }
#else
using offset_t = int;
using wrapping_offset_t = unsigned;
#endif

// The last coordinate that a predicate gets, where a row takes several issues. Its value counts issues of Width
// elements, and a layout called with it knows to scale it.
template <int Issue, int Width> struct issue_index : number<Issue> {};
template <int Issue, int Width> inline constexpr bool is_constant<issue_index<Issue, Width>> = true;
template <int Issue, int Width> inline constexpr int constant_value<issue_index<Issue, Width>> = Issue;

// The value of a constant coordinate. Only a layout with a coord has issues, and so scales one.
template <typename Y, bool scaled> inline constexpr auto coordinate = constant_value<Y>;
template <int Issue, int Width> inline constexpr int coordinate<issue_index<Issue, Width>, true> = Issue * Width;

// The axes that a coordinate leaves open, and the extents of what one thread holds along them.
template <typename Shape, typename Coord> struct opening {
    using coord = Coord;
    using axes = typename set_bits<positions_of<underscore, Coord>>::type;
    using shape = types_at<Shape, axes>;
    using held = shape;
};
// Without a coordinate every axis is open, but a thread holds a single element.
template <typename... N> struct opening<tuple<N...>, false_type> {
    using coord = tuple<__type_pack_element<0, underscore, N>...>;
    using axes = iota<sizeof...(N)>;
    using shape = tuple<N...>;
    using held = tuple<>;
};

// Parts is the tuple that the layout is. S and C are the types of each axis's stride and fixed coordinate, and OpenN
// and OpenS those of each open axis's extent and stride.
template <typename Parts, typename Coord, typename Axes, typename OpenAxes, typename OpenShape, typename OpenStride>
struct geometry;
template <typename Shape, typename... S, typename Coord, typename... C, int... Axis, int... Open, typename... OpenN,
          typename... OpenS>
struct geometry<tuple<Shape, tuple<S...>, Coord>, tuple<C...>, indices<int, Axis...>, indices<int, Open...>,
                tuple<OpenN...>, tuple<OpenS...>> {
    using Stride = tuple<S...>;
    using Parts = tuple<Shape, Stride, Coord>;
    using last_stride = __type_pack_element<sizeof...(Open), void, OpenS...>;

    OPUS_INLINE static constexpr auto origin(const Parts& u) {
        const auto& stride = OPUS_LEAF(u, 1, Stride);
        const auto& coord = OPUS_LEAF(u, 2, Coord);
        OPUS_EXPECT(
            ((sizeof(S) > 4 || sizeof(C) > 4) || ... ||
             fits_32_bits(
                 (0 + ... + (offset_t(int(OPUS_INTEGER_AT(stride, Axis, S))) * int(OPUS_INTEGER_AT(coord, Axis, C)))))),
            "a layout's coordinates times its strides must fit 32 bits; move the pointer to go further");
        return (0 + ... + (OPUS_INTEGER_AT(stride, Axis, S) * OPUS_INTEGER_AT(coord, Axis, C)));
    }

    // A layout with no open axis takes any coordinates and ignores them: a predicate passes it zeros.
    template <typename... Y> OPUS_INLINE static constexpr auto offset(const Parts& u, Y... y) {
        if constexpr (sizeof...(Y) == sizeof...(Open)) {
            const auto& stride = OPUS_LEAF(u, 1, Stride);
            return origin(u) + (0 + ... + (OPUS_INTEGER_AT(stride, Open, OpenS) * y));
        } else {
            static_assert(sizeof...(Open) == 0 && !never<Y...>,
                          "a layout takes one coordinate for each open dimension: each underscore, or each axis if it "
                          "has no coord");
            return origin(u);
        }
    }

    // How far one of a thread's `count` elements lies from its first. The last open axis runs fastest.
    OPUS_INLINE static constexpr offset_t distance(const Parts& u, unsigned element, unsigned count) {
        const auto& stride = OPUS_LEAF(u, 1, Stride);
        offset_t sum = 0;
        unsigned extent = 0;
        ((extent = constant_value<OpenN>, count /= extent,
          sum += OPUS_INTEGER_AT(stride, Open, OpenS) * int(element / count % extent)),
         ...);
        return sum;
    }
};

}  // namespace opus::impl
